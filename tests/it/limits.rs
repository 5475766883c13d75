//! The manual's table of limits: one past each is refused before any work.

use crate::support::{Scratch, in_repository, run_with, sample_bytes};

/// With a source that does not exist, a refusal shows that nothing was opened first.
#[test]
fn one_past_each_limit_is_refused_with_the_limit_that_the_manual_gives() {
    let scratch = Scratch::new();
    let steps = |count| format!("format = 1\n{}", "[[step]]\nkeys = 'right'\n".repeat(count));
    scratch.write("steps.toml", steps(501));
    scratch.write("big.toml", steps(1) + &"#".repeat(1 << 20));
    scratch.write("keys.toml", "[[step]]\nkeys = 'right*1001'");
    scratch.write("slow.toml", "[[step]]\nwait = 3000\n[[step]]\nwait = 601");
    scratch.write("table", sample_bytes("large"));
    scratch.write("table.pgscanviz.json", " ".repeat((1 << 20) + 1));
    let stated_size = ((512_u32 << 20) + 1).to_le_bytes();
    scratch.write("trace", [&b"pgscanviz trace 1\n"[..], &stated_size].concat());
    let columns = Vec::from_iter((0..1601).map(|number| format!("c{number} int"))).join(",");
    let nested = format!("{}a>1{}", "(".repeat(33), ")".repeat(33));
    let many = |term, joint| vec![term; 257].join(joint);
    let list = |count: u32| Vec::from_iter((0..count).map(|it| it.to_string())).join(",");
    let cases = [
        ("scan absent --workers 65".to_owned(), "64"),
        ("bitmap absent --where a>1 --workers 65".into(), "64"),
        ("record absent --out a.txt --workers 17".into(), "16"),
        ("scan absent --workers 17 --save-trace t".into(), "16"),
        ("scan absent --distance 1025".into(), "1,024"),
        ("bench seq absent --sweep distance=0..1025".into(), "1,024"),
        ("bitmap absent --where a>1 --eic 1001".into(), "1,000"),
        ("bitmap absent --where a>1 --work-mem 63kB".into(), "64"),
        ("bitmap absent --where a>1 --io-combine-limit 129".into(), "128"),
        ("bitmap absent --where a>1 --max-pins 32768".into(), "32,767"),
        ("bitmap absent --where a>1 --read-delay 11s".into(), "10"),
        (format!("bench bitmap --dir d --eic {} --workers {}", list(1000), list(11)), "10,000"),
        (format!("bench server --server absent --sweep work_mem={}", list(33)), "32"),
        ("bench seq absent --rounds 1001".into(), "1,000"),
        ("gen large --out t --rows 100000000001".into(), "100,000,000,000"),
        (format!("scan absent --where a>{}", "1".repeat(100_000)), "100,000"),
        (format!("scan absent --columns '{columns}'"), "1,600"),
        (format!("scan absent --select {}", many("sum(a)", ",")), "256"),
        (format!("scan absent --where '{}'", many("a>1", " and ")), "256"),
        (format!("scan absent --where {nested}"), "32"),
        (format!("tables --dsn dbname={}", "a".repeat(100_000)), "100,000"),
        ("scan table".into(), "1 MiB"),
        ("scan -".into(), "64 MiB"),
        ("replay trace --about".into(), "512 MiB"),
        ("lesson steps.toml --check".into(), "500"),
        ("lesson big.toml --check".into(), "1 MiB"),
        ("lesson keys.toml --check".into(), "1,000"),
        ("record absent --out a.gif --duration 61min".into(), "60"),
        ("record --script slow.toml --out a.gif".into(), "hour"),
        ("record absent --out a.gif --size 401x150".into(), "400"),
        ("record absent --out a.gif --size 400x150 --font-size 48".into(), "40,000,000"),
        ("record absent --out a.gif --size 79x24".into(), "80"),
        ("record absent --out a.gif --fps 0".into(), "50"),
        ("record absent --out a.gif --speed 0".into(), "0.1"),
        ("record absent --out a.gif --fps 51".into(), "50"),
        ("record absent --out a.gif --speed 101".into(), "100"),
        ("record absent --out a.gif --font-size 49".into(), "48"),
    ];
    let manual = std::fs::read_to_string(in_repository("docs/formats.md")).unwrap();
    let table = manual.split_once("## Limits").unwrap().1;
    let (before, mut wrong) = (scratch.names(), Vec::new());
    for (line, limit) in cases {
        let words = shlex::split(&line).unwrap();
        let words = Vec::from_iter(words.iter().map(String::as_str));
        let input = vec![b'0'; if line == "scan -" { (64 << 20) + 1 } else { 0 }];
        let run = run_with(&words, |it| it.current_dir(scratch.path("")).write_stdin(input));
        // The limit must be in the reason, which follows any quoted value.
        let reason = run.stderr.rsplit("': ").next().unwrap().replace(',', "");
        let is_named = reason.contains(&limit.replace(',', "")) && !reason.contains("absent");
        if !([1, 2].contains(&run.status) && is_named && table.contains(limit)) {
            wrong.push(format!("{line:.70}: {limit}: {} {reason:.200}", run.status));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(scratch.names(), before);
}
