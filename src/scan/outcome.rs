//! What a scan of either kind found.

use crate::heap::{BlockNumber, Damage};
use crate::query::{Guesses, Query, Totals};
use crate::source::Relation;

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub totals: Totals,
    /// Tuples whose visibility rested on a guess.
    pub assumed: u64,
    pub guesses: Guesses,
    /// The damaged pages, which add nothing to the other fields.
    pub damage: DamageReport,
}

impl Outcome {
    pub fn new(query: &Query) -> Self {
        let (assumed, guesses, damage) = Default::default();
        Self { totals: Totals::new(query), assumed, guesses, damage }
    }

    /// Where the sum of a scan's parts starts: with the relation's missing blocks.
    pub fn before_parts(query: &Query, relation: &Relation) -> Self {
        let mut outcome = Self::new(query);
        outcome.damage.merge(DamageReport::of(relation.faults()));
        outcome
    }

    pub fn merge(&mut self, other: Self) {
        self.totals.merge(&other.totals);
        self.assumed += other.assumed;
        self.guesses.add(other.guesses);
        self.damage.merge(other.damage);
    }
}

/// The damaged pages: all counted, and as many named as bounded memory allows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DamageReport {
    pub count: u64,
    pub named: Vec<(BlockNumber, Damage)>,
    /// The block that is named first. A trace keeps this and the count alone.
    pub first: Option<BlockNumber>,
}

impl DamageReport {
    pub const MAX_NAMED: usize = 10_000;

    pub fn of(faults: &[(BlockNumber, Damage)]) -> Self {
        let first = faults.first().map(|&(block, _)| block);
        Self { count: faults.len() as u64, named: faults.to_vec(), first }
    }

    pub fn add(&mut self, block: BlockNumber, damage: Damage) {
        self.count += 1;
        self.first.get_or_insert(block);
        if self.named.len() < Self::MAX_NAMED {
            self.named.push((block, damage));
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.named.extend(other.named);
        self.named.sort_by_key(|&(block, _)| block);
        self.named.truncate(Self::MAX_NAMED);
        self.first = self.named.first().map(|&(block, _)| block);
    }
}
