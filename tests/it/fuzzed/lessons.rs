//! A lesson's text. One that is accepted is played, with a small table for each step that opens one.

use std::sync::LazyLock;

use pgscanviz::internals::heap::BlockNumber;
use pgscanviz::internals::lesson::{App, EMBEDDED, Mistake, Player, dry_run, parse};
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::query::{Query, Select};
use pgscanviz::internals::scan::{ScanContext, ScanInput};
use pgscanviz::internals::source::samples::SAMPLES;
use pgscanviz::internals::text::{decoded, is_terminal_control};
use pgscanviz::internals::ui::Start;

use super::screens::{draw, start, untimed};

const MAX_STEPS_PLAYED: usize = 3;

pub fn seeds() -> Vec<Vec<u8>> {
    let own = [
        "format = 1\ntitle = 'T'\n[[step]]\nblock = 3\nitem = 14\nkeys = \"i s left*2 '7' enter\"\n\
         highlight = 'verdicts'\ncaption = '{verdict} {{x}}'",
        "[[step]]\nkeys = '3 c'\nplay = '40%'\nseconds = 2\npace = '1 s'\nwait = 0\nask = '{table}?'\n\
         choices = ['a', 2]\nanswer = 1\ncaption = 'x'\n[[step.case]]\nwhen = \"2.late >= late and variant <> 'pg16'\"\n\
         caption = '{2.mean_lead}'\nanswer = 2",
        "[[step]]\nkeys = \"w g '3, 4' enter <\"\nitem = '(3,10)'\nshow = ['pointers', 'values']\n\
         sql = '''\n  SELECT 1\n\tFROM t'''\ncaption = '{value.note} {row} {a_visible}'",
        "[[step]]\nkeys = 'G right'\n[[step]]\nkeys = '?'\nplay = 9",
        "[[step]]\nkeys = '3'\nshow = 'code index bits'\nseek = '30%'",
        "[[step]]\nseek = 'pass 2'\n[[step]]\nopen = '--screen \"race\"'\nkeys = '2 a'\nplay = true",
    ];
    let steps = EMBEDDED.iter().flat_map(|lesson| lesson.text.split("[[step]]").skip(1));
    steps
        .map(|step| format!("[[step]]{step}"))
        .chain(own.map(String::from))
        .map(Vec::from)
        .collect()
}

pub fn check(input: &[u8]) -> bool {
    static START: LazyLock<Start> = LazyLock::new(|| {
        let source = SAMPLES[0].open().unwrap().within(Some(&(BlockNumber(3)..=BlockNumber(3))));
        let context = ScanContext::new(source.unwrap());
        let columns = &context.source.columns;
        let query = Query::new(columns, &Select::count_and_sum(columns), &Default::default());
        start(ScanInput { query: query.unwrap(), context })
    });

    let text = decoded(input);
    let check_mistake = |mistake: &Mistake| {
        assert!((1..=text.split('\n').count()).contains(&mistake.line), "{mistake}");
        assert!(!mistake.words.contains(is_terminal_control));
    };
    let Ok(mut lesson) = parse(&text).inspect_err(check_mistake) else { return false };
    lesson.steps.truncate(MAX_STEPS_PLAYED);
    let opens = |(number, step): (usize, &pgscanviz::internals::lesson::Step)| {
        (number == 0 || step.open.is_some()).then(|| START.clone())
    };
    let starts = Vec::from_iter(lesson.steps.iter().enumerate().map(opens));
    draw(
        &App::of_lesson(Player::new(lesson.clone(), starts.clone())),
        input.len().is_multiple_of(8),
    );
    if let Err(error) = dry_run(lesson, starts, &untimed(), &Progress::default()) {
        check_mistake(error.downcast_ref().unwrap());
    }
    true
}
