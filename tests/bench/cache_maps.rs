//! Measures the cache maps that are bundled, and writes them to `assets/cache-maps.jsonl`:
//!
//! ```sh
//! CPU='AMD EPYC (Zen 4)' cargo bench --bench cache_maps
//! ```
//!
//! `SAMPLE=vacuumed` measures only that sample's maps, and keeps the others.
//!
//! The scans are those of a recording, so `simd` uses its portable kernel.

use anyhow::{Context, Result};
use pgscanviz::internals::bench::cache::{CacheMaps, Detail, measure};
use pgscanviz::internals::machine::cpu::CacheLine;
use pgscanviz::internals::machine::lanes::Kernel;
use pgscanviz::internals::machine::load_clock::LoadClock;
use pgscanviz::internals::machine::numa::Binding;
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::query::{Query, Select};
use pgscanviz::internals::scan::seq::{Plan, STRATEGIES, Strategy};
use pgscanviz::internals::scan::{ScanContext, ScanInput};
use pgscanviz::internals::source::samples::SAMPLES;
use pgscanviz::internals::source::{Layout, Placement};
use pgscanviz::internals::trace_file::bundled_line;

/// The pages that the samples open on, and that the lessons and the README's picture show.
const PAGES: [(&str, usize, Placement); 5] = [
    ("churn", 3, Placement::File),
    ("large", 4, Placement::File),
    ("large", 4, Placement::Shuffled),
    ("vacuumed", 2, Placement::File),
    ("disordered", 4, Placement::File),
];
/// The other distances that are shown, by sample and strategy.
const DISTANCES: [(&str, &str, u16); 5] = [
    ("large", "reverse", 1),
    ("large", "reverse", 64),
    ("large", "early-prefetch", 16),
    ("disordered", "early-prefetch", 16),
    ("disordered", "early-prefetch", 128),
];

fn input(sample: &str, placement: Placement) -> Result<ScanInput> {
    let source = SAMPLES.iter().find(|it| it.name == sample).context("no such sample")?.open()?;
    let (kernel, cache_line) = (Kernel::Portable, CacheLine::Standard);
    let mut context = ScanContext { kernel, cache_line, ..ScanContext::new(source) };
    if placement == Placement::Shuffled {
        let layout = Layout { is_shuffled: true, huge_pages: true, binding: Binding::default() };
        let stored = context.source.relation.clone();
        let copy = |index, bytes: &mut [u8]| bytes.copy_from_slice(stored.page(index));
        context.source.relation = stored.copied(&layout, &Progress::default(), copy)?;
    }
    let columns = &context.source.columns;
    let query = Query::new(columns, &Select::count_and_sum(columns), &Default::default())?;
    Ok(ScanInput { context, query })
}

fn main() -> Result<()> {
    // A plain `cargo bench` must not replace the maps.
    let Ok(cpu) = std::env::var("CPU") else {
        println!("Set CPU to this machine's name to measure the bundled maps again.");
        return Ok(());
    };
    let (clock, mut text) = (LoadClock::new().map_err(anyhow::Error::msg)?, String::new());
    let (only, bundled) =
        (std::env::var("SAMPLE").ok(), include_str!("../../assets/cache-maps.jsonl"));
    for (number, (sample, index, placement)) in PAGES.into_iter().enumerate() {
        if only.as_ref().is_some_and(|only| only != sample) {
            text +=
                bundled.split_inclusive('\n').nth(number).context("no such map is bundled yet")?;
            continue;
        }
        let input = input(sample, placement)?;
        let others =
            DISTANCES.into_iter().filter(|it| (sample, placement) == (it.0, Placement::File));
        let others = others.filter_map(|(_, name, distance)| {
            Some(Plan::from(Strategy::named(name)?).at_distance(Some(distance)))
        });
        let plans = STRATEGIES.iter().map(Plan::from).chain(others);
        let plans = Vec::from_iter(plans.map(|plan| (plan, Detail::Checkpoints)));
        let maps = measure(clock, &input, &plans, index, &Progress::default(), drop)?;
        println!("{sample}, block {index}, {}: {}", placement.name(), maps.calibration.text());
        for map in &maps.maps {
            let (label, waits, nanos) = (map.plan.label(), map.waits().count(), map.page_nanos);
            let (lead, start) = (map.typical_lead(), map.cached_at_start());
            println!(
                "  {label:24} {nanos:.0?} ns, {waits} waits, lead {lead:?}, {start:?} at the start"
            );
        }
        let line = bundled_line(&input, &CacheMaps { cpu: cpu.clone(), ..maps });
        text += &(line.context("not a sample")? + "\n");
    }
    Ok(std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/cache-maps.jsonl"), text)?)
}
