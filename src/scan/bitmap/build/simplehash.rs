//! The keys of PostgreSQL's `simplehash.h`, each in the bucket that it would have there.
//!
//! A key starts at its home bucket and moves on until it meets one that is nearer to its own home.
//! It takes that place, and the rest of the run moves up:
//!
//! ```text
//! bucket           4    5    6    7
//! homes, before    4    4    5
//! after a key      4    4   [4]   5
//! ```

const FIRST_BUCKETS: usize = 256;
/// `simplehash.h` grows a table early when a probe or a shift runs longer than these.
const LONGEST_PROBE: usize = 25;
const LONGEST_SHIFT: usize = 150;

pub(super) struct RobinHood {
    /// The buckets, whose number is a power of two.
    pub buckets: Vec<Option<u32>>,
    pub members: usize,
}

impl RobinHood {
    pub fn new() -> Self {
        Self { buckets: vec![None; FIRST_BUCKETS], members: 0 }
    }

    pub fn wrap(&self, bucket: usize) -> usize {
        bucket & (self.buckets.len() - 1)
    }

    fn home(&self, key: u32) -> usize {
        self.wrap(murmur(key) as usize)
    }

    fn displacement(&self, bucket: usize) -> Option<usize> {
        Some(self.wrap(bucket.wrapping_sub(self.home(self.buckets[bucket]?))))
    }

    /// How many buckets from this one on are occupied.
    fn run_from(&self, bucket: usize) -> usize {
        (bucket..).take_while(|&bucket| self.buckets[self.wrap(bucket)].is_some()).count()
    }

    /// Returns whether the key was there already.
    pub fn insert(&mut self, key: u32) -> bool {
        let mut must_grow = self.members >= self.buckets.len() * 9 / 10;
        loop {
            if must_grow {
                self.grow();
            }
            match self.try_insert(key) {
                Some(was_there) => return was_there,
                None => must_grow = true,
            }
        }
    }

    /// Inserts a key and returns whether it was there already, unless the table must grow first.
    fn try_insert(&mut self, key: u32) -> Option<bool> {
        let may_grow = self.members * 10 >= self.buckets.len();
        let (mut bucket, mut steps) = (self.home(key), 0);
        while self.displacement(bucket).is_some_and(|displacement| steps <= displacement) {
            if self.buckets[bucket] == Some(key) {
                return Some(true);
            }
            (bucket, steps) = (self.wrap(bucket + 1), steps + 1);
            if steps > LONGEST_PROBE && may_grow {
                return None;
            }
        }
        let run = self.run_from(bucket);
        if run > LONGEST_SHIFT + 1 && may_grow {
            return None;
        }
        let mut carried = Some(key);
        for bucket in bucket..=bucket + run {
            let bucket = self.wrap(bucket);
            std::mem::swap(&mut carried, &mut self.buckets[bucket]);
        }
        self.members += 1;
        Some(false)
    }

    fn grow(&mut self) {
        let length = self.buckets.len();
        let start = (0..length).find(|&bucket| self.displacement(bucket).unwrap_or(0) == 0);
        let mut old = std::mem::replace(&mut self.buckets, vec![None; length * 2]);
        old.rotate_left(start.unwrap_or(0));
        for key in old.into_iter().flatten() {
            let bucket = self.wrap(self.home(key) + self.run_from(self.home(key)));
            self.buckets[bucket] = Some(key);
        }
    }

    /// Deletes a key that is in the table. The keys after it move back toward their homes.
    pub fn delete(&mut self, key: u32) {
        let mut bucket = self.home(key);
        while self.buckets[bucket] != Some(key) {
            bucket = self.wrap(bucket + 1);
        }
        while self.displacement(self.wrap(bucket + 1)).is_some_and(|displacement| displacement > 0)
        {
            let next = self.wrap(bucket + 1);
            self.buckets.swap(bucket, next);
            bucket = next;
        }
        self.buckets[bucket] = None;
        self.members -= 1;
    }
}

/// `murmurhash32`.
fn murmur(key: u32) -> u32 {
    let mixed = (key ^ key >> 16).wrapping_mul(0x85EB_CA6B);
    let mixed = (mixed ^ mixed >> 13).wrapping_mul(0xC2B2_AE35);
    mixed ^ mixed >> 16
}
