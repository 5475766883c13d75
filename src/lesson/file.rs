//! Reading a lesson's file. docs/lessons.md describes the format.

use std::time::Duration;

use strum::VariantNames;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::condition::Condition;
use super::mistake::{Mistake, suggestion};
use super::template::{Template, one_line};
use super::{AtLine, Case, Command, Lesson, Place, Question, Step, keys};
use crate::heap::{BlockNumber, ItemNumber, Tid};
use crate::text::printable;
use crate::ui::Panel;

const FORMAT: u64 = 1;
pub const MAX_BYTES: usize = 1 << 20;
const MAX_STEPS: usize = 500;
const MAX_SECONDS: f64 = 3600.0;
const CHOICES: std::ops::RangeInclusive<usize> = 2..=4;
/// The widest choice that fits on a line of the smallest terminal.
const MAX_CHOICE_WIDTH: usize = 72;

const LESSON_KEYS: &[&str] = &["format", "title", "step"];
#[rustfmt::skip]
const STEP_KEYS: &[&str] = &[
    "open", "keys", "pace", "block", "item", "seek", "play", "seconds", "wait", "highlight",
    "show", "sql", "caption", "ask", "choices", "answer", "case",
];
const CASE_KEYS: &[&str] = &["when", "caption", "answer"];

type Found<T> = Result<Option<AtLine<T>>, Mistake>;

pub fn parse(text: &str) -> Result<Lesson, Mistake> {
    let line_starts = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at + 1));
    let root = DeTable::parse(text).map_err(|error| {
        let line = line_of(&line_starts, error.span().map_or(0, |span| span.start));
        let fix = syntax_fix(text.split('\n').nth(line - 1).unwrap_or_default());
        Mistake::new(line, format!("this is not TOML: {}; {fix}", error.message().trim()))
    })?;
    let file = Section { table: root.get_ref(), line: 1, line_starts: &line_starts };
    // A later format may have other keys, so its number is looked at first.
    if let Some(AtLine { line, value }) =
        file.count("format", u64::MAX)?.filter(|it| it.value != FORMAT)
    {
        let fix = if value > FORMAT { "upgrade pgscanviz" } else { "write format = 1" };
        bail_at!(line, "this is format {value}, and only {FORMAT} is known; {fix}");
    }
    file.allow(LESSON_KEYS, "a lesson")?;
    let steps = file.sections("step", "[[step]]")?;
    if let Some(extra) = steps.get(MAX_STEPS) {
        bail_at!(extra.line, "a lesson has at most {MAX_STEPS} steps; split it");
    }
    if steps.is_empty() {
        bail_at!(1, "there is no step; begin each with a line [[step]]");
    }
    let title = file.text("title", |title| Ok(one_line(title)))?;
    let steps = steps.iter().map(step).collect::<Result<_, _>>()?;
    Ok(Lesson { title: title.map(|title| title.value).unwrap_or_default(), steps })
}

/// The fix for a line that is not TOML. Some of the causes are invisible in an editor.
fn syntax_fix(line: &str) -> &'static str {
    match line.trim_end_matches('\r') {
        line if line.contains('\r') => "save it with LF or CRLF line ends",
        line if line.starts_with("```") => "remove the lines with ```",
        line if line.contains('\u{a0}') => {
            "retype the line's spaces, since one is a no-break space"
        }
        line if line.trim_start().starts_with("item") => "put quotes around it: item = \"(3,10)\"",
        _ => "each line is `key = \"text\"`, `key = 3` or `[[step]]`, with straight quotes",
    }
}

fn step(section: &Section) -> Result<Step, Mistake> {
    section.allow(STEP_KEYS, "a step")?;
    let seconds = section.seconds("seconds")?;
    let play = section.place("play")?;
    if let (Some(seconds), None) = (&seconds, &play) {
        bail_at!(seconds.line, "seconds is how long play takes; add play, or use wait");
    }
    let time = seconds.map(|seconds| seconds.value).filter(|time| !time.is_zero());
    let pressed =
        section.text("keys", keys::parse)?.into_iter().flat_map(|AtLine { line, value }| {
            value.into_iter().map(move |key| AtLine { line, value: Command::Key(key) })
        });
    let block = section.count("block", u32::MAX.into())?;
    let item = section.text("item", item)?;
    let item_block = item.clone().and_then(|it| Some(AtLine { line: it.line, value: it.value.0? }));
    let moves = [
        block.map(|it| it.map(|n| Command::Block(BlockNumber(n as u32)))),
        item_block.map(|it| it.map(Command::Block)),
        item.map(|it| it.map(|(_, item)| Command::Item(item))),
        section.place("seek")?.map(|it| it.map(Command::Seek)),
        play.map(|it| it.map(|place| Command::Play(place, time))),
    ];
    let mut commands = Vec::from_iter(pressed.chain(moves.into_iter().flatten()));
    commands.sort_by_key(|command| command.line);
    let question = question(section)?;
    let choices = question.as_ref().map_or(0, |question| question.choices.len());
    Ok(Step {
        open: section.text("open", |text| {
            shlex::split(text)
                .ok_or("a quote is never closed; write open as on a command line".into())
        })?,
        commands,
        pace: section.seconds("pace")?.map(|pace| pace.value).unwrap_or_default(),
        wait: section.seconds("wait")?.map(|wait| wait.value),
        highlight: section.text("highlight", panel)?,
        show: section.text("show", panels)?,
        sql: section
            .text("sql", |text| Ok(sql_lines(text)))?
            .map(|it| it.value)
            .unwrap_or_default(),
        cases: cases(section, choices)?,
        question,
    })
}

fn question(section: &Section) -> Result<Option<Question>, Mistake> {
    let needs = "write choices = [\"one\", \"another\"], with two to four texts";
    let (text, (line, listed)) =
        match (section.text("ask", Template::parse)?, section.get("choices")) {
            (None, None) => return Ok(None),
            (Some(text), Some(listed)) => (text, listed),
            (Some(text), None) => {
                bail_at!(text.line, "ask has no choices; {needs}");
            }
            (None, Some((line, _))) => {
                bail_at!(line, "choices have no question; add ask");
            }
        };
    let choice = |value: &Spanned<DeValue>| Some(one_line(&scalar(value.get_ref())?));
    let choices: Option<Vec<_>> =
        listed.as_array().and_then(|all| all.iter().map(choice).collect());
    let choices = choices.filter(|choices| CHOICES.contains(&choices.len()));
    let choices =
        choices.ok_or_else(|| Mistake::new(line, format!("these are not choices; {needs}")))?;
    if choices.iter().any(|choice| textwrap::core::display_width(choice) > MAX_CHOICE_WIDTH) {
        bail_at!(line, "a choice is too long; keep each to {MAX_CHOICE_WIDTH} characters");
    }
    Ok(Some(Question { text, choices }))
}

/// A step's cases. Its own caption and answer come last, as the case that always holds.
fn cases(step: &Section, choices: usize) -> Result<Vec<Case>, Mistake> {
    let answer = |section: &Section| match section.count("answer", u64::MAX)? {
        None => Ok(None),
        Some(AtLine { value, .. }) if (1..=choices as u64).contains(&value) => {
            Ok(Some(value as usize - 1))
        }
        Some(AtLine { line, .. }) if choices == 0 => {
            bail_at!(line, "answer has no question; add ask and choices to the step")
        }
        Some(AtLine { line, .. }) => {
            bail_at!(line, "there is no such choice; answer with 1 to {choices}")
        }
    };
    let mut cases = Vec::new();
    for case in step.sections("case", "[[step.case]]")? {
        case.allow(CASE_KEYS, "a case")?;
        let parts =
            case.text("when", Condition::parse)?.zip(case.text("caption", Template::parse)?);
        let (when, caption) = parts.ok_or_else(|| {
            Mistake::new(case.line, "this case is incomplete; give it when and caption")
        })?;
        cases.push(Case { when: Some(when), caption, answer: answer(&case)? });
    }
    let (caption, answer) = (step.text("caption", Template::parse)?, answer(step)?);
    if caption.is_none() && !cases.is_empty() {
        let fix = "add a caption for when none holds, above the first [[step.case]]";
        bail_at!(step.line, "this step has only cases; {fix}");
    }
    let needs_case = answer.is_some() || step.get("sql").is_some();
    let blank = || needs_case.then(|| AtLine { line: step.line, value: Template::default() });
    cases.extend(caption.or_else(blank).map(|caption| Case { when: None, caption, answer }));
    Ok(cases)
}

fn panel(text: &str) -> Result<Panel, String> {
    text.trim().parse().map_err(|_| {
        format!("no panel is called {text}; {}", suggestion(text.trim(), Panel::VARIANTS, None))
    })
}

fn panels(text: &str) -> Result<Vec<Panel>, String> {
    let names = text.split([',', ' ', '\n', '\r', '\t']).filter(|name| !name.is_empty());
    let panels = names.map(panel).collect::<Result<Vec<_>, _>>()?;
    let none = "show names no panel; write show = \"pointers bytes\", or leave it out";
    (!panels.is_empty()).then_some(panels).ok_or(none.into())
}

/// An item by its number, or by its address, which also names its block.
fn item(text: &str) -> Result<(Option<BlockNumber>, ItemNumber), String> {
    let alone = text.trim().parse().ok().map(|item| (None, ItemNumber(item)));
    alone.or_else(|| Tid::parse(text).map(|tid| (Some(tid.block), tid.item))).ok_or_else(|| {
        format!("item cannot be {text}; write a number, such as item = 10, or item = \"(3,10)\"")
    })
}

/// The lines as they were written, less the indent that they share and any blank lines around them.
fn sql_lines(text: &str) -> Vec<String> {
    let text = textwrap::dedent(&text.replace('\t', "    "));
    let lines = text.trim_end().lines().skip_while(|line| line.trim().is_empty());
    lines.map(|line| printable(line.trim_end())).collect()
}

fn place(text: &str) -> Result<Place, String> {
    let tidy = text.trim().to_lowercase();
    let number = |text: &str| text.trim().parse::<usize>().ok();
    let percent = tidy.strip_suffix('%').and_then(number).filter(|percent| *percent <= 100);
    let pass = tidy.strip_prefix("pass").and_then(number).filter(|pass| *pass > 0);
    match tidy.as_str() {
        "start" => Some(Place::Step(0)),
        "end" | "true" => Some(Place::Percent(100)),
        _ => number(&tidy).map(Place::Step).or(percent.map(Place::Percent)).or(pass.map(Place::Pass)),
    }
    .ok_or_else(|| {
        format!("{text} is no place in a run; write a step's number, \"start\", \"end\", \"40%\" or \"pass 2\"")
    })
}

/// A single value as text, so that a number is as good in quotes as out of them.
fn scalar(value: &DeValue) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(number) => Some(number.to_string()),
        DeValue::Float(number) => Some(number.to_string()),
        DeValue::Boolean(is_so) => Some(is_so.to_string()),
        DeValue::Datetime(_) | DeValue::Array(_) | DeValue::Table(_) => None,
    }
}

fn line_of(line_starts: &[usize], offset: usize) -> usize {
    1 + line_starts.partition_point(|&start| start <= offset)
}

impl<T> AtLine<T> {
    fn map<U>(self, change: impl FnOnce(T) -> U) -> AtLine<U> {
        AtLine { line: self.line, value: change(self.value) }
    }
}

/// The file, a step or a case.
struct Section<'a> {
    table: &'a DeTable<'a>,
    line: usize,
    line_starts: &'a [usize],
}

impl<'a> Section<'a> {
    fn allow(&self, known: &[&str], what: &str) -> Result<(), Mistake> {
        let unknown = self.table.keys().filter(|key| !known.contains(&key.get_ref().as_ref()));
        let Some(key) = unknown.min_by_key(|key| key.span().start) else { return Ok(()) };
        let name: &str = key.get_ref();
        let fix = match name {
            _ if known == LESSON_KEYS && STEP_KEYS.contains(&name) => {
                "put it below a line [[step]]".into()
            }
            _ if known == CASE_KEYS && STEP_KEYS.contains(&name) => {
                "put it above the first [[step.case]]".into()
            }
            "format" | "title" => "put it above the first [[step]]".into(),
            "when" => "put it below a line [[step.case]]".into(),
            _ => suggestion(&name.to_lowercase(), known, None),
        };
        let line = line_of(self.line_starts, key.span().start);
        bail_at!(line, "{what} has no key {name}; {fix}")
    }

    fn get(&self, key: &str) -> Option<(usize, &'a DeValue<'a>)> {
        let (key, value) = self.table.get_key_value(key)?;
        Some((line_of(self.line_starts, key.span().start), value.get_ref()))
    }

    fn sections(&self, key: &str, header: &str) -> Result<Vec<Self>, Mistake> {
        let Some((line, value)) = self.get(key) else { return Ok(Vec::new()) };
        let section = |value: &'a Spanned<DeValue>| {
            let line = line_of(self.line_starts, value.span().start);
            Some(Self { table: value.get_ref().as_table()?, line, line_starts: self.line_starts })
        };
        let sections = value.as_array().and_then(|all| all.iter().map(section).collect());
        sections.ok_or_else(|| {
            Mistake::new(line, format!("this is no list of {key}s; begin each with {header}"))
        })
    }

    fn text<T>(&self, key: &str, read: impl FnOnce(&str) -> Result<T, String>) -> Found<T> {
        let Some((line, value)) = self.get(key) else { return Ok(None) };
        // The keys that take several things also take them as a list.
        let list = value.as_array().filter(|_| ["show", "sql"].contains(&key));
        let lines: Option<Vec<_>> =
            list.and_then(|it| it.iter().map(|it| scalar(it.get_ref())).collect());
        let text = scalar(value)
            .or(lines.map(|it| it.join("\n")))
            .ok_or_else(|| format!("{key} takes one value; write {key} = \"…\""));
        let value = text.and_then(|text| read(&text)).map_err(|words| Mistake::new(line, words))?;
        Ok(Some(AtLine { line, value }))
    }

    fn count(&self, key: &str, max: u64) -> Found<u64> {
        self.text(key, |text| {
            let count = text.trim().parse().ok().filter(|count| *count <= max);
            count.ok_or_else(|| {
                format!("{key} cannot be {text}; write a whole number, such as {key} = 1")
            })
        })
    }

    fn seconds(&self, key: &str) -> Found<Duration> {
        self.text(key, |text| {
            let seconds = text.trim().trim_end_matches(['s', ' ']).parse().ok();
            let seconds = seconds.filter(|seconds| (0.0..=MAX_SECONDS).contains(seconds));
            seconds.map(Duration::from_secs_f64).ok_or_else(|| {
                format!("{key} cannot be {text}; write seconds from 0 to {MAX_SECONDS}, such as {key} = 2.5")
            })
        })
    }

    fn place(&self, key: &str) -> Found<Place> {
        self.text(key, place)
    }
}
