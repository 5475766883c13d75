//! One plain sentence for each step of a run.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::view::View;
use super::{Phase, lanes};
use crate::scan::bitmap::Event;
use crate::text::{counted, duration};
use crate::trace::timeline::{Record, RunState};
use crate::ui::panel::{draw, shortened};
use crate::ui::theme;

pub fn of(view: &View) -> Line<'static> {
    let screen = view.screen;
    let is_at_end = screen.replay.playback.is_at_end();
    match (&screen.phase, screen.timeline.records()[..view.state.step].last()) {
        (Phase::Ended(run), _) if is_at_end && run.dropped > 0 => {
            "The recording filled up here. The scan went on, and its totals are complete.".into()
        }
        (Phase::Ended(_), _) if is_at_end => {
            "The scan is over. Space replays it; w and i rerun it with other settings.".into()
        }
        _ if screen.replay.is_live => {
            "The scan is running on real threads. Space stops the picture, not the scan.".into()
        }
        (_, None) => {
            "This is the start of the run: nothing is claimed or advised yet. Space plays it."
                .into()
        }
        (_, Some(record)) => describe(view, record, &view.state).into(),
    }
}

/// The latest steps, newest last.
pub fn render_log(view: &View, area: Rect, buffer: &mut Buffer) {
    let inside = view.density.frame(area, buffer, "Latest steps", "");
    let timeline = &view.screen.timeline;
    let mut state = timeline.state_at(view.state.step.saturating_sub(inside.height.into()));
    let records = &timeline.records()[state.step..view.state.step];
    let line = |record: &Record| {
        state.apply(record);
        let time =
            Span::styled(format!("{:>8}  ", duration(timeline.time_at(state.step))), theme::FAINT);
        let text =
            shortened(&describe(view, record, &state), usize::from(inside.width) - time.width());
        Line::from_iter([time, text.into()])
    };
    draw(records.iter().map(line), inside, buffer);
}

/// `state` is the one that `record` led to.
fn describe(view: &View, record: &Record, state: &RunState) -> String {
    let worker = usize::from(record.worker);
    let held = state.lanes[worker].holds.map(|(entry, _)| view.block(entry)).unwrap_or_default();
    let (pages, target) = (state.prefetch_pages, state.prefetch_target);
    let action = match record.event {
        Event::Claim { entry } if view.screen.timeline.was_advised(state, entry) => {
            format!("claims block {held}, which was advised, so the kernel has had a head start")
        }
        Event::Claim { .. } => format!("claims block {held}, which nobody has advised"),
        Event::Decrement => {
            format!("lowers prefetch_pages to {pages}, since the main iterator has moved up by one")
        }
        Event::CatchUp { entry } => format!(
            "finds prefetch_pages at 0, so it moves the prefetch iterator past block {}",
            view.block(entry)
        ),
        Event::Read => format!("starts to read block {held}"),
        Event::Found { visible: 0 } => {
            format!("has block {held}, but finds no visible row in it")
        }
        Event::Found { visible } => {
            format!("has block {held}, and finds {} in it", counted(visible.into(), "visible row"))
        }
        Event::Target(_) => {
            format!("raises prefetch_target to {target}: it grows as rows come, up to eic")
        }
        Event::Increment
            if state.pulled == view.prepass.bitmap.entries()
                && view.screen.settings.workers > 0 =>
        {
            format!(
                "raises prefetch_pages to {pages}, but no block is left, so the counter overstates the lead"
            )
        }
        Event::Increment => {
            format!("raises prefetch_pages to {pages} of {target}, for one more block to advise")
        }
        Event::Pull { entry } => {
            format!("takes block {} from the prefetch iterator", view.block(entry))
        }
        Event::Advised { entry, late: false } => {
            format!("advises the kernel that block {} will be read soon", view.block(entry))
        }
        Event::Advised { entry, late: true } => {
            format!("advises block {} too late: it has been claimed already", view.block(entry))
        }
        Event::Resident { entry } => {
            format!("gives no advice for block {}, which has been read already", view.block(entry))
        }
        Event::Exit => "finds no block left to claim, and stops".into(),
    };
    format!("{}{} {action}.", if worker == 0 { "The " } else { "" }, lanes::name(worker))
}
