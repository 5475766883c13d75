//! The figures of a parallel bitmap scan.

use super::{Figure, Value, figure};
use crate::scan::bitmap::{Report, Statistics};
use crate::text::duration;
use crate::trace::run_state::RunState;
use crate::ui::workers::Side;
use crate::ui::{Mode, Ui};

#[rustfmt::skip]
pub static OF_RUN: &[Figure] = &[
    figure("variant", "the variant's name", |ui, n| Some(side(ui, n)?.settings.variant.name().into())),
    figure("workers", "the workers besides the leader", |ui, n| Some(side(ui, n)?.settings.workers.into())),
    figure("eic", "effective_io_concurrency", |ui, n| Some(Value::label(side(ui, n)?.settings.eic))),
    figure("work_mem", "with its unit", |ui, n| side(ui, n).map(|_| ui.workers.lineup.work_mem.to_string().into())),
    figure("delay", "the simulated read delay", |ui, n| Some(duration(side(ui, n)?.settings.read_delay).into())),
    figure("entries", "the bitmap's blocks", |ui, n| count(ui, n, Statistics::pages)),
    figure("exact", "those that are exact", |ui, n| count(ui, n, |it| it.exact_pages)),
    figure("lossy", "those that are lossy", |ui, n| count(ui, n, |it| it.lossy_pages)),
    figure("rows", "the rows found", |ui, n| of_report(ui, n, |it| Value::if_exact(ui, it.outcome.totals.rows))),
    figure("removed", "the rows removed by recheck", |ui, n| count(ui, n, |it| it.removed_by_recheck)),
    figure("reads", "the read calls", |ui, n| count(ui, n, |it| it.read_calls)),
    figure("advice", "the advice calls", |ui, n| count(ui, n, |it| it.advice_calls)),
    figure("late", "those for a block already claimed", |ui, n| count(ui, n, |it| it.late_advice_calls)),
    figure("out_of_sync", "the times that the iterators were found apart", |ui, n| count(ui, n, |it| it.out_of_sync)),
    figure("mean_counter", "the mean of prefetch_pages, or of a stream's distance", |ui, n| {
        of_report(ui, n, |it| Value::decimal(it.statistics.mean_believed(), 1))
    }),
    figure("mean_lead", "the mean of the true lead", |ui, n| {
        of_report(ui, n, |it| Value::decimal(it.statistics.mean_lead(), 1))
    }),
    figure("time", "the run's time, with (measured) or (simulated) after it", |ui, n| {
        let label = side(ui, n)?.settings.provenance();
        of_report(ui, n, |it| it.time().ok().map_or_else(Value::missing, |time| Value {
            text: format!("{} ({label})", duration(time)),
            number: Some(time.as_secs_f64()),
        }))
    }),
    figure("counter", "prefetch_pages at the step in view", |ui, n| now(ui, n, |it| it.prefetch_pages.into())),
    figure("target", "prefetch_target there", |ui, n| now(ui, n, |it| it.prefetch_target.into())),
    figure("lead", "the true lead there", |ui, n| now(ui, n, |it| it.lead() as f64)),
    figure("claimed", "the blocks claimed by then", |ui, n| now(ui, n, |it| it.claimed.into())),
];

fn side(ui: &Ui, number: usize) -> Option<&Side> {
    ui.workers.sides.get(number).filter(|_| ui.mode() == Mode::Bitmap)
}

fn of_report(ui: &Ui, number: usize, read: impl Fn(&Report) -> Value) -> Option<Value> {
    Some(side(ui, number)?.run.as_ref().map_or_else(Value::missing, |run| read(&run.report)))
}

fn count(ui: &Ui, number: usize, read: fn(&Statistics) -> u64) -> Option<Value> {
    of_report(ui, number, |report| read(&report.statistics).into())
}

fn now(ui: &Ui, number: usize, read: fn(&RunState) -> f64) -> Option<Value> {
    let timeline = &side(ui, number)?.timeline;
    let step = ui.workers.split(ui.workers.replay.playback.step())[number];
    Some(Value::label(read(&timeline.state_at(step))))
}
