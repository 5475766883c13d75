//! Measures what tracing adds to cold bitmap scans of a table from `gen`.
//!
//!     cargo bench --bench tracing -- FILE 'a between 100 and 164'
//!
//! A traced run also packs its events into a timeline while it runs, as the Workers screen does.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use pgscanviz::internals::bench::interval::Family;
use pgscanviz::internals::bench::stats::median;
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::query::{Query, Select};
use pgscanviz::internals::run::{Bitmap, BitmapSpec, Executor, RunSpec, ThisMachine, Update};
use pgscanviz::internals::scan::bitmap::WorkMem;
use pgscanviz::internals::scan::io::{Cache, Report, Settings, Variant};
use pgscanviz::internals::scan::{ScanContext, ScanInput};
use pgscanviz::internals::source::Source;
use pgscanviz::internals::text::seconds;
use pgscanviz::internals::timeline::bitmap::Timeline;

const ROUNDS: usize = 101;

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|word| word != "--bench"));
    let [file, condition] = &arguments[..] else { bail!("give a heap file and a condition") };
    let context = ScanContext::new(Source::open(file.as_ref(), None, None)?);
    let query = Query::new(&context.source.columns, &Select::default(), &condition.parse()?)?;
    let progress = &Progress::default();
    let input = &Arc::new(ScanInput { context, query });
    let bitmap = Arc::new(Bitmap::build(Arc::clone(input), WorkMem::DEFAULT, progress)?);
    let scan = |settings: Settings, is_traced: bool| -> Result<Report> {
        let mut timeline = Timeline::new(settings, Arc::clone(&bitmap.blocks));
        let observer = &mut |update| {
            if let Update::Events(events) = update {
                timeline.extend(&events)
            }
        };
        let bitmap = Some(Arc::clone(&bitmap));
        let spec = BitmapSpec { bitmap, is_traced, ..BitmapSpec::new(WorkMem::DEFAULT, settings) };
        let run =
            Executor::new(ThisMachine).execute(input, RunSpec::Bitmap(spec), progress, observer)?;
        anyhow::ensure!(run.events.dropped == 0, "events were dropped");
        run.summary.clone().try_as_bitmap().context("the run was no bitmap scan")
    };

    println!("measured, cold: {} blocks, {ROUNDS} rounds in turns", bitmap.blocks.count());
    for (variant, workers) in itertools::iproduct!([Variant::PG16, Variant::STREAM18], [0, 4]) {
        let settings =
            Settings { variant, workers, eic: 8, cache: Cache::Cold, ..Settings::default() };
        let mut times = [Vec::new(), Vec::new()];
        // The order changes each round: untraced, traced, traced, untraced.
        for is_traced in (1..=2 * ROUNDS).map(|turn| turn & 2 != 0) {
            let time = scan(settings, is_traced)?.time().ok().context("the scan was not cold")?;
            times[usize::from(is_traced)].push(time.as_secs_f64());
        }
        let [untraced, traced] = times;
        println!(
            "{}, {workers} workers, eic 8: {} untraced, and traced {} times that",
            variant.name(),
            seconds(median(&untraced)),
            Family(1).estimator([&traced[..], &untraced]).ratio(&traced, &untraced)
        );
    }
    Ok(())
}
