//! The figures of a race at full speed.

use crate::bench::stats::Difference;
use crate::ui::Value;
use crate::ui::benchmark::Benchmark;
use crate::ui::figure::Figure;

pub static FIGURES: &[Figure<Benchmark>] = &[
    Figure("speed", "against the first lane: faster, slower or same; running; or n/a", speed),
    Figure("ratio", "its measured time over the first lane's, or n/a", |race, lane| {
        Some(Value::decimal(race.comparison().map(|it| it.timings[lane].to_first.value), 2))
    }),
];

fn speed(race: &Benchmark, lane: usize) -> Option<Value> {
    Some(match race.comparison().and_then(|it| it.timings[lane].difference) {
        _ if race.is_animating() => "running".into(),
        Some(Difference::None) => "same".into(),
        difference => difference.map_or_else(Value::missing, |it| it.name().into()),
    })
}
