//! A web page that plays a recording. It is one file, with its font, its frames and its script.
//!
//! The picture is an SVG with a group for each row. The frames are a gzipped JSON list, in which
//! each has its time and the markup of the rows that changed.

use std::io::{self, Write};
use std::ops::Range;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use itertools::Itertools;
use ratatui::buffer::Buffer;

use super::markup::{Markup, escaped};
use super::{Encoder, Output, Stop, Style};
use crate::look::{ColourRole, Look};

const PAGE: &str = include_str!("../../assets/player/page.html");
const STYLES: &str = include_str!("../../assets/player/player.css");
const SCRIPT: &str = include_str!("../../assets/player/player.js");

pub struct Html {
    output: Output,
    look: Look,
    title: String,
    markup: Markup,
    frames: GzEncoder<Vec<u8>>,
    /// The rows of the first frame, which the page shows before its script has run.
    first: Option<String>,
    /// What each row shows now.
    rows: Vec<String>,
    stops: Vec<Stop>,
    end: Duration,
}

impl Html {
    pub fn new(output: Output, style: &Style) -> Self {
        Self {
            output,
            look: style.look,
            title: style.title.clone(),
            markup: Markup::new(style),
            frames: GzEncoder::new(Vec::new(), Compression::default()),
            first: None,
            rows: vec![String::new(); style.geometry.size.height.into()],
            stops: Vec::new(),
            end: Duration::ZERO,
        }
    }

    fn colours(&self) -> String {
        use ColourRole::{Background, Cyan, Faint, Plain};
        let colour =
            |(name, ink)| format!("--{name}:#{}", hex::encode(self.look.palette().rgb(ink)));
        let colours = [("paper", Background), ("ink", Plain), ("faint", Faint), ("accent", Cyan)];
        let scheme = if self.look.is_light { "light" } else { "dark" };
        format!(":root{{color-scheme:{scheme};{}}}", colours.map(colour).join(";"))
    }
}

/// A stop with its words, which a screen reader speaks and a narrow window shows.
fn list_item(Stop { start, caption }: &Stop) -> String {
    let words = caption.iter().flat_map(|caption| {
        let verdict = caption.verdict.iter().map(|(_, words)| format!("({words})"));
        let choices = (1..).zip(&caption.choices).map(|(n, choice)| format!("[{n}] {choice}"));
        verdict.chain(caption.sql.iter().cloned()).chain([caption.text.clone()]).chain(choices)
    });
    let words = escaped(&words.map(|it| it.replace('\n', " ")).join(" "));
    format!(r#"<li data-start="{}">{words}</li>"#, start.as_millis())
}

impl Encoder for Html {
    fn frame(&mut self, frame: &Buffer, shown: Range<Duration>) -> io::Result<()> {
        let mut changed = Vec::new();
        for (y, row) in (0..).zip(&mut self.rows) {
            let markup = self.markup.row(frame, y);
            if *row != markup {
                *row = markup;
                changed.push((y, &*row));
            }
        }
        let separator = if self.first.is_some() { ',' } else { '[' };
        let entry = serde_json::to_string(&(shown.start.as_millis(), changed))?;
        write!(self.frames, "{separator}{entry}")?;
        self.first
            .get_or_insert_with(|| self.rows.iter().map(|it| format!("<g>{it}</g>")).join(""));
        self.end = shown.end;
        Ok(())
    }

    fn set_stops(&mut self, stops: Vec<Stop>) {
        self.stops = stops;
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.frames.write_all(b"]")?;
        self.frames.try_finish()?;
        // The page is split at its blanks first, so that nothing in a user's text is taken for one.
        for (position, piece) in PAGE.split('$').enumerate() {
            let text = match piece {
                _ if position % 2 == 0 => piece.into(),
                "title" => escaped(&self.title),
                "styles" => format!("{}\n{STYLES}{}", self.colours(), self.markup.styles()?),
                "view" => self.markup.view_box(),
                "rows" => self.first.take().unwrap_or_default(),
                "stops" => self.stops.iter().map(list_item).join("\n"),
                "length" => self.end.as_millis().to_string(),
                "frames" => BASE64_STANDARD.encode(self.frames.get_ref()),
                "script" => SCRIPT.into(),
                _ => unreachable!("the page has no blank named {piece}"),
            };
            self.output.write_all(text.as_bytes())?;
        }
        self.output.flush()
    }
}
