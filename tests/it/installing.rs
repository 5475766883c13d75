//! What an installed program needs and offers: nothing around it, and its own manuals and notices.

use std::io::pipe;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::Value;

use crate::support::{PROGRAM, Scratch, in_repository, run, run_with};

/// Each as its words, found by reading `--help` from the top.
pub fn commands() -> Vec<Vec<String>> {
    let mut commands = vec![Vec::new()];
    for done in 0.. {
        let Some(words) = commands.get(done).cloned() else { break };
        let help = help_of(&words);
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
        let names = listed.map_while(|line| line.strip_prefix("  ")?.split(' ').next());
        for name in names.filter(|name| !["", "help"].contains(name)) {
            commands.push([&words[..], &[name.to_owned()]].concat());
        }
    }
    assert!(commands.len() > 12, "{commands:?}");
    commands
}

pub fn help_of(command: &[String]) -> String {
    run(&Vec::from_iter(command.iter().map(String::as_str).chain(["--help"]))).clean().stdout
}

#[test]
fn samples_and_lessons_run_with_a_read_only_home_and_write_nothing() {
    let home = Scratch::new();
    std::fs::set_permissions(home.path(""), PermissionsExt::from_mode(0o555)).unwrap();
    let at_home = |line: &str| {
        run_with(&Vec::from_iter(line.split(' ')), |command| {
            let command = command.env_clear().current_dir(home.path(""));
            command.env("HOME", home.path("")).env("TMPDIR", home.path(""))
        })
    };
    for sample in ["large", "churn", "bitmap"] {
        assert!(at_home(&format!("scan --sample {sample}")).clean().stdout.contains("count"));
    }
    for lesson in 1..=10 {
        at_home(&format!("lesson {lesson} --check")).clean();
    }
    assert_eq!(home.names(), [""; 0]);
}

#[test]
fn the_version_is_the_packages() {
    let expected = format!("pgscanviz {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(run(&["--version"]).clean().stdout, expected);
}

#[test]
fn every_command_has_examples_and_a_man_page_with_its_options() {
    let scratch = Scratch::new();
    assert_eq!(run(&["man", "--out", &scratch.path("man1")]).status, 0);
    for command in commands() {
        let (help, words) = (help_of(&command), [&["pgscanviz".into()], &command[..]].concat());
        let examples = help.split_once("Examples:").unwrap().1;
        assert!(examples.contains(&words.join(" ")), "{help}");
        let page = std::fs::read_to_string(scratch.path(&format!("man1/{}.1", words.join("-"))));
        let page = page.unwrap().replace("\\-", "-");
        let firsts =
            help.lines().filter_map(|line| line.strip_prefix("      --")?.split([' ', '[']).next());
        for wanted in firsts.chain([".SH NAME", ".SH EXAMPLES"]) {
            assert!(page.contains(wanted), "{wanted} is not in\n{page}");
        }
    }
    let main = std::fs::read_to_string(scratch.path("man1/pgscanviz.1")).unwrap();
    assert_eq!(run(&["man"]).clean().stdout, main);
}

#[test]
fn bash_completes_commands_options_and_values() {
    let complete = |line: &str| {
        let script = format!(
            "eval \"$({PROGRAM} completions bash)\"; COMP_WORDS=(pgscanviz {line})
            COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _pgscanviz pgscanviz \"${{COMP_WORDS[@]: -1}}\" \"${{COMP_WORDS[@]: -2:1}}\"
            echo \"${{COMPREPLY[@]}}\""
        );
        let output = Command::new("bash").args(["-c", &script]).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    assert_eq!(complete("insp"), "inspect");
    assert_eq!(complete("bench seq --swe"), "--sweep");
    assert_eq!(complete("scan --strategy next-"), "next-tuple next-page");
    assert_eq!(complete("bitmap --variant late"), "late-decrement");
    for shell in ["zsh", "fish"] {
        assert!(run(&["completions", shell]).clean().stdout.contains("late-decrement"));
    }
}

#[test]
fn the_notices_cover_the_font_the_samples_and_every_crate() {
    let notices = run(&["licences"]).clean().stdout;
    for words in ["MIT", "Bitstream", "DejaVu", "The above copyright and trademark notices"] {
        assert!(notices.contains(words), "{words}");
    }
    let manifest = std::fs::read_to_string(in_repository("Cargo.toml")).unwrap();
    let manifest: Value = toml::from_str(&manifest).unwrap();
    let listed = Vec::from_iter(notices.split([' ', ',', '\n']));
    let direct = manifest["dependencies"].as_object().unwrap();
    assert!(direct.len() > 30);
    for name in direct.keys() {
        assert!(listed.contains(&name.as_str()), "run tests/scripts/list-crates.sh for {name}");
    }
}

#[test]
fn no_command_complains_of_a_pipe_that_is_closed_already() {
    for line in [
        "--help",
        "man",
        "licences",
        "completions zsh",
        "lesson",
        "lesson 1 --print",
        "doctor",
        "scan --sample large --tids",
        "bitmap --sample bitmap --where a<9 --eic 0 --format json",
        "replay tests/formats/trace-1-grid --about",
    ] {
        let (reader, writer) = pipe().unwrap();
        drop(reader);
        let output = Command::new(PROGRAM).args(line.split(' ')).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{line}");
    }
}
