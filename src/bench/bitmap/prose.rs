//! The results of `bench bitmap`, for people.

use crossterm::style::Stylize;
use itertools::{Itertools, chain};

use super::layout::{self, KEY, LABELS, layouts};
use super::{Candidate, Comparison, Grid, Results, Tables, sweep};
use crate::bench::document::Block;
use crate::bench::stats::Difference;
use crate::machine::host::Host;
use crate::scan::io::Variant;
use crate::text::{VERSION, counted, duration, grouped, mean, seconds, with_header};

pub const QUOTED: &str = "Quoted from Plageman's message: with patch 0010, some uncached queries at \
    4 workers and eic 8 were up to 30% slower, on 100 million cyclic rows.";
pub const LEFT_OUT: &str = "Times leave out building the bitmap and starting the threads. A cold \
    file has left the OS cache, but a disk's or a hypervisor's own cache cannot be seen.";

pub fn report(
    grid: &Grid,
    results: &Results,
    host: &Host,
    command: &str,
    has_colour: bool,
) -> Vec<Block> {
    let mut blocks = vec![Block::Facts(facts(grid, results, host, command))];
    if grid.is_sweep() {
        blocks.extend(sweep::report(grid, results));
    } else {
        blocks.extend(by_variant(grid, results, has_colour));
        blocks.extend(plageman_case(grid, results));
    }
    let has_reconstruction = grid.candidates.iter().any(|it| it.variant.is_reconstruction());
    let star = if has_reconstruction { " * marks a reconstruction." } else { "" };
    blocks.push(Block::Paragraph(format!("{LEFT_OUT}{star}")));
    blocks
}

fn by_variant(grid: &Grid, results: &Results, has_colour: bool) -> Vec<Block> {
    let (layouts, mut blocks) = (layouts(grid), Vec::new());
    for (position, variant) in grid.candidates.iter().enumerate() {
        let baseline = grid.candidates[grid.baseline_of(position)];
        blocks.push(Block::Heading(match position {
            0 => format!("{}: median time", variant.label()),
            _ => format!("{} against {}: {KEY}", variant.label(), baseline.label()),
        }));
        let text = |&cell: &usize| match layout::entry(grid, results, cell, position) {
            (text, Some(Difference::Slower)) if has_colour => text.red().to_string(),
            (text, Some(Difference::Faster)) if has_colour => text.green().to_string(),
            (text, _) => text,
        };
        for layout in &layouts {
            // One column of labels, which a table that has to be split repeats.
            let names = layout.rows.iter().map(|(label, _)| label[0].chars().count());
            let width = names.fold(LABELS[0].len(), usize::max);
            let label =
                |[name, workers, eic]: [&str; 3]| format!("{name:width$} {workers:>7} {eic:>4}");
            let labels = label(LABELS);
            let header = chain([&labels], &layout.columns).map(String::as_str);
            let rows = layout.rows.iter().map(|(words, cells)| {
                chain([label(words.each_ref().map(String::as_str))], cells.iter().map(text))
            });
            blocks.push(Block::Table(with_header(header, rows)));
        }
    }
    blocks
}

fn facts(
    grid: &Grid,
    results: &Results,
    host: &Host,
    command: &str,
) -> Vec<(&'static str, String)> {
    let tables = match &grid.tables {
        None | Some(Tables::Generated(_)) => format!(
            "{} each, in {}. {}",
            counted(grid.generated_tables().first().map_or(0, |table| table.rows), "row"),
            grid.folder(),
            match grid.is_sweep() {
                true => "Matches is the width of the range of a",
                false => "A column's number is the width of the range of a (matches)",
            }
        ),
        Some(Tables::Named(input)) => {
            let share = if input.query.filter_text.is_none() {
                ", on a fixed, scattered share of its TIDs"
            } else {
                ""
            };
            format!("{}: {}{share}", input.context.source.name, input.query.text())
        }
    };
    let rounds = match results.comparisons().map(Comparison::rounds).minmax().into_option() {
        Some((min, max)) if min < max => format!("{min} to {max} rounds"),
        other => counted(other.map_or(0, |(_, max)| max as u64), "round"),
    };
    let delay = Some(grid.settings.read_delay).filter(|delay| !delay.is_zero());
    let delay =
        delay.map_or(String::new(), |delay| format!(", with a {} read delay", duration(delay)));
    let (settings, first) = (grid.settings, grid.candidates[0]);
    let takes_it = |it: &Candidate| it.variant.takes_io_method() && it.io_method.is_none();
    let method = chain!(
        [format!("{}{delay}; medians of {rounds}, interleaved", settings.provenance())],
        first.work_mem.is_none().then(|| format!("work_mem {}", grid.work_mem)),
        grid.candidates
            .iter()
            .any(takes_it)
            .then(|| format!("io_method {}", settings.io_method.name())),
        settings.hits.map(|hits| format!("hits {hits}"))
    )
    .join("; ");
    vec![
        ("Command", format!("{command} (version {VERSION})")),
        ("Machine", host.text()),
        ("Tables", tables),
        ("Times", method),
    ]
}

/// The cells at Plageman's settings, with the figures that explain them.
fn plageman_case(grid: &Grid, results: &Results) -> Vec<Block> {
    let Some(late) = grid.candidates.iter().position(|it| it.variant == Variant::LATE_DECREMENT)
    else {
        return Vec::new();
    };
    let row = |number: usize| {
        let (cell, comparison) = (&grid.cells[number], results.comparison(number)?);
        let timing = &comparison.timings[late];
        let matches = cell.workload.matches().map(grouped);
        Some(vec![
            [grid.name_of(cell).into()].into_iter().chain(matches).join(" "),
            timing.figure(|it| grouped(it.pages())),
            seconds(timing.seconds),
            grid.change(comparison, late).0.to_string(),
            timing.figure(|it| mean(it.mean_believed())),
            timing.figure(|it| mean(it.mean_lead())),
        ])
    };
    let rows = grid.cells.iter().positions(|cell| cell.is_original()).filter_map(row);
    let ratio = format!("× {}", grid.candidates[grid.baseline_of(late)].name());
    let table = with_header(["", "blocks", "time", &ratio, "counter", "true lead"], rows);
    if table.len() == 1 {
        return Vec::new();
    }
    vec![
        Block::Heading("The message's case: late-decrement, cold, at 4 workers and eic 8".into()),
        Block::Table(table),
        Block::Paragraph(QUOTED.into()),
    ]
}
