//! Whether a scan's result is sure to be the server's. One that is not is withheld.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::{Outcome, ScanContext, ScanInput};
use crate::heap::checksum::Check;
use crate::query::{Query, Row};
use crate::source::Origin;
use crate::text::counted;
use crate::warning::{Kind, Warning};

pub struct Exactness {
    /// Why the result is not exact. Empty if it is.
    pub reasons: Vec<Warning>,
    /// The possible row counts, if only some tuples' visibility is unknown.
    pub bounds: Option<RangeInclusive<u64>>,
}

impl ScanInput {
    pub fn is_exact(&self, outcome: &Outcome) -> bool {
        self.context.inexact_reasons(&self.query, outcome).is_empty()
    }
}

impl ScanContext {
    /// All warnings that are known before any scan of `query`.
    pub fn warnings(&self, query: &Query) -> Vec<Warning> {
        let is_one_page = self.verifies && self.source.relation.pages() == 1;
        let checksum = (is_one_page && self.source.checksum(0) == Check::StaleOrDamaged).then(|| {
            Warning::new(
                Kind::UncertainChecksum,
                "the page fails its checksum, so it is damaged or was dumped from a server's memory",
                "if get_raw_page gave it, add --verify=off",
            )
        });
        let known =
            self.source.warnings.iter().chain(&self.snapshot_warning).chain(&query.warnings);
        known.cloned().chain(checksum).unique().collect()
    }

    /// Every reason why `outcome` may not be the server's answer.
    pub fn inexact_reasons(&self, query: &Query, outcome: &Outcome) -> Vec<Warning> {
        let mut reasons = self.warnings(query);
        reasons.retain(Warning::makes_inexact);
        reasons.extend(self.scan_warnings(outcome));
        reasons
    }

    /// The warnings that only a scan can find.
    pub fn scan_warnings(&self, outcome: &Outcome) -> impl Iterator<Item = Warning> + use<> {
        let damage = (outcome.damage.count > 0).then(|| {
            let cause =
                format!("{} could not be read", counted(outcome.damage.count, "damaged page"));
            Warning::new(Kind::DamagedPages, cause, "--inexact gives the result of the others")
        });
        let default = outcome.guesses.default.then(|| {
            Warning::new(
                Kind::ColumnDefault,
                "some rows are older than a column of the query, and only the catalogs have its value in them",
                "open the table in its data directory, or with --dsn",
            )
        });
        let encoding = outcome.guesses.encoding.then(|| {
            Warning::new(Kind::Encoding, "some text is not UTF8", "give the database's --encoding")
        });
        let printed = (!outcome.totals.is_text_exact()).then(|| {
            let cause = "the result has a character that the server may convert otherwise";
            Warning::new(Kind::Encoding, cause, "ask the server for it")
        });
        let unknown = (outcome.assumed > 0).then(|| self.unknown_visibility(outcome.assumed));
        [damage, unknown, default, encoding, printed].into_iter().flatten()
    }

    pub fn unknown_visibility(&self, tuples: u64) -> Warning {
        let (why, remedy) = match (&self.source.origin, &self.snapshot) {
            (Origin::Server(own), Some(snapshot)) if own == snapshot => (
                "the server did not list the subtransactions that were running",
                "fetch again, as a superuser",
            ),
            (_, Some(snapshot)) if snapshot.hides_running() => (
                "this snapshot does not list all that was running, as one from a standby does not",
                "leave --snapshot out",
            ),
            _ if !self.source.status.is_available() => {
                ("no hint bit says how their transactions ended", "give --pgdata DIR, or use --dsn")
            }
            (Origin::Server(_), Some(_)) => (
                "a server tells which subtransactions were running only for its own snapshot",
                "leave --snapshot out",
            ),
            (_, Some(_)) => (
                "nothing says whether their transactions had ended by the snapshot",
                "leave --snapshot out, or use --dsn",
            ),
            (_, None) => (
                "the status files do not say how their transactions ended",
                "use --dsn, or the files of a server that was stopped cleanly",
            ),
        };
        let cause = format!("{} may or may not be visible, since {why}", counted(tuples, "tuple"));
        Warning::new(Kind::UnknownTransactions, cause, remedy)
    }

    /// As [`Self::inexact_reasons`], but where only some tuples' visibility is unknown it reads the
    /// table again, to see whether any of those meets the condition.
    pub fn exactness(&self, query: &Query, outcome: &Outcome) -> Exactness {
        let reasons = self.inexact_reasons(query, outcome);
        if !matches!(reasons[..], [Warning { kind: Kind::UnknownTransactions, .. }]) {
            return Exactness { reasons, bounds: None };
        }
        match self.sure_and_unsure_rows(query) {
            [_, 0] => Exactness { reasons: Vec::new(), bounds: None },
            [sure, unsure] => Exactness {
                reasons: vec![self.unknown_visibility(unsure)],
                bounds: Some(sure..=sure + unsure),
            },
        }
    }

    fn sure_and_unsure_rows(&self, query: &Query) -> [u64; 2] {
        let (mut checker, mut row, mut counts) = (self.checker(), Row::new(query), [0; 2]);
        for page in self.source.relation.pass_from(0).flat_map(|index| self.page(index)) {
            for (_, tuple) in page.valid_tuples() {
                let visibility = if page.is_all_visible() {
                    Some(true)
                } else {
                    checker.verdict(tuple).visibility()
                };
                row.guesses = Default::default();
                let met =
                    row.locate(query, tuple).and_then(|()| row.meets(&query.conditions, tuple));
                let is_rejected = met == Ok(false) && row.guesses == Default::default();
                if visibility != Some(false) && !is_rejected {
                    counts[usize::from(visibility.is_none())] += 1;
                }
            }
        }
        counts
    }
}
