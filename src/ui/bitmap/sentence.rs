//! The one sentence: on what is going wrong, on the selected block, or on the current step.

use ratatui::text::{Line, Span};

use super::view::View;
use super::{BitmapScreen, Side, captured, steps};
use crate::capture::run::{Prefetcher, RunCapture};
use crate::scan::io::{BlockList, Finding, NO_ADVICE};
use crate::text::{as_sentence, counted, mean};
use crate::timeline::block_states::BlockState;
use crate::ui::JobState;
use crate::ui::widgets::theme;

pub fn of(screen: &BitmapScreen, views: &[View]) -> Line<'static> {
    let runs = || screen.sides.iter().flat_map(|side| &side.run);
    let reports = || screen.sides.iter().filter_map(Side::report);
    let acting = &views[screen.acting_side()];
    let (bitmap, settings) = (acting.bitmap, acting.side.settings);
    let warning = |text: &str| Line::styled(as_sentence(text), theme::WAITING);
    if let Some(notice) = &screen.notice {
        Line::styled(notice.clone(), theme::WAITING)
    } else if let JobState::Failed(error) = &screen.job {
        error.line("It failed", acting.redaction)
    } else if let Some(entry) = screen.selected {
        block(&views[screen.focus], entry).into()
    } else if let Some(record) = acting.last.filter(|_| screen.describes_step) {
        named(acting, steps::describe(acting, &record, &acting.state), theme::STRONG)
    } else if !screen.job.is_over() {
        "The scan is running. Space stops the picture, not the scan.".into()
    } else if let Some(why) =
        screen.sides.iter().filter_map(Side::capture).flat_map(RunCapture::warnings).next()
    {
        warning(&why.to_string())
    } else if screen.live.playback.is_at_end() && runs().any(|run| run.events.dropped > 0) {
        "The recording filled up here. The scan went on, and its totals are complete.".into()
    } else if let Some(why) = reports().find_map(|it| it.not_cold.as_ref()) {
        warning(&format!("the scan was not cold: {why}"))
    } else if reports().any(|it| it.lacked_advice) {
        warning(&format!("{NO_ADVICE}, and d sets one"))
    } else if let Some(why) = reports().find_map(|it| it.not_warm.as_ref()) {
        warning(why)
    } else if let Some(why) =
        bitmap.filter(|_| settings.skip_fetch).and_then(|it| it.skip_fetch_warning())
    {
        warning(&why.to_string())
    } else if let Some(why) = bitmap.and_then(|it| settings.copy_warning(&it.table.context.source))
    {
        warning(&why.cause)
    } else if let Some(divergence) = screen
        .divergence
        .filter(|_| screen.is_captured() && screen.sides.iter().all(|it| it.settings.workers == 0))
    {
        captured::describe(divergence, false).into()
    } else {
        finding(screen, views)
    }
}

/// The finding of the side in focus, unless only the other side has a fault.
fn finding(screen: &BitmapScreen, views: &[View]) -> Line<'static> {
    let found = |side: &Side| match side.capture() {
        Some(capture) if capture.mean_counter().is_none() || capture.statistics.read_calls == 0 => {
            Some(Finding { is_fault: false, text: without_counter(capture) })
        }
        _ => Some(Finding::of(side.settings, side.statistics()?)),
    };
    let telling = views
        .iter()
        .filter_map(|view| Some((view, found(view.side)?)))
        .max_by_key(|(view, finding)| (finding.is_fault, view.number == screen.focus));
    telling.map_or_else(Line::default, |(view, Finding { is_fault, text })| {
        let style = if is_fault { theme::STRONG.patch(theme::BAD) } else { theme::STRONG };
        let is_alone = screen.is_captured() && screen.sides.len() == 1;
        named(
            view,
            as_sentence(&text) + if is_alone { " c lays our model beside it." } else { "" },
            style,
        )
    })
}

fn without_counter(capture: &RunCapture) -> String {
    let (blocks, reads) =
        (counted(capture.statistics.claims, "block"), capture.statistics.read_calls);
    let calls = counted(reads, "call");
    match capture.subject.prefetcher {
        _ if reads == 0 => format!("all {blocks} were in shared_buffers, so nothing was read"),
        Prefetcher::Stream => format!(
            "the server kept {} blocks ahead on average, and read {blocks} in {calls}",
            mean(capture.mean_depth())
        ),
        _ => format!("the server asked for nothing ahead, and read {blocks} in {calls}"),
    }
}

/// Starts a sentence with the side that it is about, if there are two.
fn named(view: &View, text: String, style: ratatui::style::Style) -> Line<'static> {
    let side = match view.number {
        _ if view.screen.sides.len() == 1 => "",
        0 => "Left: ",
        _ => "Right: ",
    };
    Line::from_iter([Span::styled(side, style), text.into()])
}

fn block(view: &View, entry: u32) -> String {
    let kind = match view.blocks().tids(entry) {
        None => " (lossy)".into(),
        BlockList::UNKNOWN_TIDS => String::new(),
        Some(tids) => format!(" (exact, with {})", counted(tids.into(), "TID")),
    };
    let state = match view.side.timeline.block_state(&view.state, entry) {
        BlockState::Ahead => "has not been reached",
        BlockState::Skipped => "was counted without being read",
        BlockState::Empty => "had no visible row",
        BlockState::Done => "has been read",
        BlockState::Queued => "waits in a stream, unannounced",
        BlockState::Advised => "has been asked for, ahead of its read",
        BlockState::Reading => "is being read",
        BlockState::AdvisedInVain => "was advised, though it is never read",
        BlockState::OutOfSync => "is where the iterators were judged out of sync",
        BlockState::Unadvised => "needed advice, and got none",
        BlockState::AdvisedLate => "was advised too late to hide its read",
    };
    let opens = if view.bitmap.is_some() && !view.side.is_sequential() {
        "Enter opens it on the Page screen; "
    } else {
        ""
    };
    format!("Block {}{kind} {state}. {opens}Esc lets go.", view.blocks().block(entry))
}
