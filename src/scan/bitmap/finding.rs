//! One sentence on how a run's prefetching went, from its figures.

use super::{Cache, Settings, Statistics};
use crate::text::{counted, grouped};

/// The gap between counter and lead, in blocks, that claims under way cannot explain.
const NOTABLE_GAP: f64 = 0.75;
/// The share of late advice calls that counts as a fault.
const NOTABLE_SHARE: f64 = 0.2;

pub struct Finding {
    pub is_fault: bool,
    /// A sentence without its capital and its full stop.
    pub text: String,
}

impl Finding {
    pub fn of(settings: Settings, figures: &Statistics) -> Self {
        match fault(settings, figures) {
            Some(text) => Self { is_fault: true, text },
            None => Self { is_fault: false, text: health(settings, figures) },
        }
    }
}

fn fault(settings: Settings, figures: &Statistics) -> Option<String> {
    let (believed, lead) = (figures.mean_believed()?, figures.mean_lead()?);
    let Statistics {
        advice_calls, late_advice_calls, unused_advice_calls, withheld_advice, ..
    } = *figures;
    Some(if figures.out_of_sync > 0 {
        format!(
            "the iterators were judged out of sync {}: with the counter at 0, the next block was checked against the last one",
            counted(figures.out_of_sync, "time")
        )
    } else if withheld_advice + unused_advice_calls > 0 {
        format!(
            "going by another page's recheck flag left {} unadvised, and advised {} that were never read",
            counted(withheld_advice, "needed block"),
            grouped(unused_advice_calls)
        )
    } else if settings.eic == 0 && advice_calls > 0 {
        format!(
            "there should be no advice at eic 0, yet the stream made {}, each for its very next read",
            counted(advice_calls, "call")
        )
    } else if figures.per_claim(figures.overstated_sum)? >= NOTABLE_GAP {
        format!(
            "blocks already claimed still count as prefetched: the counter says {believed:.1} ahead, but the true lead is {lead:.1}"
        )
    } else if late_advice_calls as f64 > advice_calls as f64 * NOTABLE_SHARE {
        format!(
            "{} of {} came after the block was claimed, too late to hide its read",
            grouped(late_advice_calls),
            counted(advice_calls, "advice call")
        )
    } else {
        return None;
    })
}

fn health(settings: Settings, figures: &Statistics) -> String {
    let Some(lead) = figures.mean_lead().filter(|_| figures.pages() > figures.skipped_pages) else {
        return "no block had to be read".into();
    };
    let is_stream = settings.variant.is_stream();
    if settings.cache == Cache::Resident {
        "every block was in shared_buffers, so nothing was read or advised".into()
    } else if settings.eic == 0 {
        "at eic 0 nothing is advised, so every read is waited for in full".into()
    } else if is_stream {
        format!(
            "the workers held {lead:.1} blocks ahead on average, and read {} in {}",
            counted(figures.pages() - figures.skipped_pages, "block"),
            counted(figures.read_calls, "call")
        )
    } else {
        format!(
            "the prefetcher really kept {lead:.1} blocks ahead, and {} of {} came late",
            grouped(figures.late_advice_calls),
            counted(figures.advice_calls, "advice call")
        )
    }
}
