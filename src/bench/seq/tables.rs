//! An experiment's figures as rows of text, which the report and the screens both show.

use itertools::{chain, iproduct};

use super::{Comparison, PLAIN_READ, Results, SiteResults, Timing, freund};
use crate::bench::latency::{Histogram, Level};
use crate::bench::stats::Difference;
use crate::machine::counters;
use crate::machine::numa::{Policy, shares_text};
use crate::scan::seq::Plan;
use crate::text::{seconds, spaced_columns, with_header};

pub const CONTROL_KEY: &str = "The control is the baseline timed against itself. A ratio is no difference \
     if its interval includes 1, or the control's strays as far. \"× read\" is the time over plain-read's.";

pub(super) const MISSING: &str = "n/a";

pub const FREUND_HEADER: [&str; 8] =
    ["branch", "memory", "time", "ratio", "miss %", "quoted s", "ratio", "miss %"];

/// Rows for Freund's branches that were run, and `simd`, at each site of the first placement.
pub fn freund_rows(plans: &[Plan], results: &Results) -> Vec<[String; 8]> {
    let branches = freund::BRANCHES
        .into_iter()
        .filter_map(|branch| plans.iter().position(|plan| plan.branch() == Some(branch)));
    let ours = plans.iter().position(|plan| plan.strategy.name == "simd");
    let mut rows = Vec::new();
    let placement = results.sites[0].site.placement;
    for site in results.sites.iter().filter(|results| results.site.placement == placement) {
        for number in branches.clone().chain(ours) {
            let mut row = quoted_row(plans[number], plans[0], site.site.policy);
            if let Some(total) = &site.total {
                let timing = &total.timings[number];
                let is_tie = number > 0 && timing.difference == Some(Difference::None);
                row[2] = seconds(timing.seconds);
                row[3] = format!("{}{:.2}", if is_tie { "~" } else { "" }, timing.to_first.value);
                row[4] = miss_percent(timing);
            } else if site.site.layout.is_err() {
                row[2..5].fill(MISSING.into());
            }
            rows.push(row);
        }
    }
    rows
}

/// Freund's rows, with nothing measured beside them.
pub fn quoted_rows(plans: &[Plan]) -> Vec<[String; 8]> {
    let row = |(policy, branch)| {
        let plan = plans.iter().find(|plan| plan.branch() == Some(branch))?;
        let mut row = quoted_row(*plan, plans[0], policy);
        row[2..5].fill(MISSING.into());
        Some(row)
    };
    iproduct!(freund::POLICIES, freund::BRANCHES).filter_map(row).collect()
}

fn quoted_row(plan: Plan, first: Plan, policy: Policy) -> [String; 8] {
    let mut row: [String; 8] = Default::default();
    row[0] = starred(plan.branch().map_or(plan.label(), String::from), plan);
    row[1] = policy.name().into();
    if let Some(quoted) = freund::quoted(plan, first, policy) {
        row[5] = format!("{:.3}", quoted.seconds);
        row[6] = quoted.ratio.map_or(String::new(), |ratio| format!("{ratio:.2}"));
        row[7] = format!("{:.2}", quoted.miss_percent);
    }
    row
}

fn starred(name: String, plan: Plan) -> String {
    if plan.strategy.is_reconstruction { name + " *" } else { name }
}

/// A plan's name, with a star if it is a reconstruction.
pub fn plan_name(plan: Plan) -> String {
    starred(plan.label(), plan)
}

pub(super) fn miss_percent(timing: &Timing) -> String {
    timing.miss_percent().map_or(MISSING.into(), |percent| format!("{percent:.2}"))
}

/// The chosen plans, the control and the plain read, each with its name.
pub(super) fn named<'a>(
    plans: &[Plan],
    chosen: &[usize],
    comparison: &'a Comparison,
) -> Vec<(String, &'a Timing)> {
    let plan = |&number: &usize| (plan_name(plans[number]), &comparison.timings[number]);
    let others = ["control", PLAIN_READ].map(String::from).into_iter().zip(&comparison.references);
    chosen.iter().map(plan).chain(others).collect()
}

/// The table of strategies' times, with its header.
pub fn strategy_rows(
    plans: &[Plan],
    chosen: &[usize],
    comparison: &Comparison,
) -> Vec<Vec<String>> {
    let header = ["strategy", "time", "ratio (95%)", "verdict", "× read"];
    let row = |(place, (name, timing)): (usize, (String, &Timing))| {
        let (ratio, verdict) = match (place, timing.difference) {
            (0, _) => ("1".into(), "baseline"),
            (_, difference) => {
                (timing.to_first.to_string(), difference.map_or(MISSING, |d| d.name()))
            }
        };
        let to_read = timing.to_plain_read.map_or(MISSING.into(), |it| format!("{:.2}", it.value));
        vec![name, seconds(timing.seconds), ratio, verdict.into(), to_read]
    };
    with_header(header, named(plans, chosen, comparison).into_iter().enumerate().map(row))
}

/// The site, and where its pages really landed.
pub fn site_title(results: &SiteResults) -> String {
    let nodes = match (&results.actual.nodes, results.site.policy) {
        (_, Policy::Default) => None,
        (None, _) => Some("nodes n/a: the kernel would not say".into()),
        (Some(shares), _) => Some(shares_text(shares)),
    };
    let huge =
        results.actual.huge_page_share.map(|share| format!("{:.0}% huge pages", share * 100.0));
    let found: Vec<String> = nodes.into_iter().chain(huge).collect();
    let found = if found.is_empty() { String::new() } else { format!(" ({})", found.join(", ")) };
    results.site.text() + &found
}

/// The header, and then each row's text and the bar that fits after it in `width`.
pub fn load_table(
    loads: &[(Plan, Histogram)],
    width: usize,
) -> (String, Vec<(String, [usize; 4])>) {
    let table = spaced_columns(&load_rows(loads), 1);
    let text_width = table.lines().map(str::len).max().unwrap_or(0);
    let bars = slow_load_bars(loads, width.saturating_sub(text_width + 1));
    let mut lines = table.lines();
    let header = lines.next().unwrap_or_default().into();
    (header, lines.map(|text| format!("{text:text_width$} ")).zip(bars).collect())
}

/// The table of load times, with its header. A scan that reads no header has `n/a` throughout.
fn load_rows(loads: &[(Plan, Histogram)]) -> Vec<Vec<String>> {
    let header = ["strategy"].into_iter().chain(Level::ALL.map(Level::name)).chain(["mean"]);
    let row = |&(plan, histogram): &(Plan, Histogram)| {
        let Some(mean) = histogram.mean_nanos() else {
            return Vec::from_iter(chain([plan_name(plan)], [MISSING; 5].map(String::from)));
        };
        let shares = Level::ALL.map(|level| format!("{:.1}%", histogram.share(level) * 100.0));
        chain!([plan_name(plan)], shares, [format!("{mean:.1} ns")]).collect()
    };
    with_header(header, loads.iter().map(row))
}

/// The cells of each level in each bar, of at most `width`. Nearly all loads are near ones, which
/// would hide the rest, so they get none.
fn slow_load_bars(loads: &[(Plan, Histogram)], width: usize) -> Vec<[usize; 4]> {
    let slow_up_to = |histogram: &Histogram, end: usize| {
        Level::ALL[..end].iter().skip(1).map(|&level| histogram.share(level)).sum::<f64>()
    };
    let longest = loads.iter().map(|(_, h)| slow_up_to(h, 4)).fold(f64::MIN_POSITIVE, f64::max);
    let bar = |(_, histogram): &(Plan, Histogram)| {
        let cells = |end| (slow_up_to(histogram, end) / longest * width as f64).round() as usize;
        std::array::from_fn(|level| cells(level + 1) - cells(level))
    };
    loads.iter().map(bar).collect()
}

/// A sentence for each reason that some memory policy or counter is `n/a`.
pub fn gaps(results: &Results) -> Vec<String> {
    let mut gaps: Vec<(Vec<&str>, &str)> = Vec::new();
    let sites = (results.sites.iter()).filter_map(|results| {
        Some((results.site.policy.name(), results.site.layout.as_ref().err()?))
    });
    let counters = (counters::NAMES.into_iter().zip(&results.counter_gaps))
        .filter_map(|(name, gap)| Some((name, gap.as_ref()?)));
    for (name, reason) in sites.chain(counters) {
        match gaps.iter_mut().find(|(_, known)| known == reason) {
            Some((names, _)) if names.contains(&name) => {}
            Some((names, _)) => names.push(name),
            None => gaps.push((vec![name], reason)),
        }
    }
    gaps.iter().map(|(names, reason)| format!("n/a for {}: {reason}.", names.join(", "))).collect()
}
