//! What `pgscanviz cache` prints: a map for people, and for programs.

use itertools::{Itertools, iproduct};
use serde_json::{Value, json};

use super::{BIAS_OF_STOPPING, CacheMap, CacheMaps, Checkpoint, LINE_BYTES, Lookup, findings};
use crate::bench::document::Block::{self, Heading, Paragraph, Picture};
use crate::text::with_header;

/// The most columns for the page in the picture.
const PAGE_COLUMNS: usize = 64;
/// The most checkpoints in the picture.
const ROWS: usize = 20;

pub struct Report<'a> {
    pub maps: &'a CacheMaps,
    /// The lines of this page and, if the scan has one, of the next.
    pub lines: usize,
    pub prefetches_issued: usize,
}

impl Report<'_> {
    fn map(&self) -> &CacheMap {
        &self.maps.maps[0]
    }

    fn has_next_page(&self) -> bool {
        self.lines > self.map().lines_per_page
    }

    fn findings(&self) -> Vec<String> {
        let map = self.map();
        let against = self.maps.maps.get(1).and_then(|baseline| findings::against(map, baseline));
        let own = [
            findings::of_hardware(map),
            findings::of_page_ends(map, self.has_next_page()),
            findings::of_waits(map),
            findings::of_prefetches(map, self.prefetches_issued),
        ];
        own.into_iter().chain(against).collect()
    }

    pub fn blocks(&self) -> Vec<Block> {
        let (map, calibration) = (self.map(), self.maps.calibration);
        let per_cell = map.lines_per_page.div_ceil(PAGE_COLUMNS);
        let key = format!(
            "Each row is one moment of the scan, and each character is {} of the page: # read, \
             ! read after a wait for memory, + cached by the CPU itself, * cached and named by a \
             prefetch instruction, . absent from every cache. \"next\" counts the cached lines of the next page.",
            crate::text::counted(per_cell as u64, "cache line"),
        );
        let method = format!(
            "Each line was timed {} at each moment. Here {}. No cache level is claimed. {BIAS_OF_STOPPING}",
            findings::times(map.trials),
            calibration.text()
        );
        let mut blocks = vec![Picture(self.picture(per_cell)), Paragraph(key)];
        blocks.push(Heading("What the map shows".into()));
        blocks.extend(self.findings().into_iter().map(Paragraph));
        blocks.extend([Heading("How far to trust it".into()), Paragraph(method)]);
        blocks
    }

    fn picture(&self, per_cell: usize) -> Vec<String> {
        let map = self.map();
        let row = |Checkpoint { step, cached }: &Checkpoint| {
            let (read, prefetched) = (map.read_by(*step), map.prefetched_by(*step));
            let rank = |line: usize| match (read.contains(&line), cached.contains(&line)) {
                (true, _) if map.waits().any(|wait| wait.line == line) => 4,
                (true, _) => 3,
                (false, true) => 1 + usize::from(prefetched.contains(&line)),
                (false, false) => 0,
            };
            let cell = |first: usize| {
                char::from(b".+*#!"[(first..first + per_cell).map(rank).max().unwrap_or(0)])
            };
            let cells = String::from_iter((0..map.lines_per_page).step_by(per_cell).map(cell));
            let next = cached.range(map.lines_per_page..).count().to_string();
            format!("{step:>5}  {cells}  {:>4}", if self.has_next_page() { &next } else { "n/a" })
        };
        let last = map.checkpoints.len().saturating_sub(1);
        let rows = (0..ROWS).map(|row| row * last / (ROWS - 1)).dedup();
        let (width, size) = (map.lines_per_page / per_cell, map.lines_per_page * LINE_BYTES);
        let header = format!(" step  byte 0{size:>0$}  next", width - "byte 0".len());
        [header].into_iter().chain(rows.flat_map(|n| map.checkpoints.get(n)).map(row)).collect()
    }

    /// The measured fields of the JSON.
    pub fn json(&self) -> Value {
        let (map, calibration) = (self.map(), self.maps.calibration);
        let checkpoint = |Checkpoint { step, cached }: &Checkpoint| json!({ "step": step, "read": map.read_by(*step), "cached": cached });
        let lookup = |it: &Lookup| json!({ "step": it.step, "line": it.line, "absent": it.was_absent, "ns": it.nanos });
        let baseline = self.maps.maps.get(1).map(|baseline| {
            json!({
                "strategy": baseline.plan.strategy.name,
                "lines_read": baseline.reads.len(),
                "reads_absent": baseline.waits().count(),
                "page_ns": baseline.page_nanos,
            })
        });
        json!({
            "false_cached": calibration.false_cached,
            "read_cached": calibration.read_cached,
            "memory_ns": calibration.memory_nanos,
            "edge_ns": calibration.edge_nanos,
            "trials": map.trials,
            "steps": map.steps,
            "page_ns": map.page_nanos,
            "lines_read": map.reads.len(),
            "reads_absent": map.waits().count(),
            "hardware_lead": map.typical_lead(),
            "lines_past_boundary": map.lines_past_boundary(),
            "cached_at_start": map.cached_at_start(),
            "next_page_cached": map.next_page_cached().filter(|_| self.has_next_page()),
            "prefetches_issued": self.prefetches_issued,
            "prefetches_from_memory": map.fetches().count(),
            "baseline": baseline,
            "findings": self.findings(),
            "note": BIAS_OF_STOPPING,
            "checkpoints": Vec::from_iter(map.checkpoints.iter().map(checkpoint)),
            "reads": Vec::from_iter(map.reads.iter().map(lookup)),
            "prefetches": Vec::from_iter(map.prefetches.iter().map(lookup)),
        })
    }

    /// The header, then a row for each line at each checkpoint.
    pub fn csv(report: Option<&Self>) -> Vec<Vec<String>> {
        let rows = report.into_iter().flat_map(|report| {
            let map = report.map();
            let checkpoints = map.checkpoints.iter().map(|it| (it, map.read_by(it.step)));
            iproduct!(checkpoints, 0..report.lines).map(|((checkpoint, read), line)| {
                let [read, cached] =
                    [&read, &checkpoint.cached].map(|set| set.contains(&line).to_string());
                [checkpoint.step.to_string(), line.to_string(), read, cached]
            })
        });
        with_header(["step", "line", "read", "cached"], rows)
    }
}
