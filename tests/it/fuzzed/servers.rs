//! What a server is given and what it gives back, with no server. The input is a letter and some
//! bytes: `s` for `--set`, `i` for a script of `--init`, `x` for an exported snapshot, `p` for
//! EXPLAIN's JSON and `--table`, `f` for the server's facts, and `r` for the probes' [`records`].

use std::fs;

use pgscanviz::internals::capture::cluster::Script;
use pgscanviz::internals::capture::{Facts, Plan, ScanKind, Setting};
use pgscanviz::internals::scan::io::Settings;
use pgscanviz::internals::source::server::ids_in_export;
use pgscanviz::internals::text::is_terminal_control;

use super::first_parts;
use super::records::{self, FACTS};

const PLAN: &str = r#"[{"Plan": {"Node Type": "Gather", "Workers Planned": 4, "Plans": [
    {"Node Type": "Bitmap Heap Scan", "Parallel Aware": true, "Schema": "s", "Relation Name": "t",
     "Plan Rows": 12.5, "Plans": [{"Node Type": "Bitmap Index Scan"}]},
    {"Node Type": "Seq Scan", "Schema": "public", "Relation Name": "U\u001b"}]}}]"#;

pub fn seeds() -> Vec<Vec<u8>> {
    let texts = [
        "s Work-Mem = '64''MB';",
        "i\\ir more.sql\nCOPY t FROM 'rows.csv';\n\\copy t from init.sql",
        "xvxid:3/7\nxmin:780\nxcnt:1\nxip:782\nsof:0\nsxcnt:2\nsxp:783\nsxp:788\nrec:0\n",
        &format!("p{PLAN}|@@|s.t"),
        &format!("f{FACTS}"),
    ];
    let records = records::seeds().into_iter().map(|seed| [b"r".into(), seed].concat());
    texts.map(Vec::from).into_iter().chain(records).collect()
}

pub fn check(input: &[u8]) -> bool {
    let Some((letter, bytes)) = input.split_first() else { return false };
    let text = String::from_utf8_lossy(bytes);
    match letter {
        b's' => setting(&text),
        b'i' => script(bytes),
        b'x' => exported_snapshot(&text),
        b'p' => plan(bytes),
        b'f' => facts(&text),
        b'r' => Some(records::check(bytes)),
        _ => None,
    }
    .unwrap_or(false)
}

fn setting(text: &str) -> Option<bool> {
    let setting: Setting = text.parse().ok()?;
    assert!(!setting.to_string().contains(is_terminal_control));
    let quoted = format!("{} = '{}'", setting.name, setting.value.replace('\'', "''"));
    assert_eq!(quoted.parse(), Ok(setting));
    Some(true)
}

/// Returns whether the script's fingerprint covers the file beside it.
fn script(bytes: &[u8]) -> Option<bool> {
    let folder = tempfile::tempdir().unwrap();
    let [own, included] = ["init.sql", "more.sql"].map(|name| folder.path().join(name));
    // With no slash, it can name no file but those beside it and in the working directory.
    let bytes = Vec::from_iter(bytes.iter().copied().filter(|&byte| byte != b'/'));
    [&own, &included].iter().for_each(|path| fs::write(path, &bytes).unwrap());
    let script = Script::read(&own).ok()?;
    // Either psql can read the file, or it is given text.
    assert!(!script.text.map_or(bytes, Vec::from).contains(&0));
    Some(script.fingerprint.contains("more.sql"))
}

fn exported_snapshot(file: &str) -> Option<bool> {
    let ids = ids_in_export(file).ok()??;
    assert!(file.contains("sof:0") && !file.lines().any(|line| line == "sof:1"));
    assert!(ids.iter().all(|id| file.contains(&id.0.to_string())));
    Some(!ids.is_empty())
}

fn plan(input: &[u8]) -> Option<bool> {
    let [explained, table] = first_parts(input).map(String::from_utf8_lossy);
    let (plan, mut has_scan) = (Plan::parse(&explained).ok()?, false);
    for kind in [None, Some(ScanKind::Seq), Some(ScanKind::Bitmap)] {
        let named = Some(&*table).filter(|table| !table.is_empty());
        let said = match plan.choose(kind, named, |table| 100 >> (table % 8)) {
            Ok(scan) => {
                assert!(kind.is_none_or(|kind| kind == scan.kind));
                assert!(scan.workers == 0 || plan.has_workers);
                has_scan = true;
                plan.table_name(scan.table)
            }
            Err(error) => error.to_string(),
        };
        assert!(!said.contains(is_terminal_control));
    }
    Some(has_scan)
}

fn facts(json: &str) -> Option<bool> {
    let facts: Facts =
        serde_json::from_str(json).ok().filter(|it: &Facts| !it.tables.is_empty())?;
    assert!(!facts.version().contains(is_terminal_control));
    let server = facts.scan_settings(0).ok()?;
    for is_sequential in [false, true] {
        let settings = Settings { is_sequential, ..Settings::default() };
        assert!(settings.as_on(&server).in_effect().is_within_limits());
    }
    Some(facts.geometry().is_ok())
}
