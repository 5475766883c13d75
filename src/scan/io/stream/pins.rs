//! How many more buffers a process may pin, as `GetAdditionalPinLimit` estimates it from 18 on.
//!
//! A process keeps its pins in an array of eight, and moves those that find no room to a hash table.
//! The estimate takes the array to be full, so it depends on which pins were moved, and when.

/// `REFCOUNT_ARRAY_ENTRIES`.
pub(super) const ARRAY_SLOTS: usize = 8;

#[derive(Default)]
pub(super) struct Pins {
    /// The entries whose pins are in the array.
    array: [Option<u32>; ARRAY_SLOTS],
    /// The slot that was freed last, which is used next.
    reserved: Option<usize>,
    /// The slot whose pin is moved out next.
    clock: usize,
    overflowed: usize,
    /// The block of the last row that was returned, which the executor's slot keeps pinned.
    in_slot: Option<u32>,
    is_pg19: bool,
}

impl Pins {
    pub fn new(major: u32) -> Self {
        Self { is_pg19: major >= 19, ..Self::default() }
    }

    /// How many more may be pinned, of the process's `share` of the buffers.
    pub fn room(&self, share: usize) -> usize {
        share.saturating_sub(self.overflowed + ARRAY_SLOTS)
    }

    pub fn pin(&mut self, entry: u32) {
        let mut free = (0..ARRAY_SLOTS).filter(|&slot| self.array[slot].is_none());
        let free = if self.is_pg19 { free.next_back() } else { free.next() };
        let slot = self.reserved.take().or(free).unwrap_or_else(|| {
            self.overflowed += 1;
            self.clock += 1;
            (self.clock - 1) % ARRAY_SLOTS
        });
        self.array[slot] = Some(entry);
    }

    /// Follows the executor through one page: whether it has a visible row, and whether its last
    /// one stays in the slot, which a failed recheck empties.
    pub fn consume(&mut self, entry: u32, has_rows: bool, fills_slot: bool) {
        // From 19 on, a buffer's lock is noted beside its pin.
        if self.is_pg19 {
            self.move_to_array(entry);
        }
        if has_rows {
            self.in_slot.take().into_iter().for_each(|earlier| self.unpin(earlier));
            self.move_to_array(entry);
        }
        if has_rows && fills_slot { self.in_slot = Some(entry) } else { self.unpin(entry) }
    }

    fn move_to_array(&mut self, entry: u32) {
        if !self.array.contains(&Some(entry)) {
            self.overflowed -= 1;
            self.pin(entry);
        }
    }

    fn unpin(&mut self, entry: u32) {
        match self.array.iter().position(|&slot| slot == Some(entry)) {
            Some(slot) => (self.array[slot], self.reserved) = (None, Some(slot)),
            None => self.overflowed -= 1,
        }
    }
}
