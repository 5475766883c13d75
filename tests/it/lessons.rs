//! The embedded lessons, and moving through a lesson.

use std::time::Duration;

use crossterm::event::KeyCode::{self, *};
use pgscanviz::internals::bench::stats::Ratio;
use pgscanviz::internals::export::frame_of;
use pgscanviz::internals::lesson::{self, App, EMBEDDED, Player};
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::redaction::Redaction;
use pgscanviz::internals::run::{Execution, Executor, Producer, RunSpec, Summary, Untimed};
use pgscanviz::internals::scan::{ScanContext, ScanInput};
use pgscanviz::internals::ui::{Setup, Start, Tab};
use ratatui::layout::Size;

use crate::bench::invented;
use crate::driver::{setup, text_of};
use crate::exports::{Cast, after_script, record, words};
use crate::support::{Scratch, query, run, sample, seeds, strategy};
use crate::terminal::Terminal;

#[test]
fn every_lesson_plays_to_its_end_within_five_minutes_and_asks_a_question() {
    let listed = run(&["lesson"]).clean().stdout;
    for embedded in &EMBEDDED {
        let (name, lesson) = (embedded.name, lesson::parse(embedded.text).unwrap());
        assert!(listed.contains(&lesson.title), "{listed}");
        assert!(run(&["lesson", name, "--check"]).clean().stdout.starts_with("No mistake"));
        let cast = Cast::play(&record("cast", &["--lesson", name, "--fps", "2"]));
        assert!((60.0..300.0).contains(&cast.seconds), "{name} takes {} s", cast.seconds);
        let steps = lesson.steps.len();
        for step in 1..=steps {
            assert!(cast.ever_shows(&format!("─ {step}/{steps} ")), "{name} skips step {step}");
        }
        assert!(cast.ever_shows("predict") && cast.ever_shows("answer: "), "{name}");
        let last = cast.screens.last().unwrap();
        assert!(last.contains("end of lesson"), "{name}");
        assert!(!cast.ever_shows("been measured"), "{name} lacks a bundled cache map");
        // A step on Race may point at its times, which a recording leaves out.
        let points = |screen: &str| screen.contains('┃') || screen.contains("[2 Race]");
        let is_unfit = |screen: &&String| {
            screen.contains(['{', '}']) || screen.contains("n/a") || !points(screen)
        };
        assert_eq!(cast.screens.iter().find(is_unfit), None, "{name}");
    }
}

#[test]
fn a_caption_quotes_the_servers_own_figures() {
    let items = std::fs::read_to_string("sample-data/answers/churn.items.csv").unwrap();
    let mut rows = items.lines().map(|line| Vec::from_iter(line.split(',')));
    let header = rows.next().unwrap();
    let column = |name: &str| header.iter().position(|it| *it == name).unwrap();
    let rows = Vec::from_iter(rows.filter(|row| row[0] == "3"));
    let normal = rows.iter().filter(|row| row[column("lp_flags")] == "1").count();
    let [offset, length, xmin, xmax] =
        ["lp_off", "lp_len", "t_xmin", "t_xmax"].map(|name| rows[43][column(name)]);
    let script = "[[step]]\nblock = 3\nitem = 44\n\
                  caption = 'so {items} {normal} {offset} {length} {xmin} {xmax}.'";
    let expected = format!("so {} {normal} {offset} {length} {xmin} {xmax}.", rows.len());
    assert!(after_script(script, &[]).contains(&expected), "{expected}");
}

struct Class {
    app: App,
    executor: Executor,
}

impl Class {
    /// Any `open` is left out: all of it runs on `context`.
    fn new(
        text: &str,
        context: ScanContext,
        setup: Setup,
        producer: impl Producer + 'static,
    ) -> Self {
        let lesson = lesson::parse(text).unwrap();
        let input = ScanInput { query: query(&context, "count(*), sum(a)", ""), context };
        let mut starts = vec![None; lesson.steps.len()];
        starts[0] = Some(Start { input, setup }.seeded());
        let mut class = Self {
            app: App::of_lesson(Player::new(lesson, starts)),
            executor: Executor::new(producer),
        };
        class.wait();
        class
    }

    fn wait(&mut self) {
        for _ in 0..3 {
            self.app.settle(&self.executor, &Progress::default()).unwrap();
            self.app.tick(Duration::from_secs(100));
        }
    }

    fn screen(&self, width: u16, height: u16) -> String {
        text_of(&frame_of(&self.app, Size::new(width, height), Redaction::Off))
    }

    fn after(&mut self, keys: &[KeyCode]) -> String {
        for &key in keys {
            self.app.press(key.into());
            self.wait();
        }
        self.screen(80, 24)
    }
}

const SHORT: &str = "[[step]]\nblock = 3\ncaption = 'one'\n\
    [[step]]\nitem = 2\nhighlight = 'item'\ncaption = 'two'\n\
    [[step]]\nask = 'Where?'\nchoices = ['Higher', 'Lower']\nanswer = 2\nitem = 4\ncaption = 'three'\n\
    [[step]]\nkeys = 'w <'\nshow = 'values verdicts'\ncaption = 'four'\n\
    [[step]]\nkeys = 'esc esc'\nplay = 'end'\ncaption = 'five'";

fn short_lesson() -> Class {
    let setup = Setup { strategy: strategy("forward"), ..setup(Tab::Page) };
    Class::new(SHORT, sample("churn"), setup, Untimed)
}

#[test]
fn a_step_looks_the_same_going_back_and_after_the_user_has_had_the_controls() {
    let mut class = short_lesson();
    let mut seen = vec![class.after(&[])];
    while !seen.last().unwrap().contains("end of lesson") {
        let screen = class.after(&[Right]);
        seen.push(if screen.contains("predict") { class.after(&[Right]) } else { screen });
    }
    assert_eq!(seen.len(), 5);
    for screen in seen.iter().rev() {
        let free = class.after(&[Char('t'), Char(']'), Char('2'), End]);
        assert!(free.contains("[2 Race]") && free.contains("L resume lesson"), "{free}");
        assert_eq!(&class.after(&[Char('L')]), screen);
        class.after(&[Left]);
    }
}

#[test]
fn a_guess_is_judged_only_after_it_is_made() {
    for (guess, verdict) in [('2', "✓ right: Lower"), ('1', "✗ no, it is: Lower")] {
        let mut class = short_lesson();
        let asked = class.after(&[Right, Right, Char('5')]);
        assert!(asked.contains("[2] Lower") && asked.contains("Item (3,2)"), "{asked}");
        let told = class.after(&[Char(guess)]);
        assert!(told.contains(verdict) && told.contains("Item (3,4)"), "{told}");
    }
}

#[test]
fn the_course_explains_each_term_where_it_first_uses_it() {
    let steps = EMBEDDED.iter().flat_map(|lesson| lesson.text.split("[[step]]").skip(1));
    // A step's keys, such as `show`, are not said to the student.
    let is_said = |line: &&str| {
        !["open", "show", "highlight", "when"]
            .iter()
            .any(|key| line.starts_with(&format!("{key} =")))
    };
    let said = Vec::from_iter(
        steps.map(|step| words(&step.lines().filter(is_said).collect::<Vec<_>>().join(" "))),
    );
    let glossary = run(&["lesson", "--glossary"]).clean().stdout;
    for (term, explanation) in [
        ("block", "is called its block"),
        ("tuple", "is called a tuple"),
        ("line pointer", "a list of line pointers"),
        ("xmin", "xmin is the transaction"),
        ("snapshot", "from its snapshot, which it takes"),
        ("rs_vistuples", "an array, called rs_vistuples"),
        ("redirect", "becomes a redirect, which"),
        ("strategy", "calls that strategy forward"),
        ("cache line", "is called a cache line"),
        ("prefetch", "is called prefetching"),
        ("distance", "is the prefetch distance"),
        ("all-visible", "a flag called all-visible"),
        ("HOT", "is called a HOT update"),
        ("lossy", "is called lossy"),
        ("iterator", "is called an iterator"),
        ("claim", "is to claim it"),
        ("advice", "is called advice"),
        ("prefetch_pages", "a counter instead, prefetch_pages"),
        ("leader", "own process, the leader"),
        ("read stream", "A read stream takes"),
        ("shared_buffers", "called shared_buffers"),
    ] {
        let first = said.iter().find(|step| step.contains(term)).unwrap();
        assert!(first.contains(explanation), "{term} is first used in {first}");
        assert!(glossary.contains(&format!("\n{term}  ")) || glossary.starts_with(term), "{term}");
    }
}

#[test]
fn names_and_numbers_open_the_subjects_that_they_always_have() {
    let names = "page visibility forward reverse distance limits bitmaps iterators late-decrement streams real-server hits";
    for (number, name) in (1..).zip(names.split(' ')) {
        let [by_number, by_name] =
            [&number.to_string(), name].map(|it| run(&["lesson", it, "--print"]).clean().stdout);
        assert_eq!(by_number, by_name);
    }
}

#[test]
fn n_goes_through_the_course_and_the_glossary_is_at_hand() {
    let mut terminal = Terminal::start(&[]);
    terminal.after("", "L lessons");
    terminal.after("L", "SELECT * FROM planets;");
    terminal.after("G", "Glossary · page 1 of");
    terminal.after("\x1b[D", "the transaction that wrote it");
    terminal.after("x", "SELECT * FROM planets;");
    for embedded in &EMBEDDED[1..] {
        terminal.after("n", &lesson::parse(embedded.text).unwrap().title);
    }
    // After the last lesson, the key is the screen's own again.
    terminal.after("n", "resume lesson");
    terminal.after("q", "");
    assert!(terminal.ends_restored());
}

/// A machine on which the second lane's ratio has this interval.
struct Finding((f64, f64));

impl Producer for Finding {
    fn produce(&self, execution: &mut Execution) -> anyhow::Result<Summary> {
        let RunSpec::SeqBench(spec) = execution.spec else { return Untimed.produce(execution) };
        let mut results = invented(spec.plans.len(), spec.method.policies.as_deref().unwrap(), 1);
        let site = &mut results.sites[0];
        for comparison in site.by_query.iter_mut().flatten().chain(&mut site.total) {
            comparison.timings[1].to_first =
                Ratio { value: self.0.0.midpoint(self.0.1), interval: Some(self.0) };
        }
        Ok(Summary::SeqBench(results))
    }
}

/// The screen after a lesson's only step, which times a race.
fn after_race(step: &str, interval: (f64, f64)) -> String {
    let setup = Setup { lanes: ["forward", "reverse"].map(strategy).into(), ..setup(Tab::Race) };
    words(
        &Class::new(&format!("[[step]]{step}"), sample("large"), setup, Finding(interval))
            .after(&[Right]),
    )
}

const INTERVALS: [(f64, f64); 4] = [(0.8, 0.9), (1.1, 1.2), (0.98, 1.02), (0.66, 1.02)];

#[test]
fn a_lesson_that_times_claims_a_gain_or_the_lack_of_one_only_where_that_was_shown() {
    let claims = ["in spite of", "costs more", "the same time", "0.66 to 1.02"];
    let last_step = EMBEDDED[3].text.rsplit("[[step]]").next().unwrap();
    for (interval, expected) in INTERVALS.into_iter().zip(claims) {
        let screen = after_race(last_step, interval);
        assert!(claims.iter().all(|it| screen.contains(it) == (*it == expected)), "{screen}");
    }
}

#[test]
fn speed_still_calls_an_inconclusive_race_the_same_and_verdict_does_not() {
    let step = "\nkeys = 't'\ncaption = '<{2.speed}, {2.verdict}>'";
    let expected = ["<faster, faster>", "<slower, slower>", "<same, same>", "<same, inconclusive>"];
    for (interval, expected) in INTERVALS.into_iter().zip(expected) {
        assert!(after_race(step, interval).contains(expected), "{}", after_race(step, interval));
    }
}

#[test]
fn a_caption_fits_under_any_screen_in_any_state() {
    let keys = Vec::from_iter(
        "12345 ivsctmenwWaxro[]F?lbG<".chars().map(Char).chain([Tab, Down, Enter, Esc]),
    );
    let captioned = "caption = 'one'\nhighlight = 'status'\n";
    for seed in seeds(12) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let text = format!("[[step]]\n{captioned}");
        let name = ["churn", "bitmap"][rng.usize(..2)];
        let mut class = Class::new(&text, sample(name), setup(Tab::Page), Untimed);
        for _ in 0..40 {
            // Past the lesson, which would otherwise give up its caption.
            class.app.ui.press(keys[rng.usize(..keys.len())].into());
            class.wait();
            for (width, height) in [(80, 24), (rng.u16(80..200), rng.u16(24..60))] {
                let screen = class.screen(width, height);
                assert!(class.app.ui.shows_help() || screen.contains("─ 1/1"), "{seed}:\n{screen}");
            }
        }
    }
}

#[test]
fn presenter_mode_has_large_digits_and_shows_the_keys() {
    let scratch = Scratch::new();
    let script = scratch.write("s.toml", "[[step]]\nkeys = 's'");
    let [default, presented] = [&[][..], &["--presenter"]].map(|flag| {
        let cast = record("cast", &[flag, &["--size", "160x48", "--script", &script]].concat());
        Cast::play(&cast).screens.remove(0)
    });
    let digit = "██████  waits for memory";
    assert!(presented.contains(digit) && !default.contains(digit), "{presented}");
    assert!(presented.trim_end().ends_with("strategy"), "{presented}");
    assert!(default.trim_end().ends_with("quit"), "{default}");
}
