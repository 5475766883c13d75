//! Where in its lane each step of a scan lies.
//!
//! Only a lane's whole length and its waits are measured. The rest of its time is shared evenly
//! among its events, so the spacing within a lane is simulated.

use crate::bench::cache::CacheMap;
use crate::timeline::page::PageTrace;

/// Waits overlap in a scan that nothing stops, so together they get at most this share of a lane.
const MAX_WAITING: f64 = 0.75;

pub struct Pace {
    /// The time at the end of each step, from step 0: in nanoseconds, instructions or steps.
    ends: Vec<f64>,
    /// The time that each step begins by waiting for memory.
    waits: Vec<f64>,
}

impl Pace {
    /// One unit for each step. A wait takes up the whole of its step.
    pub fn by_steps(trace: &PageTrace, map: Option<&CacheMap>) -> Self {
        let ends = Vec::from_iter((0..=trace.steps()).map(|step| step as f64));
        let waits = waits_by_step(trace, map).iter().map(|&nanos| f64::from(nanos > 0.0)).collect();
        Self { ends, waits }
    }

    pub fn by_time(trace: &PageTrace, map: Option<&CacheMap>) -> Option<Self> {
        let (total, mut waits) = (map?.page_nanos?, waits_by_step(trace, map));
        let scale = (MAX_WAITING * total / waits.iter().sum::<f64>()).min(1.0);
        waits.iter_mut().for_each(|wait| *wait *= scale);
        let events = |step| trace.step(step).len() as f64;
        let per_event =
            (total - waits.iter().sum::<f64>()) / (1..=trace.steps()).map(events).sum::<f64>();
        let add = |time: &mut f64, step: usize| {
            *time += waits[step] + events(step) * per_event;
            Some(time.min(total))
        };
        Some(Self { ends: (0..=trace.steps()).scan(0.0, add).collect(), waits })
    }

    pub fn by_instructions(trace: &PageTrace) -> Option<Self> {
        let capture = trace.capture.as_ref()?;
        let ends =
            Vec::from_iter((0..=trace.steps()).map(|step| capture.instructions_by(step) as f64));
        Some(Self { waits: vec![0.0; ends.len()], ends })
    }

    pub fn total(&self) -> f64 {
        self.ends.last().copied().unwrap_or(0.0)
    }

    /// The steps that have ended by `time`.
    pub fn steps_by(&self, time: f64) -> usize {
        self.ends.partition_point(|&end| end <= time).saturating_sub(1)
    }

    /// When a step begins, when its wait is over, and when it ends.
    pub fn of_step(&self, step: usize) -> [f64; 3] {
        let start = self.ends[step - 1];
        [start, start + self.waits[step], self.ends[step]]
    }
}

fn waits_by_step(trace: &PageTrace, map: Option<&CacheMap>) -> Vec<f64> {
    let mut waits = vec![0.0; trace.steps() + 1];
    for wait in map.into_iter().flat_map(CacheMap::waits).filter(|wait| wait.step > 0) {
        // The loads of one step are under way together.
        waits.get_mut(wait.step).into_iter().for_each(|nanos| *nanos = wait.nanos.max(*nanos));
    }
    waits
}
