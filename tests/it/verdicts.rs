//! The benchmarks' verdicts on seeded noise, where the true ratio is known.

use fastrand::Rng;
use pgscanviz::internals::bench::bitmap::DEFAULT_ROWS;
use pgscanviz::internals::bench::comparison::{Comparison, Measurements};
use pgscanviz::internals::bench::interval::Family;
use pgscanviz::internals::bench::seq::Design;
use pgscanviz::internals::bench::stats::{DEFAULT_ROUNDS, Verdict};
use pgscanviz::internals::scan::seq::STRATEGIES;

use crate::bitmap_bench::default_grid;

/// What a run's time is multiplied by.
type Noise = fn(&mut Rng) -> f64;

fn bell(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

const NOISES: [(&str, Noise); 4] = [
    ("log-normal", |rng| (0.15 * bell(rng)).exp()),
    ("Pareto, with no mean", |rng| 1.0 + 0.1 / (1.0 - rng.f64())),
    ("rare stalls", |rng| {
        (0.05 * bell(rng)).exp() * if rng.u8(..8) == 0 { 2.0 + 8.0 * rng.f64() } else { 1.0 }
    }),
    ("two speeds", |rng| (0.05 * bell(rng)).exp() * if rng.bool() { 2.0 } else { 1.0 }),
];

/// Candidates with these true times, and then a control. The machine's own speed drifts too.
fn compared(
    times: &[f64],
    rounds: usize,
    family: Family,
    noise: Noise,
    rng: &mut Rng,
) -> Comparison {
    let drift = Vec::from_iter((0..rounds).map(|_| 1.0 + rng.f64() / 10.0));
    let measured = |time: &f64| Measurements {
        seconds_by_round: drift.iter().map(|drift| time * drift * noise(rng)).collect(),
        ..Default::default()
    };
    let all = times.iter().chain(&times[..1]).map(measured).collect();
    Comparison::with_control(all, times.len(), family).unwrap()
}

#[test]
fn at_most_one_default_report_in_twenty_finds_any_difference_between_equals() {
    const REPORTS: usize = 400;
    let grid = default_grid("", DEFAULT_ROWS);
    // The plain read counts as one more equal, and each query and their total as a cell.
    let seq = (4, STRATEGIES.len() + 1, Design::Original.family(1, STRATEGIES.len()));
    let reports = [seq, (grid.cells.len(), grid.candidates.len(), grid.family())];
    for ((cells, candidates, family), (name, noise)) in itertools::iproduct!(reports, NOISES) {
        assert_eq!(family, Family(cells * candidates));
        for rounds in [3, 6, family.rounds_for_ranks(), DEFAULT_ROUNDS] {
            let rng = &mut Rng::with_seed(rounds as u64);
            let mut is_wrong = || {
                let cell = compared(&vec![1.0; candidates], rounds, family, noise, rng);
                cell.all().any(|timing| timing.verdict().is_difference())
            };
            let wrong = (0..REPORTS).filter(|_| (0..cells).any(|_| is_wrong())).count();
            println!("{family:?}, {name}, {rounds} rounds: {wrong} of {REPORTS}");
            assert!(wrong <= REPORTS / 20, "{family:?}, {name}, {rounds} rounds: {wrong}");
        }
    }
}

#[test]
fn a_real_difference_is_found_or_is_inconclusive_and_is_never_the_same() {
    let (rng, family) = (&mut Rng::with_seed(0), Design::Original.family(1, STRATEGIES.len()));
    let mut verdicts = |time: f64, rounds, noise| {
        Vec::from_iter(
            (0..100)
                .map(|_| compared(&[1.0, time], rounds, family, noise, rng).timings[1].verdict()),
        )
    };
    let count = |verdicts: &[Verdict], wanted| verdicts.iter().filter(|&&it| it == wanted).count();
    let quiet: Noise = |rng| (0.01 * bell(rng)).exp();
    for (name, noise) in NOISES {
        let found = verdicts(0.84, 11, noise);
        assert_eq!(
            count(&found, Verdict::Faster) + count(&found, Verdict::Inconclusive),
            100,
            "{name}"
        );
        assert!(count(&verdicts(0.25, DEFAULT_ROUNDS, noise), Verdict::Faster) >= 85, "{name}");
    }
    assert_eq!(count(&verdicts(0.84, DEFAULT_ROUNDS, quiet), Verdict::Faster), 100);
    assert_eq!(count(&verdicts(4.0, 3, quiet), Verdict::Slower), 100);
    assert_eq!(count(&verdicts(1.0, DEFAULT_ROUNDS, quiet), Verdict::Same), 100);
    assert_eq!(count(&verdicts(1.05, DEFAULT_ROUNDS, quiet), Verdict::Slower), 100);
}
