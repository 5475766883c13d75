//! A sweep: settings that take turns within each cell, and which of them won.

use itertools::{Itertools, chain, iproduct};

use super::{Comparison, Grid, Results};
use crate::bench::document::Block;
use crate::bench::stats::{Ratio, Verdict};
use crate::scan::bitmap::WorkMem;
use crate::scan::io::{IoMethod, Variant};
use crate::text::{counted, grouped, seconds, with_header};

/// What takes turns in a cell: a variant, with a value of each setting that is swept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Candidate {
    pub variant: Variant,
    pub io_method: Option<IoMethod>,
    pub eic: Option<u16>,
    pub work_mem: Option<WorkMem>,
}

impl From<Variant> for Candidate {
    fn from(variant: Variant) -> Self {
        Self { variant, io_method: None, eic: None, work_mem: None }
    }
}

impl Candidate {
    /// Every combination. A setting with fewer than two values is not swept.
    pub fn all(
        variants: &[Variant],
        methods: &[IoMethod],
        eics: &[u16],
        sizes: &[WorkMem],
    ) -> Vec<Self> {
        fn swept<T: Copy>(values: &[T]) -> Vec<Option<T>> {
            if values.len() > 1 { values.iter().copied().map(Some).collect() } else { vec![None] }
        }
        iproduct!(variants, swept(methods), swept(eics), swept(sizes))
            .map(|(&variant, method, eic, work_mem)| Self {
                variant,
                io_method: method.filter(|_| variant.takes_io_method()),
                eic,
                work_mem,
            })
            .unique()
            .collect()
    }

    /// As in `stream18, worker, eic 8, 64kB`.
    pub fn name(self) -> String {
        self.after(self.variant.name().into())
    }

    /// The name, with the star that marks a reconstruction.
    pub fn label(self) -> String {
        self.after(self.variant.label())
    }

    fn after(self, variant: String) -> String {
        let method = self.io_method.map(|method| method.name().into());
        let (eic, size) =
            (self.eic.map(|eic| format!("eic {eic}")), self.work_mem.map(|it| it.to_string()));
        chain!([variant], method, eic, size).join(", ")
    }
}

/// A cell's candidates by their positions, the one with the lowest median first.
pub struct Ranking(Vec<Place>);

struct Place {
    position: usize,
    to_fastest: Ratio,
}

impl Ranking {
    pub fn of(cell: &Comparison, grid: &Grid) -> Self {
        let order = (0..cell.timings.len())
            .sorted_by(|&a, &b| cell.timings[a].seconds.total_cmp(&cell.timings[b].seconds));
        let (order, estimator) = (
            Vec::from_iter(order),
            grid.family().estimator(cell.all().map(|it| &it.measured.seconds_by_round[..])),
        );
        let rounds = |position: usize| &cell.timings[position].measured.seconds_by_round;
        let place = |&position: &usize| Place {
            position,
            to_fastest: estimator.ratio(rounds(position), rounds(order[0])),
        };
        Self(order.iter().map(place).collect())
    }

    /// The fastest candidate's rank is 1.
    pub fn rank(&self, position: usize) -> usize {
        1 + self.0.iter().take_while(|place| place.position != position).count()
    }

    /// Whether the candidate is the fastest, or the rounds do not show it to be slower than that one.
    pub fn is_level(&self, position: usize) -> bool {
        self.0[self.rank(position) - 1].to_fastest.verdict() != Verdict::Slower
    }

    fn verdict(&self, grid: &Grid) -> String {
        let fastest = grid.candidates[self.0[0].position].label();
        let counts = self.0[1..].iter().counts_by(|place| place.to_fastest.verdict());
        let [same, open] = [Verdict::Same, Verdict::Inconclusive]
            .map(|it| counts.get(&it).copied().unwrap_or(0) as u64);
        match (same, open) {
            (0, 0) => format!("The winner is {fastest}: every other setting was slower."),
            (_, 0) => format!(
                "The fastest was {fastest}, and {} took the same time.",
                counted(same, "other setting")
            ),
            _ => format!(
                "No setting won. The lowest median was that of {fastest}, but its lead over {} is inconclusive; more --rounds may tell.",
                counted(open, "other setting")
            ),
        }
    }
}

/// A verdict and a table for each cell.
pub fn report(grid: &Grid, results: &Results) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (number, cell) in grid.cells.iter().enumerate() {
        let matches =
            cell.workload.matches().map(|matches| format!("matches {}", grouped(matches)));
        let eic = grid.candidates[0].eic.is_none().then(|| format!("eic {}", cell.eic));
        let rest = [cell.cache.name().into(), counted(cell.workers as u64, "worker")];
        blocks.push(Block::Heading(
            chain!([grid.name_of(cell).into()], matches, rest, eic).join(", "),
        ));
        let Some(comparison) = results.comparison(number) else {
            blocks.push(Block::Paragraph(format!(
                "n/a: {}.",
                results.gap(number).unwrap_or_default()
            )));
            continue;
        };
        let ranking = Ranking::of(comparison, grid);
        let row = |(rank, place): (usize, &Place)| {
            let timing = &comparison.timings[place.position];
            [
                grid.candidates[place.position].label(),
                seconds(timing.seconds),
                if rank == 0 { "1".into() } else { place.to_fastest.to_string() },
                if rank == 0 { String::new() } else { place.to_fastest.verdict().name().into() },
                timing.figure(|it| grouped(it.read_calls)),
            ]
        };
        let table = with_header(
            ["", "time", "× the fastest", "verdict", "reads"],
            ranking.0.iter().enumerate().map(row),
        );
        blocks.extend([Block::Paragraph(ranking.verdict(grid)), Block::Table(table)]);
    }
    blocks
}
