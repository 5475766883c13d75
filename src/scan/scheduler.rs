//! Giving workers turns in a seeded order, on a virtual clock, as if each had a core.
//!
//! The workers run their real code. Only the time that each step takes is simulated, and the
//! worker whose time is earliest goes next. So one seed always gives the same events.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use anyhow::Result;

use super::Clock;
use crate::progress::Progress;

/// `starts` has each worker's first time. `step` runs one step of a worker at the given time, and
/// returns the time of its next, or `None` once it is done or asleep. To the list that it is given, it
/// adds each sleeper that it wakes, with that one's time.
pub(super) fn run_in_turns(
    starts: Vec<Duration>,
    clock: &Clock,
    progress: &Progress,
    mut step: impl FnMut(usize, Duration, &mut Vec<(Duration, usize)>) -> Result<Option<Duration>>,
) -> Result<()> {
    let mut turns = BinaryHeap::from_iter(starts.into_iter().zip(0..).map(Reverse));
    let mut woken = Vec::new();
    while let Some(Reverse((now, worker))) = turns.pop() {
        progress.check()?;
        clock.advance_to(now);
        let next = step(worker, now, &mut woken)?.map(|next| (next, worker));
        turns.extend(woken.drain(..).chain(next).map(Reverse));
    }
    Ok(())
}
