//! Turning names and numbers into text.

use std::borrow::Cow;
use std::path::Path;
use std::time::Duration;

use itertools::Itertools;
use serde_json::Value;
use textwrap::core::display_width;

/// The version of every JSON object that is printed.
pub const JSON_FORMAT: u32 = 1;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Whether `c` could move the cursor, restyle the terminal or reorder the line.
pub fn is_terminal_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// `text` with every character escaped that could act on a terminal.
pub fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if is_terminal_control(c) {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out
}

/// The few `candidates` whose names are nearest to `typed`. Empty if no name is near.
pub fn nearest<N: AsRef<str>, T>(typed: &str, candidates: impl Iterator<Item = (N, T)>) -> Vec<T> {
    const MAX_RESULTS: usize = 5;
    let typed = typed.to_lowercase();
    let length = typed.chars().count();
    let max_edits = 1 + length / 4;
    let distance = |name: &str| {
        let name = name.to_lowercase();
        let edits = (name.chars().count().abs_diff(length) <= max_edits)
            .then(|| strsim::osa_distance(&name, &typed));
        let is_part = length > 2 && name.contains(&typed);
        edits.filter(|&edits| edits <= max_edits).or(is_part.then_some(max_edits + 1))
    };
    let near = candidates.filter_map(|(name, item)| Some((distance(name.as_ref())?, item)));
    near.sorted_by_key(|&(distance, _)| distance).take(MAX_RESULTS).map(|(_, item)| item).collect()
}

/// `text` without the whitespace or byte order mark that a paste leaves around it.
pub fn trimmed(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

/// A file's text: UTF-8, or the UTF-16 that some Windows tools save.
pub fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// A user's text as a CSV field that is safe to show, and that no spreadsheet takes for a formula.
pub fn csv_text(text: &str) -> String {
    let guard = if text.starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{guard}{}", printable(text))
}

/// A path as it may be shown in a message.
pub fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

/// `1234567` as `1,234,567`.
pub fn grouped(n: u64) -> String {
    indicatif::HumanCount(n).to_string()
}

/// A count with its noun: `1 row`, `2 rows`.
pub fn counted(n: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(n), if n == 1 { "" } else { "s" })
}

/// So many blocks from `first` on: `block 7`, or `blocks 7 to 9`.
pub fn blocks_named(first: u32, count: u16) -> String {
    match u64::from(first) {
        first if count <= 1 => format!("block {first}"),
        first => format!("blocks {first} to {}", first + u64::from(count) - 1),
    }
}

/// Capitalizes `text`, which starts with an ASCII letter or digit, and adds a full stop.
pub fn as_sentence(text: &str) -> String {
    let mut rest = text.chars();
    rest.next().map_or(String::new(), |first| format!("{}{}.", first.to_uppercase(), rest.as_str()))
}

/// A mean over the blocks that a bitmap scan claimed.
pub fn mean(value: Option<f64>) -> String {
    value.map_or("n/a (no blocks)".into(), |value| format!("{value:.1}"))
}

pub fn size(bytes: u64) -> String {
    humansize::format_size(bytes, humansize::BINARY)
}

/// `time` to about three significant digits, in the unit that suits it.
pub fn duration(time: Duration) -> String {
    let (value, unit) = match time.as_secs_f64() {
        s if s >= 1.0 => (s, "s"),
        s if s >= 1e-3 => (s * 1e3, "ms"),
        s => (s * 1e6, "µs"),
    };
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {unit}")
}

pub fn seconds(seconds: f64) -> String {
    Duration::try_from_secs_f64(seconds).map_or("n/a".into(), duration)
}

/// A JSON value as a CSV field.
pub fn field(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// A benchmark's results as CSV: the header, and then each with where it came from. Its times by
/// round are left out. `texts` are the fields that hold a user's words.
pub fn csv_rows(
    results: &[Value],
    texts: &[&str],
    machine: &str,
    command: &str,
) -> Vec<Vec<String>> {
    let extras = [("machine", machine), ("version", VERSION), ("command", command)];
    let fields = |row: &Value| -> (Vec<String>, Vec<String>) {
        let own = row.as_object().into_iter().flatten().filter(|it| it.0 != "seconds_by_round");
        let own = own.map(|(name, value)| {
            (
                name.clone(),
                if texts.contains(&&**name) { csv_text(&field(value)) } else { field(value) },
            )
        });
        own.chain(extras.map(|(name, text)| (name.into(), text.into()))).unzip()
    };
    let header = results.first().map(|row| fields(row).0);
    header.into_iter().chain(results.iter().map(|row| fields(row).1)).collect()
}

/// `text`, cut to `width` columns with an ellipsis if need be.
pub fn shortened(text: &str, width: usize) -> String {
    if display_width(text) <= width {
        return text.to_owned();
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += display_width(c.encode_utf8(&mut [0; 4]));
        used <= width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// `text` after an ASCII `label`, wrapped so that its later lines start under its first.
pub fn hanging(label: &str, text: &str, width: usize) -> String {
    let indent = " ".repeat(label.len());
    let options = textwrap::Options::new(width)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .initial_indent(label)
        .subsequent_indent(&indent);
    textwrap::fill(text, options) + "\n"
}

/// A table's rows, with its header as the first.
pub fn with_header<'a, Row: IntoIterator<Item = String>>(
    header: impl IntoIterator<Item = &'a str>,
    rows: impl IntoIterator<Item = Row>,
) -> Vec<Vec<String>> {
    let header = header.into_iter().map(String::from).collect();
    [header].into_iter().chain(rows.into_iter().map(Vec::from_iter)).collect()
}

/// Lines up `rows` in columns: the first to the left, the others to the right.
pub fn columns(rows: &[Vec<String>]) -> String {
    spaced_columns(rows, 2)
}

pub fn spaced_columns(rows: &[Vec<String>], gap: usize) -> String {
    aligned_columns(rows, gap, 1)
}

/// Lines up `rows` in columns `gap` apart: the first `left_columns` to the left, the rest right.
pub fn aligned_columns(rows: &[Vec<String>], gap: usize, left_columns: usize) -> String {
    let width =
        |column: usize| rows.iter().map(|row| display_width(&row[column])).max().unwrap_or(0);
    let widths = Vec::from_iter((0..rows.first().map_or(0, Vec::len)).map(width));
    let line = |row: &Vec<String>| {
        let cell = |(column, text): (usize, &String)| {
            let padding = " ".repeat(widths[column] - display_width(text));
            if column < left_columns {
                format!("{text}{padding}")
            } else {
                format!("{padding}{text}")
            }
        };
        let line = row.iter().enumerate().map(cell).join(&" ".repeat(gap));
        format!("{}\n", line.trim_end())
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped_and_letters_kept() {
        assert_eq!(printable("é\x1b[2J\n\u{9b}\u{202e}"), r"é\u{1b}[2J\n\u{9b}\u{202e}");
    }

    #[test]
    fn durations_pick_their_unit() {
        let shown = [500, 1_250, 95_000, 2_000_000].map(|us| duration(Duration::from_micros(us)));
        assert_eq!(shown, ["500 µs", "1.25 ms", "95.0 ms", "2.00 s"]);
    }
}
