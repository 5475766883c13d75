//! One sentence on how a run's prefetching went, from its figures.

use super::{Cache, IoMethod, Settings, Statistics};
use crate::text::{counted, grouped};

/// The gap between counter and lead, in blocks, that claims under way cannot explain.
const NOTABLE_GAP: f64 = 0.75;
/// The share of late advice calls that counts as a fault.
const NOTABLE_SHARE: f64 = 0.2;

/// The distance under which a stream has hardly room for a second read, and the fewest reads from
/// which that can be told from its ramp.
const COLLAPSED_DISTANCE: f64 = 3.0;
const ENOUGH_READS: u64 = 10;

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
            "there should be no advice at eic 0, yet the stream made {}, {} of them for its very next read",
            counted(advice_calls, "call"),
            grouped(late_advice_calls)
        )
    } else if !settings.variant.is_stream()
        && lead > 2.0 * (usize::from(settings.eic) + settings.participants()) as f64
    {
        format!(
            "the prefetch iterator ran away: at eic {} it was {} blocks ahead on average, while the counter said {believed:.1}",
            settings.eic,
            grouped(lead.round() as u64)
        )
    } else if waits_among_hits(settings, figures) && believed < COLLAPSED_DISTANCE {
        format!(
            "hits took back what each read gained: the distance averaged {believed:.1}, so {:.1} reads were in flight, of the {} allowed",
            figures.stream.io_in_progress(),
            settings.eic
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

/// Whether a stream that could have overlapped its reads met hits, and waited for most reads.
fn waits_among_hits(settings: Settings, figures: &Statistics) -> bool {
    let stream = figures.stream;
    settings.eic > 1
        && (!settings.is_sequential || settings.method() != IoMethod::Sync)
        && stream.io_count >= ENOUGH_READS
        && stream.io_blocks < figures.claims
        && stream.io_waits * 2 > stream.io_count
}

fn health(settings: Settings, figures: &Statistics) -> String {
    let Some(lead) = figures.mean_lead().filter(|_| figures.pages() > figures.skipped_pages) else {
        return "no block had to be read".into();
    };
    let is_stream = settings.variant.is_stream();
    if settings.cache == Cache::Resident || figures.read_calls == 0 {
        "every block was in shared_buffers, so nothing was read or advised".into()
    } else if settings.is_sequential && !is_stream {
        "each block was read when the scan came to it, so only the kernel read ahead".into()
    } else if settings.eic == 0 {
        "at eic 0 nothing is advised, so every read is waited for in full".into()
    } else if is_stream {
        // A captured run, or one that release 1.0 saved, has not counted its blocks read.
        let blocks = Some(figures.stream.io_blocks).filter(|&blocks| blocks > 0);
        let waits = match settings.method() {
            IoMethod::Sync => None,
            _ => blocks.map(|_| {
                format!(", of which they waited for {}", grouped(figures.stream.io_waits))
            }),
        };
        format!(
            "the workers held {lead:.1} blocks ahead on average, and read {} in {}{}",
            counted(blocks.unwrap_or(figures.pages() - figures.skipped_pages), "block"),
            counted(figures.read_calls, "call"),
            waits.unwrap_or_default()
        )
    } else {
        format!(
            "the prefetcher really kept {lead:.1} blocks ahead, and {} of {} came late",
            grouped(figures.late_advice_calls),
            counted(figures.advice_calls, "advice call")
        )
    }
}
