//! Every measure as a strip, from the table's first block to its last.

use ratatui::prelude::{Line, Rect, Span, Style};
use strum::EnumCount;

use super::TableScreen;
use crate::survey::{Fraction, Measure};
use crate::text::grouped;
use crate::ui::widgets::{Canvas, draw, theme};
use crate::ui::{Action, Panel, keys};

const LABEL_WIDTH: usize = 23;

pub struct Words {
    pub name: &'static str,
    pub meaning: &'static str,
    /// Completes "the …".
    pub ranking: &'static str,
    /// Completes "No block …".
    pub finding: &'static str,
    pub style: Style,
}

/// How each measure is named and drawn, in the order of [`Measure`].
static WORDS: [Words; Measure::COUNT] = [
    Words {
        name: "dead",
        meaning: "Dead is the share of tuples that were deleted or rolled back, with dead pointers.",
        ranking: "blocks with most dead",
        finding: "has a dead tuple",
        style: theme::BAD,
    },
    Words {
        name: "fill",
        meaning: "Fill is the share of a page that is not free space.",
        ranking: "least filled blocks",
        finding: "has free space",
        style: theme::MEMORY,
    },
    Words {
        name: "out of order",
        meaning: "A fresh page stores each tuple below the one before. Out of order is the share that lie above it.",
        ranking: "least ordered blocks",
        finding: "has tuples out of order",
        style: theme::PREFETCH,
    },
    Words {
        name: "HOT",
        meaning: "HOT is the share of tuples that an update made without a new index entry.",
        ranking: "blocks with most HOT tuples",
        finding: "has a HOT tuple",
        style: theme::WAITING,
    },
    Words {
        name: "all-visible",
        meaning: "VACUUM marks a page all-visible, and then scans skip its visibility tests.",
        ranking: "all-visible blocks",
        finding: "is all-visible",
        style: theme::DONE,
    },
    Words {
        name: "damaged",
        meaning: "A page is damaged if its checksum, its header, a pointer or a HOT chain is wrong.",
        ranking: "damaged blocks",
        finding: "is damaged",
        style: theme::BAD,
    },
    Words {
        name: "changed",
        meaning: "Changed blocks are those whose items differ from the fetch before.",
        ranking: "most changed blocks",
        finding: "has changed",
        style: theme::NOW,
    },
];

pub fn words(measure: Measure) -> &'static Words {
    &WORDS[measure as usize]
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
    Span::styled(theme::BARS[eighths.saturating_sub(8 * row).min(8)], words(measure).style)
}

pub fn render(screen: &TableScreen, area: Rect, canvas: &mut Canvas) {
    let (relation, survey) = (screen.relation(), &screen.survey);
    let hint = if canvas.framing.names_keys() { " · a letter jumps to a block" } else { "" };
    let detail = format!("{}, left to right{hint}", relation.extent());
    let inside = canvas.panel(Panel::Measures, area, "Whole table", detail);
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
            let share = survey.fraction(measure, indexes).map(Fraction::share);
            line.push_span(bar(measure, share, row, rows));
        }
        line
    };
    let strips = itertools::iproduct!(screen.measures(), (0..rows).rev());
    draw(strips.map(|(&measure, row)| line(measure, row)), inside, canvas);
}
