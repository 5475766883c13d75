//! The recent past, cut into equal slices of time for the lanes and the reads.

use std::time::Duration;

use strum::VariantArray;

use super::BitmapScreen;
use crate::scan::io::Event;
use crate::timeline::bitmap::{Cursor, Timeline};
use crate::timeline::run_state::{Activity, RunState};

/// Unzoomed, one worker's average block takes this many slices on a wide side, and half as many on
/// a narrow one; or more, if the run would otherwise not fill the width.
const SLICES_PER_BLOCK: u64 = 10;

pub(super) struct Slice {
    /// The state at the slice's end.
    pub state: RunState,
    /// What each worker mostly did in the slice.
    pub activities: Vec<Activity>,
}

pub(super) struct History {
    pub slice_length: Duration,
    /// The slices, oldest first. The last holds the current step.
    slices: Vec<Slice>,
}

impl History {
    /// A slice's length in nanoseconds, which is the same for both sides.
    pub fn slice_length(screen: &BitmapScreen, width: u16, is_wide: bool) -> u64 {
        let of = |head: &RunState| {
            let per_block = head.nanos * head.lanes_in_use as u64 / u64::from(head.claimed.max(1));
            (per_block * if is_wide { 1 } else { 2 } / SLICES_PER_BLOCK)
                .min(head.nanos / u64::from(width))
        };
        let default = screen.sides.iter().map(|side| of(side.timeline.head())).max().unwrap_or(0);
        (default as f64 * 2_f64.powi(screen.zoom)) as u64 + 1
    }

    /// Up to `count` slices, of which the last holds the time `now`. With `favours_brief`, advice
    /// and claims win a slice over whatever took longest, since they would never be seen.
    pub fn up_to(
        timeline: &Timeline,
        step: usize,
        now: u64,
        length: u64,
        count: u16,
        favours_brief: bool,
    ) -> Self {
        // Slices keep their places in time, so that the picture scrolls and does not shimmer.
        let first = (now / length + 1).saturating_sub(count.into());
        let mut cursor = timeline.cursor_at(timeline.steps_before(first * length).min(step));
        let slice = |number: u64| {
            let end = (now + 1).min((number + 1) * length);
            cursor.leap_toward(end, step);
            let from = cursor.state.nanos.max(number * length);
            let activities = summarize(&mut cursor, step, from, end, favours_brief);
            Slice { state: cursor.state.clone(), activities }
        };
        Self {
            slice_length: Duration::from_nanos(length),
            slices: (first..=now / length).map(slice).collect(),
        }
    }

    /// The newest `count` slices, oldest first.
    pub fn latest(&self, count: u16) -> &[Slice] {
        &self.slices[self.slices.len().saturating_sub(count.into())..]
    }
}

/// Applies one slice's events, and says what each worker did in it.
fn summarize(
    cursor: &mut Cursor,
    step: usize,
    from: u64,
    end: u64,
    favours_brief: bool,
) -> Vec<Activity> {
    #[derive(Clone, Copy)]
    struct Tally {
        doing: Activity,
        since: u64,
        spent: [u64; Activity::VARIANTS.len()],
        brief: Option<Activity>,
    }
    let start = |doing| Tally { doing, since: from, spent: Default::default(), brief: None };
    let mut tallies = Vec::from_iter(cursor.state.lanes.iter().map(|lane| start(lane.activity)));
    while cursor.state.step < step
        && let Some(record) = cursor.next_before(end)
    {
        let worker = usize::from(record.worker);
        let tally = &mut tallies[worker];
        tally.spent[tally.doing as usize] += record.nanos - tally.since;
        (tally.doing, tally.since) = (cursor.state.lanes[worker].activity, record.nanos);
        tally.brief = match record.event {
            Event::Advised { .. } | Event::Submitted { .. } => Some(Activity::Advising),
            Event::Claim { .. } => tally.brief.or(Some(Activity::Claiming)),
            _ => tally.brief,
        };
    }
    let verdict = |mut tally: Tally| {
        tally.spent[tally.doing as usize] += end - tally.since;
        let longest = Activity::VARIANTS.iter().max_by_key(|&&it| tally.spent[it as usize]);
        tally.brief.filter(|_| favours_brief).or(longest.copied())
    };
    tallies.into_iter().filter_map(verdict).collect()
}
