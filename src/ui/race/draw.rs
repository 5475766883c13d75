//! Drawing the Race screen: its lanes, their axis, and its words.

use std::time::Duration;

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Margin, Rect, Span};

use super::lane::{self, Lane};
use super::pace::Pace;
use super::{RaceScreen, bars};
use crate::bench::cache::findings;
use crate::redaction::Redaction;
use crate::text::{counted, duration, grouped, printable, shortened};
use crate::ui::page::{PageScreen, plot, sentence};
use crate::ui::widgets::theme::{self, WAITED};
use crate::ui::widgets::{Canvas, Density, Headline, Target, draw};
use crate::ui::{Panel, Screen, ScreenText};

const PLACES: [&str; 4] = ["1st", "2nd", "3rd", "4th"];
/// The columns between two ticks of the axis, at least.
const TICK_SPACING: f64 = 11.0;

/// What a lane's length stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Nanoseconds,
    Instructions,
    Steps,
}

/// The race at the playback's position.
struct Moment<'a> {
    lanes: Vec<Lane<'a>>,
    unit: Unit,
    now: f64,
    /// When the slowest lane finishes.
    end: f64,
}

impl RaceScreen {
    /// `None` if the table has no pages.
    fn moment(&self, density: Density, redaction: Redaction) -> Option<Moment<'_>> {
        let by_time = |lane: &PageScreen| Pace::by_time(lane.trace()?, lane.map());
        let by_steps = |lane: &PageScreen| Some(Pace::by_steps(lane.trace()?, lane.map()));
        let by_instructions = |lane: &PageScreen| Pace::by_instructions(lane.trace()?);
        let all = |unit, pace: &dyn Fn(&PageScreen) -> Option<Pace>| {
            let paces: Option<Vec<_>> = self.lanes.iter().map(pace).collect();
            paces.filter(|_| unit == Unit::Steps || !self.runs_by_steps).map(|paces| (unit, paces))
        };
        let (unit, paces) = all(Unit::Nanoseconds, &by_time)
            .or_else(|| all(Unit::Instructions, &by_instructions))
            .or_else(|| all(Unit::Steps, &by_steps))?;
        let totals = Vec::from_iter(paces.iter().map(Pace::total));
        let end = totals.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        let (step, last) = (self.playback.step(), self.playback.last());
        let now = if step == last { end } else { end * step as f64 / last as f64 };
        let mut lanes = Vec::new();
        for (number, (screen, pace)) in self.lanes.iter().zip(paces).enumerate() {
            let place = PLACES[totals.iter().filter(|&&total| total < pace.total()).count()];
            // Fewer steps or instructions win nothing, so only a timed lane has a place.
            let result = match unit {
                Unit::Nanoseconds => {
                    format!("{place}: {}", duration(Duration::from_nanos(pace.total() as u64)))
                }
                _ if screen.awaits_capture() => "stepping…".into(),
                _ if screen.server().is_some() && screen.captured().is_none() => "n/a".into(),
                Unit::Instructions => grouped(pace.total() as u64),
                Unit::Steps => counted(pace.total() as u64, "step"),
            };
            let view = screen.view(pace.steps_by(now), density, redaction)?;
            lanes.push(Lane { view, pace, result, is_selected: number == self.selected });
        }
        Some(Moment { lanes, unit, now, end })
    }

    pub(super) fn draw(&self, area: Rect, canvas: &mut Canvas) -> ScreenText {
        let Some(moment) = self.moment(canvas.density, canvas.redaction) else {
            return self.lanes[0].render(area, canvas);
        };
        let plans = self.plans();
        let may_show_bars = canvas.framing.shows_missing_times() || !self.benchmark.lacks_times();
        let is_asked_for = self.benchmark.was_asked_for();
        let shows_bars = may_show_bars && (is_asked_for || canvas.focus == Some(Panel::Timings));
        let bars = if shows_bars { bars::height(plans.len(), canvas.density) } else { 0 };
        let [top, bottom] = Layout::vertical([Fill(1), Length(bars)]).areas(area);
        canvas.note(Panel::Lanes, top);
        match self.shows_absolute {
            true => {
                canvas.provenance.extend(self.has_server().then(|| "captured".into()));
                render_absolute(&moment, top, canvas)
            }
            false => self.render_lanes(&moment, top, canvas),
        }
        if shows_bars {
            bars::render(&self.benchmark, &plans, bottom, canvas);
        }
        canvas.timeline = self.playback.timeline(String::new());
        let mut status =
            Line::from(Span::styled(format!("{:<22} ", self.playback.status()), theme::STRONG));
        if is_asked_for && may_show_bars {
            status.push_span("full speed: ");
            status.extend(self.benchmark.status().spans.into_iter().chain(["  ".into()]));
        }
        if self
            .lanes
            .iter()
            .any(|lane| lane.server().is_none() && lane.plan().strategy.is_reconstruction)
        {
            status.push_span("* reconstructed ");
            canvas.provenance.push("* reconstructed".into());
        }
        let sentence = self.sentence(&moment);
        ScreenText { name: None, context: self.lanes[0].position(), sentence, status }
    }

    fn render_lanes(&self, moment: &Moment, area: Rect, canvas: &mut Canvas) {
        let count = moment.lanes.len() as u16;
        let spare = area.height.saturating_sub(2 * count);
        let [axis, notes] = [u16::from(spare >= 2), spare.min(1) + u16::from(spare >= 3)];
        let lane_rows = (area.height - axis - notes) / count;
        let [lanes, axis, notes] =
            Layout::vertical([Length(lane_rows * count), Length(axis), Length(notes)])
                .flex(ratatui::layout::Flex::End)
                .areas(area);
        for (number, lane) in moment.lanes.iter().enumerate() {
            let area = Rect { y: lanes.y + number as u16 * lane_rows, height: lane_rows, ..lanes };
            lane.render([moment.now, moment.end], area, canvas);
            canvas.target(area, Target::Nth(number));
        }
        if !axis.is_empty() {
            render_axis(moment, axis, canvas);
        }
        let notes = notes.inner(Margin::new(1, 0));
        let origin =
            self.maps.origin().filter(|_| moment.lanes.iter().all(|it| it.view.map.is_some()));
        let lengths = match (&origin, self.maps.lack()) {
            _ if moment.unit == Unit::Instructions => {
                "Lengths are instructions, captured. They are not times.".into()
            }
            _ if self.has_server() => {
                "Lengths are steps: loads, stores and prefetches. A server's are captured.".into()
            }
            (Some(origin), _) if moment.unit == Unit::Nanoseconds => {
                format!("Lengths and waits: {origin}.")
            }
            (Some(origin), _) => format!("Lengths are steps, not times. Waits: {origin}."),
            (None, Some(_)) if !canvas.framing.shows_missing_times() => {
                "Lengths are steps, not times.".into()
            }
            (None, Some(why)) => format!("Lengths are steps. Times are n/a: {why}."),
            (None, None) => "Lengths are steps until the times have been measured.".into(),
        };
        let mut legend = theme::legend(&[theme::Mark { meaning: "waits for memory", ..WAITED }]);
        legend.spans.retain(|_| origin.is_some());
        legend.extend(
            (moment.unit == Unit::Nanoseconds)
                .then(|| Span::styled("  The spacing within a lane is simulated.", theme::FAINT)),
        );
        let lengths =
            Line::styled(shortened(&printable(&lengths), notes.width.into()), theme::FAINT);
        draw([lengths, legend], notes, canvas);
    }

    fn sentence(&self, moment: &Moment) -> Line<'static> {
        let selected = &moment.lanes[self.selected].view;
        let [first, other] = [0, self.selected.max(1)].map(|lane| moment.lanes[lane].view.map);
        let finding = first.zip(other).and_then(|(first, other)| findings::against(other, first));
        let rule = match moment.unit {
            Unit::Nanoseconds => {
                "The strategies scan the same page, and the shorter lane is the faster. Above each is where in the page it reads."
            }
            _ if self.has_server() => {
                "Each lane scans the same page. Above it is where in the page it reads."
            }
            _ => {
                "The strategies scan the same page, a step each at a time. Above each lane is where in the page it reads."
            }
        };
        match (&self.notice, finding) {
            (Some(notice), _) => notice.clone(),
            _ if let Some(line) =
                moment.lanes.iter().find_map(|lane| sentence::before_capture(&lane.view)) =>
            {
                line
            }
            _ if self.describes_benchmark => bars::sentence(&self.benchmark, &self.plans()),
            _ if self.playback.step() == 0 => {
                Line::from_iter([Span::styled("Press space. ", theme::NOW), rule.into()])
            }
            (_, Some(finding)) if self.playback.is_at_end() => finding.into(),
            _ if self.playback.is_too_fast_to_read() => rule.into(),
            _ => {
                let name = Span::styled(
                    format!("{}: ", selected.screen.label(selected.redaction)),
                    theme::STRONG,
                );
                Line::from_iter([name, sentence::happening(selected).into()])
            }
        }
    }

    /// Each lane's time so far.
    pub(super) fn clocks(&self) -> Vec<Headline> {
        let Some(moment) = self.moment(Density::Compact, Redaction::On) else { return Vec::new() };
        let clock = |lane: &Lane| {
            let (time, name) =
                (moment.now.min(lane.pace.total()), lane.view.screen.label(Redaction::On));
            let style = if lane.view.is_at_end() { theme::DONE } else { theme::MEMORY };
            match moment.unit {
                Unit::Instructions => {
                    Headline::new(Some(time as u64), format!("instructions {name}"), style)
                }
                Unit::Nanoseconds => Headline::new(
                    Some(format!("{:.1}", time / 1000.0)),
                    format!("µs {name}"),
                    style,
                ),
                Unit::Steps => Headline::new(Some(lane.view.step), format!("steps {name}"), style),
            }
        };
        moment.lanes.iter().map(clock).collect()
    }
}

fn render_axis(moment: &Moment, area: Rect, canvas: &mut Canvas) {
    let name = match moment.unit {
        Unit::Nanoseconds => "time ",
        Unit::Instructions => "instr. ",
        Unit::Steps => "steps ",
    };
    let track = lane::track(area);
    let name = Line::styled(name, theme::FAINT).right_aligned();
    draw([name], Rect { width: track.x - area.x - 1, ..area }, canvas);
    canvas.set_string(
        track.x - 1,
        area.y,
        "└".to_owned() + &"─".repeat(track.width.into()),
        theme::FAINT,
    );
    canvas.target(track, Target::Timeline);
    let least = (moment.end * TICK_SPACING / f64::from(track.width)).max(1.0);
    let decade = 10_f64.powf(least.log10().floor());
    let mut spacings = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * decade);
    let spacing = spacings.find(|&spacing| spacing >= least).unwrap_or(10.0 * decade);
    for time in (1..).map(|tick| f64::from(tick) * spacing).take_while(|&time| time <= moment.end) {
        let label = if moment.unit == Unit::Nanoseconds {
            format!("┴ {} µs ", time / 1000.0)
        } else {
            format!("┴ {} ", grouped(time as u64))
        };
        let x = track.x + (time / moment.end * f64::from(track.width)) as u16;
        canvas.set_stringn(x, area.y, label, usize::from(area.right() - x), theme::FAINT);
    }
}

/// The lanes side by side, each with its reads by their place in memory.
fn render_absolute(moment: &Moment, area: Rect, canvas: &mut Canvas) {
    let [plots, note] = Layout::vertical([Fill(1), Length(1)]).areas(area);
    let areas = Layout::horizontal(vec![Fill(1); moment.lanes.len()]).spacing(1).split(plots);
    for (number, (lane, &area)) in moment.lanes.iter().zip(areas.iter()).enumerate() {
        let name = format!(
            "{}{}",
            if lane.is_selected { "▸ " } else { "" },
            lane.view.screen.label(lane.view.redaction)
        );
        let inside = canvas.rule(area, &shortened(&name, usize::from(area.width) - 3), "");
        plot::render_absolute(&lane.view, inside, canvas);
        canvas.target(area, Target::Nth(number));
    }
    let axes = "Up: the address in memory, by block. Across: first reads of tuples, in order.";
    draw([Line::styled(axes, theme::FAINT)], note.inner(Margin::new(1, 0)), canvas);
}
