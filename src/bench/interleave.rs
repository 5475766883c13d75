//! Timing several contestants in turns, so that drift in heat or load lands on all alike.
//!
//! A busy neighbour can slow one whole scan and spare the next. So long work is cut into parts,
//! and the contestants take turns part by part. Each turn takes the *next* part, which nobody has
//! touched for longest, so no contestant warms a cache for another. The two counts share no factor,
//! so every pair of contestant and part comes up once in a round:
//!
//! ```text
//! contestant  B A C B A C B A C B A C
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
    fn run(&mut self, contestant: usize, part: usize) -> Result<(), Cancelled>;

    /// For work that times itself: what has counted since this was last called.
    fn take_own_time(&mut self) -> Option<Duration> {
        None
    }

    /// Called outside the timed part, with the seconds of one run of that part.
    fn turn_ended(&mut self, _contestant: usize, _part: usize, _seconds: f64) {}
}

/// For work of one part.
impl<F: FnMut(usize) -> Result<(), Cancelled>> Contest for F {
    fn run(&mut self, contestant: usize, _: usize) -> Result<(), Cancelled> {
        self(contestant)
    }
}

/// Contestants that are compared with each other, and their samples so far.
pub struct Heat {
    /// By contestant, then by round. Only whole rounds are kept.
    pub samples: Vec<Vec<Sample>>,
    parts: usize,
    /// Empty until the warm-up.
    repeats: Vec<u32>,
    rng: fastrand::Rng,
}

/// The most parts, up to `most`, into which the work of so many contestants can be cut.
pub fn parts(contestants: usize, most: usize) -> usize {
    let shares_a_factor = |parts: usize| {
        (2..=parts.min(contestants))
            .any(|factor| parts.is_multiple_of(factor) && contestants.is_multiple_of(factor))
    };
    (2..=most).rfind(|&parts| !shares_a_factor(parts)).unwrap_or(1)
}

impl Heat {
    /// `parts` is 1, or comes from [`parts`].
    pub fn new(contestants: usize, parts: usize, seed: u64) -> Self {
        let samples = vec![Vec::new(); contestants];
        Self { samples, parts, repeats: Vec::new(), rng: fastrand::Rng::with_seed(seed) }
    }

    /// Times each contestant once, in a new order. The first round begins with a warm-up of each.
    pub fn round(
        &mut self,
        counters: Option<&mut Counters>,
        contest: &mut impl Contest,
    ) -> Result<(), Cancelled> {
        if self.repeats.is_empty() {
            let warm_up = self.take_turns(None, contest)?;
            // A part that was repeated would be in the cache.
            let most = if self.parts == 1 { 10_000.0 } else { 1.0 };
            let repeats = |sample: Sample| {
                (SHORTEST_TURN.as_secs_f64() / sample.seconds.max(sample.cpu_seconds))
                    .clamp(1.0, most) as u32
            };
            self.repeats = warm_up.into_iter().map(repeats).collect();
        }
        let round = self.take_turns(counters, contest)?;
        self.samples.iter_mut().zip(round).for_each(|(samples, sample)| samples.push(sample));
        Ok(())
    }

    fn take_turns(
        &mut self,
        mut counters: Option<&mut Counters>,
        contest: &mut impl Contest,
    ) -> Result<Vec<Sample>, Cancelled> {
        let contestants = self.samples.len();
        let mut order: Vec<usize> = (0..contestants).collect();
        self.rng.shuffle(&mut order);
        let mut sums: Vec<Option<Sample>> = vec![None; contestants];
        for number in 0..contestants * self.parts {
            let (contestant, part) = (order[number % contestants], number % self.parts);
            let repeats = self.repeats.get(contestant).copied().unwrap_or(1);
            let sample = turn(contestant, part, repeats, counters.as_deref_mut(), contest)?;
            sums[contestant] = Some(sums[contestant].map_or(sample, |sum| sum.plus(sample)));
        }
        Ok(sums.into_iter().flatten().collect())
    }
}

fn turn(
    contestant: usize,
    part: usize,
    repeats: u32,
    counters: Option<&mut Counters>,
    contest: &mut impl Contest,
) -> Result<Sample, Cancelled> {
    let mut timed = || {
        let (cpu, wall) = (thread_cpu_time(), Instant::now());
        (0..repeats).try_for_each(|_| contest.run(contestant, part))?;
        let times = [wall.elapsed(), thread_cpu_time().saturating_sub(cpu)];
        Ok([contest.take_own_time().unwrap_or(times[0]), times[1]])
    };
    let (times, counts) = match counters {
        Some(counters) => counters.count(timed),
        None => (timed(), [None; 5]),
    };
    let each = |total: f64| total / f64::from(repeats);
    let [seconds, cpu_seconds] = times?.map(|time| each(time.as_secs_f64()));
    contest.turn_ended(contestant, part, seconds);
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

    impl Contest for Log {
        fn run(&mut self, _: usize, _: usize) -> Result<(), Cancelled> {
            if self.stop_at == Some(self.turns.len()) { Err(Cancelled) } else { Ok(()) }
        }

        fn turn_ended(&mut self, contestant: usize, part: usize, _: f64) {
            self.turns.push((contestant, part));
        }
    }

    #[test]
    fn after_a_warm_up_every_round_gives_each_contestant_each_part_once() {
        for (contestants, most) in [(5, 1), (5, 10), (12, 12), (12, 4), (68, 13), (6, 132)] {
            let parts = parts(contestants, most);
            let (mut heat, mut log) = (Heat::new(contestants, parts, 0), Log::default());
            (0..8).for_each(|_| heat.round(None, &mut log).unwrap());
            assert!(parts <= most && log.turns.len() == 9 * contestants * parts);
            assert!(log.turns.iter().enumerate().all(|(number, turn)| turn.1 == number % parts));
            let rounds: HashSet<_> = log.turns.chunks(contestants * parts).collect();
            assert!(rounds.len() > 5, "the order must vary");
            assert!(
                rounds.iter().all(|turns| HashSet::<_>::from_iter(*turns).len() == turns.len())
            );
            assert!(heat.samples.iter().all(|samples| samples.len() == 8));
        }
        assert_eq!([parts(12, 12), parts(5, 10), parts(12, 4), parts(3, 0)], [11, 9, 1, 1]);
    }

    #[test]
    fn an_interrupted_round_is_dropped_whole() {
        let (mut heat, mut log) = (Heat::new(3, 2, 0), Log { stop_at: Some(16), ..Log::default() });
        assert!(heat.round(None, &mut log).is_ok() && heat.round(None, &mut log).is_err());
        assert!(heat.samples.iter().all(|samples| samples.len() == 1));
    }
}
