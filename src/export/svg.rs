//! Animated SVG: real text in an embedded font, and no script.
//!
//! Each version of each row is one group, which a timer shows for as long as that row stays the
//! same. A viewer that does not animate shows the last frame.

use std::io::{self, Write};
use std::ops::Range;
use std::time::Duration;

use ratatui::buffer::Buffer;

use super::markup::Markup;
use super::{Encoder, Output, Style};

pub struct Svg {
    output: Output,
    markup: Markup,
    /// What each row shows now, and since when.
    rows: Vec<(String, Duration)>,
    end: Duration,
}

impl Svg {
    pub fn new(mut output: Output, style: &Style) -> io::Result<Self> {
        let (markup, geometry) = (Markup::new(style), style.geometry);
        let ([width, height], [left, top]) = (geometry.pixels, geometry.origin());
        writeln!(
            output,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="{}" xml:space="preserve">"#,
            markup.view_box()
        )?;
        writeln!(
            output,
            r#"<rect class="i0" x="-{left}" y="-{top}" width="{width}" height="{height}"/>"#
        )?;
        let rows = vec![Default::default(); geometry.size.height.into()];
        Ok(Self { output, markup, rows, end: Duration::ZERO })
    }
}

impl Encoder for Svg {
    fn frame(&mut self, frame: &Buffer, shown: Range<Duration>) -> io::Result<()> {
        self.end = shown.end;
        for y in 0..frame.area.height {
            let markup = self.markup.row(frame, y);
            if self.rows[usize::from(y)].0 == markup {
                continue;
            }
            let (before, since) =
                std::mem::replace(&mut self.rows[usize::from(y)], (markup, shown.start));
            if !before.is_empty() {
                let timer = timer("inline", since..shown.start);
                writeln!(self.output, r#"<g display="none">{timer}{before}</g>"#)?;
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        for (markup, since) in self.rows.iter().filter(|(markup, _)| !markup.is_empty()) {
            let timer =
                if since.is_zero() { String::new() } else { timer("none", Duration::ZERO..*since) };
            writeln!(self.output, "<g>{timer}{markup}</g>")?;
        }
        // The clock that every timer counts from, which starts again when it ends.
        writeln!(
            self.output,
            r#"<g><set id="t" attributeName="opacity" to="1" begin="0s;t.end" dur="{}ms"/></g>"#,
            self.end.as_millis()
        )?;
        writeln!(self.output, "<style>{}</style>", self.markup.styles()?)?;
        writeln!(self.output, "</svg>")?;
        self.output.flush()
    }
}

fn timer(display: &str, during: Range<Duration>) -> String {
    let [start, end] = [during.start, during.end].map(|time| time.as_millis());
    format!(
        r#"<set attributeName="display" to="{display}" begin="t.begin+{start}ms" dur="{}ms"/>"#,
        end - start
    )
}
