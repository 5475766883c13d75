//! The figures of a race at full speed.

use crate::bench::stats::Verdict;
use crate::ui::Value;
use crate::ui::benchmark::Benchmark;
use crate::ui::figure::Figure;

pub static FIGURES: &[Figure<Benchmark>] =
    &[
        Figure(
            "verdict",
            "against the first lane: faster, slower, same or inconclusive; running; or n/a",
            |race, lane| Some(judged(race, lane, Verdict::name)),
        ),
        Figure("speed", "as verdict, but same also stands for inconclusive", |race, lane| {
            Some(judged(race, lane, |it| if it.is_difference() { it.name() } else { "same" }))
        }),
        Figure("ratio", "its measured time over the first lane's, or n/a", |race, lane| {
            Some(Value::decimal(race.comparison().map(|it| it.timings[lane].to_first.value), 2))
        }),
        Figure(
            "interval",
            "the range in which the true ratio lies, as in 0.75 to 0.79, or n/a",
            |race, lane| {
                let interval = race.comparison().and_then(|it| it.timings[lane].to_first.interval);
                Some(interval.map_or_else(Value::missing, |(low, high)| {
                    format!("{low:.2} to {high:.2}").into()
                }))
            },
        ),
    ];

fn judged(race: &Benchmark, lane: usize, word: fn(Verdict) -> &'static str) -> Value {
    match race.comparison().map(|it| it.timings[lane].to_first) {
        _ if race.is_animating() => "running".into(),
        Some(ratio) if ratio.interval.is_some() => word(ratio.verdict()).into(),
        _ => Value::missing(),
    }
}
