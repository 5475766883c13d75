//! Lessons that teachers write.

use crate::exports::{after_script, last_frame, record, words};
use crate::support::{Scratch, in_repository, run, sample_bytes, seeds};

#[test]
fn a_mistake_is_told_with_its_line_and_its_fix() {
    let long = format!("caption = '{}'", "word ".repeat(90));
    let mistakes = [
        ("captoin = 'x'", "did you mean caption"),
        ("caption = “x”", "straight quotes"),
        ("block =\u{a0}1", "no-break space"),
        ("block = 1\ritem = 1", "LF or CRLF"),
        ("```", "remove the lines"),
        ("caption = '{visble}'", "did you mean visible"),
        ("caption = '{late}'", "Workers"),
        (&long, "shorten it"),
        ("highlight = 'pointer'", "did you mean pointers"),
        ("highlight = 'counters'", "it shows query, pointers"),
        ("keys = 'entre'", "did you mean enter"),
        ("keys = 'q'", "leave it out"),
        ("keys = 'z'", "? lists those that do"),
        ("keys = 'right*5000'", "at most 1000 keys"),
        ("block = 99", "there is no block 99"),
        ("item = 999", "choose from 1 to 162"),
        ("play = 'middle'", "\"40%\""),
        ("play = 99999", "write \"end\""),
        ("seconds = 3", "add play"),
        ("wait = -1", "from 0 to 3600"),
        ("ask = 'why?'", "write choices"),
        ("answer = 1", "add ask"),
        ("open = '--sample chrun'", "churn"),
        ("open = 'missing.heap'", "missing.heap"),
        ("open = '--dsn host=nowhere --table t'", "give it on the command line"),
        (
            "open = '--wrokers 2'",
            "--io-workers, --hits, --indexes. For looks: --presenter, --theme",
        ),
        ("open = '--set a=1'", "For the table: --sample"),
        ("open = '--sample large --since -'", "standard input"),
        ("item = (3,10)", "put quotes around it"),
        ("item = '(3;10)'", "\"(3,10)\""),
        ("item = '(99,1)'", "there is no block 99"),
        ("show = 'pointer'", "did you mean pointers"),
        ("show = 'counters'", "no panel counters"),
        ("show = 'lanes'\nkeys = '5'", "no panel lanes"),
        ("show = 'map'\nkeys = '5'", "always shows"),
        ("caption = '{value.nope}'\nitem = 1", "no selected row has a column nope"),
        ("title = 'late'", "above the first [[step]]"),
    ];
    let scratch = Scratch::new();
    for (line, fix) in mistakes {
        let file =
            scratch.write("own.toml", format!("[[step]]\ncaption = 'x'\n\n[[step]]\n{line}\n"));
        let told = run(&["lesson", &file, "--check"]);
        told.assert_says(1, "own.toml, line 5: ");
        told.assert_says(1, fix);
    }
    let newer = scratch.write("newer.toml", "format = 2\n[[scene]]");
    run(&["lesson", &newer, "--check"]).assert_says(1, "upgrade pgscanviz");
    let huge = scratch.write("huge.toml", "#".repeat(2 << 20));
    run(&["lesson", &huge, "--check"]).assert_says(1, "1 MiB");
    run(&["lesson", "revers"]).assert_says(2, "did you mean reverse");
}

#[test]
fn a_lesson_saved_on_windows_reads_the_same() {
    let plain = "[[step]]\nkeys = \"right*3 down\"\nhighlight = \"item\"\ncaption = \"\"\"\na {item}\nb\"\"\"\n";
    let typed = plain
        .replace("down", "Down")
        .replace("\"item\"", "\" Item \"")
        .replace("{item}", "{ Item }");
    let saved = format!("\u{feff}{}", typed.replace('\n', "\r\n"));
    assert_eq!(after_script(&saved, &[]), after_script(plain, &[]));
}

#[test]
fn sql_keeps_its_lines_and_its_text() {
    let script = "[[step]]\nsql = \"\"\"\n    SELECT '{1}'\r\n    \tFROM t\\u001b;\n\n\"\"\"\ncaption = \"\"\"\none\ntwo\"\"\"";
    let screen = after_script(script, &[]);
    assert!(screen.contains("\n SELECT '{1}'\n     FROM t\\u{1b};\n one two\n"), "{screen}");
}

#[test]
fn an_item_is_named_as_the_screen_prints_it() {
    let plain = after_script("[[step]]\nblock = 5\nitem = 10", &[]);
    assert!(plain.contains("Item (5,10)"), "{plain}");
    for typed in ["(5,10)", "5,10", " ( 5, 10 ) "] {
        assert_eq!(after_script(&format!("[[step]]\nitem = '{typed}'"), &[]), plain);
    }
}

#[test]
fn any_letter_can_be_typed_at_a_prompt() {
    for opening in ["g", "i s backspace*20", "w s backspace*20"] {
        let screen = after_script(&format!("[[step]]\nkeys = \"{opening} 'q RP o\'G' q\""), &[]);
        assert!(screen.contains("q RP o'Gq▏"), "{screen}");
    }
}

#[test]
fn a_step_may_leave_the_help_or_the_glossary_open() {
    for key in ["?", "G"] {
        let left_open = format!("[[step]]\nkeys = '{key}'\n[[step]]\nkeys = '{key}'\nplay = 9");
        assert!(after_script(&left_open, &[]).contains("‖ 9/"));
    }
}

#[test]
fn open_takes_the_options_for_looks() {
    let scratch = Scratch::new();
    let picture = |opens: &[&str], flags: &[&str]| {
        let steps = opens.iter().map(|open| format!("[[step]]\nopen = '--sample large {open}'\n"));
        let script = scratch.write("looks.toml", String::from_iter(steps));
        record("png", &[&["--size", "100x40", "--script", &script], flags].concat())
    };
    let usual = picture(&[""], &[]);
    for look in ["--presenter", "--theme=light", "--colours=none", "--ascii"] {
        let own = picture(&[look], &[]);
        assert!(own == picture(&[""], &[look]) && own != usual, "{look}");
    }
    assert!(picture(&["--presenter", ""], &[]) == usual);
    assert!(picture(&["--theme light"], &["--theme", "dark"]) == usual);
    let both = "[[step]]\nopen = '--theme light'\n[[step]]\nopen = '--theme dark'";
    run(&["lesson", &scratch.write("both.toml", both), "--check"])
        .assert_says(1, "line 2 gives another");
}

#[test]
fn a_teachers_table_is_found_beside_the_lesson_or_on_the_command_line() {
    let scratch = Scratch::new();
    let heap = scratch.write("class/orders", sample_bytes("vacuumed"));
    let beside = "[[step]]\nopen = 'orders'\ncaption = '{table} has {blocks}'";
    let beside = scratch.write("class/beside.toml", beside);
    assert!(last_frame(&["--lesson", &beside]).contains("orders has 18"));
    assert!(
        after_script("[[step]]\ncaption = '{table} has {blocks}'", &[&heap])
            .contains("orders has 18")
    );
    run(&["lesson", "1", &heap, "--check"]).assert_says(2, "opens its own tables");
}

#[test]
fn a_lesson_of_format_1_still_plays() {
    let file = in_repository("tests/formats/lesson-1.toml");
    let screen = words(&last_frame(&["--lesson", file.to_str().unwrap()]));
    assert!(
        screen.contains("answer: Early") && screen.contains("early-decrement leads by 7.8"),
        "{screen}"
    );
}

#[test]
fn a_mangled_lesson_parses_or_names_one_of_its_lines() {
    for seed in seeds(400) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let text = pgscanviz::internals::lesson::EMBEDDED[rng.usize(..12)].text;
        let mut chars = Vec::from_iter(text.chars());
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..chars.len());
            chars[at] = rng.choice("{}.'\"*%=[]09 \n\x1bé→".chars().collect::<Vec<_>>()).unwrap();
        }
        let text = String::from_iter(chars);
        if let Err(mistake) = pgscanviz::internals::lesson::parse(&text) {
            assert!(
                (1..=text.lines().count() + 1).contains(&mistake.line),
                "seed {seed}: {mistake}"
            );
        }
    }
}

#[test]
fn the_manuals_example_and_the_readmes_script_have_no_mistake() {
    let manual = std::fs::read_to_string(in_repository("docs/lessons.md")).unwrap();
    let example = manual.split("```toml").nth(1).unwrap().split("```").next().unwrap();
    assert!(words(&after_script(example, &[])).contains("answer: No"));
    assert!(after_script(example, &["--sample", "large"]).contains("It sees every one."));
    run(&["lesson", in_repository("docs/demo.toml").to_str().unwrap(), "--check"]).clean();
}
