//! Time against prefetch distance, as a plot in ASCII.

use super::{Comparison, Timing};
use crate::bench::document::{Block, EMAIL_WIDTH};
use crate::scan::seq::Plan;
use crate::text::seconds;

const ROWS: usize = 10;
const AXIS_WIDTH: usize = 7;
/// The default sweep, 0 to 64, has a column for each distance.
const COLUMNS: usize = EMAIL_WIDTH - AXIS_WIDTH;

/// The plans of each strategy that was swept, by their positions.
fn swept(plans: &[Plan]) -> impl Iterator<Item = std::ops::Range<usize>> {
    let mut start = 0;
    let runs = plans.chunk_by(|a, b| a.strategy.name == b.strategy.name).map(move |run| {
        start += run.len();
        start - run.len()..start
    });
    runs.filter(|run| run.len() > 1)
}

/// The plans that stand for a sweep in a table: each strategy's first, default and fastest.
pub(super) fn highlights(plans: &[Plan], comparison: &Comparison) -> Vec<usize> {
    let is_left_out = |n: usize| {
        swept(plans).any(|run| {
            let time = |&n: &usize| comparison.timings[n].seconds;
            let fastest = run.clone().min_by(|a, b| time(a).total_cmp(&time(b)));
            run.contains(&n)
                && n != run.start
                && Some(n) != fastest
                && !plans[n].has_default_distance()
        })
    };
    (0..plans.len()).filter(|&n| !is_left_out(n)).collect()
}

pub(super) fn plots(plans: &[Plan], comparison: &Comparison) -> Vec<Block> {
    let baseline = comparison.timings[0].seconds;
    let plot = |run: std::ops::Range<usize>| {
        let strategy = plans[run.start].strategy;
        let unit = strategy.distance.map_or("", |distance| distance.unit);
        let distances = plans[run.clone()].iter().map(|plan| plan.distance.unwrap_or(0).into());
        let points: Vec<(usize, &Timing)> = distances.zip(&comparison.timings[run]).collect();
        let mut lines = draw(&points, baseline);
        let key = "- the baseline   * faster or slower   ~ the same   ? inconclusive";
        lines.push(format!("{:AXIS_WIDTH$}{key}", ""));
        [
            Block::Heading(format!("{}: median time against distance, in {unit}s", strategy.name)),
            Block::Picture(lines),
        ]
    };
    swept(plans).flat_map(plot).collect()
}

/// `points` rise in distance, and there are at least two.
fn draw(points: &[(usize, &Timing)], baseline: f64) -> Vec<String> {
    let times = points.iter().map(|(_, timing)| timing.seconds).chain([baseline]);
    let (low, high) = (times.clone().fold(f64::MAX, f64::min), times.fold(0.0, f64::max));
    let row_of = |time: f64| ((high - time) / (high - low) * (ROWS - 1) as f64).round() as usize;
    let (first, last) = (points[0].0, points[points.len() - 1].0);
    let column_of = |distance: usize| (distance - first) * (COLUMNS - 1) / (last - first);

    let mut grid = [[' '; COLUMNS]; ROWS];
    grid[row_of(baseline)].fill('-');
    for &(distance, timing) in points {
        let mark = timing.verdict().mark().chars().next().unwrap_or('*');
        grid[row_of(timing.seconds)][column_of(distance)] = mark;
    }
    // The unit goes above the axis, to leave the columns to the plot.
    let top = seconds(high);
    let (number, unit) = top.split_once(' ').unwrap_or_default();
    let factor = number.parse().unwrap_or(0.0) / high;
    let decimals = number.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let mut lines = vec![format!("{unit:>5}")];
    lines.extend(grid.iter().enumerate().map(|(row, cells)| {
        let time = high - (high - low) * row as f64 / (ROWS - 1) as f64;
        let label =
            if row % 3 == 0 { format!("{:.decimals$}", time * factor) } else { String::new() };
        format!("{label:>5} |{}", String::from_iter(cells))
    }));
    lines.push(format!("{:5} +{}", "", "-".repeat(COLUMNS)));
    let mut labels = String::new();
    for &(distance, _) in points {
        let text = distance.to_string();
        let start = AXIS_WIDTH + column_of(distance).min(COLUMNS - text.len());
        let is_round = points.len() <= 17 || (distance - first) % (last - first).div_ceil(8) == 0;
        if is_round && start > labels.len() {
            labels = format!("{labels:start$}{text}");
        }
    }
    lines.push(labels);
    lines
}
