//! Pages that come as text, as psql prints `get_raw_page`, or raw through a pipe.
//!
//! psql and whatever carried its output may wrap the hex digits and put borders around them. A
//! page's header gives its size, so the digits are gathered across lines until there are enough.

use std::borrow::Cow;
use std::io::Read;

use anyhow::{Context, Result, bail, ensure};

use crate::heap::identify::{NotHeap, identify};
use crate::heap::{Geometry, Page, u16_at};
use crate::text::{decoded, grouped, size};

pub const MAX_BYTES: u64 = 64 << 20;
/// Characters that psql draws around and between a value's lines, or that mail quotes them with.
const DECORATION: &str = ".…+↵|│║:>";
const HEADER_DIGITS: usize = 2 * Page::HEADER_SIZE;
pub(super) const HINT: &str = "paste all that `SELECT get_raw_page('your_table', 0)` prints";

pub fn read_all(input: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    check_length(bytes.len())?;
    Ok(bytes)
}

pub fn check_length(length: usize) -> Result<()> {
    ensure!(
        length as u64 <= MAX_BYTES,
        "it passes the limit of {} for a pipe or a paste; save it as a heap file",
        size(MAX_BYTES)
    );
    Ok(())
}

/// `input` itself if it is raw pages, or else the pages in its text. `None` if it has neither.
pub(super) fn pages(input: &[u8]) -> Result<Option<Cow<'_, [u8]>>> {
    match identify(input) {
        Ok(_) => return Ok(Some(input.into())),
        Err(NotHeap::Packed(_)) => return Ok(None),
        Err(_) => {}
    }
    let text = decoded(input);
    // A real page has zero bytes, and text has none.
    if text.contains('\0') {
        return Ok(None);
    }
    match pages_in(&text) {
        Ok(None) | Err(_) if lists_items(&text) => {
            bail!("this is the output of heap_page_items, which is not the whole page; {HINT}")
        }
        pages => Ok(pages?.map(Cow::from)),
    }
}

/// Detects `heap_page_items` output by its headings, or by a row starting `lp, lp_off, lp_flags`.
fn lists_items(text: &str) -> bool {
    let is_item = |line: &str| {
        let cells = Vec::from_iter(line.split(['|', ',']).map(str::trim));
        cells.len() >= 14 && cells[..3].iter().all(|cell| cell.parse::<u16>().is_ok())
    };
    ["lp_off", "t_xmin", "t_data"].iter().any(|heading| text.contains(heading))
        || text.lines().any(is_item)
}

fn pages_in(text: &str) -> Result<Option<Vec<u8>>> {
    let mut start = next_value(text).or_else(|| bare_digits(text));
    if start.is_none() && text.contains(r"\000\000") {
        bail!("the page is in bytea's escape format; run `SET bytea_output = hex`, then {HINT}");
    }
    let mut pages = Vec::new();
    while let Some(digits) = start {
        start = next_value(take_value(digits, &mut pages)?);
    }
    Ok((!pages.is_empty()).then_some(pages))
}

/// The text after the next `\x` that starts a value, rather than being psql's own command.
fn next_value(text: &str) -> Option<&str> {
    let mut markers =
        text.match_indices('\\').filter_map(|(at, _)| text[at + 1..].strip_prefix(['x', 'X']));
    markers.find(|digits| digits.starts_with(|c: char| c.is_ascii_hexdigit()))
}

/// The text from the first hex digits that have no `\x`, as `encode(…, 'hex')` prints them.
fn bare_digits(text: &str) -> Option<&str> {
    let is_digits = |run: &[u8]| run.iter().all(u8::is_ascii_hexdigit);
    Some(&text[text.as_bytes().windows(HEADER_DIGITS).position(is_digits)?..])
}

/// Appends the whole pages of one value to `pages`, and returns the text after the value.
fn take_value<'a>(mut text: &'a str, pages: &mut Vec<u8>) -> Result<&'a str> {
    loop {
        let header = take_bytes(&mut text.trim_start(), Page::HEADER_SIZE);
        let stated = (header.len() == Page::HEADER_SIZE)
            .then(|| u16_at(&header, Page::PD_PAGESIZE_VERSION) & 0xFF00);
        let geometry = match stated {
            None | Some(0) => Geometry::DEFAULT,
            Some(size) => Geometry::new(size.into()).with_context(|| {
                format!("its hex digits do not start with a page header; {HINT}")
            })?,
        };
        let page = take_bytes(&mut text, geometry.page_size());
        let [found, wanted] = [page.len(), geometry.page_size()].map(|n| grouped(n as u64));
        ensure!(found == wanted, "the page is cut off after {found} of its {wanted} bytes; {HINT}");
        pages.extend(page);
        let trailing =
            text.len() - text.trim_start_matches(|c: char| c.is_alphanumeric() || c == '=').len();
        if trailing == 0 {
            return Ok(text);
        } else if trailing < HEADER_DIGITS {
            bail!("the hex digits do not end with the page's {wanted} bytes; {HINT}");
        }
    }
}

/// Decodes up to `count` bytes: fewer if something other than decoration ends the digits.
fn take_bytes(text: &mut &str, count: usize) -> Vec<u8> {
    let mut digits = Vec::with_capacity(2 * count);
    while digits.len() < 2 * count
        && let Some(c) = text.chars().next()
        && (c.is_ascii_hexdigit() || c.is_whitespace() || DECORATION.contains(c))
    {
        digits.extend(c.is_ascii_hexdigit().then_some(c as u8));
        *text = &text[c.len_utf8()..];
    }
    hex::decode(&digits[..digits.len() & !1]).unwrap_or_default()
}
