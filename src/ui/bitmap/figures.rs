//! The figures of a parallel bitmap scan.

use super::{BitmapScreen, Side};
use crate::scan::bitmap::{Report, Statistics};
use crate::text::duration;
use crate::timeline::run_state::RunState;
use crate::ui::Value;
use crate::ui::figure::Figure;

#[rustfmt::skip]
pub static FIGURES: &[Figure<BitmapScreen>] = &[
    Figure("variant", "the variant's name", |screen, n| Some(side(screen, n)?.settings.variant.name().into())),
    Figure("workers", "the workers besides the leader", |screen, n| Some(side(screen, n)?.settings.workers.into())),
    Figure("eic", "effective_io_concurrency", |screen, n| Some(Value::label(side(screen, n)?.settings.eic))),
    Figure("work_mem", "with its unit", |screen, n| side(screen, n).map(|_| screen.setup.work_mem.to_string().into())),
    Figure("delay", "the simulated read delay", |screen, n| Some(duration(side(screen, n)?.settings.read_delay).into())),
    Figure("entries", "the bitmap's blocks", |screen, n| count(screen, n, Statistics::pages)),
    Figure("exact", "those that are exact", |screen, n| count(screen, n, |it| it.exact_pages)),
    Figure("lossy", "those that are lossy", |screen, n| count(screen, n, |it| it.lossy_pages)),
    Figure("rows", "the rows found", |screen, n| of_report(screen, n, |it| Value::rows(it.outcome.totals.rows))),
    Figure("removed", "the rows removed by recheck", |screen, n| count(screen, n, |it| it.removed_by_recheck)),
    Figure("reads", "the read calls", |screen, n| count(screen, n, |it| it.read_calls)),
    Figure("advice", "the advice calls", |screen, n| count(screen, n, |it| it.advice_calls)),
    Figure("late", "those for a block already claimed", |screen, n| count(screen, n, |it| it.late_advice_calls)),
    Figure("out_of_sync", "the times that the iterators were found apart", |screen, n| count(screen, n, |it| it.out_of_sync)),
    Figure("mean_counter", "the mean of prefetch_pages, or of a stream's distance", |screen, n| {
        of_report(screen, n, |it| Value::decimal(it.statistics.mean_believed(), 1))
    }),
    Figure("mean_lead", "the mean of the true lead", |screen, n| {
        of_report(screen, n, |it| Value::decimal(it.statistics.mean_lead(), 1))
    }),
    Figure("time", "the run's time, with (measured) or (simulated) after it", |screen, n| {
        let label = side(screen, n)?.settings.provenance();
        of_report(screen, n, |it| it.time().ok().map_or_else(Value::missing, |time| {
            Value::number(format!("{} ({label})", duration(time)), time.as_secs_f64())
        }))
    }),
    Figure("counter", "prefetch_pages at the step in view", |screen, n| now(screen, n, |it| it.prefetch_pages.into())),
    Figure("target", "prefetch_target there", |screen, n| now(screen, n, |it| it.prefetch_target.into())),
    Figure("lead", "the true lead there", |screen, n| now(screen, n, |it| it.lead() as f64)),
    Figure("claimed", "the blocks claimed by then", |screen, n| now(screen, n, |it| it.claimed.into())),
];

fn side(screen: &BitmapScreen, number: usize) -> Option<&Side> {
    screen.sides.get(number)
}

fn of_report(
    screen: &BitmapScreen,
    number: usize,
    read: impl Fn(&Report) -> Value,
) -> Option<Value> {
    Some(side(screen, number)?.report().map_or_else(Value::missing, read))
}

fn count(screen: &BitmapScreen, number: usize, read: fn(&Statistics) -> u64) -> Option<Value> {
    of_report(screen, number, |report| read(&report.statistics).into())
}

fn now(screen: &BitmapScreen, number: usize, read: fn(&RunState) -> f64) -> Option<Value> {
    let timeline = &side(screen, number)?.timeline;
    let step = screen.split(screen.live.playback.step())[number];
    Some(Value::label(read(&timeline.state_at(step))))
}
