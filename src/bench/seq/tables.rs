//! An experiment's figures as rows of text, which the report and the screens both show.

use itertools::iproduct;

use super::{Comparison, PLAIN_READ, Results, Site, SiteResults, Timing, freund};
use crate::bench::cache::Waits;
use crate::machine::counters;
use crate::machine::numa::{Policy, shares_text};
use crate::scan::seq::Plan;
use crate::text::{seconds, with_header};

pub const READ_KEY: &str = "\"× read\" is the time over plain-read's.";

pub(super) const MISSING: &str = "n/a";

pub const WAITS_KEY: &str = "\"absent %\" is the share of a scan's first reads of cache lines that \
     found the line in no cache, measured by stopping the scan before each. It needs no counter. \
     Freund's \"miss %\" counts only the loads that reached the last cache, so compare the \
     order of the rows, not their sizes.";

/// The header for [`freund_rows`]. With no counter of misses, the absent lines take their column.
pub fn freund_header(results: Option<&Results>) -> [&'static str; 8] {
    let has_counter = results.is_some_and(|results| results.miss_gap().is_none());
    let misses = if has_counter { "miss %" } else { "absent %" };
    ["branch", "memory", "time", "ratio", misses, "quoted s", "ratio", "miss %"]
}

/// Rows for Freund's branches that were run, and `simd`, at each site of the first placement.
/// With `shows_lacking`, a site that this machine lacks has rows too, for their quoted figures.
pub fn freund_rows(plans: &[Plan], results: &Results, shows_lacking: bool) -> Vec<[String; 8]> {
    let branches = freund::BRANCHES
        .into_iter()
        .filter_map(|branch| plans.iter().position(|plan| plan.branch() == Some(branch)));
    let ours = plans.iter().position(|plan| plan.strategy.name == "simd");
    let mut rows = Vec::new();
    let placement = results.sites[0].site.placement;
    let is_shown =
        |site: &Site| site.placement == placement && (shows_lacking || site.layout.is_ok());
    for site in results.sites.iter().filter(|results| is_shown(&results.site)) {
        for number in branches.clone().chain(ours) {
            let mut row = quoted_row(plans[number], plans[0], site.site.policy);
            if let Some(total) = &site.total {
                let timing = &total.timings[number];
                row[2] = seconds(timing.seconds);
                row[3] = marked_ratio(number, timing);
                row[4] = match results.miss_gap() {
                    None => miss_percent(timing),
                    Some(_) => decimal(site.waits.get(number).and_then(Waits::absent_percent)),
                };
            } else if site.site.layout.is_err() {
                row[2..5].fill(MISSING.into());
            }
            rows.push(row);
        }
    }
    rows
}

/// The ratio of candidate `number`, after its verdict's mark.
pub(super) fn marked_ratio(number: usize, timing: &Timing) -> String {
    format!(
        "{}{:.2}",
        if number == 0 { "" } else { timing.verdict().mark() },
        timing.to_first.value
    )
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
        let (ratio, verdict) = match place {
            0 => ("1".into(), "baseline"),
            _ => (timing.to_first.to_string(), timing.verdict().name()),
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

fn decimal(number: Option<f64>) -> String {
    number.map_or(MISSING.into(), |number| format!("{number:.1}"))
}

/// The table of waits, with its header. A scan that reads no header has `n/a` for those.
pub fn wait_rows(waits: impl Iterator<Item = (Plan, Waits)>) -> Vec<Vec<String>> {
    let row = |(plan, waits): (Plan, Waits)| {
        let [cached, absent] = waits.headers.map(|count| count as f64);
        let of_headers = (cached + absent > 0.0).then(|| 100.0 * absent / (cached + absent));
        let figures = [waits.absent_percent(), of_headers, waits.mean_header_nanos()].map(decimal);
        [plan_name(plan)].into_iter().chain(figures)
    };
    with_header(["strategy", "absent %", "% of headers", "ns a header"], waits.map(row))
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
