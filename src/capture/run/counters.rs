//! Finding `prefetch_pages` and `prefetch_target` in a copy of the scan's state, and checking them.
//!
//! No symbol says where they lie, and a patch may move them. They are the one pair of adjacent
//! integers that are 0 and -1 before the first block and then move, and they must go on to behave as
//! counters do.

use itertools::Itertools;

const NOT_FOUND: &str =
    "no one place in the scan's state began at 0 and -1, as they do, and then moved";
const OUT_OF_RANGE: &str =
    "what was read contradicts effective_io_concurrency or the blocks prefetched";
const MOTIONLESS: &str = "what was read did not move while the scan prefetched";

const FIRST_VALUES: [i32; 2] = [0, -1];

enum Place {
    Unknown,
    /// The positions among the state's integers at which `prefetch_pages` may lie. While there are
    /// several, none has moved.
    Among(Vec<usize>),
    Missing(&'static str),
}

pub struct Counters {
    place: Place,
    eic: i32,
    participants: i64,
    /// The highest of each that has been seen, and the highest true lead.
    highest: [i64; 3],
}

fn integers(state: &[u8]) -> impl Iterator<Item = i32> {
    state.as_chunks().0.iter().copied().map(i32::from_le_bytes)
}

impl Counters {
    /// `gap` is the reason why there are none to read, if that is known beforehand.
    pub fn new(eic: u16, participants: usize, gap: Option<&'static str>) -> Self {
        let place = gap.map_or(Place::Unknown, Place::Missing);
        Self { place, eic: eic.into(), participants: participants as i64, highest: [0, -1, 0] }
    }

    /// Returns the two counters in `state`. The first state that is given must be the scan's first.
    pub fn read(&mut self, state: &[u8]) -> Option<[i32; 2]> {
        let at = |place: usize| integers(state).skip(place).next_array();
        if let Place::Unknown = self.place {
            self.place = Place::Among(
                (0..state.len() / 4).filter(|&it| at(it) == Some(FIRST_VALUES)).collect(),
            );
        }
        let Place::Among(places) = &mut self.place else { return None };
        let has_moved = |place: &usize| at(*place) != Some(FIRST_VALUES);
        let is_ambiguous = places.iter().filter(|it| has_moved(it)).count() > 1;
        if places.iter().any(has_moved) {
            places.retain(has_moved);
        }
        let found = places.first().and_then(|&place| at(place)).filter(|_| !is_ambiguous);
        if found.is_none() {
            self.place = Place::Missing(NOT_FOUND);
        }
        found
    }

    /// Returns whether these values, and all before them, can be the counters. `pulled` is how many
    /// blocks the prefetch iterator has given, and `lead` how many more than the main one.
    pub fn check(&mut self, [pages, target]: [i32; 2], pulled: u64, lead: i64) -> bool {
        // A worker counts a block before it pulls one.
        let is_possible = (-1..=self.eic).contains(&target)
            && (0..=target.max(0)).contains(&pages)
            && i64::from(pages) <= pulled.cast_signed() + self.participants;
        if !is_possible {
            self.place = Place::Missing(OUT_OF_RANGE);
        }
        let now = [pages.into(), target.into(), lead];
        self.highest = std::array::from_fn(|n| self.highest[n].max(now[n]));
        matches!(self.place, Place::Among(_))
    }

    /// Why the counters are not known, going by all that has been read.
    pub fn gap(&self) -> Option<&'static str> {
        let [pages, target, lead] = self.highest;
        match self.place {
            Place::Missing(why) => Some(why),
            // Claims under way, and catching up, can make a lead of one block a process.
            _ if lead > self.participants + 1 && (pages < 1 || target < 1) => Some(MOTIONLESS),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(integers: &[i32]) -> Vec<u8> {
        integers.iter().flat_map(|it| it.to_le_bytes()).collect()
    }

    #[test]
    fn the_counters_are_found_wherever_a_patch_puts_them() {
        for before in 0..20 {
            let (mut counters, padding) = (Counters::new(8, 1, None), [0, -1].repeat(before));
            assert_eq!(counters.read(&state(&[&padding[..], &[0, -1, 8]].concat())), Some([0, -1]));
            assert_eq!(counters.read(&state(&[&padding[..], &[3, 4, 8]].concat())), Some([3, 4]));
            assert!(counters.check([3, 4], 5, 3) && counters.gap().is_none());
        }
    }

    #[test]
    fn a_place_that_is_absent_or_ambiguous_gives_nothing() {
        for [first, later] in [[[0, 5, -1, 3], [1, 5, 2, 3]], [[0, -1, 0, -1], [1, 2, 1, 2]]] {
            let mut counters = Counters::new(8, 1, None);
            counters.read(&state(&first));
            assert_eq!((counters.read(&state(&later)), counters.gap()), (None, Some(NOT_FOUND)));
        }
    }

    #[test]
    fn values_that_no_counter_could_have_are_refused_for_good() {
        for (values, pulled) in [([1, 9], 9), ([5, 4], 9), ([-1, 4], 9), ([0, -2], 9), ([8, 8], 2)]
        {
            let mut counters = Counters::new(8, 1, None);
            counters.read(&state(&[0, -1]));
            assert!(!counters.check(values, pulled, 1) && !counters.check([1, 2], 9, 1));
            assert_eq!(counters.gap(), Some(OUT_OF_RANGE));
        }
        let mut constant = Counters::new(8, 1, None);
        constant.read(&state(&[0, -1]));
        assert!(constant.check([0, -1], 20, 8));
        assert_eq!(constant.gap(), Some(MOTIONLESS));
    }
}
