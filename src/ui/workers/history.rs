//! The recent past, cut into equal slices of time for the lanes and the counters' charts.

use std::time::Duration;

use crate::scan::bitmap::Event;
use crate::trace::timeline::{Activity, Record, RunState, Timeline};

/// The columns before a chart. Equal for counters and lanes, so that their times line up.
pub const LABEL_WIDTH: u16 = 30;
/// A slice is sized so that one worker's average block takes this many, or more if the run
/// would otherwise not fill the width.
const SLICES_A_BLOCK: u64 = 10;
/// Bounds a frame's work where one stretch of a run is far busier than its average.
const MOST_EVENTS: usize = 20_000;

pub(super) struct Slice {
    /// At the slice's end.
    pub state: RunState,
    /// For each worker. Advice and claims are brief, so they win over whatever took longest.
    pub activities: Vec<Activity>,
}

pub(super) struct History {
    pub slice_length: Duration,
    /// Oldest first. The last holds the current step.
    slices: Vec<Slice>,
}

impl History {
    pub fn up_to(timeline: &Timeline, step: usize, most_slices: usize) -> Self {
        let (all, head) = (timeline.records(), timeline.head());
        let whole = timeline.time_at(all.len()).as_nanos() as u64;
        let per_block = whole * head.lanes.len() as u64 / u64::from(head.claimed.max(1));
        let length = (per_block / SLICES_A_BLOCK).min(whole / most_slices as u64) + 1;
        let mut history = Self { slice_length: Duration::from_nanos(length), slices: Vec::new() };
        let records = &all[..step];
        let Some(last) = records.last() else { return history };

        // Slices keep their places in time, so that the picture scrolls and does not shimmer.
        let slice_of = |record: &Record| (record.nanos - all[0].nanos) / length;
        let oldest = slice_of(&records[step.saturating_sub(MOST_EVENTS)]);
        let first = (slice_of(last) + 1).saturating_sub(most_slices as u64).max(oldest);
        let start = records
            .partition_point(|record| slice_of(record) < first)
            .max(step.saturating_sub(MOST_EVENTS));
        let mut state = timeline.state_at(start);
        for slice in first..=slice_of(last) {
            let from = all[0].nanos + slice * length;
            let events = &records[state.step..];
            let events = &events[..events.partition_point(|record| slice_of(record) <= slice)];
            let activities = summarize(&mut state, events, from, last.nanos.min(from + length));
            history.slices.push(Slice { state: state.clone(), activities });
        }
        history
    }

    /// The newest `count` slices, oldest first.
    pub fn latest(&self, count: u16) -> &[Slice] {
        &self.slices[self.slices.len().saturating_sub(count.into())..]
    }
}

/// Applies one slice's events, and says what each worker did in it.
fn summarize(state: &mut RunState, events: &[Record], from: u64, to: u64) -> Vec<Activity> {
    const ACTIVITIES: [Activity; 5] = [
        Activity::Idle,
        Activity::Locking,
        Activity::Advising,
        Activity::Reading,
        Activity::Processing,
    ];
    let workers = state.lanes.len();
    let mut spent = vec![[0; ACTIVITIES.len()]; workers];
    let mut since = vec![from; workers];
    let mut brief = vec![None; workers];
    for record in events {
        let worker = usize::from(record.worker);
        spent[worker][state.lanes[worker].activity as usize] += record.nanos - since[worker];
        since[worker] = record.nanos;
        state.apply(record);
        match record.event {
            Event::Advised { .. } => brief[worker] = Some(Activity::Advising),
            Event::Claim { .. } => brief[worker] = brief[worker].or(Some(Activity::Locking)),
            _ => {}
        }
    }
    let activity = |worker: usize| {
        // The extra nanosecond breaks a tie in favour of what the worker is doing now.
        spent[worker][state.lanes[worker].activity as usize] += to - since[worker] + 1;
        brief[worker]
            .or(ACTIVITIES.into_iter().max_by_key(|&activity| spent[worker][activity as usize]))
    };
    (0..workers).filter_map(activity).collect()
}
