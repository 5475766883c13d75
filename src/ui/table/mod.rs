//! The Table screen: the whole relation as a map, to find a page worth watching.

mod details;
mod map;
mod measures;

use std::cell::Cell;
use std::sync::Arc;

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use self::map::Shape;
use super::canvas::Canvas;
use super::changes::Baseline;
use super::chrome::Captions;
use super::discretion::Discretion;
use super::job::Phase;
use super::keys::Action;
use super::panel::Density;
use super::{Scene, Task, theme};
use crate::progress::Progress;
use crate::source::Relation;
use crate::text::{counted, grouped, size};
use crate::trace::survey::{Measure, PageFacts, Region, Survey, Surveyor};
use crate::warning::{Kind, Warning};

/// How far the jump keys go down a ranking before they start again.
const RANKED: usize = 1000;

pub(super) struct TableScreen {
    scene: Arc<Scene>,
    /// The fetch before this one.
    earlier: Option<Arc<Scene>>,
    survey: Survey,
    phase: Phase<()>,
    measure: Measure,
    pub index: usize,
    /// Of that page; `None` if the table has none.
    facts: Option<PageFacts>,
    /// If the last key was a jump: how far down the ranking it went.
    rank: Option<usize>,
    /// What the last key did.
    notice: Option<String>,
    /// As last drawn, which tells the arrow keys how far a cell and a row are.
    shape: Cell<Shape>,
}

impl TableScreen {
    pub fn new(scene: Arc<Scene>, baseline: Option<&Baseline>, index: usize) -> Self {
        let earlier = baseline.filter(|it| it.is_earlier_fetch).map(|it| Arc::clone(&it.scene));
        let mut screen = Self {
            survey: Survey::new(scene.subject.source.relation.pages()),
            measure: if earlier.is_some() { Measure::Changed } else { Measure::Dead },
            scene,
            earlier,
            phase: Phase::Due,
            index: 0,
            facts: None,
            rank: None,
            notice: None,
            shape: Cell::default(),
        };
        screen.select(index);
        screen
    }

    fn relation(&self) -> &Relation {
        &self.scene.subject.source.relation
    }

    fn measures(&self) -> &'static [Measure] {
        &Measure::ALL[..Measure::ALL.len() - usize::from(self.earlier.is_none())]
    }

    fn facts_of(&self, index: usize) -> PageFacts {
        Surveyor::new(&self.scene.subject, self.earlier.as_ref().map(|scene| &scene.subject))
            .page(index)
    }

    /// Beyond the last page means the last.
    fn select(&mut self, index: usize) {
        if let Some(last) = self.relation().pages().checked_sub(1) {
            self.index = index.min(last);
            self.facts = Some(self.facts_of(self.index));
        }
    }

    pub fn point(&mut self, index: usize) {
        (self.rank, self.notice) = (None, None);
        self.select(index);
    }

    /// A survey that had to make way for another job goes on where it stopped.
    pub fn start_if_due(&mut self, progress: &Arc<Progress>) -> Option<Task> {
        let task =
            || Task::Survey { first: self.survey.regions.len(), earlier: self.earlier.clone() };
        self.phase.start(progress).then(task)
    }

    /// Those about the table itself, since the survey runs no query.
    pub fn doubts(&self) -> Vec<Warning> {
        let (subject, [_, unknown, _]) = (&self.scene.subject, self.survey.counts());
        let known = subject
            .source
            .warnings
            .iter()
            .chain(&subject.snapshot_doubt)
            .filter(|it| it.is_doubt());
        known.cloned().chain((unknown > 0).then(|| subject.unknown_fates(unknown))).collect()
    }

    pub fn is_busy(&self) -> bool {
        !self.phase.is_over()
    }

    pub fn extend(&mut self, regions: Vec<Region>) {
        self.survey.regions.extend(regions);
    }

    pub fn end(&mut self) {
        self.phase = Phase::Ended(());
    }

    pub fn update(&mut self, action: Action) {
        let Shape { pages_a_cell, columns, .. } = self.shape.get();
        let moved = |by: isize, pages: usize| self.index.checked_add_signed(by * pages as isize);
        let rank = self.rank.take();
        self.notice = None;
        let (target, is_by_cell) = match action {
            Action::Block(by) => (moved(by, 1), false),
            Action::Step(by) => (moved(by, pages_a_cell), true),
            Action::Select(by) => (moved(by, pages_a_cell * columns), true),
            Action::ToEnd(side) => (Some(if side < 0 { 0 } else { usize::MAX }), false),
            Action::Jump(measure) => {
                return self.jump(measure, rank.filter(|_| measure == self.measure));
            }
            Action::View => {
                let measures = self.measures();
                self.measure = measures[(self.measure as usize + 1) % measures.len()];
                return;
            }
            _ => return,
        };
        let Some(target) = target else { return };
        // In a cell of many pages, the one that gives it its colour is the one to see.
        let first = target - target % pages_a_cell;
        let best =
            is_by_cell.then(|| self.survey.ranking(self.measure, first..first + pages_a_cell, 1));
        self.select(best.and_then(|best| best.first().copied()).unwrap_or(target));
    }

    /// To the top of the ranking, or to the place `after` an earlier jump.
    fn jump(&mut self, measure: Measure, after: Option<usize>) {
        if !self.measures().contains(&measure) {
            self.notice = Some(
                "Nothing is marked as changed until r has fetched a server's table again.".into(),
            );
            return;
        }
        let ranking = self.survey.ranking(measure, 0..self.relation().pages(), RANKED);
        let rank = after.map_or(0, |rank| rank + 1).checked_rem(ranking.len()).unwrap_or(0);
        self.measure = measure;
        let words = measures::words(measure);
        let so_far = if self.survey.is_complete() { "" } else { " so far" };
        let Some(&index) = ranking.get(rank) else {
            self.notice = Some(format!("No block{so_far} {}.", words.finding));
            return;
        };
        self.select(index);
        self.rank = Some(rank);
        self.notice = Some(format!(
            "Block {} is number {} of the {}{so_far}. Enter watches its scan, and {} goes to the next.",
            self.relation().block(index),
            rank + 1,
            words.ranking,
            words.key
        ));
    }

    pub fn render(&self, area: Rect, canvas: &mut Canvas) -> Captions {
        let relation = self.relation();
        let context =
            format!("{} · {}", counted(relation.pages() as u64, "block"), size(relation.bytes()));
        let Some(facts) = &self.facts else {
            let sentence = super::page::without_pages(&self.scene.subject.source).into();
            return Captions { name: None, context, sentence, status: Line::default() };
        };
        let density = canvas.density(area);
        let is_roomy = density == Density::Roomy;
        let [left, right] =
            Layout::horizontal([Fill(1), Length(if is_roomy { 54 } else { 0 })]).areas(area);
        let strips = density.height(self.measures().len() * if is_roomy { 2 } else { 1 });
        let [top, middle, bottom] =
            Layout::vertical([Length(strips), Fill(1), Length(if is_roomy { 0 } else { 3 })])
                .areas(left);
        measures::render(self, density, top, canvas);
        map::render(self, density, middle, canvas);
        if is_roomy {
            let [first, second, third] =
                Layout::vertical([Length(8), Length(12), Fill(1)]).areas(right);
            details::render_block(facts, density, first, canvas);
            details::render_ranking(self, second, canvas);
            details::render_columns(&self.scene.subject.source, third, canvas);
        } else {
            details::render_block(facts, density, bottom, canvas);
        }
        Captions {
            name: None,
            context,
            sentence: self.sentence(facts, canvas.discretion),
            status: self.status(),
        }
    }

    fn sentence(&self, facts: &PageFacts, discretion: Discretion) -> Line<'static> {
        let source = &self.scene.subject.source;
        let damaged = |block, damage| {
            Line::styled(format!("Block {block} is damaged: {damage}."), theme::BAD)
        };
        let is_untouched = self.index == 0 && self.measure == Measure::Dead;
        if let Some(damage) = &facts.damage {
            damaged(facts.block, damage)
        } else if let Some(notice) = &self.notice {
            notice.clone().into()
        } else if let Some((block, damage)) = source.relation.faults().first() {
            damaged(*block, damage)
        } else if let Some(warning) =
            source.warnings.iter().find(|it| !it.is_doubt()).filter(|_| is_untouched)
        {
            discretion.note(warning)
        } else {
            let words = measures::words(self.measure);
            format!("{} {} jumps to the {}.", words.meaning, words.key, words.ranking).into()
        }
    }

    fn status(&self) -> Line<'static> {
        let [visible, unknown, verified] = self.survey.counts();
        let state = match self.survey.is_complete() {
            true => "measured".into(),
            false => {
                format!("reading, {}%", 100 * self.survey.pages_done() / self.relation().pages())
            }
        };
        let is_damaged = self
            .survey
            .fraction(Measure::Damage, 0..self.relation().pages())
            .is_some_and(|it| it.part > 0)
            || !self.relation().faults().is_empty();
        let rows = match unknown {
            _ if is_damaged
                || self.doubts().iter().any(|doubt| doubt.kind != Kind::UnknownTransactions) =>
            {
                "visible rows n/a".into()
            }
            0 => counted(visible, "visible row"),
            _ => format!("{} to {}", grouped(visible), counted(visible + unknown, "visible row")),
        };
        let checksums = match verified {
            0 => String::new(),
            _ => format!(" · {} verified", counted(verified, "checksum")),
        };
        let counts = format!(" · {rows}{checksums}");
        Line::from_iter([Span::styled(state, theme::STRONG), counts.into()])
    }
}
