//! The cache maps that come with the program, for recordings and for machines that cannot measure.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::v1::Maps;
use crate::bench::cache::{Accesses, CacheMaps};
use crate::run::{CacheSpec, Execution, NotAvailable, Producer, RunSpec, Summary};
use crate::scan::ScanInput;

/// One [`Entry`] a line. `tests/bench/cache_maps.rs` measures them.
const ENTRIES: &str = include_str!("../../assets/cache-maps.jsonl");

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    scan: Scan,
    maps: Maps,
}

/// What a map depends on, besides its page, its plan and its placement.
#[derive(PartialEq, Serialize, Deserialize)]
struct Scan {
    sample: String,
    pages: usize,
    query: String,
    snapshot: Option<String>,
}

impl Scan {
    fn of(ScanInput { context, query }: &ScanInput) -> Option<Self> {
        context.source.is_sample().then(|| Self {
            sample: context.source.name.clone(),
            pages: context.source.relation.pages(),
            query: query.text(),
            snapshot: context.snapshot.as_ref().map(ToString::to_string),
        })
    }
}

/// A producer that gives a bundled map where the one within it has none.
pub struct WithBundledMaps<P>(pub P);

impl<P: Producer> Producer for WithBundledMaps<P> {
    fn produce(&self, execution: &mut Execution) -> Result<Summary> {
        match (self.0.produce(execution), execution.spec) {
            (Err(error), RunSpec::Cache(spec)) if error.is::<NotAvailable>() => {
                find(execution.input, spec)?.map(Summary::Cache).ok_or(error)
            }
            (produced, _) => produced,
        }
    }
}

/// The bundled maps of exactly the scans that `spec` asks for.
fn find(input: &ScanInput, spec: &CacheSpec) -> Result<Option<CacheMaps>> {
    let Some(scan) = Scan::of(input) else { return Ok(None) };
    // An entry starts with its sample's name, so the others need no parsing.
    let start = format!("{{\"sample\":\"{}\"", scan.sample);
    for line in ENTRIES.lines().filter(|line| line.starts_with(&start)) {
        let entry: Entry = serde_json::from_str(line)?;
        if entry.scan != scan || entry.maps.index != spec.index {
            continue;
        }
        let maps = entry.maps.restore(input)?;
        let is_same_scan = |&(plan, _): &_| {
            let accesses = Accesses::of(input, plan, spec.index).ok();
            maps.of(plan).zip(accesses).is_some_and(|(map, now)| map.digest == now.digest())
        };
        if maps.placement == input.context.source.relation.placement()
            && spec.plans.iter().all(is_same_scan)
        {
            return Ok(Some(CacheMaps { is_bundled: true, ..maps }));
        }
    }
    Ok(None)
}

/// The line that bundles `maps`, which were measured on the sample `input`.
#[cfg(feature = "internals")]
pub fn bundled_line(input: &ScanInput, maps: &CacheMaps) -> Option<String> {
    serde_json::to_string(&Entry { scan: Scan::of(input)?, maps: Maps::store(maps) }).ok()
}
