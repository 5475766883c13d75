//! What a bitmap worker tells its probe.

/// An `entry` is a position in the bitmap, from 0. Changes to shared state are emitted under the
/// lock that guards it, so their order is the true one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The main iterator handed out this entry, which ends the worker's previous one.
    Claim { entry: u32 },
    /// `prefetch_pages` fell by one.
    Decrement,
    /// `prefetch_pages` was 0, so the prefetch iterator was moved past this entry.
    CatchUp { entry: u32 },
    /// The read of the claimed block began.
    Read,
    /// The block arrived, and its HOT chains gave this many visible tuples.
    Found { visible: u16 },
    /// `prefetch_target` rose to this.
    Target(i32),
    /// `prefetch_pages` rose by one.
    Increment,
    /// The prefetch iterator handed out this entry, to be advised.
    Pull { entry: u32 },
    /// The advice call returned. It was `late` if the block had been claimed before it began.
    Advised { entry: u32, late: bool },
    /// The pulled block had been read already, so it was not advised.
    Resident { entry: u32 },
    /// The main iterator was empty.
    Exit,
}
