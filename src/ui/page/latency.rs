//! How long each tuple's header took to load, for colouring the other panels.

use ratatui::text::Line;

use super::view::View;
use crate::bench::latency::Level;
use crate::heap::ItemNumber;
use crate::run::HeaderLoads;
use crate::text::counted;
use crate::ui::JobState;
use crate::ui::widgets::theme::{self, level_mark};

pub fn known<'a>(view: &View<'a>) -> Option<&'a HeaderLoads> {
    view.screen.loads.summary()?.try_as_header_loads_ref()
}

/// The legend, if the page is being coloured.
pub fn legend(view: &View, words: &str) -> Option<Line<'static>> {
    known(view).map(|_| theme::keyed(words.into(), &Level::ALL.map(level_mark)))
}

/// The slowest load of a header that starts among these bytes, in nanoseconds beyond an L1 hit.
pub fn among(view: &View, bytes: std::ops::Range<usize>) -> Option<(f64, Level)> {
    let (scale, headers) = known(view)?;
    let within = headers.iter().filter(|(offset, _)| bytes.contains(offset));
    within.map(|&(_, nanos)| nanos).max_by(f64::total_cmp).map(|nanos| (nanos, scale.level(nanos)))
}

pub fn of(view: &View, item: ItemNumber) -> Option<(f64, Level)> {
    let offset = view.trace.pointer(item).filter(|pointer| pointer.is_normal())?.offset();
    among(view, offset..offset + 1)
}

/// The sentence on load times, if the user has asked for them.
pub fn sentence(view: &View) -> Option<String> {
    Some(match (&view.screen.loads, known(view)) {
        (JobState::Idle, _) => return None,
        (JobState::Failed(failure), _) => format!("Load times are n/a: {}.", failure.cause),
        (_, Some((_, headers))) if headers.is_empty() => {
            "This scan reads no tuple header here, so there is no load to time.".into()
        }
        (_, Some((scale, headers))) => {
            let slow =
                headers.iter().filter(|&&(_, nanos)| scale.level(nanos) >= Level::Memory).count();
            format!(
                "Measured from cold caches, {slow} of {} waited for memory ({:.0} ns here). Each was timed \
                 alone, between fences, so nothing overlapped it.",
                counted(headers.len() as u64, "header"),
                scale.memory
            )
        }
        _ => "Each header's first load is being timed, in scans from cold caches…".into(),
    })
}
