//! The results of `bench bitmap`, for programs.

use itertools::iproduct;
use serde_json::{Value, json};

use super::sweep::Ranking;
use super::{Candidate, Grid, Results, prose};
use crate::bench::stats::Ratio;
use crate::machine::host::Host;
use crate::text::{JSON_FORMAT, VERSION, csv_rows};

pub fn json(
    grid: &Grid,
    results: &Results,
    host: &Host,
    command: &str,
    warnings: &[String],
) -> Value {
    json!({
        "format": JSON_FORMAT,
        "version": VERSION,
        "command": command,
        "machine": host,
        "rows": grid.generated_tables().first().map(|table| table.rows),
        "work_mem": grid.work_mem.to_string(),
        "interrupted": results.is_interrupted,
        "results": rows(grid, results),
        "warnings": warnings,
        "note": prose::LEFT_OUT,
    })
}

/// The header, then a row for each result.
pub fn csv(grid: &Grid, results: &Results, host: &Host, command: &str) -> Vec<Vec<String>> {
    csv_rows(&rows(grid, results), &["dataset"], &host.text(), command)
}

fn rows(grid: &Grid, results: &Results) -> Vec<Value> {
    let runnable =
        grid.candidates.iter().enumerate().map(|(position, &variant)| (variant, Ok(position)));
    let variants =
        runnable.chain(grid.refused.iter().map(|(variant, why)| (*variant, Err(why.as_str()))));
    let rankings = Vec::from_iter(
        (0..grid.cells.len()).map(|cell| results.comparison(cell).map(|it| Ranking::of(it, grid))),
    );
    let row = |number: usize, candidate: Candidate, position: Result<usize, &str>| {
        let cell = &grid.cells[number];
        let (settings, variant) = (grid.settings_of(cell, candidate), candidate.variant);
        let comparison = results.comparison(number).filter(|_| position.is_ok());
        let timing = comparison.zip(position.ok()).map(|(comparison, n)| &comparison.timings[n]);
        let change =
            comparison.zip(position.ok()).map(|(comparison, n)| grid.change(comparison, n));
        let figures = timing.and_then(|timing| timing.measured.statistics);
        let mut row = json!({
            "variant": variant.name(),
            "dataset": grid.name_of(cell),
            "matches": cell.workload.matches(),
            "workers": cell.workers,
            "eic": settings.eic,
            "cache": cell.cache.name(),
            "median_seconds": timing.map(|timing| timing.seconds),
        });
        Ratio::put(change, "ratio", &mut row);
        Ratio::put(comparison.map(|comparison| comparison.control), "control_ratio", &mut row);
        row["against"] = json!(position.ok().map(|n| grid.candidates[grid.baseline_of(n)].name()));
        Ratio::put_difference(change, &mut row);
        let more = json!({
            "reconstruction": variant.is_reconstruction(),
            "provenance": settings.provenance().to_string(),
            "where": grid.condition_of(cell),
            "pages": figures.map(|figures| figures.pages()),
            "advice_calls": figures.map(|figures| figures.advice_calls),
            "late_advice_calls": figures.map(|figures| figures.late_advice_calls),
            "mean_counter": figures.filter(|_| !variant.is_stream()).and_then(|figures| figures.mean_believed()),
            "mean_lead": figures.and_then(|figures| figures.mean_lead()),
            "rounds": comparison.map_or(0, |comparison| comparison.rounds()),
            "seconds_by_round": timing.map(|timing| &timing.measured.seconds_by_round),
            "unavailable": position.err().or(results.gap(number)),
            "io_method": settings.method().name(),
            "work_mem": grid.work_mem_of(candidate).to_string(),
            "rank": position.ok().zip(rankings[number].as_ref()).map(|(n, ranking)| ranking.rank(n)),
            "level_with_fastest": position.ok().zip(rankings[number].as_ref()).map(|(n, ranking)| ranking.is_level(n)),
        });
        more.as_object().into_iter().flatten().for_each(|(name, value)| row[name] = value.clone());
        Ratio::put_verdict(change, &mut row);
        row
    };
    let pairs = iproduct!(0..grid.cells.len(), variants);
    pairs.map(|(number, (variant, position))| row(number, variant, position)).collect()
}
