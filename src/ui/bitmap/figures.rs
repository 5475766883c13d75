//! The figures of a parallel bitmap scan.

use super::{BitmapScreen, Side};
use crate::redaction::Redaction;
use crate::run::Divergence;
use crate::scan::io::{Report, Settings, Statistics, StreamStatistics};
use crate::text::duration;
use crate::timeline::run_state::RunState;
use crate::ui::Value;
use crate::ui::figure::Figure;

#[rustfmt::skip]
pub static FIGURES: &[Figure<BitmapScreen>] = &[
    Figure("variant", "the variant's name", |screen, n| ours(screen, n, |it| it.variant.name().into())),
    Figure("server", "a captured side's server, or n/a", |screen, n| {
        Some(side(screen, n)?.server.as_ref().map_or_else(Value::missing, |it| it.name.label(Redaction::On).into()))
    }),
    Figure("workers", "the workers besides the leader", |screen, n| Some(side(screen, n)?.settings.workers.into())),
    Figure("eic", "effective_io_concurrency", |screen, n| Some(Value::label(side(screen, n)?.settings.eic))),
    Figure("work_mem", "with its unit", |screen, n| side(screen, n).map(|_| if screen.is_captured() { Value::missing() } else { screen.setup.work_mem.to_string().into() })),
    Figure("delay", "the simulated read delay", |screen, n| ours(screen, n, |it| duration(it.read_delay).into())),
    Figure("entries", "the bitmap's blocks", |screen, n| count(screen, n, Statistics::pages)),
    Figure("exact", "those that are exact", |screen, n| count(screen, n, |it| it.exact_pages)),
    Figure("lossy", "those that are lossy", |screen, n| count(screen, n, |it| it.lossy_pages)),
    Figure("rows", "the rows found", |screen, n| of_report(screen, n, |it| Value::rows(it.outcome.totals.rows))),
    Figure("removed", "the rows removed by recheck", |screen, n| of_report(screen, n, |it| it.statistics.removed_by_recheck.into())),
    Figure("filtered", "the rows removed by filter", |screen, n| of_report(screen, n, |it| it.statistics.removed_by_filter.into())),
    Figure("reads", "the read calls", |screen, n| count(screen, n, |it| it.read_calls)),
    Figure("advice", "the advice calls", |screen, n| count(screen, n, |it| it.advice_calls)),
    Figure("late", "those for a block already claimed", |screen, n| count(screen, n, |it| it.late_advice_calls)),
    Figure("out_of_sync", "the times that the iterators were found apart", |screen, n| count(screen, n, |it| it.out_of_sync)),
    Figure("io_waits", "the reads that a stream had to wait for", |screen, n| of_stream(screen, n, |it| it.io_waits.into())),
    Figure("in_flight", "the mean of a stream's reads in flight, as each began", |screen, n| {
        of_stream(screen, n, |it| Value::decimal(Some(it.io_in_progress()), 1))
    }),
    Figure("mean_counter", "the mean of prefetch_pages, or of a stream's distance", |screen, n| {
        Some(Value::decimal(side(screen, n)?.means()[0], 1))
    }),
    Figure("mean_lead", "the mean of the true lead", |screen, n| {
        Some(Value::decimal(side(screen, n)?.means()[1], 1))
    }),
    Figure("time", "the run's time, with (measured), (captured) or (simulated) after it", |screen, n| {
        let side = side(screen, n)?;
        let both = side.time().and_then(Result::ok).zip(side.run.as_ref());
        Some(both.map_or_else(Value::missing, |(time, run)| {
            Value::number(format!("{} ({})", duration(time), run.provenance), time.as_secs_f64())
        }))
    }),
    Figure("alike", "the calls that two sides make alike before they differ, or n/a", |screen, n| {
        let alike = screen.divergence.map(|(Divergence::None(calls) | Divergence::After(calls, _))| calls);
        side(screen, n).map(|_| alike.map_or_else(Value::missing, Value::from))
    }),
    Figure("counter", "prefetch_pages at the step in view", |screen, n| counter(screen, n, |it| it.prefetch_pages.into())),
    Figure("target", "prefetch_target there", |screen, n| counter(screen, n, |it| it.prefetch_target.into())),
    Figure("lead", "the true lead there", |screen, n| now(screen, n, |it| it.lead() as f64)),
    Figure("distance", "the leader's distance there", |screen, n| {
        let is_known = side(screen, n).map(|it| it.settings.variant.is_stream() && it.server.is_none())?;
        if is_known { now(screen, n, |it| it.lanes[0].distance.into()) } else { Some(Value::missing()) }
    }),
    Figure("claimed", "the blocks claimed by then", |screen, n| now(screen, n, |it| it.claimed.into())),
];

fn side(screen: &BitmapScreen, number: usize) -> Option<&Side> {
    screen.sides.get(number)
}

/// A setting that only our own scans have.
fn ours(screen: &BitmapScreen, number: usize, read: fn(Settings) -> Value) -> Option<Value> {
    side(screen, number)
        .map(|it| if it.server.is_some() { Value::missing() } else { read(it.settings) })
}

/// A figure of the rows, which only a scan of a table has.
fn of_report(screen: &BitmapScreen, number: usize, read: fn(&Report) -> Value) -> Option<Value> {
    let report = side(screen, number)?.report().filter(|_| !screen.is_captured());
    Some(report.map_or_else(Value::missing, read))
}

/// A figure that only our own streams count.
fn of_stream(
    screen: &BitmapScreen,
    number: usize,
    read: fn(StreamStatistics) -> Value,
) -> Option<Value> {
    let stream = side(screen, number)?.report().map(|report| report.statistics.stream);
    Some(stream.filter(|it| it.prefetch_count > 0).map_or_else(Value::missing, read))
}

fn count(screen: &BitmapScreen, number: usize, read: fn(&Statistics) -> u64) -> Option<Value> {
    Some(side(screen, number)?.statistics().map_or_else(Value::missing, |it| read(it).into()))
}

fn counter(screen: &BitmapScreen, number: usize, read: fn(&RunState) -> f64) -> Option<Value> {
    if side(screen, number)?.has_counter() {
        now(screen, number, read)
    } else {
        Some(Value::missing())
    }
}

fn now(screen: &BitmapScreen, number: usize, read: fn(&RunState) -> f64) -> Option<Value> {
    let timeline = &side(screen, number)?.timeline;
    let step = screen.steps_in_view()[number];
    Some(Value::label(read(&timeline.state_at(step))))
}
