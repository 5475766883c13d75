//! For a block opened from the Workers screen: what the bitmap holds for it.

use itertools::Itertools;
use ratatui::layout::Rect;

use super::view::View;
use crate::scan::bitmap::BuiltBitmap;
use crate::text::counted;
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, draw_wrapped};

pub fn render(view: &View, built: &BuiltBitmap, area: Rect, canvas: &mut Canvas) {
    let (bitmap, entry) = (&built.bitmap, view.screen.index as u32);
    let (detail, text) = if bitmap.is_lossy(entry) {
        let text = format!("work_mem {} had no room for this page's items.", built.work_mem);
        ("lossy, so its rows are rechecked".into(), text)
    } else {
        let items = counted(bitmap.items(entry).count() as u64, "item");
        let recheck =
            if bitmap.needs_recheck(entry) { ", rechecked after a HOT update" } else { "" };
        (format!("exact, {items}{recheck}"), bitmap.items(entry).join(" "))
    };
    draw_wrapped(text, canvas.panel(Panel::Bitmap, area, "In the bitmap", detail), canvas);
}

pub fn introduction(view: &View, built: &BuiltBitmap) -> String {
    let how = match built.bitmap.is_lossy(view.screen.index as u32) {
        true => "It is lossy, so every tuple is tested, and then rechecked",
        false => "It is exact, so only the bitmap's items and their HOT chains are searched",
    };
    format!("This is a worker's step on block {}. {how}.", view.trace.block)
}
