//! Printing how a scan got its blocks, for `bitmap` and for `scan` through a stream.

use std::time::Duration;

use itertools::{Itertools, chain};
use serde_json::{Value, json};

use super::output::warn;
use super::tracing::TraceOptions;
use crate::machine::host;
use crate::scan::io::{Account, Finding, IoMethod, Report, Settings, Work};
use crate::scan::worker_name;
use crate::source::Source;
use crate::text::{as_sentence, columns, counted, duration, grouped, hanging, mean, with_header};

pub struct IoReport<'a> {
    pub settings: Settings,
    pub report: &'a Report,
    pub source: &'a Source,
    pub is_traced: bool,
}

impl IoReport<'_> {
    /// Warns of whatever makes the time less than it seems.
    pub fn warn(&self) {
        let Self { settings, report, source, .. } = *self;
        let tracing = self.is_timed_with_tracing().then(TraceOptions::time_warning);
        let crowding = settings.oversubscription(host::cores());
        chain!(tracing, report.warnings(), settings.copy_warning(source), crowding)
            .for_each(|it| warn(&it));
    }

    fn is_timed_with_tracing(&self) -> bool {
        self.is_traced && self.settings.schedule_seed.is_none()
    }

    /// Whether a cold scan read a temporary copy of a server's pages.
    fn is_copy(&self) -> bool {
        self.settings.copy_warning(self.source).is_some()
    }

    /// `mean_counter` and `mean_distance`, of which a variant has one.
    pub fn means(&self) -> [Option<f64>; 2] {
        let believed = self.report.statistics.mean_believed();
        if self.settings.variant.is_stream() { [None, believed] } else { [believed, None] }
    }

    pub fn seconds(&self) -> Option<f64> {
        self.report.time().ok().map(|time| time.as_secs_f64())
    }

    /// The command's `own` fields, and then those that both commands have.
    pub fn json(&self, mut own: Value) -> Value {
        let Self { settings, report, .. } = *self;
        let worker = |account: &Account| {
            let mut fields = json!({
                "pages": account.statistics.pages(),
                "advice_calls": account.statistics.advice_calls,
                "late_advice_calls": account.statistics.late_advice_calls,
                "unused_advice_calls": account.statistics.unused_advice_calls,
                "voluntary_switches": account.usage.map(|usage| usage.voluntary),
                "involuntary_switches": account.usage.map(|usage| usage.involuntary),
            });
            for work in Work::ALL {
                let spent = report.spent(account, work, settings);
                fields[format!("{}_seconds", work.name())] =
                    json!(spent.as_ref().map(Duration::as_secs_f64));
            }
            fields
        };
        let stream = Some(report.statistics.stream).filter(|_| settings.variant.is_stream());
        let shared = json!({
            "reconstruction": settings.variant.is_reconstruction(),
            "io_method": settings.method().name(),
            "io_combine_limit": stream.map(|_| settings.io_combine_limit),
            "max_pins": stream.map(|_| settings.max_pins),
            "cache": settings.cache.name(),
            "hits": settings.hits.map(|hits| hits.to_string()),
            "not_cold": report.not_cold,
            "traced": self.is_traced,
            "temporary_copy": self.is_copy(),
            "lacked_advice": report.lacked_advice,
            "schedule_seed": settings.schedule_seed,
            "read_calls": report.statistics.read_calls,
            "mean_distance": self.means()[1],
            "prefetch_avg": stream.map(|it| it.prefetch_avg()),
            "prefetch_max": stream.map(|it| it.prefetch_max),
            "prefetch_capacity": stream.map(|it| it.capacity),
            "io_count": stream.map(|it| it.io_count),
            "io_waits": stream.map(|it| it.io_waits),
            "io_size": stream.map(|it| it.io_size()),
            "io_in_progress": stream.map(|it| it.io_in_progress()),
            "fallback_reads": stream.map(|it| it.fallback_reads),
            "reads_by_io_worker": Vec::from_iter(self.io_workers()),
            "finding": self.finding(),
            "by_worker": Vec::from_iter(report.accounts.iter().map(worker)),
        });
        shared
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(name, value)| own[name] = value.clone());
        own
    }

    fn io_workers(&self) -> impl Iterator<Item = u64> {
        self.report.io_accounts.iter().map(|account| account.statistics.read_calls)
    }

    fn finding(&self) -> String {
        as_sentence(&Finding::of(self.settings, &self.report.statistics).text)
    }

    /// The variant and its settings, as in `stream18 with the leader and 4 workers, eic 8`.
    pub fn scanner(&self) -> String {
        let Settings { variant, workers, eic, io_method, .. } = self.settings;
        format!(
            "{}{} with the leader and {}, eic {eic}{}",
            variant.name(),
            if variant.is_reconstruction() { " (a reconstruction)" } else { "" },
            counted(workers as u64, "worker"),
            if variant.takes_io_method() {
                format!(", io_method {}", io_method.name())
            } else {
                String::new()
            },
        )
    }

    /// All that follows the heading. The command's own `counts` come first, and `time` labels the time.
    pub fn prose(&self, counts: Vec<(&str, u64)>, time: &str) -> String {
        let Self { settings, report, .. } = *self;
        let (statistics, is_stream) = (report.statistics, settings.variant.is_stream());
        let count = |label, count: u64, is_shown: bool| is_shown.then(|| (label, grouped(count)));
        let (skips, has_io_workers) = (settings.skip_fetch, settings.method() == IoMethod::Worker);
        let has_counter = !is_stream && !settings.is_sequential;
        let rows = [
            count("read calls", statistics.read_calls, true),
            count("  by I/O workers", self.io_workers().sum(), has_io_workers),
            count(
                "  that their queue did not take",
                statistics.stream.fallback_reads,
                has_io_workers,
            ),
            count("advice calls", statistics.advice_calls, true),
            count(
                "  for a block already claimed",
                statistics.late_advice_calls,
                statistics.advice_calls > 0,
            ),
            count("  for a block never read", statistics.unused_advice_calls, skips),
            count("needed advice withheld", statistics.withheld_advice, skips),
            count("iterators out of sync", statistics.out_of_sync, has_counter),
            has_counter.then(|| ("mean prefetch_pages", mean(statistics.mean_believed()))),
            is_stream.then(|| ("mean distance", mean(statistics.mean_believed()))),
            (is_stream || has_counter).then(|| ("mean true lead", mean(statistics.mean_lead()))),
            Some((time, report.time().map_or_else(|why| format!("n/a ({why})"), duration))),
        ];
        let rows = chain(
            counts.into_iter().map(|(label, n)| (label, grouped(n))),
            rows.into_iter().flatten(),
        );
        let table =
            columns(&Vec::from_iter(rows.map(|(label, value)| vec![format!("  {label}"), value])));
        let conditions = format!(
            "{}{}, {}{}:",
            settings.provenance(),
            if self.is_timed_with_tracing() { " with tracing" } else { "" },
            if report.not_cold.is_some() { "not cold".into() } else { settings.conditions() },
            if self.is_copy() { ", on a temporary copy on this machine" } else { "" },
        );
        let parts = [
            Some(hanging("", &conditions, 80) + &table),
            self.explained(),
            Some(self.accounts()),
            Some(hanging("", &self.finding(), 80)),
        ];
        parts.iter().flatten().join("\n").trim_end().into()
    }

    /// A stream's figures, in the form of PostgreSQL 19's.
    fn explained(&self) -> Option<String> {
        let stream = Some(self.report.statistics.stream).filter(|it| it.prefetch_count > 0)?;
        let mut text = format!(
            "As 19's EXPLAIN (ANALYZE, IO) counts:\n  Prefetch: avg={:.2} max={} capacity={}\n",
            stream.prefetch_avg(),
            stream.prefetch_max,
            stream.capacity
        );
        if stream.io_count > 0 {
            text += &format!(
                "  I/O: count={} waits={} size={:.2} in-progress={:.2}\n",
                stream.io_count,
                stream.io_waits,
                stream.io_size(),
                stream.io_in_progress()
            );
        }
        Some(text)
    }

    fn accounts(&self) -> String {
        let Self { settings, report, .. } = *self;
        let row = |(number, account): (usize, &Account)| {
            let times = Work::ALL.map(|work| report.spent(account, work, settings).map(duration));
            let switches = account.usage.map(|usage| grouped(usage.switches()));
            let figures = chain(times, [switches]).map(|figure| figure.unwrap_or("n/a".into()));
            chain([worker_name(number), grouped(account.statistics.pages())], figures)
        };
        let header = chain!(["", "pages"], Work::ALL.map(Work::name), ["switches"]);
        let table = columns(&with_header(header, report.accounts.iter().enumerate().map(row)));
        let why = settings
            .schedule_seed
            .map(|_| "n/a: under a seeded schedule no lock is contended and no thread waits\n");
        table + why.unwrap_or_default()
    }
}
