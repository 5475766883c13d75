//! The results of `bench seq`, for programs.

use serde_json::{Value, json};

use super::{
    Comparison, Design, Experiment, PLAIN_READ, Results, Site, SiteResults, Timing, freund,
};
use crate::bench::cache::{BIAS_OF_STOPPING, Waits};
use crate::bench::stats::Ratio;
use crate::machine::counters;
use crate::scan::seq::Plan;
use crate::text::{JSON_FORMAT, VERSION, field, with_header};

const COUNTER_FIELDS: [&str; 5] =
    ["task_clock_seconds", "cycles", "instructions", "llc_loads", "llc_load_misses"];

/// The CSV columns, each a field of the row or of its counters. New ones go last.
const CSV_COLUMNS: [&str; 30] = [
    "strategy",
    "query",
    "placement",
    "memory",
    "median_seconds",
    "ratio",
    "ratio_low",
    "ratio_high",
    "ratio_to_plain_read",
    "difference",
    "distance",
    "reconstruction",
    "rounds",
    "control_ratio",
    "control_ratio_low",
    "control_ratio_high",
    "task_clock_seconds",
    "cycles",
    "instructions",
    "llc_loads",
    "llc_load_misses",
    "llc_miss_percent",
    "total_seconds",
    "quoted_total_seconds",
    "quoted_llc_miss_percent",
    "unavailable",
    "machine",
    "version",
    "command",
    "verdict",
];

pub struct Data<'a> {
    pub experiment: &'a Experiment,
    pub results: &'a Results,
    /// The command, as it could be typed again.
    pub command: &'a str,
}

impl Data<'_> {
    pub fn json(&self, warnings: &[String]) -> Value {
        let Self { experiment, results, command } = *self;
        let Experiment { context, setup, plans, .. } = experiment;
        let gaps = counters::NAMES.into_iter().zip(&results.counter_gaps);
        let gaps = gaps.filter_map(|(name, gap)| Some((name.into(), gap.clone()?.into())));
        let totals = results.measured().flat_map(|(site, total)| {
            self.candidates(Some(total)).map(|(plan, timing)| {
                let mut row = row(&site.site, None, plan, Some(total), timing);
                row["quoted"] = self.quoted(plan, &site.site);
                row
            })
        });
        json!({
            "format": JSON_FORMAT,
            "version": VERSION,
            "command": command,
            "machine": setup.host,
            "kernel": context.kernel.name(),
            "cache_line": context.cache_line.bytes(),
            "table": context.source.name,
            "pages": context.source.relation.pages(),
            "rounds": results.rounds(),
            "pinned": setup.cpu.is_some(),
            "cpu": setup.cpu,
            "numa_nodes": setup.numa_nodes,
            "backward": plans[0].is_backward,
            "hints": if setup.sets_hints() { "set" } else { "as-stored" },
            "hinted_tuples": results.hinted_tuples,
            "interrupted": results.is_interrupted,
            "sites": results.sites.iter().map(site).collect::<Vec<_>>(),
            "results": self.rows().map(|(row, _)| row).collect::<Vec<_>>(),
            "totals": totals.collect::<Vec<_>>(),
            "counters_unavailable": gaps.collect::<serde_json::Map<_, _>>(),
            "latency": self.latency(),
            "warnings": warnings,
            "note": super::prose::LEFT_OUT,
        })
    }

    /// The header, then a row for each result.
    pub fn csv(&self) -> Vec<Vec<String>> {
        let line = |(row, extras): (Value, Value)| {
            let cell =
                |name| [&row, &row["counters"], &extras].into_iter().find_map(|v| v.get(name));
            CSV_COLUMNS.map(|name| cell(name).map(field).unwrap_or_default())
        };
        with_header(CSV_COLUMNS, self.rows().map(line))
    }

    /// Each plan, then `None` for the plain read.
    fn candidates<'c>(
        &self,
        comparison: Option<&'c Comparison>,
    ) -> impl Iterator<Item = (Option<Plan>, Option<&'c Timing>)> {
        let plans = self.experiment.plans.iter().enumerate();
        (plans.map(move |(n, &plan)| (Some(plan), comparison.map(|c| &c.timings[n]))))
            .chain([(None, comparison.and_then(|c| c.references.get(1)))])
    }

    /// Each result, with what CSV repeats beside it. A site that this machine lacks has rows of
    /// nulls only if the user named its policy.
    fn rows(&self) -> impl Iterator<Item = (Value, Value)> {
        let Experiment { queries, setup, .. } = self.experiment;
        let mut rows = Vec::new();
        for results in &self.results.sites {
            let is_missed = results.site.layout.is_err() && setup.method.policies.is_some();
            for (number, query) in queries.iter().enumerate() {
                let comparison = results.by_query.get(number).and_then(Option::as_ref);
                if comparison.is_none() && !is_missed {
                    continue;
                }
                let totals = self.candidates(results.total.as_ref());
                for ((plan, timing), (_, total)) in self.candidates(comparison).zip(totals) {
                    let quoted = self.quoted(plan, &results.site);
                    let extras = json!({
                        "total_seconds": total.map(|total| total.seconds),
                        "quoted_total_seconds": quoted["seconds"],
                        "quoted_llc_miss_percent": quoted["llc_miss_percent"],
                        "machine": setup.host.text(),
                        "version": VERSION,
                        "command": self.command,
                    });
                    let row = row(&results.site, Some(query.text()), plan, comparison, timing);
                    rows.push((row, extras));
                }
            }
        }
        rows.into_iter()
    }

    fn quoted(&self, plan: Option<Plan>, site: &Site) -> Value {
        let Experiment { plans, design, .. } = self.experiment;
        let plan = plan.filter(|_| *design == Design::Original);
        json!(plan.and_then(|plan| freund::quoted(plan, plans[0], site.policy)))
    }

    fn latency(&self) -> Value {
        let calibration = match &self.results.calibration {
            None => return Value::Null,
            Some(Err(reason)) => return json!({ "unavailable": reason }),
            Some(Ok(calibration)) => calibration,
        };
        let histograms = self.results.sites.iter().flat_map(|results| {
            let histogram = |(plan, waits): (&Plan, &Waits)| {
                json!({
                    "strategy": plan.strategy.name,
                    "distance": plan.distance,
                    "placement": results.site.placement.name(),
                    "memory": results.site.policy.name(),
                    "counts": waits.headers,
                    "mean_ns": waits.mean_header_nanos(),
                    "lines_read": waits.reads,
                    "reads_absent": waits.absent,
                    "absent_percent": waits.absent_percent(),
                })
            };
            self.experiment.plans.iter().zip(&results.waits).map(histogram)
        });
        json!({
            "query": self.experiment.queries[0].text(),
            "levels": ["cache", "memory"],
            "edges_ns": [calibration.edge_nanos],
            "calibration": {
                "memory_ns": calibration.memory_nanos,
                "recognized": [calibration.read_cached, 1.0 - calibration.false_cached],
            },
            "histograms": histograms.collect::<Vec<_>>(),
            "note": BIAS_OF_STOPPING,
        })
    }
}

fn site(results: &SiteResults) -> Value {
    json!({
        "placement": results.site.placement.name(),
        "memory": results.site.policy.name(),
        "unavailable": results.site.layout.as_ref().err(),
        "huge_page_share": results.actual.huge_page_share,
        "node_shares": results.actual.nodes,
    })
}

/// One result as JSON. `query` is `None` for the total of all queries.
fn row(
    site: &Site,
    query: Option<String>,
    plan: Option<Plan>,
    comparison: Option<&Comparison>,
    timing: Option<&Timing>,
) -> Value {
    let mut row = json!({
        "strategy": plan.map_or(PLAIN_READ, |plan| plan.strategy.name),
        "query": query,
        "placement": site.placement.name(),
        "memory": site.policy.name(),
        "distance": plan.and_then(|plan| plan.distance),
        "reconstruction": plan.is_some_and(|plan| plan.strategy.is_reconstruction),
        "rounds": comparison.map_or(0, Comparison::rounds),
        "median_seconds": timing.map(|timing| timing.seconds),
    });
    Ratio::put_difference(timing.map(|timing| timing.to_first), &mut row);
    Ratio::put_verdict(timing.map(|timing| timing.to_first), &mut row);
    let mut put = |name, ratio| Ratio::put(ratio, name, &mut row);
    put("ratio", timing.map(|timing| timing.to_first));
    put("ratio_to_plain_read", timing.and_then(|timing| timing.to_plain_read));
    put("control_ratio", comparison.map(|comparison| comparison.control));

    let measured = timing.map(|timing| &timing.measured);
    let mut counts = measured.map_or([None; 5], |it| it.counts);
    counts[0] = counts[0].map(|nanos| nanos / 1e9);
    let mut counters = json!({ "cpu_seconds": measured.and_then(|it| it.cpu_seconds) });
    COUNTER_FIELDS.into_iter().zip(counts).for_each(|(name, count)| counters[name] = json!(count));
    counters["llc_miss_percent"] = json!(timing.and_then(Timing::miss_percent));
    row["counters"] = counters;
    row["counters_scaled"] = json!(measured.is_some_and(|it| it.is_scaled));
    row["seconds_by_round"] = json!(measured.map(|it| &it.seconds_by_round));
    row["unavailable"] = json!(site.layout.as_ref().err());
    row
}
