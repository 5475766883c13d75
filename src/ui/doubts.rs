//! Why the screen in view withholds its results, which stays in view above it.

use ratatui::text::{Line, Span};

use super::{Discretion, Mode, Scene, Ui, theme};
use crate::scan::Outcome;
use crate::text::{counted, printable};
use crate::warning::{Kind, Warning};

impl Ui {
    /// Empty if what the screen in view shows is exact. Damage is left out: it has its own marks.
    pub fn doubts(&self) -> Vec<Warning> {
        let of = |scene: &Scene, outcome: Option<&Outcome>| {
            scene.subject.doubts(&scene.query, outcome.unwrap_or(&Outcome::new(&scene.query)))
        };
        let mut doubts = match self.mode() {
            Mode::Page | Mode::Block | Mode::Item | Mode::Race => {
                let page =
                    if self.mode() == Mode::Race { &self.race.lanes[0] } else { self.page() };
                of(&page.scene, page.trace().map(|trace| &trace.outcome))
            }
            Mode::Bitmap if let Some((scene, outcome)) = self.workers.scan() => of(scene, outcome),
            Mode::Chunks if let Some((scene, outcome)) = self.chunks.scan() => of(scene, outcome),
            Mode::Bench if !self.bench.trial.is_generated => of(&self.scene, None),
            Mode::Table => self.table.doubts(),
            Mode::Bitmap | Mode::Chunks | Mode::Bench | Mode::Grid | Mode::List => Vec::new(),
        };
        doubts.retain(|doubt| doubt.kind != Kind::DamagedPages);
        doubts
    }
}

/// The first cause with its remedy, and how many more there are.
pub(super) fn line(doubts: &[Warning], discretion: Discretion) -> Option<Line<'static>> {
    let (first, rest) = doubts.split_first()?;
    let more = match rest.len() {
        0 => String::new(),
        count => format!(" (and {})", counted(count as u64, "more cause")),
    };
    let words = printable(&format!("{}.", discretion.warning(first)));
    let label = Span::styled(format!("Not exact{more}: "), theme::NOW);
    Some(Line::from_iter([label, Span::styled(words, theme::WAITING)]))
}
