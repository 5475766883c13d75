//! What a map shows, as figures and as sentences.

use itertools::Itertools;

use super::{CacheMap, LINE_BYTES, Lead};
use crate::text::counted;

/// The lines in 4 KiB, the smallest page of memory. Many prefetchers stay within one.
const REGION: usize = 4096 / LINE_BYTES;
/// A prefetcher needs some reads in a region to find their direction.
const FIRST_READS: usize = 16;
/// A lead this short says nothing about boundaries.
const SHORT_LEAD: usize = 4;
/// Times of one page that differ by less than this share are called the same.
const SAME_TIME: f64 = 0.05;

impl CacheMap {
    fn leads(&self) -> impl Iterator<Item = Lead> {
        self.checkpoints.iter().filter_map(|checkpoint| self.lead_at(checkpoint.step))
    }

    /// The median of the CPU's own lead, in lines.
    pub fn typical_lead(&self) -> Option<usize> {
        let leads = Vec::from_iter(self.leads().map(Lead::lines).sorted());
        leads.get(leads.len() / 2).copied()
    }

    /// How many lines the CPU had cached beyond a 4 KiB boundary within the page, at the last
    /// checkpoint before the scan crossed it.
    pub fn lines_past_boundary(&self) -> Option<usize> {
        let crosses = |(one, next): &(Lead, Lead)| {
            one.from / REGION != next.from / REGION && one.is_rising == (one.from < next.from)
        };
        let (lead, _) = self.leads().tuple_windows().find(crosses)?;
        let within =
            if lead.is_rising { REGION - 1 - lead.from % REGION } else { lead.from % REGION };
        (within < FIRST_READS && self.typical_lead()? > SHORT_LEAD).then_some(())?;
        Some(lead.lines().saturating_sub(within))
    }

    /// How many of the lines that the scan will read are cached before it begins the page.
    pub fn cached_at_start(&self) -> Option<usize> {
        let cached = &self.checkpoints.first()?.cached;
        Some(self.reads.iter().filter(|read| cached.contains(&read.line)).count())
    }

    /// How many lines of the next page are cached when this one is done.
    pub fn next_page_cached(&self) -> Option<usize> {
        Some(self.checkpoints.last()?.cached.range(self.lines_per_page..).count())
    }

    /// The waits that come among the first reads of pointers, or of tuples in a new 4 KiB.
    pub fn waits_on_entering(&self) -> usize {
        let part = |line: usize| (line >= self.first_tuple_line).then_some(line / REGION);
        let parts = self.reads.iter().into_group_map_by(|read| part(read.line));
        let firsts = parts.values().flat_map(|reads| reads.iter().take(FIRST_READS));
        firsts.filter(|read| read.was_absent).count()
    }

    /// The lines of this page that a prefetch fetched, and that the scan never read.
    pub fn fetched_in_vain(&self) -> usize {
        let read = self.read_by(self.steps);
        let own = self.fetches().filter(|fetch| fetch.line < self.lines_per_page);
        own.filter(|fetch| !read.contains(&fetch.line)).count()
    }
}

fn lines(count: usize) -> String {
    counted(count as u64, "line")
}

/// `once`, or `3 times`.
pub fn times(count: usize) -> String {
    match count {
        1 => "once".into(),
        _ => format!("{count} times"),
    }
}

pub fn of_waits(map: &CacheMap) -> String {
    let (absent, reads) = (map.waits().count(), map.reads.len());
    let mut text =
        format!("Of the {} that the scan read, {absent} had to come from memory.", lines(reads));
    if absent > 1 {
        text += &format!(
            " {} of those came within {FIRST_READS} lines of its entering the line pointers or a new 4 KiB of tuples.",
            map.waits_on_entering()
        );
    }
    text
}

pub fn of_hardware(map: &CacheMap) -> String {
    let lead = match map.typical_lead() {
        None => "The scan reads too few tuples to show a lead.".into(),
        Some(0) if !map.prefetched_earlier.is_empty() => {
            "Prefetch instructions on earlier pages leave the CPU nothing to fetch by itself."
                .into()
        }
        Some(0) => "The CPU is seldom ahead of the scan.".into(),
        Some(lead) => format!("By itself, the CPU keeps about {} ahead of the scan.", lines(lead)),
    };
    let boundary = map.lines_past_boundary().map(|past| match past {
        0 => " It stops at the 4 KiB boundary within the page.".into(),
        _ => format!(" It is {} past the 4 KiB boundary when the scan gets there.", lines(past)),
    });
    lead + &boundary.unwrap_or_default()
}

pub fn of_page_ends(map: &CacheMap, has_next_page: bool) -> String {
    let (start, reads) = (map.cached_at_start().unwrap_or(0), map.reads.len());
    let start =
        format!("When the page begins, the cache already holds {start} of its {}.", lines(reads));
    match map.next_page_cached().filter(|_| has_next_page) {
        Some(next) => format!("{start} When it ends, the cache holds {next} of the next page's."),
        None => start,
    }
}

/// `issued` counts the prefetch instructions, of which many name the same line.
pub fn of_prefetches(map: &CacheMap, issued: usize) -> String {
    if issued == 0 {
        return "This scan runs no prefetch instruction.".into();
    }
    let in_vain = match map.fetched_in_vain() {
        0 => String::new(),
        count => format!(", and the scan never read {count} of those"),
    };
    format!(
        "Of {}, {} named a line that had been neither read nor asked for. {} of them fetched it \
         from memory{in_vain}.",
        counted(issued as u64, "prefetch instruction"),
        map.prefetches.len(),
        map.fetches().count(),
    )
}

/// Why `map` takes the time that it does, beside a `baseline` that was measured in turns with it.
pub fn against(map: &CacheMap, baseline: &CacheMap) -> Option<String> {
    let ratio = map.page_nanos? / baseline.page_nanos?;
    let (name, other) = (map.plan.label(), baseline.plan.label());
    let [own, theirs] = [map, baseline].map(|map| map.waits().count());
    let change = ((ratio - 1.0).abs() * 100.0).round();
    let (time, is_explained) = match ratio - 1.0 {
        excess if excess < -SAME_TIME => (format!("{change}% less time than"), own + 1 < theirs),
        excess if excess > SAME_TIME => (format!("{change}% more time than"), own > theirs + 1),
        _ => ("about as long as".into(), own.abs_diff(theirs) <= 1),
    };
    // A line that is still on its way counts as cached, so a head start can matter without a wait.
    let is_head_start = |&(own, theirs): &(usize, usize)| {
        (ratio < 1.0 - SAME_TIME && own > theirs + FIRST_READS)
            || (ratio > 1.0 + SAME_TIME && theirs > own + FIRST_READS)
    };
    let reason = match map.cached_at_start().zip(baseline.cached_at_start()).filter(is_head_start) {
        Some((own, theirs)) => {
            format!(", and {} cached at the start, against {theirs}", lines(own))
        }
        None if is_explained => String::new(),
        None => ", so waits do not explain that".into(),
    };
    let waits = counted(own as u64, "wait");
    Some(format!("{name} takes {time} {other}. It has {waits}, against {theirs}{reason}."))
}
