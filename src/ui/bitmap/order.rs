//! The steps that a worker takes for each block, with the one that its variant moved.

use itertools::Itertools;
use ratatui::prelude::{Line, Rect, Span};

use super::Side;
use super::view::View;
use crate::capture::run::Prefetcher;
use crate::scan::io::{IoMethod, Settings, Stage, Variant};
use crate::ui::widgets::{Canvas, draw, theme};

fn marked(words: &str) -> Span<'static> {
    Span::styled(format!(" {words} "), theme::NOW.patch(theme::SOLID))
}

/// Whether a stage has another place among the first stages than among the usual ones.
pub fn is_moved(stage: Stage, [stages, usual]: [[Stage; 4]; 2]) -> bool {
    place(stages, stage) != place(usual, stage)
}

/// Whether a stage is worth showing. Only a serial scan checks where the catch-up leaves the
/// iterator, and the final fix's catch-up hardly runs but at eic 1.
pub fn matters(stage: Stage, settings: Settings) -> bool {
    match stage {
        Stage::CatchUp => settings.workers == 0,
        Stage::CatchUpAtZero => settings.eic == 1,
        _ => true,
    }
}

/// Whether a stage comes after the claim, and after the read.
fn place(stages: [Stage; 4], stage: Stage) -> [bool; 2] {
    let position = |stage| stages.iter().position(|&other| other == stage);
    [Stage::Claim, Stage::Read].map(|other| position(other) < position(stage))
}

pub fn line(side: &Side) -> Line<'static> {
    let Some(subject) = &side.subject else {
        return if side.server.is_some() { Line::default() } else { of_variant(side.settings) };
    };
    // Probes show what a server did, and not the order of its code.
    match (subject.prefetcher, &subject.io_method) {
        (Prefetcher::None, _) => "reads each block as it comes to it".into(),
        (Prefetcher::Iterator, _) => "a main and a prefetch iterator".into(),
        (Prefetcher::Stream, None) => "a read stream".into(),
        (Prefetcher::Stream, Some(method)) => format!("a read stream, io_method {method}").into(),
    }
}

fn of_variant(settings: Settings) -> Line<'static> {
    let is_parallel = settings.workers > 0;
    let Some((stages, usual)) =
        settings.variant.stages(is_parallel).zip(Variant::PG16.stages(is_parallel))
    else {
        return Line::from_iter(match settings.method() {
            _ if settings.variant == Variant::STREAM_DRAFT => {
                ["advises ".into(), marked("every read"), ", even the next".into()]
            }
            _ if settings.variant == Variant::STREAM_SKIP_LAST => {
                ["advises ".into(), marked("all but the next"), " read".into()]
            }
            IoMethod::IoUring => ["queue › ".into(), "submit to io_uring".into(), " › wait".into()],
            IoMethod::Worker => ["queue › ".into(), "ask an I/O worker".into(), " › wait".into()],
            IoMethod::Sync if settings.is_sequential => {
                ["queue › ".into(), "join".into(), " › read".into()]
            }
            IoMethod::Sync => ["queue › ".into(), "advise".into(), " › read".into()],
        });
    };
    if settings.is_sequential {
        return "claim › read".into();
    }
    if settings.uses_recheck_flag() {
        let page = settings.recheck_flag.name();
        return Line::from_iter(["goes by the ".into(), marked(page), " page's flag".into()]);
    }
    let step = |stage: Stage| {
        let is_moved = is_moved(stage, [stages, usual]);
        match stage {
            Stage::Claim => Some("claim".into()),
            Stage::Read => Some("read".into()),
            // At eic 1 the final fix shows what its catch-up does instead.
            Stage::Decrement if settings.eic == 1 && stages.contains(&Stage::CatchUpAtZero) => None,
            Stage::Decrement if is_moved && is_parallel => {
                let [_, is_after_read] = place(stages, stage);
                Some(marked(if is_after_read { "DECREMENT LAST" } else { "DECREMENT FIRST" }))
            }
            Stage::Decrement if is_moved => Some(marked("DECREMENT")),
            Stage::Decrement => Some("decrement".into()),
            Stage::CatchUpAtZero => Some(marked("CATCH UP AT 0")),
            Stage::CatchUp if is_moved => Some(marked("CATCH UP")),
            Stage::CatchUp => Some("catch up".into()),
        }
    };
    let steps = stages.into_iter().filter(|&stage| matters(stage, settings)).filter_map(step);
    Itertools::intersperse(steps, Span::styled(" › ", theme::FAINT)).collect()
}

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let mut line = line(view.side);
    let words = Span::styled("For each block: ", theme::FAINT);
    if !view.state.is_stream
        && !view.state.is_captured
        && line.width() + words.width() <= area.width.into()
    {
        line.spans.insert(0, words);
    }
    // The last mark's padding may stand in the margin.
    draw([line], Rect { width: area.width + 1, ..area }, canvas);
}
