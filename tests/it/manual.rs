//! Every command that the manual or a `--help` shows, typed into a terminal, and every link.
//!
//! Tables, rounds and recordings are made small. `shop`, with its table `orders`, is on a throwaway server.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::installing::{commands, help_of};
use crate::postgres::{Postgres, succeed};
use crate::private_server::can_trace;
use crate::support::{PROGRAM, Scratch, did_not_run, in_repository, needed_variable};
use crate::terminal::{BLACK, Terminal};

const SMALL_TABLE: &str = "20000";
/// Limits on hanging.
const QUICK: Duration = Duration::from_secs(120);
const SLOW: Duration = Duration::from_secs(3600);
const SHOP: &str = "create extension pageinspect;
    create table orders as select n::int8 id, n::text note, n * 1.5 total, date '2024-01-01' + n % 99 as day
    from generate_series(1, 2000) n;
    alter table orders add primary key (id)";

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(in_repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut pages = Vec::from_iter(docs.filter(|path| path.extension().unwrap() == "md"));
    pages.extend(["README.md", "CHANGELOG.md", "sample-data/README.md"].map(in_repository));
    pages
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

fn lines_of(block: &str) -> Vec<String> {
    let joined = block.replace("\\\n", " ");
    let lines = joined.lines().map(|line| line.split(" # ").next().unwrap().trim().to_owned());
    lines.filter(|line| !line.is_empty()).collect()
}

/// Those in blocks, and then those in sentences, unless they have placeholders.
fn shown_in(page: &str) -> Vec<String> {
    let prose = String::from_iter(page.split("```").step_by(2));
    let is_whole = |span: &&str| {
        span.starts_with("pgscanviz ")
            && !span.contains(|c: char| c.is_uppercase() || c == '[')
            && *span != "pgscanviz trace 1"
    };
    let spans = prose.split('`').skip(1).step_by(2).filter(is_whole).map(String::from);
    blocks(page, "sh").flat_map(lines_of).chain(spans).collect()
}

fn shrunk(line: &str) -> String {
    let (mut words, is_script) = (Vec::new(), line.starts_with("tests/bench/"));
    for word in line.split(' ') {
        words.push(match (words.last().copied(), word.parse::<u64>()) {
            (Some("--rounds"), _) => "3",
            (Some("--duration"), _) => "1s",
            (_, Ok(100_000..)) => SMALL_TABLE,
            (_, Ok(_)) if is_script => "2",
            _ if word.starts_with("-max_total_time") => "-max_total_time=1",
            _ => word,
        });
    }
    if let Some(at) = words.iter().position(|word| *word == "bench")
        && words.get(at + 1).is_some_and(|word| ["seq", "bitmap", "server"].contains(word))
        && !line.contains("--clean")
    {
        let has_source =
            words.get(at + 2).is_some_and(|word| !word.starts_with('-') || *word == "--server");
        if !has_source && !line.contains("--rows") {
            words.extend(["--rows", SMALL_TABLE]);
        }
        if !line.contains("--rounds") {
            words.extend(["--rounds", "3"]);
        }
    }
    words.join(" ")
}

struct Reader {
    home: Scratch,
    variables: Vec<(&'static str, String)>,
    server: Option<Postgres>,
}

impl Reader {
    fn new(test: &str) -> Self {
        let (home, server) = (Scratch::on_disk(), Postgres::with_defaults(test));
        let mut path = vec![Path::new(PROGRAM).parent().unwrap().to_owned()];
        let mut variables = vec![("HOME", home.path("")), ("XDG_CACHE_HOME", home.path("cache"))];
        if let Some(server) = &server {
            server.configure("listen_addresses = 'localhost'");
            server.restart();
            server.session("postgres").run("create database shop");
            server.session("shop").run(SHOP).run("checkpoint");
            let bin = Postgres::default_bin(test).unwrap();
            variables.extend([
                ("PGDATA", server.data()),
                ("PGHOST", server.path("")),
                ("PGPORT", server.port.to_string()),
                ("PGUSER", "postgres".into()),
                ("PG_BIN", bin.to_str().unwrap().into()),
                ("PATCHED_BIN", bin.to_str().unwrap().into()),
                ("PSQL_PAGER", "cat".into()),
            ]);
            path.push(bin);
        }
        path.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()));
        variables.push(("PATH", std::env::join_paths(path).unwrap().into_string().unwrap()));
        Self { home, variables, server }
    }

    /// With the files that the `page` speaks of.
    fn worker(&self, number: usize, page: &str) -> String {
        let write = |name: &str, bytes: &[u8]| self.home.write(&format!("{number}/{name}"), bytes);
        write("orders.toml", blocks(page, "toml").next().unwrap_or_default().as_bytes());
        write("tables.sql", SHOP.split_once(';').unwrap().1.as_bytes());
        for folder in ["docs", "sample-data"] {
            symlink(in_repository(folder), self.home.path(&format!("{number}/{folder}"))).unwrap();
        }
        if let Some(server) = &self.server {
            let file = server.session("shop").value("select pg_relation_filepath('orders')");
            write("copy-of-16384", &fs::read(Path::new(&server.data()).join(file)).unwrap());
        }
        self.home.path(&number.to_string())
    }

    /// A visualizer must open, and is then quit.
    fn type_in(&self, folder: &str, line: &str, patience: Duration) {
        let needs_server =
            ["--dsn", "--server", "PGDATA", "psql", "copy-of"].iter().any(|it| line.contains(it));
        if needs_server && self.server.is_none() {
            return did_not_run(&format!("`{line}`"), "it needs a server");
        }
        let traces = line.contains("--sql") || line.starts_with("pgscanviz capture");
        if (traces || line.contains("--server")) && !can_trace(&format!("`{line}`")) {
            return;
        }
        let script =
            format!("cd '{folder}'; {}; printf '\\nended with %s.' $?; read", shrunk(line));
        let variables = Vec::from_iter(self.variables.iter().map(|it| (it.0, it.1.as_str())));
        let mut terminal =
            Terminal::running(BLACK, &["bash", "-o", "pipefail", "-c", &script], &variables);
        terminal.patience = patience;
        terminal.wait_until(|screen| {
            screen.contents().contains(if screen.alternate_screen() { "─" } else { "ended with" })
        });
        let keys = if terminal.screen().alternate_screen() { "\x03" } else { "" };
        terminal.after(keys, "ended with");
        let screen = terminal.screen().contents();
        assert!(screen.contains("ended with 0."), "{line}\n{screen}");
    }
}

/// Whether it compiles something, or needs a checkout to write in.
fn builds(line: &str) -> bool {
    !line.contains("pgscanviz ") && !line.starts_with("psql") && line != "pgscanviz"
        || line.starts_with("cargo")
}

/// Measurements are slow, and no later command needs their output, so once is enough for each.
fn is_repeated_measurement(line: &str, seen: &mut HashSet<String>) -> bool {
    let measures = ["pgscanviz bench", "pgscanviz cache"].iter().any(|it| line.starts_with(it));
    measures && !line.contains("--save-trace") && !seen.insert(line.into())
}

#[test]
fn every_command_in_the_manual_that_needs_no_build() {
    let (reader, mut count) = (Reader::new("the manual's commands"), 0);
    let mut timed = HashSet::new();
    for (number, path) in pages().iter().enumerate() {
        let page = fs::read_to_string(path).unwrap();
        let worker = reader.worker(number, &page);
        for line in shown_in(&page) {
            let line = line.replace("cargo run --release --", "pgscanviz");
            let line = line.replace("cargo run --release", "pgscanviz");
            if !builds(&line) && !is_repeated_measurement(&line, &mut timed) {
                let line = line.replace("far-tuple", "next-tuple").replace("slow-decay", "stream");
                reader.type_in(&worker, &line, QUICK);
                count += 1;
            }
        }
    }
    assert!(count > 45, "only {count} commands were found");
}

#[test]
fn every_example_in_a_help() {
    let reader = Reader::new("the examples in --help");
    let pages = pages().into_iter().map(|path| fs::read_to_string(path).unwrap());
    let mut timed: HashSet<_> = pages.flat_map(|page| shown_in(&page)).collect();
    for (number, command) in commands().iter().enumerate() {
        let (help, worker) = (help_of(command), reader.worker(number, ""));
        for line in lines_of(help.split_once("Examples:").unwrap().1) {
            if !is_repeated_measurement(&line, &mut timed) {
                reader.type_in(&worker, &line, QUICK);
            }
        }
    }
}

/// All of it unoptimized, since only the commands are in question.
#[test]
fn every_command_in_the_manual_that_builds() {
    let test = "the manual's commands that build";
    if needed_variable("WHOLE_MANUAL", &format!("the test of {test}")).is_none() {
        return;
    }
    let mut reader = Reader::new(test);
    if reader.server.is_none() {
        return did_not_run(test, "they need a server");
    }
    let (clone, own_home) = (reader.home.path("clone"), std::env::var("HOME").unwrap());
    succeed(Command::new("git").args(["clone", "-q", env!("CARGO_MANIFEST_DIR"), &clone]));
    let kept =
        |name, default| (name, std::env::var(name).unwrap_or(format!("{own_home}/{default}")));
    reader.variables.extend([
        kept("CARGO_HOME", ".cargo"),
        kept("RUSTUP_HOME", ".rustup"),
        ("URL", format!("file://{clone}")),
        ("CARGO_INSTALL_ROOT", reader.home.path("installed")),
        ("PGSCANVIZ", reader.home.path("installed/bin/pgscanviz")),
        ("CARGO_TARGET_DIR", reader.home.path("target")),
        ("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0".into()),
        ("CARGO_PROFILE_DEV_OPT_LEVEL", "0".into()),
    ]);
    let path = &mut reader.variables.iter_mut().find(|it| it.0 == "PATH").unwrap().1;
    *path = format!("{}:{path}", reader.home.path("installed/bin"));

    let mut pages = pages();
    pages.sort_by_key(|path| *path != in_repository("README.md"));
    for page in pages.iter().map(|path| fs::read_to_string(path).unwrap()) {
        blocks(&page, "rust").for_each(|code| follow_recipe(Path::new(&clone), &page, code));
        // `cargo test` is what runs this.
        let is_due = |line: &String| builds(line) && line != "cargo test" || line.contains(" gen ");
        for line in shown_in(&page).into_iter().filter(is_due) {
            reader.type_in(&clone, &line.replace(" --out ", " --force --out "), SLOW);
        }
    }
}

/// Adds a strategy or a stream rule, as the `page` tells a developer to.
fn follow_recipe(checkout: &Path, page: &str, code: &str) {
    let (folder, module, entry, [other_module, other_entry]) = if code.contains("impl Rules") {
        ("src/scan/io/variant", "slow_decay", "slow_decay::", ["mod rules;", "pg19::VARIANT,"])
    } else {
        let others = ["mod forward;", "Strategy::of::<simd"];
        ("src/scan/seq", "far_tuple", "Strategy::of::<far_tuple", others)
    };
    let quoted = |start: &str| page.split('`').find(|span| span.starts_with(start)).unwrap();
    let folder = checkout.join(folder);
    fs::write(folder.join(quoted(&format!("{module}.rs"))), code).unwrap();
    let list = fs::read_to_string(folder.join("mod.rs")).unwrap();
    let add = |text: String, before: &str, new: &str| {
        assert!(text.contains(before), "{before} is not in mod.rs");
        text.replacen(before, &format!("{new}\n{before}"), 1)
    };
    let list = add(list, other_module, quoted(&format!("mod {module}")));
    let list = add(list, other_entry, quoted(entry));
    fs::write(folder.join("mod.rs"), list).unwrap();
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &str| {
        let kept = heading.chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
        String::from_iter(kept).trim().to_lowercase().replace(' ', "-")
    };
    let mut count = 0;
    for path in pages() {
        let page = fs::read_to_string(&path).unwrap();
        for link in page.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let bytes =
                fs::read(target).unwrap_or_else(|error| panic!("{path:?}: {link}: {error}"));
            let text = String::from_utf8_lossy(&bytes);
            let mut headings = text.lines().filter(|line| line.starts_with('#')).map(anchor);
            assert!(wanted.is_empty() || headings.any(|it| it == wanted), "{path:?}: {link}");
            count += 1;
        }
    }
    assert!(count > 40, "only {count} links were found");
}
