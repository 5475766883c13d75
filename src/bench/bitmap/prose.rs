//! The results of `bench bitmap`, for people.

use crossterm::style::Stylize;
use itertools::{Itertools, chain};

use super::layout::{self, KEY, LABELS, layouts};
use super::{Against, Candidate, Cell, Comparison, Grid, Results, Tables, summary, sweep};
use crate::bench::document::Block;
use crate::bench::stats::Verdict;
use crate::machine::host::Host;
use crate::text::{VERSION, counted, duration, with_header};

const VERDICTS: &str =
    "All the intervals hold together, 19 times in 20. \"The same\" is within 3%.";
pub const LEFT_OUT: &str = "Times leave out building the bitmap and starting the threads. A cold \
    file has left the OS cache, but a disk's or a hypervisor's own cache cannot be seen.";

pub fn report(
    grid: &Grid,
    results: &Results,
    host: &Host,
    command: &str,
    has_colour: bool,
) -> Vec<Block> {
    let mut blocks = Vec::new();
    if grid.is_sweep() {
        blocks.extend(sweep::report(grid, results));
    } else {
        blocks.extend(summary::report(grid, results));
        blocks.extend(match grid.has_one_width() {
            true => side_by_side(grid, results, has_colour),
            false => by_variant(grid, results, has_colour),
        });
    }
    let has_reconstruction = grid.candidates.iter().any(|it| it.variant.is_reconstruction());
    let star = if has_reconstruction { " * marks a reconstruction." } else { "" };
    blocks.push(Block::Facts(facts(grid, results, host, command)));
    blocks.push(Block::Paragraph(format!("{VERDICTS} {LEFT_OUT}{star}")));
    blocks
}

fn entry(
    grid: &Grid,
    results: &Results,
    (cell, variant): (usize, usize),
    has_colour: bool,
) -> String {
    match layout::entry(grid, results, cell, variant) {
        (text, Some(Verdict::Slower)) if has_colour => text.red().to_string(),
        (text, Some(Verdict::Faster)) if has_colour => text.green().to_string(),
        (text, _) => text,
    }
}

/// One table, with a row for each cell and a column for each variant.
fn side_by_side(grid: &Grid, results: &Results, has_colour: bool) -> Vec<Block> {
    let width = grid.cells.iter().map(|cell| grid.name_of(cell).chars().count()).max().unwrap_or(0);
    let has_one_cache = grid.cells.iter().map(|cell| cell.cache).all_equal();
    let label = |name: &str, cache: &str, workers: &str, eic: &str| {
        let cache = if has_one_cache { String::new() } else { format!(" {cache:8}") };
        format!("{name:0$}{cache} {workers:>7} {eic:>3}", width.max(LABELS[0].len()))
    };
    let row = |(number, cell): (usize, &Cell)| {
        let (workers, eic) = (cell.workers.to_string(), cell.eic.to_string());
        let entries =
            (0..grid.candidates.len()).map(move |n| entry(grid, results, (number, n), has_colour));
        chain([label(grid.name_of(cell), cell.cache.name(), &workers, &eic)], entries)
    };
    let [name, workers, eic] = LABELS;
    let header =
        chain([label(name, "cache", workers, eic)], grid.candidates.iter().map(|it| it.label()));
    let table = with_header(
        Vec::from_iter(header).iter().map(String::as_str),
        grid.cells.iter().enumerate().map(row),
    );
    let cache =
        if has_one_cache { format!(", {}", grid.cells[0].cache.name()) } else { String::new() };
    let against = if grid.against == Against::First { "it" } else { "the one before" };
    let heading = format!(
        "The time of {}{cache}, and each change against {against}: {KEY}",
        grid.candidates[0].name()
    );
    vec![Block::Heading(heading), Block::Table(table)]
}

/// Vondra's tables: one for each variant, with a column for each cache state and width of range.
fn by_variant(grid: &Grid, results: &Results, has_colour: bool) -> Vec<Block> {
    let (layouts, mut blocks) = (layouts(grid), Vec::new());
    for (position, variant) in grid.candidates.iter().enumerate() {
        let baseline = grid.candidates[grid.baseline_of(position)];
        blocks.push(Block::Heading(match position {
            0 => format!("{}: median time", variant.label()),
            _ => format!("{} against {}", variant.label(), baseline.label()),
        }));
        let text = |&cell: &usize| entry(grid, results, (cell, position), has_colour);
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
    blocks.extend((grid.candidates.len() > 1).then(|| Block::Paragraph(format!("Key: {KEY}."))));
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
            match grid.cells.iter().map(|cell| cell.workload.matches()).all_equal_value() {
                Ok(Some(width)) => format!("The range of a is {width} wide"),
                _ if grid.is_sweep() => "Matches is the width of the range of a".into(),
                _ => "A column's number is the width of the range of a (matches)".into(),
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
