//! The line pointer and the tuple's header, with what each flag means where there is room.

use ratatui::prelude::{Line, Rect, Span};

use super::Item;
use crate::ui::Panel;
use crate::ui::page::{header_lines, pointer_text, without_tuple};
use crate::ui::widgets::{Canvas, Density, draw_wrapped, theme};

pub fn render(item: &Item, area: Rect, canvas: &mut Canvas) {
    let title = format!("Item {}", item.tid());
    let inside = canvas.panel(Panel::Header, area, &title, pointer_text(item.pointer));
    let Some((tuple, _)) = item.tuple else {
        return draw_wrapped(format!("It {}.", without_tuple(item.pointer)), inside, canvas);
    };
    let [ids, layout, flags] = header_lines(tuple);
    let words =
        [("t_infomask", tuple.infomask().bits()), ("t_infomask2", tuple.infomask2().bits())];
    let words = words.map(|(name, bits)| {
        [Span::styled(name, theme::MEMORY), format!("\u{a0}{bits:#06x}  ").into()]
    });
    let layout = Line::from_iter(words.into_iter().flatten().chain(layout.spans));
    let explained = |name: &'static str| {
        Line::from_iter([Span::styled(format!("{name:<18}"), theme::MEMORY), meaning(name).into()])
    };
    let has_room =
        item.density == Density::Roomy || tuple.flag_names().count() + 2 <= inside.height.into();
    let flags = if has_room { tuple.flag_names().map(explained).collect() } else { vec![flags] };
    draw_wrapped([vec![ids, layout], flags].concat(), inside, canvas);
}

fn meaning(flag: &str) -> &'static str {
    match flag {
        "HASNULL" => "t_bits says which columns are NULL",
        "HASVARWIDTH" => "a value has a length of its own",
        "HASEXTERNAL" => "a value is stored out of line",
        "HASOID_OLD" => "it has an oid, as before PostgreSQL 12",
        "XMAX_KEYSHR_LOCK" => "t_xmax holds a key-share or a share lock",
        "XMAX_EXCL_LOCK" => "t_xmax holds an exclusive or a share lock",
        "XMAX_LOCK_ONLY" => "t_xmax only locked the row",
        "COMBOCID" => "one transaction both inserted and deleted it",
        "XMIN_FROZEN" => "VACUUM made it visible to every snapshot",
        "XMIN_COMMITTED" => "hint: its inserter committed",
        "XMIN_INVALID" => "hint: its inserter rolled back",
        "XMAX_COMMITTED" => "hint: its deleter committed",
        "XMAX_INVALID" => "hint: there is no deleter, or it rolled back",
        "XMAX_IS_MULTI" => "t_xmax names a group of transactions",
        "UPDATED" => "an update made this version",
        "MOVED_OFF" => "VACUUM FULL before 9.0 moved it away",
        "MOVED_IN" => "VACUUM FULL before 9.0 moved it here",
        "KEYS_UPDATED" => "it was deleted, or its key was changed or locked",
        "HOT_UPDATED" => "its next version is on this page, with no index entry",
        "ONLY_TUPLE" => "no index points here: it is reached by its HOT chain",
        _ => "",
    }
}
