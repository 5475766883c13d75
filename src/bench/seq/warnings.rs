//! Warnings about an experiment's figures, each with its remedy.

use super::{Comparison, Experiment, Results};
use crate::bench::doctor::BUSY;
use crate::bench::stats;
use crate::bench::warnings::{debug_build, few_rounds};
use crate::machine::cpu::CAN_PREFETCH;
use crate::text::{counted, size};
use crate::warning::Warning;

/// The kernel counts load in hundredths of a second, so a shorter run tells nothing.
const SHORTEST_FOR_LOAD: f64 = 1.0;
/// The most that a hypervisor may take without a warning, in cores.
const STOLEN: f64 = 0.03;

impl Experiment {
    /// The warnings that are known before anything has run.
    pub fn early_warnings(&self) -> Vec<Warning> {
        let bytes = self.context.source.relation.bytes();
        let small =
            self.setup.host.last_level_cache_bytes.filter(|cache| bytes < 2 * cache).map(|cache| {
                let cause =
                    "much of this table fits in the CPU's cache, where order hardly matters";
                Warning::timing(cause, format!("use one of {} or more", size(4 * cache)))
            });
        let no_prefetch = (!CAN_PREFETCH).then(|| {
            let cause = "on this CPU the strategies issue no prefetches";
            Warning::timing(cause, "use x86-64 or aarch64")
        });
        [debug_build(), no_prefetch, small].into_iter().flatten().collect()
    }
}

impl Results {
    pub fn warnings(&self) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if let Some(load) = self.load.filter(|load| load.seconds >= SHORTEST_FOR_LOAD) {
            let mut busy = |why, remedy| {
                warnings.push(Warning::timing(format!("the machine was busy: {why}"), remedy))
            };
            if load.others > BUSY {
                busy(
                    format!("other programs used {:.1} cores", load.others),
                    "stop them and run again",
                );
            }
            if load.stolen > STOLEN {
                let why = format!("its hypervisor took {:.0}% of a core", load.stolen * 100.0);
                busy(why, "use a dedicated one");
            }
        }
        let comparisons = self.sites.iter().flat_map(|site| &site.by_query).flatten();
        let all = comparisons.flat_map(Comparison::all).map(|it| &it.measured.seconds_by_round);
        let (runs, outliers) = all.fold((0, 0), |(runs, outliers), seconds| {
            (runs + seconds.len(), outliers + stats::outliers(seconds))
        });
        if outliers > 0 {
            let outliers = counted(outliers as u64, "outlier");
            warnings.push(Warning::timing(
                format!("{outliers} among {runs} timed runs, which medians ignore"),
                "for tighter intervals, use a quieter machine or more --rounds",
            ));
        }
        warnings.extend(few_rounds(self.rounds()));
        for results in &self.sites {
            if let (Ok(Some(layout)), Some(shares)) = (&results.site.layout, &results.actual.nodes)
                && !layout.binding.is_met_by(shares)
            {
                warnings.push(Warning::timing(
                    format!("the pages of {} did not land as asked", results.site.text()),
                    "free some memory, or use a larger table",
                ));
            }
        }
        warnings
    }
}
