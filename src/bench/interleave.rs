//! Timing several candidates in turns, so that drift in heat or load lands on all alike.
//!
//! A busy neighbour can slow one whole scan and spare the next. So long work is cut into parts, and
//! the candidates take turns part by part. Each turn takes the *next* part, which nobody has
//! touched for longest, so no candidate warms a cache for another. The two counts share no factor,
//! so every pair of candidate and part comes up once in a round:
//!
//! ```text
//! candidate   B A C B A C B A C B A C
//! part        0 1 2 3 0 1 2 3 0 1 2 3
//! ```

use std::time::{Duration, Instant};

use crate::machine::counters::{Count, Counters};
use crate::machine::os::thread_cpu_time;
use crate::progress::Cancelled;

/// Work quicker than this is repeated within a turn, to stay well above the clock's cost.
const SHORTEST_TURN: Duration = Duration::from_millis(2);

/// One run of the work: the sum of its parts, divided by the times that its work was repeated.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub counts: [Option<Count>; 5],
}

impl Sample {
    /// Adds two samples, as if they had been one piece of work.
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

/// The work that an [`Interleaver`] times. Candidates are numbered from 0.
pub trait Runner {
    fn run(&mut self, candidate: usize, part: usize) -> Result<(), Cancelled>;

    /// For work that times itself: what has counted since this was last called.
    fn take_own_time(&mut self) -> Option<Duration> {
        None
    }

    /// Called outside the timed part, with the seconds of one run of that part.
    fn turn_ended(&mut self, _candidate: usize, _part: usize, _seconds: f64) {}
}

/// A closure is a runner whose work has one part.
impl<F: FnMut(usize) -> Result<(), Cancelled>> Runner for F {
    fn run(&mut self, candidate: usize, _: usize) -> Result<(), Cancelled> {
        self(candidate)
    }
}

/// Candidates that are compared with each other, and their samples so far.
pub struct Interleaver {
    /// The samples, by candidate and then by round. Only whole rounds are kept.
    pub samples: Vec<Vec<Sample>>,
    parts: usize,
    /// How often each candidate's work is repeated in a turn. The warm-up decides that.
    repeats: Vec<u32>,
    rng: fastrand::Rng,
}

/// The most parts, up to `max`, into which the work of so many candidates can be cut.
pub fn parts(candidates: usize, max: usize) -> usize {
    let shares_a_factor = |parts: usize| {
        (2..=parts.min(candidates))
            .any(|factor| parts.is_multiple_of(factor) && candidates.is_multiple_of(factor))
    };
    (2..=max).rfind(|&parts| !shares_a_factor(parts)).unwrap_or(1)
}

impl Interleaver {
    /// `parts` is 1, or comes from [`parts`].
    pub fn new(candidates: usize, parts: usize, seed: u64) -> Self {
        let samples = vec![Vec::new(); candidates];
        Self { samples, parts, repeats: Vec::new(), rng: fastrand::Rng::with_seed(seed) }
    }

    /// Times each candidate once, in a new order. The first round begins with a warm-up of each.
    pub fn round(
        &mut self,
        counters: Option<&mut Counters>,
        runner: &mut impl Runner,
    ) -> Result<(), Cancelled> {
        if self.repeats.is_empty() {
            let warm_up = self.take_turns(None, runner)?;
            // A part that was repeated would be in the cache.
            let max = if self.parts == 1 { 10_000.0 } else { 1.0 };
            let repeats = |sample: Sample| {
                (SHORTEST_TURN.as_secs_f64() / sample.seconds.max(sample.cpu_seconds))
                    .clamp(1.0, max) as u32
            };
            self.repeats = warm_up.into_iter().map(repeats).collect();
        }
        let round = self.take_turns(counters, runner)?;
        self.samples.iter_mut().zip(round).for_each(|(samples, sample)| samples.push(sample));
        Ok(())
    }

    fn take_turns(
        &mut self,
        mut counters: Option<&mut Counters>,
        runner: &mut impl Runner,
    ) -> Result<Vec<Sample>, Cancelled> {
        let candidates = self.samples.len();
        let mut order: Vec<usize> = (0..candidates).collect();
        self.rng.shuffle(&mut order);
        let mut sums: Vec<Option<Sample>> = vec![None; candidates];
        for number in 0..candidates * self.parts {
            let (candidate, part) = (order[number % candidates], number % self.parts);
            let repeats = self.repeats.get(candidate).copied().unwrap_or(1);
            let sample = turn(candidate, part, repeats, counters.as_deref_mut(), runner)?;
            sums[candidate] = Some(sums[candidate].map_or(sample, |sum| sum.plus(sample)));
        }
        Ok(sums.into_iter().flatten().collect())
    }
}

fn turn(
    candidate: usize,
    part: usize,
    repeats: u32,
    counters: Option<&mut Counters>,
    runner: &mut impl Runner,
) -> Result<Sample, Cancelled> {
    let mut timed = || {
        let (cpu, wall) = (thread_cpu_time(), Instant::now());
        (0..repeats).try_for_each(|_| runner.run(candidate, part))?;
        let times = [wall.elapsed(), thread_cpu_time().saturating_sub(cpu)];
        Ok([runner.take_own_time().unwrap_or(times[0]), times[1]])
    };
    let (times, counts) = match counters {
        Some(counters) => counters.count(timed),
        None => (timed(), [None; 5]),
    };
    let each = |total: f64| total / f64::from(repeats);
    let [seconds, cpu_seconds] = times?.map(|time| each(time.as_secs_f64()));
    runner.turn_ended(candidate, part, seconds);
    let counts = counts.map(|count| count.map(|count| Count { value: each(count.value), ..count }));
    Ok(Sample { seconds, cpu_seconds, counts })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[derive(Default)]
    struct Log {
        turns: Vec<(usize, usize)>,
        stop_at: Option<usize>,
    }

    impl Runner for Log {
        fn run(&mut self, _: usize, _: usize) -> Result<(), Cancelled> {
            if self.stop_at == Some(self.turns.len()) { Err(Cancelled) } else { Ok(()) }
        }

        fn turn_ended(&mut self, candidate: usize, part: usize, _: f64) {
            self.turns.push((candidate, part));
        }
    }

    #[test]
    fn after_a_warm_up_every_round_gives_each_candidate_each_part_once() {
        for (candidates, max) in [(5, 1), (5, 10), (12, 12), (12, 4), (68, 13), (6, 132)] {
            let parts = parts(candidates, max);
            let (mut interleaver, mut log) =
                (Interleaver::new(candidates, parts, 0), Log::default());
            (0..8).for_each(|_| interleaver.round(None, &mut log).unwrap());
            assert!(parts <= max && log.turns.len() == 9 * candidates * parts);
            assert!(log.turns.iter().enumerate().all(|(number, turn)| turn.1 == number % parts));
            let rounds: HashSet<_> = log.turns.chunks(candidates * parts).collect();
            assert!(rounds.len() > 5, "the order must vary");
            assert!(
                rounds.iter().all(|turns| HashSet::<_>::from_iter(*turns).len() == turns.len())
            );
            assert!(interleaver.samples.iter().all(|samples| samples.len() == 8));
        }
        assert_eq!([parts(12, 12), parts(5, 10), parts(12, 4), parts(3, 0)], [11, 9, 1, 1]);
    }

    #[test]
    fn an_interrupted_round_is_dropped_whole() {
        let (mut interleaver, mut log) =
            (Interleaver::new(3, 2, 0), Log { stop_at: Some(16), ..Log::default() });
        assert!(
            interleaver.round(None, &mut log).is_ok() && interleaver.round(None, &mut log).is_err()
        );
        assert!(interleaver.samples.iter().all(|samples| samples.len() == 1));
    }
}
