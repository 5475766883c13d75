//! What an experiment found, in a few sentences and one table.

use itertools::{Itertools, chain};

use super::tables::{MISSING, marked_ratio, named, site_title, strategy_rows};
use super::{Results, SiteResults, freund};
use crate::bench::document::Block;
use crate::scan::seq::Plan;
use crate::text::with_header;

/// What became of the message's patch and of the fastest plan, at the first site.
pub(super) fn findings(plans: &[Plan], results: &Results) -> Option<Block> {
    let (site, total) = results.measured().next()?;
    let time = |&number: &usize| total.timings[number].seconds;
    let fastest = (1..plans.len()).min_by(|a, b| time(a).total_cmp(&time(b)))?;
    let patch = (1..plans.len()).find(|&number| plans[number].branch() == Some("andres"));
    let finding = |number: usize| {
        let role = match Some(number) == patch {
            true => ", which is Freund's patch,".into(),
            false if plans.len() > 2 => {
                format!(", with the lowest median of the {} candidates,", plans.len() - 1)
            }
            false => String::new(),
        };
        let finding = total.timings[number].to_first.finding(&plans[0].label());
        format!("{}{role} {finding}.", plans[number].label())
    };
    let place = match results.measured().count() {
        1 => "On this machine".into(),
        _ => format!("With {}", site.site.text()),
    };
    Some(Block::Paragraph(format!(
        "{place}, {}",
        chain(patch, [fastest]).dedup().map(finding).join(" ")
    )))
}

/// Every plan's ratio in the message's experiment, beside the quoted one. Only a single site leaves
/// room for times and intervals.
pub(super) fn table(plans: &[Plan], results: &Results) -> Vec<Block> {
    let (all, sites) = (Vec::from_iter(0..plans.len()), Vec::from_iter(results.measured()));
    let quoted = |site: &SiteResults, number: usize| {
        let ratio = freund::quoted(*plans.get(number)?, plans[0], site.site.policy)?.ratio?;
        Some(format!("{ratio:.2}"))
    };
    let (title, rows) = match sites[..] {
        [] => return Vec::new(),
        [(site, total)] => {
            let mut rows = strategy_rows(plans, &all, total);
            let last = chain(["quoted".into()], (0..).map(|n| quoted(site, n).unwrap_or_default()));
            rows.iter_mut().zip(last).for_each(|(row, last)| row[4] = last);
            (site_title(site), rows)
        }
        [(_, first), ..] => {
            let has_one_placement = sites.iter().map(|it| it.0.site.placement).all_equal();
            let heading = |site: &SiteResults| match has_one_placement {
                true => site.site.policy.name().into(),
                false => format!("{} {}", site.site.placement.name(), site.site.policy.name()),
            };
            let headings =
                Vec::from_iter(sites.iter().flat_map(|it| [heading(it.0), "quoted".into()]));
            let row = |(number, (name, _))| {
                let ratios = sites.iter().flat_map(move |(site, total)| {
                    let ratio = total.all().nth(number).map(|timing| marked_ratio(number, timing));
                    [ratio.unwrap_or(MISSING.into()), quoted(site, number).unwrap_or_default()]
                });
                chain([name], ratios)
            };
            let header = chain(["strategy"], headings.iter().map(String::as_str));
            let rows = named(plans, &all, first).into_iter().enumerate().map(row);
            (format!("time over {}'s", plans[0].label()), with_header(header, rows))
        }
    };
    vec![Block::Heading(format!("All three queries: {title}")), Block::Table(rows)]
}
