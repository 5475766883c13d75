//! What a grid found: of the regression and its fix where it has them, and else of each variant.

use itertools::{Itertools, chain, iproduct};

use super::{Against, Grid, Results};
use crate::bench::document::Block;
use crate::scan::io::Variant;
use crate::text::{counted, grouped, mean, with_header};

pub const QUOTED: &str = "Quoted from Plageman's message: with patch 0010, some uncached queries at \
    4 workers and eic 8 were up to 30% slower, on 100 million cyclic rows.";

/// Up to this many cells are named in a sentence. More are counted.
const MAX_NAMED: usize = 3;

pub(super) fn report(grid: &Grid, results: &Results) -> Vec<Block> {
    let timed =
        Vec::from_iter((0..grid.cells.len()).filter(|&it| results.comparison(it).is_some()));
    let original = Vec::from_iter(timed.iter().copied().filter(|&it| grid.cells[it].is_original()));
    let position =
        |variant| grid.candidates.iter().position(|it| it.variant == variant).filter(|&it| it > 0);
    let findings = |variants: &[(usize, &str)], cells: &[usize]| {
        let finding = |(place, &(variant, role)): (usize, &(usize, &str))| {
            let against = match place == 0 || grid.against == Against::Previous {
                true => format!("Against {}, ", grid.candidates[grid.baseline_of(variant)].name()),
                false => String::new(),
            };
            let (name, verdicts) =
                (grid.candidates[variant].name(), verdicts(grid, results, variant, cells));
            format!("{against}{name}{role} was {verdicts}.")
        };
        variants.iter().enumerate().map(finding).join(" ")
    };
    match position(Variant::LATE_DECREMENT).filter(|_| !original.is_empty()) {
        Some(late) => {
            let fix = position(Variant::EARLY_DECREMENT);
            let variants = Vec::from_iter(chain(
                [(late, " (patch 0010)")],
                fix.map(|fix| (fix, " (the fix)")),
            ));
            let settings = "That is at Plageman's settings: cold, with 4 workers and eic 8.";
            vec![
                Block::Paragraph(format!("{} {settings}", findings(&variants, &original))),
                figures(grid, results, &original, &Vec::from_iter(variants.iter().map(|it| it.0))),
                Block::Paragraph(QUOTED.into()),
            ]
        }
        None if timed.is_empty() || grid.candidates.len() < 2 => Vec::new(),
        None => {
            let variants = Vec::from_iter((1..grid.candidates.len()).map(|variant| (variant, "")));
            vec![Block::Paragraph(findings(&variants, &timed))]
        }
    }
}

/// A cell's table, with the width of its range if the grid has several.
fn name(grid: &Grid, cell: usize) -> String {
    let width = grid.cells[cell].workload.matches().filter(|_| !grid.has_one_width());
    chain([grid.name_of(&grid.cells[cell]).into()], width.map(grouped)).join(" ")
}

/// As in `slower on uniform, and inconclusive on cyclic`, or `faster in 3 cells`.
fn verdicts(grid: &Grid, results: &Results, variant: usize, cells: &[usize]) -> String {
    let are_named = cells.len() <= MAX_NAMED && cells.iter().map(|&it| name(grid, it)).all_unique();
    let verdict =
        |&cell: &usize| Some((grid.change(results.comparison(cell)?, variant).verdict(), cell));
    let groups = cells.iter().filter_map(verdict).into_group_map().into_iter().sorted();
    let mut parts = Vec::from_iter(groups.map(|(verdict, cells)| match are_named {
        true => format!(
            "{} on {}",
            verdict.adjective(),
            cells.iter().map(|&it| name(grid, it)).join(" and ")
        ),
        false => format!("{} in {}", verdict.adjective(), counted(cells.len() as u64, "cell")),
    }));
    if let [_, .., last] = &mut parts[..] {
        last.insert_str(0, "and ");
    }
    parts.join(", ")
}

/// The variants' ratios in these cells, with the figures that explain them.
fn figures(grid: &Grid, results: &Results, cells: &[usize], variants: &[usize]) -> Block {
    let row = |(&cell, &variant): (&usize, &usize)| {
        let comparison = results.comparison(cell)?;
        let (timing, ratio) = (&comparison.timings[variant], grid.change(comparison, variant));
        Some([
            format!("{}, {}", name(grid, cell), grid.candidates[variant].name()),
            ratio.to_string(),
            ratio.verdict().name().into(),
            timing.figure(|it| mean(it.mean_believed())),
            timing.figure(|it| mean(it.mean_lead())),
        ])
    };
    let header = ["", "ratio (95%)", "verdict", "counter", "lead"];
    Block::Table(with_header(header, iproduct!(cells, variants).filter_map(row)))
}
