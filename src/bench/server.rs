//! Timing one query on several builds of the server, or under several settings, with no probe.
//!
//! Each turn starts its server afresh and stops it again. So only one runs at a time, and the luck of
//! where a server's memory lies changes from round to round, where the intervals can see it.

use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use super::comparison::{Comparison, Timing, VERDICT_KEY};
use super::document::Block;
use super::interleave::{Interleaver, Runner};
use super::interval::Family;
use super::stats::Ratio;
use super::warnings::few_rounds;
use crate::capture::cluster::Cluster;
use crate::capture::{Answer, Query, Session, Setting};
use crate::machine::host::Host;
use crate::progress::{Cancelled, Progress};
use crate::scan::io::Cache;
use crate::text::{counted, printable, seconds, with_header};
use crate::warning::Warning;

/// With more candidates than this, the table is quicker to read than a sentence for each.
const MAX_FINDINGS: usize = 3;

pub struct Candidate {
    /// The build's folder, as it was typed.
    pub server: String,
    /// A short name that no other candidate has.
    pub label: String,
    /// A position among the experiment's clusters.
    pub cluster: usize,
    pub settings: Vec<Setting>,
}

pub struct Experiment {
    pub clusters: Vec<Cluster>,
    /// The first is the baseline.
    pub candidates: Vec<Candidate>,
    pub query: Query,
    pub database: Option<String>,
    pub is_cold: bool,
    pub rounds: usize,
}

/// What a candidate's server said and did on its latest turn.
#[derive(Clone, Default)]
struct Observed {
    version: String,
    plan: Vec<String>,
    answer: Answer,
}

pub struct Results {
    /// `None` if no round has ended.
    comparison: Option<Comparison>,
    observed: Vec<Observed>,
    pub is_interrupted: bool,
}

struct Turns<'a> {
    experiment: &'a mut Experiment,
    progress: &'a Progress,
    /// The session of the turn under way.
    session: Option<Session>,
    time: Duration,
    observed: Vec<Observed>,
    failure: Option<anyhow::Error>,
}

impl Turns<'_> {
    fn time_once(&mut self, number: usize) -> Result<()> {
        let Experiment { clusters, candidates, query, database, is_cold, .. } = self.experiment;
        // The control is the baseline again.
        let (number, progress) = (number % candidates.len(), self.progress);
        let (candidate, cache) =
            (&candidates[number], if *is_cold { Cache::Cold } else { Cache::Resident });
        let cluster = &mut clusters[candidate.cluster];
        let session = match self.session.take().filter(|_| !*is_cold) {
            Some(session) => Ok(session),
            None => cluster.prepare(
                &candidate.settings,
                database.as_deref(),
                query,
                Some(cache),
                progress,
            ),
        };
        let timed = session
            .and_then(|mut session| Ok((session.run(&|| progress.check().is_ok())?, session)));
        let ((time, answer), session) =
            timed.map_err(|error| cluster.explained(error).context(candidate.label.clone()))?;
        self.observed[number] =
            Observed { version: session.facts.version(), plan: session.plan.nodes.clone(), answer };
        (self.time, self.session) = (self.time + time, Some(session));
        Ok(())
    }
}

impl Runner for Turns<'_> {
    fn run(&mut self, candidate: usize, _: usize) -> Result<(), Cancelled> {
        self.failure = self.time_once(candidate).err();
        self.progress.check().and(self.failure.as_ref().map_or(Ok(()), |_| Err(Cancelled)))
    }

    fn take_own_time(&mut self) -> Option<Duration> {
        Some(std::mem::take(&mut self.time))
    }

    fn turn_ended(&mut self, _: usize, _: usize, _: f64) {
        self.session = None;
        self.experiment.clusters.iter_mut().for_each(Cluster::stop);
        let _ = self.progress.report(self.progress.done() + 1);
    }
}

impl Experiment {
    /// Times the candidates and a control. If it is cancelled, the whole rounds so far are kept.
    pub fn run(&mut self, progress: &Progress) -> Result<Results> {
        let (count, rounds) = (self.candidates.len(), self.rounds);
        progress.set_total(((rounds + 1) * (count + 1)) as u64);
        let (observed, time) = (vec![Observed::default(); count], Duration::ZERO);
        let mut turns =
            Turns { experiment: self, progress, session: None, time, observed, failure: None };
        let mut interleaver = Interleaver::new(count + 1, 1, fastrand::u64(..));
        let _ = (0..rounds).try_for_each(|_| interleaver.round(None, &mut turns));
        let is_interrupted = progress.check().is_err();
        turns.failure.filter(|_| !is_interrupted).map_or(Ok(()), Err)?;
        let comparison = Comparison::of_samples(&interleaver.samples, count, Family(count));
        Ok(Results { comparison, observed: turns.observed, is_interrupted })
    }

    fn cache(&self) -> Cache {
        if self.is_cold { Cache::Cold } else { Cache::Warm }
    }

    /// A row for each candidate.
    pub fn rows(&self, results: &Results) -> Vec<Value> {
        let comparison = results.comparison.as_ref();
        let row = |(number, (candidate, observed)): (usize, (&Candidate, &Observed))| {
            let timing = comparison.map(|it| &it.timings[number]);
            let mut row = json!({
                "server": candidate.server,
                "server_version": observed.version,
                "settings": candidate.settings.iter().join(" "),
                "cache": self.cache().name(),
                "median_seconds": timing.map(|it| it.seconds),
            });
            Ratio::put(timing.map(|it| it.to_first), "ratio", &mut row);
            Ratio::put(comparison.map(|it| it.control), "control_ratio", &mut row);
            Ratio::put_difference(timing.map(|it| it.to_first), &mut row);
            Ratio::put_verdict(timing.map(|it| it.to_first), &mut row);
            row["provenance"] = json!("measured");
            row["rounds"] = json!(comparison.map_or(0, Comparison::rounds));
            row["seconds_by_round"] = json!(timing.map(|it| &it.measured.seconds_by_round));
            row
        };
        self.candidates.iter().zip(&results.observed).enumerate().map(row).collect()
    }

    pub fn report(&self, results: &Results, host: &Host, command: &str) -> Vec<Block> {
        let Some(comparison) = &results.comparison else {
            return vec![Block::Paragraph("No round has ended, so there are no times.".into())];
        };
        let before = match self.is_cold {
            true => "cold: shared_buffers was empty, and the tables were out of the OS cache",
            false => "warm: the query had just run once",
        };
        let rounds = counted(comparison.rounds() as u64, "round");
        let facts = vec![
            ("machine", host.text()),
            ("command", command.into()),
            ("query", printable(&self.query.sql.split_whitespace().join(" "))),
            ("plan", results.observed[0].plan.join(", ")),
            ("cache", before.into()),
            (
                "measured",
                format!("{rounds} in shuffled turns, each on a server just started, with no probe"),
            ),
        ];
        let names = self.candidates.iter().zip(&results.observed).map(|(candidate, observed)| {
            [candidate.label.clone(), observed.version.split(' ').next().unwrap_or_default().into()]
        });
        let names = names.chain([["control".into(), String::new()]]);
        let row = |(number, ([label, version], timing)): (usize, ([String; 2], &Timing))| {
            let verdict = if number == 0 { "baseline" } else { timing.verdict().name() };
            let ratio = if number == 0 { "1.00".into() } else { timing.to_first.to_string() };
            [label, version, seconds(timing.seconds), ratio, verdict.into()]
        };
        let table = with_header(
            ["server", "version", "median", "ratio (95%)", "verdict"],
            names.zip(comparison.all()).enumerate().map(row),
        );
        let finding = |(candidate, timing): (&Candidate, &Timing)| {
            format!("{} {}.", candidate.label, timing.to_first.finding(&self.candidates[0].label))
        };
        let findings = self.candidates.iter().zip(&comparison.timings).skip(1).map(finding);
        let findings =
            Some(findings).filter(|it| it.len() <= MAX_FINDINGS).map(|mut it| it.join(" "));
        let rest = [Block::Table(table), Block::Facts(facts), Block::Paragraph(VERDICT_KEY.into())];
        findings.map(Block::Paragraph).into_iter().chain(rest).collect()
    }

    pub fn warnings(&self, results: &Results) -> Vec<Warning> {
        let Some(comparison) = &results.comparison else { return Vec::new() };
        let first = &results.observed[0];
        let differing = |differs: &dyn Fn(&Observed) -> bool| {
            let others = self.candidates.iter().zip(&results.observed).filter(|it| differs(it.1));
            Some(others.map(|it| &it.0.label).join(", ")).filter(|names| !names.is_empty())
        };
        let answers = differing(&|it| it.answer != first.answer).map(|names| {
            Warning::timing(
                format!("{names} returned other rows than the first server"),
                "check the build, unless the query's result may vary",
            )
        });
        let plans = differing(&|it| it.plan != first.plan).map(|names| {
            Warning::timing(
                format!("{names} had another plan than the first server"),
                "to compare one scan, fix the plan with --set",
            )
        });
        [answers, plans, few_rounds(comparison.rounds())].into_iter().flatten().collect()
    }
}
