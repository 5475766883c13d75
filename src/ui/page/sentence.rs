//! One plain sentence on what the current step did, and why.

use ratatui::text::{Line, Span};

use super::view::View;
use super::{cache, code, inspector, instructions, origin, prefetches, welcome};
use crate::capture::page::PageCapture;
use crate::heap::checksum::Check;
use crate::heap::{ItemNumber, Tuple};
use crate::scan::ScanInput;
use crate::scan::seq::{Aim, Event, Prefetch};
use crate::source::Origin;
use crate::text::{counted, shortened};
use crate::timeline::page_state::LineState;
use crate::ui::JobState;
use crate::ui::widgets::theme;
use crate::warning::Warning;

pub fn of(view: &View) -> Line<'static> {
    let screen = view.screen;
    if let Some(line) = screen.interjection() {
        return line;
    }
    if let Some(line) = before_capture(view) {
        return line;
    }
    if screen.is_welcoming {
        return welcome::sentence(view);
    }
    let is_at_rest = !screen.playback.is_playing() && (view.step == 0 || view.is_at_end());
    if let Some(loads) = cache::sentence(view).filter(|_| is_at_rest || screen.has_just_asked) {
        return loads.into();
    }
    match &view.trace.damage {
        Some(damage) if view.step == 0 || view.is_at_end() => Line::styled(
            format!("Scans skip block {}, which is damaged: {damage}.", view.trace.block),
            theme::BAD,
        ),
        _ if view.step == 0
            && let Check::Failed(damage) = &view.trace.checksum =>
        {
            let cause = format!("Block {} is damaged: {damage}.", view.trace.block);
            Line::styled(cause + " Under --verify=off, scans read it.", theme::BAD)
        }
        _ if view.step == 0
            && let Some(warning) = warning(view) =>
        {
            theme::note(&view.redaction.warning(warning))
        }
        _ if view.step == 0 => Line::from_iter([
            Span::styled("Press space to play. ", theme::NOW),
            introduction(view).into(),
        ]),
        _ if view.is_at_end() => {
            let is_last = screen.page_after(1).is_none();
            let next = if is_last { "plays it again" } else { "goes on to the next block" };
            format!("{} Space {next}.", happening(view)).into()
        }
        // Each step's own sentence would go by too fast to read.
        _ if screen.playback.is_too_fast_to_read() => {
            code::current(view).map_or("", |(.., pass)| pass.purpose).into()
        }
        _ => step(view).into(),
    }
}

/// Says that the server is still stepping the page, or why it could not.
pub fn before_capture(view: &View) -> Option<Line<'static>> {
    let name =
        view.screen.server().filter(|_| view.trace.capture.is_none())?.name.label(view.redaction);
    Some(match &view.screen.capture {
        JobState::Failed(failure) => {
            failure.line(&format!("{name} could not be stepped"), view.redaction)
        }
        _ => format!(
            "{name} is running the query, and is stepped through block {}…",
            view.trace.block
        )
        .into(),
    })
}

/// The table's first warning, while the page that opened first is still in view.
fn warning<'a>(view: &View<'a>) -> Option<&'a Warning> {
    let warnings = &view.screen.input.context.source.warnings;
    warnings
        .iter()
        .find(|warning| !warning.makes_inexact())
        .filter(|_| !view.screen.has_moved && view.screen.stepped.is_none())
}

fn introduction(view: &View) -> String {
    let strategy = view.screen.strategy;
    let summary = strategy.summary[..1].to_lowercase() + &strategy.summary[1..];
    let origin = &view.screen.input.context.source.origin;
    if view.screen.stepped.is_some() {
        let name = view.screen.label(view.redaction);
        format!(
            "This is what {name} did with block {}, captured instruction by instruction.",
            view.trace.block
        )
    } else if matches!(origin, Origin::Server(_)) && view.screen.bitmap.is_none() {
        "Change the table in psql, and r fetches it again and marks what changed. i inspects an item.".into()
    } else if let Some(built) = &view.screen.bitmap {
        origin::introduction(view, built)
    } else {
        format!(
            "This is a real scan of block {}. Strategy {}: {summary}.",
            view.trace.block, strategy.name
        )
    }
}

/// What the step did, or what the page came to.
pub fn happening(view: &View) -> String {
    match &view.trace.damage {
        _ if !view.is_at_end() => step(view),
        Some(damage) => format!("It skips this block, which is damaged: {damage}."),
        None => conclusion(view),
    }
}

fn conclusion(view: &View) -> String {
    if let Some(capture) = &view.trace.capture {
        return captured_conclusion(view, capture);
    }
    let results = view.redaction.result(&view.trace.outcome, &view.screen.input);
    let results = shortened(&results, 60);
    let items = counted(view.trace.lines() as u64, "item");
    match view.trace.outcome.assumed {
        0 => format!("Done: {} of {items} visible, giving {results}.", view.state.filled().len()),
        unknown => format!(
            "Done, but {unknown} of {items} may or may not be visible, so the result is n/a."
        ),
    }
}

fn captured_conclusion(view: &View, capture: &PageCapture) -> String {
    let (visible, items) =
        (view.state.slots.iter().flatten().count(), counted(view.trace.lines() as u64, "item"));
    let changes = [
        (capture.pruned, "pruned", "item"),
        (capture.hinted().count(), "set hint bits in", "tuple"),
    ];
    let changes = changes
        .iter()
        .filter(|it| it.0 > 0)
        .map(|&(count, verb, noun)| format!("{verb} {}", counted(count as u64, noun)));
    let rest = match itertools::join(changes, " and ") {
        _ if capture.is_cut_short => {
            "The query ran too long to be stepped to the page's end.".into()
        }
        changes if changes.is_empty() => {
            format!("The page step was {}% of the work.", instructions::page_step_share(capture))
        }
        changes => format!("It also {changes}."),
    };
    format!("Done: {visible} of {items} visible. {rest}")
}

fn step(view: &View) -> String {
    let ScanInput { context, query } = &*view.screen.input;
    let condition = view.redaction.condition(&context.source, query.filter_text.as_deref());
    match *view.events {
        [Event::Begin(pass)] => pass.purpose.into(),
        [Event::Prune(item), ..] => format!(
            "Pruning looks at item {item}, to see whether its row is dead to everyone. This is no visibility test."
        ),
        [Event::Hint(item)] => format!(
            "The server notes in item {item}'s header how its transaction ended. That hint bit spares later scans the look-up."
        ),
        [Event::Test { item, visible, .. }]
            if view.trace.tuple(item).is_none_or(|it| it.1.visibility() != Some(visible))
                && view.trace.capture.is_some() =>
        {
            format!(
                "The server reads item {item}'s header, and {} it.",
                if visible { "lists" } else { "does not list" }
            )
        }
        [Event::Store { item, slot }] if view.trace.capture.is_some() => {
            format!("The server stores item {item} in slot {slot} of the array.")
        }
        [Event::Fetch { item, slot }] if view.trace.capture.is_some() => {
            format!("The executor takes item {item} from slot {slot}.")
        }
        [Event::Read { item, .. }, ..] if view.trace.capture.is_some() => {
            format!(
                "The executor reads item {item}'s tuple, in {}.",
                counted(view.events.len() as u64, "load")
            )
        }
        [Event::Hop { from, to }, ..] if view.trace.tuple(from).is_some() => {
            format!("Item {from} was HOT-updated, so the search follows its t_ctid to item {to}.")
        }
        [Event::Hop { from, to }, ..] => {
            format!("The search follows the redirect from item {from} to item {to}.")
        }
        [Event::Pointer(item)] => match view.trace.pointer(item) {
            Some(pointer)
                if matches!(
                    view.trace.step((view.step + 1).min(view.trace.steps())),
                    [Event::Hop { .. }, ..]
                ) =>
            {
                format!("Item {item} {}.", inspector::without_tuple(pointer))
            }
            Some(pointer) if !pointer.is_normal() => {
                format!("Item {item} {}. The scan skips it.", inspector::without_tuple(pointer))
            }
            pointer => format!(
                "Item {item} is normal: its tuple starts at byte {}.",
                pointer.map_or(0, |pointer| pointer.offset())
            ),
        },
        [Event::Collect(item)] => {
            format!("Item {item} is noted for the next pass. Its tuple has not been read yet.")
        }
        [Event::Prefetch(prefetch)] => single_prefetch(view, prefetch),
        [Event::Test { item, .. }] => verdict(view, item),
        [Event::Store { item, slot }]
            if view.trace.is_all_visible() && view.screen.bitmap.is_none() =>
        {
            format!("Item {item} goes into slot {slot} untested, since the page is all-visible.")
        }
        [Event::Store { item, slot }] => format!("Into slot {slot}. {}", verdict(view, item)),
        [Event::Fetch { item, slot }] => format!("The query takes item {item} from slot {slot}."),
        [Event::Result { item, accepted }, Event::Read { .. }]
        | [Event::Result { item, accepted }] => match condition {
            Some(filter) if !accepted => {
                format!("Item {item} is dropped, because it fails {filter}.")
            }
            None if !accepted => {
                format!("Item {item} is dropped, because it is not among the chosen TIDs.")
            }
            _ if query.reads_columns() => {
                format!(
                    "The query reads the columns of item {item} and adds it up{}.",
                    so_far(view)
                )
            }
            _ => format!("Item {item} is counted without a look inside its tuple{}.", so_far(view)),
        },
        [Event::Read { item, address, length: Tuple::MIN_SIZE }]
            if is_tuples_start(view, item, address) =>
        {
            format!("The header of item {item} is read, as a guess at what the others are like.")
        }
        _ => several(view),
    }
}

fn so_far(view: &View) -> String {
    view.rows().map_or_else(String::new, |rows| format!(": {} so far", counted(rows, "row")))
}

fn verdict(view: &View, item: ItemNumber) -> String {
    view.trace.tuple(item).map(|(_, it)| format!("Item {item}: {it}.")).unwrap_or_default()
}

fn single_prefetch(view: &View, prefetch: Prefetch) -> String {
    let is_beyond =
        matches!(prefetch.aim, Aim::Pointer { item, .. } if view.trace.pointer(item).is_none());
    let mut lookups = view.map.into_iter().flat_map(|map| &map.prefetches);
    let effect = match view.state.prefetches.last().map(|issued| issued.found) {
        _ if is_beyond => "There is no such pointer, but a prefetch never faults",
        Some(LineState::InUse) => "Its cache line is in use already, so this gains nothing",
        Some(LineState::Prefetched) => "Its cache line was asked for before, so this gains nothing",
        _ => match lookups.find(|it| it.step == view.step).map(|it| it.was_absent) {
            Some(true) => "Its cache line was only in memory, which can now start sending it early",
            Some(false) => "Its cache line was in the cache already, so this gains little",
            None => "The scan has not used its cache line yet, so this may bring it early",
        },
    };
    format!("The CPU is asked to prefetch {}. {effect}.", prefetches::target(view, prefetch))
}

fn is_tuples_start(view: &View, item: ItemNumber, address: usize) -> bool {
    view.trace.pointer(item).is_some_and(|pointer| pointer.offset() == address)
}

/// The sentence for a step of vector or batched work.
fn several(view: &View) -> String {
    let events = view.events;
    let mut items = events.iter().filter_map(Event::item);
    let (first, last) = (items.next().unwrap_or_default(), items.next_back());
    let span = format!("{first} to {}", last.unwrap_or(first));
    let count = events.len();
    let has_passed = |event: &&Event| {
        matches!(event, Event::Test { visible: true, .. } | Event::Result { accepted: true, .. })
    };
    let passed = events.iter().filter(has_passed).count();
    match events.first() {
        Some(Event::Prefetch(_)) => format!(
            "{count} cache lines of later pages are prefetched, to arrive while this page is worked on."
        ),
        Some(Event::Pointer(_)) => format!("Pointers {span} are loaded and checked as one vector."),
        Some(Event::Collect(_)) => {
            format!("The {count} normal items among {span} are listed together.")
        }
        Some(Event::Test { .. }) if view.trace.is_all_visible() => {
            format!("The headers of items {span} are read only to learn where their columns lie.")
        }
        Some(Event::Test { .. }) if view.trace.has_unknown_verdicts() => format!(
            "The headers of items {span} are tested together. Where a verdict is unknown, the scan guesses."
        ),
        Some(Event::Test { .. }) => format!(
            "The headers of items {span} are tested together: {passed} of {count} are visible."
        ),
        Some(Event::Store { .. }) => {
            format!("{count} visible items, {span}, enter the array together.")
        }
        Some(Event::Fetch { .. }) => format!("The query takes all {count} items at once, {span}."),
        Some(&Event::Read { item, address, .. })
            if is_tuples_start(view, item, address) && view.state.fetched.is_some() =>
        {
            format!(
                "Items {span} differ in layout, so the query finds its columns in each of them."
            )
        }
        Some(Event::Read { .. }) => {
            format!("The same field of items {span} is read in one tight loop.")
        }
        _ => format!("{passed} of the {count} rows count."),
    }
}
