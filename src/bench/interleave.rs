//! Timing several contestants in turns, so that drift in heat or load lands on all alike.

use std::time::{Duration, Instant};

use crate::machine::counters::{Count, Counters};
use crate::machine::os::thread_cpu_time;
use crate::progress::Cancelled;

/// Work quicker than this is repeated within a turn, to stay well above the clock's cost.
const SHORTEST_TURN: Duration = Duration::from_millis(2);

/// One turn, divided by the times that its work was repeated.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub counts: [Option<Count>; 5],
}

impl Sample {
    /// As if both had been one piece of work.
    pub fn plus(self, other: Self) -> Self {
        let count = |n: usize| {
            let (a, b) = (self.counts[n]?, other.counts[n]?);
            Some(Count { value: a.value + b.value, is_scaled: a.is_scaled || b.is_scaled })
        };
        Self {
            seconds: self.seconds + other.seconds,
            cpu_seconds: self.cpu_seconds + other.cpu_seconds,
            counts: std::array::from_fn(count),
        }
    }
}

/// What takes part in a [`Heat`]. Contestants are numbered from 0.
pub trait Contest {
    fn run(&mut self, contestant: usize) -> Result<(), Cancelled>;

    /// These two are called outside the timed part.
    fn turn_begins(&mut self, _contestant: usize) {}
    fn turn_ended(&mut self, _contestant: usize, _seconds: f64) {}
}

impl<F: FnMut(usize) -> Result<(), Cancelled>> Contest for F {
    fn run(&mut self, contestant: usize) -> Result<(), Cancelled> {
        self(contestant)
    }
}

/// Contestants that are compared with each other, and their samples so far.
pub struct Heat {
    /// By contestant, then by round. Only whole rounds are kept.
    pub samples: Vec<Vec<Sample>>,
    /// Empty until the warm-up.
    repeats: Vec<u32>,
    rng: fastrand::Rng,
}

impl Heat {
    pub fn new(contestants: usize, seed: u64) -> Self {
        let samples = vec![Vec::new(); contestants];
        Self { samples, repeats: Vec::new(), rng: fastrand::Rng::with_seed(seed) }
    }

    /// Times each contestant once, in a new order. The first round begins with a warm-up of each.
    pub fn round(
        &mut self,
        mut counters: Option<&mut Counters>,
        contest: &mut impl Contest,
    ) -> Result<(), Cancelled> {
        let contestants = self.samples.len();
        for contestant in self.repeats.len()..contestants {
            let seconds = turn(contestant, 1, None, contest)?.seconds;
            self.repeats.push((SHORTEST_TURN.as_secs_f64() / seconds).clamp(1.0, 10_000.0) as u32);
        }
        let mut order: Vec<usize> = (0..contestants).collect();
        self.rng.shuffle(&mut order);
        let mut round = Vec::new();
        for contestant in order {
            let repeats = self.repeats[contestant];
            round.push((contestant, turn(contestant, repeats, counters.as_deref_mut(), contest)?));
        }
        round.into_iter().for_each(|(contestant, sample)| self.samples[contestant].push(sample));
        Ok(())
    }
}

fn turn(
    contestant: usize,
    repeats: u32,
    counters: Option<&mut Counters>,
    contest: &mut impl Contest,
) -> Result<Sample, Cancelled> {
    contest.turn_begins(contestant);
    let mut timed = || {
        let (cpu, wall) = (thread_cpu_time(), Instant::now());
        (0..repeats).try_for_each(|_| contest.run(contestant))?;
        Ok([wall.elapsed(), thread_cpu_time().saturating_sub(cpu)])
    };
    let (times, counts) = match counters {
        Some(counters) => counters.count(timed),
        None => (timed(), [None; 5]),
    };
    let each = |total: f64| total / f64::from(repeats);
    let [seconds, cpu_seconds] = times?.map(|time| each(time.as_secs_f64()));
    contest.turn_ended(contestant, seconds);
    let counts = counts.map(|count| count.map(|count| Count { value: each(count.value), ..count }));
    Ok(Sample { seconds, cpu_seconds, counts })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct Log {
        turns: Vec<usize>,
        stop_at: Option<usize>,
    }

    impl Contest for Log {
        fn run(&mut self, _: usize) -> Result<(), Cancelled> {
            if self.stop_at == Some(self.turns.len()) { Err(Cancelled) } else { Ok(()) }
        }

        fn turn_begins(&mut self, contestant: usize) {
            self.turns.push(contestant);
        }
    }

    #[test]
    fn after_a_warm_up_every_round_runs_each_once_in_a_varying_order() {
        let (mut heat, mut log) = (Heat::new(5, 0), Log::default());
        (0..8).for_each(|_| heat.round(None, &mut log).unwrap());
        let orders: std::collections::HashSet<_> = log.turns.chunks(5).collect();
        assert!(log.turns.len() == 9 * 5 && orders.len() > 5);
        assert!(orders.iter().all(|order| (0..5).all(|contestant| order.contains(&contestant))));
        assert!(heat.samples.iter().all(|samples| samples.len() == 8));
    }

    #[test]
    fn an_interrupted_round_is_dropped_whole() {
        let (mut heat, mut log) = (Heat::new(3, 0), Log { stop_at: Some(9), ..Log::default() });
        assert!(heat.round(None, &mut log).is_ok() && heat.round(None, &mut log).is_err());
        assert!(heat.samples.iter().all(|samples| samples.len() == 1));
    }
}
