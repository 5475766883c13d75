//! The results of `bench seq`, for people and for programs.

use std::time::Duration;

use serde_json::{Value, json};

use super::seq::{Comparison, Timing};
use super::stats::Ratio;
use crate::machine::host::Host;
use crate::query::Query;
use crate::scan::Subject;
use crate::source::Placement;
use crate::text::{JSON_FORMAT, columns, counted, duration, field, size};

const CSV_COLUMNS: [&str; 9] = [
    "strategy",
    "query",
    "placement",
    "memory",
    "median_seconds",
    "ratio",
    "ratio_low",
    "ratio_high",
    "ratio_to_plain_read",
];

pub struct SeqReport<'a> {
    pub subject: &'a Subject,
    pub host: Host,
    pub rounds: usize,
    pub is_pinned: bool,
    pub asked_for_huge_pages: bool,
    pub results: Vec<(&'a Query, &'a Comparison)>,
}

impl SeqReport<'_> {
    pub fn json(&self) -> Value {
        json!({
            "format": JSON_FORMAT,
            "version": env!("CARGO_PKG_VERSION"),
            "machine": self.host,
            "kernel": self.subject.kernel.name(),
            "pages": self.subject.source.relation.pages(),
            "rounds": self.rounds,
            "pinned": self.is_pinned,
            "results": self.rows().collect::<Vec<_>>(),
        })
    }

    /// The header, then a row for each result.
    pub fn csv(&self) -> Vec<Vec<String>> {
        let rows = self.rows().map(|row| CSV_COLUMNS.map(|name| field(&row[name])).into());
        [CSV_COLUMNS.map(String::from).into()].into_iter().chain(rows).collect()
    }

    fn rows(&self) -> impl Iterator<Item = Value> {
        self.results.iter().flat_map(move |(query, comparison)| {
            comparison.timings.iter().map(move |timing| {
                json!({
                    "strategy": timing.name,
                    "query": query.text(),
                    "placement": self.subject.source.relation.placement().name(),
                    // No policy is set, so pages land wherever the kernel puts them.
                    "memory": "default",
                    "median_seconds": timing.median_seconds,
                    "ratio": timing.to_first.value,
                    "ratio_low": timing.to_first.low,
                    "ratio_high": timing.to_first.high,
                    "ratio_to_plain_read": timing.to_plain_read.value,
                    "counters": { "cpu_seconds": timing.median_cpu_seconds },
                })
            })
        })
    }

    pub fn table(&self) -> String {
        let relation = &self.subject.source.relation;
        let mut text = format!(
            "{}: {} ({}), placement {}{}\nmeasured on {} with {}: medians of {} interleaved rounds{}\n",
            self.subject.source.name,
            counted(relation.pages() as u64, "page"),
            size(relation.bytes()),
            relation.placement().name(),
            if self.asked_for_huge_pages && relation.placement() != Placement::File {
                ", huge pages asked for"
            } else {
                ""
            },
            self.host.cpu.as_deref().unwrap_or(self.host.arch),
            self.subject.kernel.name(),
            self.rounds,
            if self.is_pinned { ", pinned" } else { "" },
        );
        for (query, comparison) in &self.results {
            let baseline = format!("× {} (95%)", comparison.timings[0].name);
            let header =
                vec!["strategy".into(), "time".into(), baseline, "× plain-read (95%)".into()];
            let rows: Vec<_> =
                [header].into_iter().chain(comparison.timings.iter().map(table_row)).collect();
            text += &format!("\nselect {}\n{}", query.text(), columns(&rows));
        }
        text += "\n";
        if self
            .results
            .iter()
            .flat_map(|(_, comparison)| &comparison.timings)
            .any(|timing| timing.is_reconstruction)
        {
            text += "* A reconstruction from the message's description.\n";
        }
        text + "Times cover the page step and the query: no executor, buffer manager or locks.\n"
    }
}

fn table_row(timing: &Timing) -> Vec<String> {
    let ratio = |Ratio { value, low, high }| format!("{value:.2} ({low:.2}-{high:.2})");
    vec![
        format!("{}{}", timing.name, if timing.is_reconstruction { " *" } else { "" }),
        duration(Duration::from_secs_f64(timing.median_seconds)),
        ratio(timing.to_first),
        ratio(timing.to_plain_read),
    ]
}
