//! Sequential strategies against each other, and against a plain read of the same bytes.

use anyhow::{Result, ensure};

use super::interleave::interleave;
use super::plain_read::plain_read;
use super::stats::{Ratio, median};
use crate::progress::Progress;
use crate::query::Query;
use crate::scan::seq::{Scanner, Strategy};
use crate::scan::{Outcome, Subject};

pub const PLAIN_READ: &str = "plain-read";

/// The queries of Freund's message, as `--select` and `--where`.
pub const MESSAGE_QUERIES: [(&str, Option<&str>); 3] =
    [("count(*)", Some("c is not null")), ("sum(a), sum(b), sum(c)", None), ("sum(c)", None)];

pub struct Timing {
    pub name: &'static str,
    pub is_reconstruction: bool,
    pub median_seconds: f64,
    pub median_cpu_seconds: f64,
    pub to_first: Ratio,
    pub to_plain_read: Ratio,
}

pub struct Comparison {
    /// The strategies in the order given, then the plain read.
    pub timings: Vec<Timing>,
    /// What every run of every strategy found.
    pub outcome: Outcome,
}

pub fn compare(
    subject: &Subject,
    query: &Query,
    strategies: &[&'static Strategy],
    rounds: usize,
    progress: &Progress,
) -> Result<Comparison> {
    let relation = &subject.source.relation;
    let mut first_outcome = None;
    let mut all_agree = true;
    let samples = interleave(strategies.len() + 1, rounds, progress, |contestant| {
        let Some(strategy) = strategies.get(contestant) else {
            return plain_read(relation, subject.kernel);
        };
        let mut scanner = Scanner::new(subject, query, strategy);
        scanner.scan(0..relation.pages());
        let outcome = scanner.finish();
        all_agree &= *first_outcome.get_or_insert_with(|| outcome.clone()) == outcome;
    })?;
    ensure!(
        all_agree,
        "runs gave different results; if a server is writing to the file, copy it first"
    );

    let (first, plain) = (&samples[0].wall, &samples[strategies.len()].wall);
    let labels = strategies.iter().map(|strategy| (strategy.name, strategy.is_reconstruction));
    let timings = (labels.chain([(PLAIN_READ, false)]).zip(&samples))
        .map(|((name, is_reconstruction), samples)| Timing {
            name,
            is_reconstruction,
            median_seconds: median(&samples.wall),
            median_cpu_seconds: median(&samples.cpu),
            to_first: Ratio::of(&samples.wall, first),
            to_plain_read: Ratio::of(&samples.wall, plain),
        })
        .collect();
    Ok(Comparison { timings, outcome: first_outcome.unwrap_or_else(|| Outcome::new(query)) })
}
