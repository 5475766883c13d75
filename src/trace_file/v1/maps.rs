//! Converting cache maps to and from format 1, and the timed loads of release 1.0 into them.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::mirror::Mirror;
use super::stored;
use crate::bench::cache::{
    Accesses, CacheMap, CacheMaps, Calibration, Checkpoint, LINE_BYTES, Lookup, Waits,
};
use crate::heap::Geometry;
use crate::scan::ScanInput;

/// Far more checkpoints, reads or prefetches than any page's map has.
const MAX_ENTRIES: usize = 8 * Geometry::MAX.page_size() / LINE_BYTES;

/// A set of lines as a bitmap in hex, with line 0 in the first byte's lowest bit.
fn packed(lines: &BTreeSet<usize>) -> String {
    let mut bytes = vec![0; lines.last().map_or(0, |last| last / 8 + 1)];
    lines.iter().for_each(|line| bytes[line / 8] |= 1 << (line % 8));
    hex::encode(bytes)
}

fn unpacked(text: &str, lines: usize) -> Result<BTreeSet<usize>> {
    let bytes = hex::decode(text)?;
    ensure!(bytes.len() * 8 <= lines, "its cache map has too many lines");
    Ok((0..bytes.len() * 8).filter(|line| bytes[line / 8] >> (line % 8) & 1 == 1).collect())
}

impl Mirror for stored::Lookup {
    type Live = Lookup;

    fn store(&Lookup { step, line, nanos, was_absent }: &Lookup) -> Self {
        Self(step, line, nanos.round() as u32, was_absent)
    }

    fn restore(self) -> Lookup {
        let Self(step, line, nanos, was_absent) = self;
        Lookup { step, line, nanos: nanos.into(), was_absent }
    }
}

impl stored::Maps {
    pub fn store(maps: &CacheMaps) -> Self {
        let map = |map: &CacheMap| stored::Map {
            plan: Mirror::store(&map.plan),
            steps: map.steps,
            digest: map.digest,
            first_tuple_line: map.first_tuple_line,
            trials: map.trials,
            checkpoints: map.checkpoints.iter().map(|it| (it.step, packed(&it.cached))).collect(),
            reads: Mirror::store(&map.reads),
            prefetches: Mirror::store(&map.prefetches),
            prefetched_earlier: packed(&map.prefetched_earlier),
            page_nanos: map.page_nanos,
        };
        Self {
            index: maps.index,
            placement: Mirror::store(&maps.placement),
            cpu: maps.cpu.clone(),
            is_debug_build: maps.is_debug_build,
            calibration: Mirror::store(&maps.calibration),
            maps: maps.maps.iter().map(map).collect(),
        }
    }

    pub fn restore(self, table: &ScanInput) -> Result<CacheMaps> {
        let relation = &table.context.source.relation;
        let lines_per_page = relation.geometry().page_size() / LINE_BYTES;
        let map = |map: stored::Map| {
            let counts = [map.checkpoints.len(), map.reads.len(), map.prefetches.len()];
            let is_sound = counts.iter().all(|&count| count <= MAX_ENTRIES)
                && map.reads.iter().all(|read| read.1 < lines_per_page)
                && map.page_nanos.is_none_or(|nanos| nanos >= 1.0);
            ensure!(is_sound, "its cache map is unsound");
            let checkpoint = |(step, cached): (usize, String)| {
                unpacked(&cached, 2 * lines_per_page).map(|cached| Checkpoint { step, cached })
            };
            Ok(CacheMap {
                plan: map.plan.restore(),
                steps: map.steps,
                digest: map.digest,
                lines_per_page,
                first_tuple_line: map.first_tuple_line,
                trials: map.trials,
                checkpoints: map.checkpoints.into_iter().map(checkpoint).try_collect()?,
                reads: map.reads.restore(),
                prefetches: map.prefetches.restore(),
                prefetched_earlier: unpacked(&map.prefetched_earlier, 2 * lines_per_page)?,
                page_nanos: map.page_nanos,
            })
        };
        ensure!(self.index < relation.pages(), "its cache map is of a page that it lacks");
        Ok(CacheMaps {
            index: self.index,
            placement: self.placement.restore(),
            cpu: self.cpu,
            is_bundled: false,
            is_debug_build: self.is_debug_build,
            calibration: self.calibration.restore(),
            maps: self.maps.into_iter().map(map).try_collect()?,
        })
    }
}

impl stored::Scale {
    /// The second edge is the one between the last-level cache and memory.
    pub fn migrate(&self) -> Calibration {
        let [from_l2, _, from_memory] = self.recognized;
        Calibration {
            memory_nanos: self.memory,
            edge_nanos: self.edges[1],
            read_cached: from_l2,
            false_cached: 1.0 - from_memory,
        }
    }
}

impl stored::Histogram {
    pub fn migrate(&self) -> Waits {
        let [near, l3, memory, slower] = self.counts;
        let (headers, header_nanos) = ([near + l3, memory + slower], self.total_nanos);
        Waits { headers, header_nanos, ..Waits::default() }
    }
}

impl stored::Loads {
    /// A map with a read for each timed header, and no checkpoints. `None` if the page is damaged.
    pub fn migrate(self, table: &ScanInput, cpu: &str) -> Option<CacheMaps> {
        let plan = self.plan.restore();
        let (relation, index) = (&table.context.source.relation, self.index);
        let accesses = (index < relation.pages()).then(|| Accesses::of(table, plan, index));
        let (accesses, calibration) = (accesses?.ok()?, self.loads.0.migrate());
        let read = |(offset, nanos): (usize, f64)| {
            let (header, was_absent) =
                (accesses.headers.get(&offset)?, nanos > calibration.edge_nanos);
            Some(Lookup { step: header.step, line: header.line, nanos, was_absent })
        };
        let loads = self.loads.1.into_iter().unique_by(|load| load.0);
        let map = CacheMap {
            plan,
            steps: accesses.steps,
            digest: accesses.digest(),
            lines_per_page: relation.geometry().page_size() / LINE_BYTES,
            first_tuple_line: accesses.first_tuple_line,
            trials: 0,
            checkpoints: Vec::new(),
            reads: loads.filter_map(read).sorted_by_key(|read| read.step).collect(),
            prefetches: Vec::new(),
            prefetched_earlier: BTreeSet::new(),
            page_nanos: None,
        };
        Some(CacheMaps {
            index,
            placement: relation.placement(),
            cpu: cpu.into(),
            is_bundled: false,
            is_debug_build: false,
            calibration,
            maps: vec![map],
        })
    }
}
