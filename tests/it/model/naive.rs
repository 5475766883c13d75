//! The scan that the others are held to. It favours plainness over everything.

use super::table::Table;
use super::transactions::{COMMITTED, SUB_COMMITTED};

#[derive(Debug, Default, PartialEq)]
pub struct Answer {
    pub tids: Vec<(u32, u16)>,
    pub values: Vec<Option<String>>,
    pub damaged: Vec<u32>,
}

pub fn scan(table: &Table) -> Answer {
    let mut answer = Answer::default();
    let mut summed = Vec::new();
    for (block, page) in (0..).zip(table.bytes.chunks(table.page_size)) {
        match scan_page(table, page) {
            Some(rows) => {
                answer.tids.extend(rows.iter().map(|&(item, _)| (block, item)));
                summed.extend(rows.iter().filter_map(|&(_, value)| value));
            }
            None => answer.damaged.push(block),
        }
    }
    answer.values.push(Some(answer.tids.len().to_string()));
    if table.summed.is_some() {
        answer.values.push(
            summed
                .iter()
                .map(|&value| i128::from(value))
                .reduce(|a, b| a + b)
                .map(|sum| sum.to_string()),
        );
        answer.values.push(Some(summed.len().to_string()));
    }
    answer
}

fn number(bytes: &[u8], at: usize, width: usize) -> Option<usize> {
    Some(
        bytes
            .get(at..at + width)?
            .iter()
            .rev()
            .fold(0, |number, &byte| number << 8 | usize::from(byte)),
    )
}

/// Each returned item with its summed value, or `None` if the page is damaged.
fn scan_page(table: &Table, page: &[u8]) -> Option<Vec<(u16, Option<i64>)>> {
    let mut rows = Vec::new();
    if page.iter().all(|&byte| byte == 0) {
        return Some(rows);
    }
    let [flags, lower, upper, special, size_version] =
        [10, 12, 14, 16, 18].map(|at| number(page, at, 2).unwrap());
    let size = page.len();
    let is_sound =
        flags < 8 && 24 <= lower && lower <= upper && upper <= special && special == size;
    if !is_sound || size_version != size + 4 || (lower - 24) / 4 > (size - 24) / 28 {
        return None;
    }
    let needed =
        table.summed.max(table.condition.map(|(column, ..)| column)).map_or(0, |last| last + 1);
    let all_visible = flags & 4 != 0;
    for item in 1..=(lower - 24) / 4 {
        let pointer = number(page, 20 + 4 * item, 4)?;
        let (offset, length) = (pointer & 0x7FFF, pointer >> 17);
        if pointer >> 15 & 3 != 1 {
            continue;
        }
        if offset % 8 != 0 || offset < upper || length < 24 {
            return None;
        }
        let tuple = page.get(offset..offset + length)?;
        let hoff = usize::from(tuple[22]);
        if (needed > 0 || !all_visible) && (hoff < 24 || hoff % 8 != 0 || hoff > length) {
            return None;
        }
        if all_visible || is_visible(table, tuple) {
            let values = columns(&table.widths[..needed], tuple)?;
            if table.condition.is_none_or(|(column, operator, constant)| {
                holds(values[column], operator, constant)
            }) {
                rows.push((item as u16, table.summed.and_then(|column| values[column])));
            }
        }
    }
    Some(rows)
}

fn holds(value: Option<i64>, operator: &str, constant: i64) -> bool {
    match (operator, value) {
        ("is null", _) => value.is_none(),
        (_, None) => false,
        ("=", Some(value)) => value == constant,
        ("<>", Some(value)) => value != constant,
        ("<", Some(value)) => value < constant,
        ("<=", Some(value)) => value <= constant,
        (">", Some(value)) => value > constant,
        (">=", Some(value)) => value >= constant,
        _ => true,
    }
}

/// Text counts as 0.
fn columns(widths: &[usize], tuple: &[u8]) -> Option<Vec<Option<i64>>> {
    let hoff = usize::from(tuple[22]);
    let mut at = hoff;
    let mut values = Vec::new();
    for (column, &width) in widths.iter().enumerate() {
        let is_stored = column < number(tuple, 18, 2)? & 0x7FF
            && (tuple[20] & 1 == 0 || tuple[..hoff].get(23 + column / 8)? >> (column % 8) & 1 == 1);
        if !is_stored {
            values.push(None);
        } else if width > 0 {
            at = at.next_multiple_of(width) + width;
            let spare_bits = 64 - 8 * width;
            values
                .push(Some((number(tuple, at - width, width)? as i64) << spare_bits >> spare_bits));
        } else {
            at = if *tuple.get(at)? == 0 { at.next_multiple_of(4) } else { at };
            at += match *tuple.get(at)? {
                1 => (*tuple.get(at + 1)? == 18).then_some(18)?,
                short if short % 2 == 1 => usize::from(short / 2),
                _ => Some(number(tuple, at, 4)? / 4).filter(|&size| size >= 4)?,
            };
            values.push((at <= tuple.len()).then_some(Some(0))?);
        }
    }
    Some(values)
}

fn is_visible(table: &Table, tuple: &[u8]) -> bool {
    let [xmin, xmax, xvac] = [0, 4, 8].map(|at| number(tuple, at, 4).unwrap() as u32);
    let mask = number(tuple, 20, 2).unwrap();
    let took_effect = |xid, hint: usize| {
        !is_concurrent(table, xid) && (mask & hint != 0 || has_committed(table, xid))
    };
    let inserted = match mask & 0x300 {
        0x300 => true,
        0x200 => false,
        0 if mask & 0x4000 != 0 => !took_effect(xvac, 0),
        0 if mask & 0x8000 != 0 => took_effect(xvac, 0),
        _ => took_effect(xmin, 0x100),
    };
    let deleted =
        if xmax == 0 && mask & 0x1400 != 0x400 || mask & 0x880 != 0 || mask & 0x1050 == 0x40 {
            false
        } else if mask & 0x1000 == 0 {
            took_effect(xmax, 0x400)
        } else {
            let members =
                table.history.multis.get(xmax as usize - 1).filter(|_| table.history.has_files);
            members.is_none_or(|members| {
                members.iter().any(|&(mode, xid)| mode >= 4 && took_effect(xid, 0))
            })
        };
    inserted && !deleted
}

fn is_concurrent(table: &Table, xid: u32) -> bool {
    let Some((xmin, xmax, running)) = &table.snapshot else { return false };
    let precedes = |other: &u32| xid < 3 || (xid.wrapping_sub(*other) as i32) < 0;
    let parent =
        |xid: &u32| table.history.parents.get(xid).copied().filter(|_| table.history.has_files);
    !precedes(xmin)
        && (!precedes(xmax)
            || std::iter::successors(Some(xid), parent).any(|xid| running.contains(&xid)))
}

fn has_committed(table: &Table, xid: u32) -> bool {
    let history = &table.history;
    let segment = |xid: &u32| *xid as usize / (history.page_size * 4 * 32);
    let is_on_file =
        history.has_files && history.xids.iter().any(|known| segment(known) == segment(&xid));
    match history.status.get(&xid) {
        _ if xid < 3 => xid != 0,
        _ if !is_on_file => true,
        Some(&SUB_COMMITTED) => {
            history.parents.get(&xid).is_some_and(|&parent| has_committed(table, parent))
        }
        status => status == Some(&COMMITTED),
    }
}
