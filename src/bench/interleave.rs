//! Timing several contestants in turns, so that drift in heat or load lands on all alike.

use std::time::{Duration, Instant};

use crate::machine::os::thread_cpu_time;
use crate::progress::{Cancelled, Progress};

/// Work quicker than this is repeated within a sample, to stay well above the clock's cost.
const SHORTEST_SAMPLE: Duration = Duration::from_millis(2);

/// One contestant's seconds for one run of its work, round by round.
#[derive(Clone, Debug, Default)]
pub struct Samples {
    pub wall: Vec<f64>,
    pub cpu: Vec<f64>,
}

/// Warms each contestant up, then times each once a round, in an order that changes every round.
/// Adds 1 to `progress` for each round.
pub fn interleave(
    contestants: usize,
    rounds: usize,
    progress: &Progress,
    mut work: impl FnMut(usize),
) -> Result<Vec<Samples>, Cancelled> {
    let mut time = |contestant: usize, repeats: u32| {
        progress.check()?;
        let (cpu, wall) = (thread_cpu_time(), Instant::now());
        (0..repeats).for_each(|_| work(contestant));
        let (wall, cpu) = (wall.elapsed(), thread_cpu_time().saturating_sub(cpu));
        Ok([wall, cpu].map(|time| time.as_secs_f64() / f64::from(repeats)))
    };
    let mut repeats = Vec::new();
    for contestant in 0..contestants {
        let [seconds, _] = time(contestant, 1)?;
        repeats.push((SHORTEST_SAMPLE.as_secs_f64() / seconds).clamp(1.0, 10_000.0) as u32);
    }
    let mut samples = vec![Samples::default(); contestants];
    let mut order: Vec<usize> = (0..contestants).collect();
    let mut rng = fastrand::Rng::with_seed(0);
    for _ in 0..rounds {
        rng.shuffle(&mut order);
        for &contestant in &order {
            let [wall, cpu] = time(contestant, repeats[contestant])?;
            samples[contestant].wall.push(wall);
            samples[contestant].cpu.push(cpu);
        }
        progress.report(progress.done() + 1)?;
    }
    Ok(samples)
}
