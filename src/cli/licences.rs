//! `pgscanviz licences`: the terms of the program, and of all that is built into it.

use anyhow::Result;

use super::Status;
use super::output::print;
use crate::export::font_notice;

pub fn run() -> Result<Status> {
    let sections = [
        ("pgscanviz, with its lessons and sample tables", include_str!("../../LICENSE")),
        ("DejaVu Sans Mono, the font of recordings", &font_notice()),
        (
            "Rust crates, whose own sources hold their notices",
            include_str!("../../assets/crates.txt"),
        ),
    ];
    let section = |(title, text): (&str, &str)| {
        format!("{title}\n{}\n\n{}\n", "=".repeat(title.len()), text.trim())
    };
    print(&sections.map(section).join("\n")).map(|()| Status::Done)
}
