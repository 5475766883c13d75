//! The Table screen: the whole relation as a map, to find a page worth watching.

mod details;
mod map;
mod measures;

use std::cell::Cell;
use std::sync::Arc;

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect, Span};
use strum::VariantArray;

use self::map::Shape;
use self::measures::key_of;
use crate::heap::BlockNumber;
use crate::progress::Progress;
use crate::redaction::Redaction;
use crate::run::{JobEvent, Task};
use crate::scan::ScanInput;
use crate::source::Relation;
use crate::survey::{Measure, PageFacts, Survey, Surveyor};
use crate::text::{counted, grouped, size};
use crate::ui::screen::index_of;
use crate::ui::widgets::changes::Baseline;
use crate::ui::widgets::{Canvas, Density, Headline, Target, theme};
use crate::ui::{Action, JobState, Request, Screen, ScreenId, ScreenText};
use crate::warning::{Kind, Warning};

const INTRODUCTION: &str = "\
    Every page of the table is read in the background and measured. Each strip is one measure, \
    from the first block to the last, and the map shows the marked one in detail. A jump key \
    pressed again goes on to the next block in its ranking.";

/// How far the jump keys go down a ranking before they start again.
const RANKED: usize = 1000;

pub(super) struct TableScreen {
    input: Arc<ScanInput>,
    /// The fetch before this one.
    earlier: Option<Arc<ScanInput>>,
    survey: Survey,
    job: JobState,
    measure: Measure,
    pub index: usize,
    /// The facts of the selected page, unless the table has no pages.
    facts: Option<PageFacts>,
    /// How far down the ranking the last key went, if it was a jump.
    rank: Option<usize>,
    /// What the last key did.
    notice: Option<String>,
    /// The map's shape when it was last drawn, which the arrow keys move by.
    shape: Cell<Shape>,
}

impl TableScreen {
    pub fn new(input: &Arc<ScanInput>, baseline: Option<&Baseline>, index: usize) -> Self {
        let earlier = baseline.filter(|it| it.is_earlier_fetch).map(|it| Arc::clone(&it.input));
        let mut screen = Self {
            survey: Survey::new(input.context.source.relation.pages()),
            measure: if earlier.is_some() { Measure::Changed } else { Measure::Dead },
            input: Arc::clone(input),
            earlier,
            job: JobState::Due,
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
        &self.input.context.source.relation
    }

    fn measures(&self) -> &'static [Measure] {
        &Measure::VARIANTS[..Measure::VARIANTS.len() - usize::from(self.earlier.is_none())]
    }

    fn facts_of(&self, index: usize) -> PageFacts {
        Surveyor::new(&self.input.context, self.earlier.as_ref().map(|input| &input.context))
            .page(index)
    }

    /// Selects the page at `index`, or the last page if there is none there.
    fn select(&mut self, index: usize) {
        if let Some(last) = self.relation().pages().checked_sub(1) {
            self.index = index.min(last);
            self.facts = Some(self.facts_of(self.index));
        }
    }

    fn point(&mut self, index: usize) {
        (self.rank, self.notice) = (None, None);
        self.select(index);
    }

    fn apply(&mut self, action: Action) {
        let Shape { pages_per_cell, columns, .. } = self.shape.get();
        let moved = |by: isize, pages: usize| self.index.checked_add_signed(by * pages as isize);
        let rank = self.rank.take();
        self.notice = None;
        let (target, is_by_cell) = match action {
            Action::Block(by) => (moved(by, 1), false),
            Action::Step(by) => (moved(by, pages_per_cell), true),
            Action::Select(by) => (moved(by, pages_per_cell * columns), true),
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
        let first = target - target % pages_per_cell;
        let best =
            is_by_cell.then(|| self.survey.ranking(self.measure, first..first + pages_per_cell, 1));
        self.select(best.and_then(|best| best.first().copied()).unwrap_or(target));
    }

    /// Selects the top page of a ranking, or the one `after` an earlier jump.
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
            key_of(measure)
        ));
    }

    fn sentence(&self, facts: &PageFacts, redaction: Redaction) -> Line<'static> {
        let source = &self.input.context.source;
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
            source.warnings.iter().find(|it| !it.makes_inexact()).filter(|_| is_untouched)
        {
            theme::note(&redaction.warning(warning))
        } else {
            let words = measures::words(self.measure);
            format!("{} {} jumps to the {}.", words.meaning, key_of(self.measure), words.ranking)
                .into()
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
        let damage = self.survey.fraction(Measure::Damage, 0..self.relation().pages());
        let is_damaged =
            damage.is_some_and(|it| it.part > 0) || !self.relation().faults().is_empty();
        let is_inexact =
            self.inexact_reasons().iter().any(|it| it.kind != Kind::UnknownTransactions);
        let rows = match unknown {
            _ if is_damaged || is_inexact => "visible rows n/a".into(),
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

impl Screen for TableScreen {
    fn render(&self, area: Rect, canvas: &mut Canvas) -> ScreenText {
        let relation = self.relation();
        let context =
            format!("{} · {}", counted(relation.pages() as u64, "block"), size(relation.bytes()));
        let Some(facts) = &self.facts else {
            let sentence = super::page::without_pages(&self.input.context.source).into();
            return ScreenText { name: None, context, sentence, status: Line::default() };
        };
        let density = canvas.density;
        let is_roomy = density == Density::Roomy;
        let [left, right] =
            Layout::horizontal([Fill(1), Length(if is_roomy { 54 } else { 0 })]).areas(area);
        let strips = density.height(self.measures().len() * if is_roomy { 2 } else { 1 });
        let [top, middle, bottom] =
            Layout::vertical([Length(strips), Fill(1), Length(if is_roomy { 0 } else { 3 })])
                .areas(left);
        canvas.provenance.push("measured".into());
        measures::render(self, top, canvas);
        map::render(self, middle, canvas);
        if is_roomy {
            let [first, second, third] =
                Layout::vertical([Length(8), Length(12), Fill(1)]).areas(right);
            details::render_block(facts, first, canvas);
            details::render_ranking(self, second, canvas);
            details::render_columns(&self.input.context.source, third, canvas);
        } else {
            details::render_block(facts, bottom, canvas);
        }
        ScreenText {
            name: None,
            context,
            sentence: self.sentence(facts, canvas.redaction),
            status: self.status(),
        }
    }

    fn update(&mut self, action: Action) -> Option<Request> {
        let index = self.facts.as_ref().map(|_| self.index);
        match action {
            Action::Open => return Some(Request::OpenPage(ScreenId::Page, index)),
            Action::Inspect => return Some(Request::OpenPage(ScreenId::Item, index)),
            _ => self.apply(action),
        }
        None
    }

    fn headlines(&self) -> Vec<Headline> {
        let words = measures::words(self.measure);
        let of = |facts: &PageFacts| {
            let percent = (facts.fraction(self.measure).share() * 100.0).round();
            [
                Headline::new(Some(facts.block), "selected block", theme::NOW),
                Headline::new(Some(percent), format!("% {}", words.name), words.style),
            ]
        };
        self.facts.iter().flat_map(of).collect()
    }

    fn introduction(&self) -> &'static str {
        INTRODUCTION
    }

    /// A survey that had to make way for another job goes on where it stopped.
    fn next_task(&mut self, progress: &Arc<Progress>, _: bool) -> Option<Task> {
        let task =
            || Task::Survey { first: self.survey.regions.len(), earlier: self.earlier.clone() };
        self.job.start(progress).then(task)
    }

    fn receive(&mut self, event: JobEvent) {
        match event {
            JobEvent::Regions(regions) => self.survey.regions.extend(regions),
            last => _ = self.job.receive(last),
        }
    }

    fn is_busy(&self) -> bool {
        !self.job.is_over()
    }

    fn click(&mut self, target: Target) -> Option<Request> {
        match target {
            Target::Nth(index) if index == self.index => return self.update(Action::Open),
            Target::Nth(index) => self.point(index),
            _ => {}
        }
        None
    }

    fn go_to_block(&mut self, block: BlockNumber) -> Result<(), String> {
        index_of(block, &self.input).map(|index| self.point(index))
    }

    /// Gives only the reasons that concern the table itself, since the survey runs no query.
    fn inexact_reasons(&self) -> Vec<Warning> {
        let (context, [_, unknown, _]) = (&self.input.context, self.survey.counts());
        let known = context.source.warnings.iter().chain(&context.snapshot_warning);
        let known = known.filter(|warning| warning.makes_inexact());
        known.cloned().chain((unknown > 0).then(|| context.unknown_visibility(unknown))).collect()
    }
}
