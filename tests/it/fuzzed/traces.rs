//! A trace with a good checksum and wrong contents, onto every screen.
//!
//! Changed bytes would only spoil its JSON. So the input picks a kept trace, and then lists edits
//! of six bytes each: to a value in that JSON, or to the bulky parts beside it.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::sync::LazyLock;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use pgscanviz::internals::lesson::App;
use pgscanviz::internals::run::Executor;
use pgscanviz::internals::trace_file;
use pgscanviz::internals::ui::{Start, Ui};
use serde_json::{Value, json};

use super::screens::{Quick, tour};

const FIRST_LINE: &[u8] = b"pgscanviz trace 1\n";
const MAX_EDITS: usize = 8;
const TOURS: [&str; 9] = [
    "1$ <v<v<v",
    "3x c $ vx",
    "1$ l i_",
    "2$",
    "3 $ >t n",
    "3m $",
    "4 v v",
    "4m >> >>>>>c",
    "5 1i>> __",
];

/// A trace's JSON, and its other parts by name.
#[derive(Clone)]
pub struct Contents(pub Value, pub BTreeMap<String, Vec<u8>>);

impl Contents {
    pub fn of(file: &[u8]) -> Self {
        let mut payload = Vec::new();
        GzDecoder::new(&file[FIRST_LINE.len()..]).read_to_end(&mut payload).unwrap();
        let (json, bulk): (&str, _) = postcard::from_bytes(&payload).unwrap();
        Self(serde_json::from_str(json).unwrap(), bulk)
    }

    pub fn file(&self) -> Vec<u8> {
        let mut packer = GzEncoder::new(FIRST_LINE.to_vec(), Compression::none());
        packer.write_all(&postcard::to_stdvec(&(self.0.to_string(), &self.1)).unwrap()).unwrap();
        packer.finish().unwrap()
    }
}

/// Cut to one page, the status of its transactions and two rounds, for speed.
static KEPT: LazyLock<[Contents; 7]> = LazyLock::new(|| {
    let files: [&[u8]; 7] = [
        include_bytes!("../../formats/trace-1-bitmap"),
        include_bytes!("../../formats/trace-1-chunks"),
        include_bytes!("../../formats/trace-1-bench"),
        include_bytes!("../../formats/trace-1-grid"),
        include_bytes!("../../formats/trace-1-maps"),
        include_bytes!("../../formats/trace-1-captures"),
        include_bytes!("../../formats/trace-1-io-workers"),
    ];
    files.map(Contents::of).map(|Contents(mut json, mut bulk)| {
        cut_rounds(&mut json, false);
        bulk.get_mut("pages").unwrap().truncate(8192);
        let status = bulk.iter_mut().filter(|(name, _)| name.contains("pg_"));
        status.for_each(|(_, bytes)| bytes.truncate(256));
        Contents(json, bulk)
    })
});

fn cut_rounds(value: &mut Value, is_seconds: bool) {
    match value {
        Value::Array(rounds) if is_seconds && rounds[0].is_number() => rounds.truncate(2),
        Value::Array(items) => items.iter_mut().for_each(|it| cut_rounds(it, is_seconds)),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(name, it)| cut_rounds(it, name == "seconds"))
        }
        _ => {}
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    let tours = |kept| (0..TOURS.len() as u8).map(move |tour| vec![kept, tour, 0]);
    (0..KEPT.len() as u8).flat_map(tours).collect()
}

pub fn check(input: &[u8]) -> bool {
    let Some((&[kept, keys, size], edits)) = input.split_first_chunk() else { return false };
    let mut contents = KEPT[usize::from(kept) % KEPT.len()].clone();
    edits.as_chunks().0.iter().take(MAX_EDITS).for_each(|&change| edit(&mut contents, change));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, contents.file()).unwrap();
    let Ok(trace) = trace_file::read(file.path()) else { return false };
    assert!(trace.about().starts_with("machine"));
    let start = Start::of_trace(&trace, None);
    let app = App::new(Ui::new(start.input, &start.setup));
    tour(app, &Executor::new(Quick(trace)), TOURS[usize::from(keys) % TOURS.len()], size & 1 == 1);
    true
}

fn edit(Contents(json, bulk): &mut Contents, [part, a, b, c, kind, amount]: [u8; 6]) {
    let place = usize::from(u16::from_le_bytes([a, b]));
    if part % 4 == 0 {
        let count = bulk.len();
        let bytes = bulk.values_mut().nth(usize::from(c) % count).unwrap();
        let at = place % bytes.len().max(1);
        let end = if kind % 8 == 0 { bytes.len() } else { bytes.len().min(at + 1) };
        bytes.splice(at..end, std::iter::repeat_n(amount, usize::from(kind % 4)));
        return;
    }
    let mut paths = Vec::new();
    list(json, String::new(), &mut paths);
    let twin = json.pointer(&paths[(place + usize::from(c)) % paths.len()]).unwrap().clone();
    let value = json.pointer_mut(&paths[place % paths.len()]).unwrap();
    let power = 1_u64 << (amount % 64);
    *value = match (kind % 8, value.take()) {
        (0, _) => twin,
        (1, _) => Value::Null,
        (2, Value::Null) => json!(vec![amount; usize::from(c % 10)]),
        (3..5, Value::Null) | (_, Value::String(_)) => {
            json!(
                ["", "é", "\u{1b}[2J", "漢字", " "][usize::from(c) % 5].repeat(usize::from(amount))
            )
        }
        (_, Value::Bool(flag)) => json!(!flag),
        (_, Value::Array(items)) => {
            let length =
                if c & 1 == 0 { items.len().saturating_sub(1) } else { amount as usize % 20 };
            items.iter().cycle().take(length).cloned().collect()
        }
        (2 | 3, _) => json!(amount),
        (4, _) => json!(power.wrapping_mul(2).wrapping_sub(1)),
        (5, _) => json!((power as i64).wrapping_neg()),
        _ => json!(10_f64.powi(i32::from(amount as i8) * 2) * if c & 1 == 0 { 1.0 } else { -1.0 }),
    };
}

/// Of an array only its ends, so that long ones do not take all the edits.
fn list(value: &Value, path: String, paths: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| list(field, format!("{path}/{name}"), paths))
        }
        Value::Array(items) => {
            for (number, item) in items.iter().enumerate() {
                if number < 2 || number + 1 == items.len() {
                    list(item, format!("{path}/{number}"), paths);
                }
            }
        }
        _ => {}
    }
    paths.push(path);
}
