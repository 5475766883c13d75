//! One plain sentence for each step of a run.

use super::distance;
use super::view::View;
use crate::heap::BlockNumber;
use crate::run::Record;
use crate::scan::io::{Event, Fault, Launch, Lock};
use crate::scan::worker_title;
use crate::text::{blocks_named, counted};
use crate::timeline::run_state::RunState;

/// The sentence for `record`, which led to `state`.
pub fn describe(view: &View, record: &Record, state: &RunState) -> String {
    let (worker, settings) = (usize::from(record.worker), view.side.settings);
    let lane = state.lanes[worker];
    let blocks = |first: BlockNumber, count| blocks_named(first.0, count);
    let block = |first| blocks(first, 1);
    let held_block = lane.holds.map(|(block, _)| block);
    let held = held_block.map(block).unwrap_or_default();
    let (pages, target) = (state.prefetch_pages, state.prefetch_target);
    let action = match record.event {
        Event::Claim { block: first } if view.side.timeline.was_advised(state, first) => {
            format!("claims {held}, which was asked for, so the kernel has had a head start")
        }
        Event::Claim { block } if settings.starts_resident(block) => {
            format!("claims {held}, which is in shared_buffers")
        }
        Event::Claim { .. } => format!("claims {held}, which nobody has advised"),
        Event::Read { blocks: count } => {
            format!("starts to wait for {}", blocks(held_block.unwrap_or_default(), count))
        }
        Event::Found { visible: 0 } => format!("has {held}, but finds no visible row in it"),
        Event::Found { visible } => {
            format!("has {held}, and finds {} in it", counted(visible.into(), "visible row"))
        }
        Event::Skip { rows } => format!(
            "counts {} for {held}, which is all-visible, without reading it",
            counted(rows.into(), "row")
        ),
        Event::PassOver { block: first } => {
            format!("counts the rows of {}, which is all-visible, without reading it", block(first))
        }
        Event::Opened => format!("has {held}, and searches it"),
        Event::Counters { .. } => {
            format!("finds prefetch_pages at {pages}, and prefetch_target at {target}")
        }
        Event::BeginRead => "begins a read".into(),
        Event::BeginAdvice => "begins to give the kernel advice".into(),
        Event::Returned { block: first, blocks: count } => {
            format!("has read {}", blocks(first, count))
        }
        Event::Pull { block: first } if state.is_stream && (state.is_captured || settings.is_sequential) => {
            format!("takes {} into its stream", block(first))
        }
        Event::Pull { block: first } if state.is_stream => {
            format!("takes {} from the main iterator, for its stream", block(first))
        }
        Event::Pull { block: first } => {
            format!("takes {} from the prefetch iterator", block(first))
        }
        Event::Advised { block: first, blocks: count, fault } => {
            let why = match fault {
                Some(Fault::Late) if state.is_stream => " too late to help: that is its very next read",
                Some(Fault::Late) => " too late: it has been claimed already",
                Some(Fault::Unused) => {
                    " in vain: it will be skipped, but the current page's recheck flag hid that"
                }
                None if settings.eic == 0 => ", although eic 0 should mean no advice",
                None => ", so the kernel can start reading",
            };
            format!("advises {}{why}", blocks(first, count))
        }
        Event::Contend(Lock::Counters) => {
            "spins: another worker holds the counters' spinlock".into()
        }
        Event::Contend(Lock::Iterator) => "sleeps: another worker holds the iterator's lock".into(),
        Event::Contend(Lock::Block) => format!("sleeps: another worker is reading {held}"),
        Event::Chunk { size, .. } => format!("claims {}", counted(size.into(), "block")),
        Event::Resume => "has waited its turn, and goes on".into(),
        Event::Exit => "finds no block left to claim, and stops".into(),
        Event::Decrement if settings.variant.decrements_late(settings.workers > 0) => {
            format!(
                "lowers prefetch_pages to {pages} only now, so {held} counted as prefetched all through its read"
            )
        }
        Event::Decrement => {
            format!("lowers prefetch_pages to {pages}, for the block that it is about to read")
        }
        Event::Increment if state.pulled == view.blocks().count() && settings.workers > 0 => {
            format!(
                "raises prefetch_pages to {pages}, but no block is left, so the counter overstates the lead"
            )
        }
        Event::Increment => {
            format!("raises prefetch_pages to {pages} of {target}, for one more block to advise")
        }
        Event::Target(_) => {
            format!("raises prefetch_target to {target}: it grows as rows come, up to eic")
        }
        Event::CatchUp { block: first } => format!(
            "finds prefetch_pages at 0, so it moves the prefetch iterator past {}",
            block(first)
        ),
        Event::OutOfSync if held_block.is_none() => {
            "checks the prefetch iterator against the current block, but has none yet: out of sync. A server stops here with an error".into()
        }
        Event::OutOfSync => format!(
            "finds the prefetch iterator past {}, not {held} as expected: out of sync. A server would stop with an error",
            block(view.blocks().block(state.pulled - 1))
        ),
        Event::Resident { block: first } => {
            format!("gives no advice for {}, which has been read or is being read", block(first))
        }
        Event::Withheld { block: first, is_needed: false } => {
            format!("gives no advice for {}, which will be skipped", block(first))
        }
        Event::Withheld { block: first, .. } => format!(
            "gives no advice for {}, going by the current page's recheck flag, but it will have to be read",
            block(first)
        ),
        Event::Start { block: first, launch: Launch::Hit, .. } => {
            format!("queues {}, which is in shared_buffers", block(first))
        }
        Event::Start { block: first, blocks: count, launch } => format!(
            "queues {} as one read{}, and has {} in flight",
            blocks(first, count),
            match launch {
                Launch::Deferred => ", without advice",
                Launch::Immediate => ", which it makes at once",
                _ => "",
            },
            lane.in_flight
        ),
        Event::Submitted { block: first, blocks: count } => {
            let has_io_workers = state.lanes.len() > state.participants;
            format!(
                "hands the read of {} to {}",
                blocks(first, count),
                if has_io_workers { "the I/O workers" } else { "io_uring" }
            )
        }
        Event::Arrived => format!("has its read, which leaves {} in flight", lane.in_flight),
        Event::Distance(distance) => format!("will now look {} ahead", counted(distance.into(), "block")),
        Event::Adjust { .. } => distance::sentence(lane).unwrap_or_default(),
        Event::Fallback { is_full } => format!(
            "finds {}, so it reads for itself",
            if is_full { "the I/O workers' queue full" } else { "the lock of the I/O workers' queue busy" }
        ),
    };
    format!("{} {action}.", if worker == 0 { worker_title(worker) } else { view.lane_name(worker) })
}
