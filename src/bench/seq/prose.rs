//! The results of `bench seq`, for people.

use itertools::Itertools;

use super::tables::{
    MISSING, READ_KEY, WAITS_KEY, freund_header, freund_rows, gaps, miss_percent, named,
    site_title, strategy_rows, wait_rows,
};
use super::{Comparison, Design, Experiment, Results, SiteResults, Timing, freund, summary, sweep};
use crate::bench::cache::BIAS_OF_STOPPING;
use crate::bench::comparison::VERDICT_KEY;
use crate::bench::document::Block::{self, Facts, Heading, Paragraph, Table};
use crate::bench::document::Style;
use crate::machine::counters;
use crate::machine::numa::Policy;
use crate::text::{VERSION, counted, grouped, printable, seconds, size, with_header};

pub const LEFT_OUT: &str = "These times cover the page step and the query alone. A server adds the \
     executor, the buffer manager and locks to every strategy alike, so its gains, like \
     Freund's, are a smaller share of a longer time.";

const LEFT_OUT_BRIEFLY: &str = "Our times leave out the executor, the buffer manager and locks.";

/// The findings come first. An email about the message's experiment has little else.
pub fn report(
    experiment: &Experiment,
    results: &Results,
    command: &str,
    style: Style,
) -> Vec<Block> {
    let Experiment { plans, design, setup, .. } = experiment;
    let mut blocks = Vec::from_iter(summary::findings(plans, results));
    if *design == Design::Original && style == Style::Email {
        blocks.extend(summary::table(plans, results));
        let key = match results.measured().count() > 1 {
            true => "~ marks the same time to within 3%, and ? an inconclusive ratio.",
            false => VERDICT_KEY,
        };
        let notes =
            format!("{key} * marks a reconstruction. {} {LEFT_OUT_BRIEFLY}", freund::ORIGIN);
        blocks.extend([facts(experiment, results, command, true), Paragraph(notes)]);
        return blocks;
    }
    blocks.push(facts(experiment, results, command, false));
    if *design == Design::Original {
        blocks.push(Heading(
            "Freund's table, all three queries together: measured, then quoted".into(),
        ));
        let rows = freund_rows(plans, results, setup.method.policies.is_some());
        blocks.push(Table(with_header(freund_header(Some(results)), rows)));
    }
    for (number, (site, total)) in results.measured().enumerate() {
        blocks.extend(site_blocks(experiment, site, total));
        if number == 0 && experiment.queries.len() > 1 {
            blocks.extend(by_query(experiment, site));
        }
    }
    blocks.extend(wait_blocks(experiment, results));
    blocks.extend(notes(experiment, results).into_iter().map(Paragraph));
    blocks
}

fn facts(experiment: &Experiment, results: &Results, command: &str, is_brief: bool) -> Block {
    let Experiment { context, setup, queries, plans, .. } = experiment;
    let relation = &context.source.relation;
    let hints = match results.hinted_tuples.unwrap_or(0) {
        _ if !setup.sets_hints() => "hint bits as stored".into(),
        0 => "no hint bit to set".into(),
        tuples => format!("hint bits set on {} of the private copy", counted(tuples, "tuple")),
    };
    let pages = counted(relation.pages() as u64, "page");
    let rounds = match results.rounds() as u64 {
        0 => "nothing was measured: no round ran to its end".into(),
        rounds => {
            format!("measured: medians of {} after a warm-up", counted(rounds, "interleaved round"))
        }
    };
    let method = format!(
        "{rounds}, {}{}{}",
        setup.cpu.map_or("not pinned".into(), |cpu| format!("pinned to CPU {cpu}")),
        if plans[0].is_backward { ", scanning backward" } else { "" },
        if results.is_interrupted { "; interrupted" } else { "" },
    );
    let nodes = setup.numa_nodes.map(|nodes| format!(", {}", counted(nodes as u64, "NUMA node")));
    let mut facts = vec![
        ("command", command.into()),
        ("version", format!("pgscanviz {VERSION}, {} kernel", context.kernel.name())),
        ("machine", setup.host.text() + &nodes.unwrap_or_default()),
        (
            "table",
            format!("{}: {pages} ({}), {hints}", context.source.name, size(relation.bytes())),
        ),
    ];
    let mut texts = queries.iter().map(|query| printable(&query.text()));
    match is_brief {
        true => facts.push(("queries", texts.join("; "))),
        false => facts.extend(texts.map(|text| ("query", text))),
    }
    facts.push(("method", method));
    Facts(facts)
}

fn site_blocks(experiment: &Experiment, site: &SiteResults, total: &Comparison) -> Vec<Block> {
    let plans = &experiment.plans;
    let chosen = sweep::highlights(plans, total);
    let mut blocks = vec![
        Heading(format!("Against {}: {}", plans[0].label(), site_title(site))),
        Table(strategy_rows(plans, &chosen, total)),
    ];
    // The task clock alone would only repeat the time.
    if total.timings[0].measured.counts[1..].iter().any(Option::is_some) {
        let header = ["strategy"].into_iter().chain(counters::NAMES).chain(["miss %"]);
        let row = |(name, timing): (String, &Timing)| {
            let [clock, counts @ ..] = timing.measured.counts;
            let clock = clock.map_or(MISSING.into(), |nanos| seconds(nanos / 1e9));
            let counts = counts.map(|count| count.map_or(MISSING.into(), abbreviated));
            [name, clock].into_iter().chain(counts).chain([miss_percent(timing)])
        };
        let rows = named(plans, &chosen, total).into_iter().map(row);
        blocks.push(Table(with_header(header, rows)));
    }
    blocks.extend(sweep::plots(plans, total));
    blocks
}

/// `1234567` as `1.23M`.
fn abbreviated(count: f64) -> String {
    match count {
        1e9.. => format!("{:.2}G", count / 1e9),
        1e6.. => format!("{:.2}M", count / 1e6),
        _ => grouped(count as u64),
    }
}

fn by_query(experiment: &Experiment, site: &SiteResults) -> [Block; 2] {
    let all: Vec<usize> = (0..experiment.plans.len()).collect();
    let mut rows = vec![vec!["strategy".to_owned()]];
    for (number, comparison) in site.by_query.iter().flatten().enumerate() {
        rows[0].push(format!("query {}", number + 1));
        for (place, (name, timing)) in
            named(&experiment.plans, &all, comparison).into_iter().enumerate()
        {
            if number == 0 {
                rows.push(vec![name]);
            }
            rows[place + 1].push(seconds(timing.seconds));
        }
    }
    [Heading(format!("By query, {}", site.site.text())), Table(rows)]
}

fn wait_blocks(experiment: &Experiment, results: &Results) -> Vec<Block> {
    let calibration = match &results.calibration {
        None => return Vec::new(),
        Some(Err(reason)) => {
            return vec![Paragraph(format!("The waits for memory are n/a: {reason}."))];
        }
        Some(Ok(calibration)) => calibration,
    };
    let mut blocks = Vec::new();
    let mut shown = Vec::new();
    for (site, total) in results.measured().filter(|(site, _)| !site.waits.is_empty()) {
        // On one node every policy gives the same memory, so one table stands for all.
        if experiment.setup.numa_nodes < Some(2) && shown.contains(&site.site.placement) {
            continue;
        }
        shown.push(site.site.placement);
        let chosen = sweep::highlights(&experiment.plans, total);
        let waits = chosen.iter().map(|&n| (experiment.plans[n], site.waits[n]));
        blocks.push(Heading(format!("Waits for memory, {}", site.site.text())));
        blocks.push(Table(wait_rows(waits)));
    }
    blocks.push(Paragraph(format!("{WAITS_KEY} Here {}. {BIAS_OF_STOPPING}", calibration.text())));
    blocks
}

fn notes(experiment: &Experiment, results: &Results) -> Vec<String> {
    let mut notes = gaps(results);
    if results.sites.iter().flat_map(|site| &site.waits).any(|waits| waits.headers == [0; 2]) {
        notes.push("n/a for a scan's headers: it reads no header.".into());
    }
    let timings = || results.measured().flat_map(|(_, total)| total.all());
    let is_interleaved = results.measured().any(|(site, _)| site.site.policy == Policy::Interleave);
    let keys = [
        (timings().next().is_some(), VERDICT_KEY),
        (timings().next().is_some(), READ_KEY),
        (experiment.design == Design::Original, "~ marks the same, and ? inconclusive."),
        (
            experiment.plans.iter().any(|plan| plan.strategy.is_reconstruction),
            "* marks a reconstruction from a description.",
        ),
        (
            experiment.plans.iter().any(|plan| !plan.has_default_distance()),
            "@ gives a prefetch distance.",
        ),
        (
            experiment.design == Design::Sweep,
            "The fastest of many distances is partly luck: confirm it with --distance.",
        ),
        (
            timings().any(|timing| timing.measured.is_scaled),
            "Counters were multiplexed, so counts are scaled.",
        ),
        (
            is_interleaved && experiment.setup.numa_nodes == Some(1),
            "On one node, interleaved memory is local memory.",
        ),
    ];
    notes.push(keys.iter().filter_map(|&(applies, key)| applies.then_some(key)).join(" "));
    if experiment.design == Design::Original {
        notes.push(freund::ORIGIN.into());
    }
    notes.push(LEFT_OUT.into());
    notes.retain(|note| !note.is_empty());
    notes
}
