//! Each worker's share of the work up to the current step.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::lanes;
use super::view::View;
use crate::text::{columns, grouped};
use crate::trace::timeline::Lane;
use crate::ui::panel::draw;

pub fn render(view: &View, area: Rect, buffer: &mut Buffer) {
    let inside = view.density.frame(area, buffer, "So far", "");
    let row = |name: String, lanes: &[Lane]| {
        let sum = |count: fn(&Lane) -> u32| {
            grouped(lanes.iter().map(|lane| u64::from(count(lane))).sum())
        };
        vec![
            name,
            sum(|lane| lane.claims),
            sum(|lane| lane.advice_calls),
            sum(|lane| lane.late_advice_calls),
        ]
    };
    let all = &view.state.lanes;
    let mut rows = vec![
        ["", "blocks", "advice calls", "late"].map(String::from).into(),
        row("all".into(), all),
    ];
    // Either every worker is listed, or none.
    if all.len() + rows.len() <= inside.height.into() {
        rows.extend((0..all.len()).map(|worker| row(lanes::name(worker), &all[worker..=worker])));
    }
    draw(columns(&rows).lines().map(Line::raw), inside, buffer);
}
