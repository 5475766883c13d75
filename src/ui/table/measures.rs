//! Every measure as a strip, from the table's first block to its last.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::TableScreen;
use crate::survey::{Fraction, Measure};
use crate::text::grouped;
use crate::ui::widgets::{Canvas, Density, draw, theme};
use crate::ui::{Action, Panel, keys};

const LABEL_WIDTH: usize = 23;
const BARS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];

pub struct Words {
    pub name: &'static str,
    pub meaning: &'static str,
    /// Completes "the …".
    pub ranking: &'static str,
    /// Completes "No block …".
    pub finding: &'static str,
    pub style: Style,
}

pub fn words(measure: Measure) -> Words {
    let (style, [name, meaning, ranking, finding]) = match measure {
        Measure::Dead => (
            theme::BAD,
            [
                "dead",
                "Dead is the share of tuples that were deleted or rolled back, with dead pointers.",
                "blocks with most dead",
                "has a dead tuple",
            ],
        ),
        Measure::Fill => (
            theme::MEMORY,
            [
                "fill",
                "Fill is the share of a page that is not free space.",
                "least filled blocks",
                "has free space",
            ],
        ),
        Measure::Disorder => (
            theme::PREFETCH,
            [
                "out of order",
                "A fresh page stores each tuple below the one before. Out of order is the share that lie above it.",
                "least ordered blocks",
                "has tuples out of order",
            ],
        ),
        Measure::Hot => (
            theme::WAITING,
            [
                "HOT",
                "HOT is the share of tuples that an update made without a new index entry.",
                "blocks with most HOT tuples",
                "has a HOT tuple",
            ],
        ),
        Measure::AllVisible => (
            theme::DONE,
            [
                "all-visible",
                "VACUUM marks a page all-visible, and then scans skip its visibility tests.",
                "all-visible blocks",
                "is all-visible",
            ],
        ),
        Measure::Damage => (
            theme::BAD,
            [
                "damaged",
                "A page is damaged if its checksum, its header, a pointer or a HOT chain is wrong.",
                "damaged blocks",
                "is damaged",
            ],
        ),
        Measure::Changed => (
            theme::NOW,
            [
                "changed",
                "Changed blocks are those whose items differ from the fetch before.",
                "most changed blocks",
                "has changed",
            ],
        ),
    };
    Words { name, meaning, ranking, finding, style }
}

/// The key that jumps by a measure.
pub fn key_of(measure: Measure) -> String {
    keys::name_of(Action::Jump(measure))
}

/// A percentage that is never rounded to 0 or to 100.
pub fn percent(fraction: Fraction) -> String {
    match (fraction.share() * 100.0).round() {
        0.0 if fraction.part > 0 => "<1%".into(),
        100.0 if fraction.part < fraction.whole => ">99%".into(),
        percent => format!("{percent}%"),
    }
}

/// Row `row`, from the bottom, of a bar that is `rows` high. One damaged or changed page fills it.
pub fn bar(measure: Measure, height: Option<f64>, row: usize, rows: usize) -> Span<'static> {
    let eighths = match height {
        None => return " ".into(),
        Some(0.0) => {
            return Span::styled(if row == 0 { "·" } else { " " }, theme::FAINT);
        }
        Some(_) if matches!(measure, Measure::Damage | Measure::Changed) => 8 * rows,
        Some(height) => ((height * (8 * rows) as f64).round() as usize).max(1),
    };
    Span::styled(BARS[eighths.saturating_sub(8 * row).min(8)], words(measure).style)
}

pub fn render(screen: &TableScreen, density: Density, area: Rect, canvas: &mut Canvas) {
    canvas.note(Panel::Measures, area);
    let (relation, survey) = (screen.relation(), &screen.survey);
    let detail = format!("{}, left to right · a key jumps", relation.extent());
    let inside = density.frame(area, canvas, "Whole table", detail);
    let (pages, width) = (relation.pages(), usize::from(inside.width) - LABEL_WIDTH);
    let rows = usize::from(inside.height) / screen.measures().len();
    let line = |measure: Measure, row: usize| {
        let words = words(measure);
        let total =
            survey.fraction(measure, 0..pages).map_or(String::new(), |total| match measure {
                Measure::Damage => grouped(total.part + relation.faults().len() as u64),
                Measure::Changed => grouped(total.part),
                _ => percent(total),
            });
        let is_chosen = measure == screen.measure;
        let mut line = match row {
            0 => Line::from_iter([
                Span::styled(if is_chosen { "▶" } else { " " }, theme::NOW),
                Span::styled(format!("{} ", key_of(measure)), theme::KEY),
                Span::styled(
                    format!("{}{total:>1$} ", words.name, 19 - words.name.len()),
                    if is_chosen { theme::STRONG } else { theme::PLAIN },
                ),
            ]),
            _ => " ".repeat(LABEL_WIDTH).into(),
        };
        for cell in 0..width {
            let first = cell * pages / width;
            let indexes = first..((cell + 1) * pages / width).max(first + 1);
            line.push_span(bar(
                measure,
                survey.fraction(measure, indexes).map(Fraction::share),
                row,
                rows,
            ));
        }
        line
    };
    let strips = screen
        .measures()
        .iter()
        .flat_map(|&measure| (0..rows).rev().map(move |row| (measure, row)));
    draw(strips.map(|(measure, row)| line(measure, row)), inside, canvas);
}
