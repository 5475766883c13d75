//! The marks of blocks and of workers, and their one row of legend.

use ratatui::text::Line;

use super::BitmapScreen;
use crate::scan::io::{IoMethod, Variant};
use crate::timeline::block_states::BlockState;
use crate::timeline::run_state::Activity;
use crate::ui::Panel;
use crate::ui::widgets::Canvas;
use crate::ui::widgets::theme::{self, Mark, mark};

const DONE: Mark = mark("▆", theme::DONE, "done");
const READING: Mark = mark("▓", theme::WAITING, "reading");
const WAITS: Mark = mark("▁", theme::WAITING, "waits");
const ADVISES: Mark = mark("◆", theme::PREFETCH, "advises");
const ADVISED: Mark = mark("▒", theme::PREFETCH, "advised");
const CLAIM: Mark = mark("▪", theme::MEMORY, "claims");
pub const HIT: Mark = mark("h", theme::DONE, "hit");
const LOCKED: Mark = mark("z", theme::BAD, "lock");

pub fn of_block(state: BlockState) -> Mark {
    match state {
        BlockState::Done => DONE,
        BlockState::Empty => mark("0", theme::DONE, "no row"),
        BlockState::Skipped => mark("○", theme::DONE, "skipped"),
        BlockState::Reading => READING,
        BlockState::Advised => ADVISED,
        BlockState::Queued => mark("▫", theme::MEMORY, "queued"),
        BlockState::Ahead => mark("░", theme::FAINT, "ahead"),
        BlockState::AdvisedLate => mark("!", theme::BAD, "late"),
        BlockState::OutOfSync => mark("≠", theme::BAD, "out of sync"),
        BlockState::Unadvised => mark("?", theme::BAD, "missed"),
        BlockState::AdvisedInVain => mark("×", theme::BAD, "wasted"),
    }
}

/// An activity's mark, with the word for a worker that is at it.
pub fn of_activity(activity: Activity) -> Mark {
    let (mark, meaning) = match activity {
        Activity::Idle => (mark(" ", theme::FAINT, ""), "idle"),
        Activity::Finished => (mark(" ", theme::FAINT, ""), "finished"),
        Activity::Claiming => (CLAIM, "claims"),
        Activity::Advising => (ADVISES, "advises"),
        Activity::Reading => (WAITS, "waits"),
        Activity::Processing => (DONE, "has"),
        Activity::Spinning => (LOCKED, "spins"),
        Activity::Sleeping => (LOCKED, "sleeps"),
    };
    Mark { meaning, ..mark }
}

/// The marks that the settings allow. The plainest are the first to go if `width` is too little.
pub fn line(screen: &BitmapScreen, width: u16, canvas: &Canvas) -> Line<'static> {
    use BlockState::*;
    let has =
        |is_stream| screen.sides.iter().any(|side| side.settings.variant.is_stream() == is_stream);
    let settings = screen.sides[0].settings;
    let skips = settings.skip_fetch;
    // Only `early-adjust` with no workers fails the sync check, and its advice is never late.
    let checks_sync = (screen.sides.iter()).any(|side| {
        side.server.is_none()
            && (side.settings.variant, side.settings.workers) == (Variant::EARLY_ADJUST, 0)
    });
    // A scan that hands its reads to I/O workers or to io_uring gives no advice.
    let is_asynchronous = screen.sides.iter().any(|side| side.settings.method() != IoMethod::Sync);
    let worded = |mark, meaning| if is_asynchronous { Mark { meaning, ..mark } } else { mark };
    let advises = canvas.only.is_none() || screen.sides.iter().any(|side| side.settings.eic > 0);
    let marks = [
        (DONE, true),
        (READING, true),
        (worded(ADVISED, "requested"), advises),
        (HIT, settings.hits.is_some()),
        (of_block(Queued), has(true)),
        (of_block(Skipped), skips),
        (of_block(AdvisedLate), !checks_sync && advises),
        (of_block(OutOfSync), checks_sync),
        (of_block(Unadvised), skips && has(false)),
        (of_block(AdvisedInVain), skips && has(false)),
        (WAITS, true),
        (worded(ADVISES, "requests"), true),
        (CLAIM, true),
        (of_block(Empty), !skips && !screen.is_captured() && !settings.is_sequential),
        (LOCKED, settings.workers > 0 && settings.schedule_seed.is_none() && !screen.is_captured()),
        (of_block(Ahead), true),
    ];
    // A lesson that leaves a panel out has not explained its marks yet.
    let is_drawn =
        |mark: &Mark| match [WAITS, ADVISES, CLAIM, LOCKED].iter().any(|it| it.glyph == mark.glyph)
        {
            true => canvas.shows(Panel::Lanes),
            false => canvas.shows(Panel::Blocks) || canvas.shows(Panel::Lanes) && *mark == DONE,
        };
    let marks = marks.into_iter().filter(|mark| mark.1).map(|mark| mark.0);
    theme::legend_within(marks.filter(is_drawn), width)
}
