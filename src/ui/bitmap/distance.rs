//! Why a stream has its distance, as a sentence for a step and as a note under the counters.

use std::cmp::Ordering::{Equal, Greater, Less};

use super::view::View;
use crate::scan::io::Cause;
use crate::timeline::run_state::Lane;

/// The cause in a few words, and as a clause that follows the worker's name.
fn words(cause: Cause) -> [&'static str; 2] {
    match cause {
        Cause::Miss => ["after a read", "had to read that block"],
        Cause::Wait => ["after a wait", "had to wait for that read"],
        Cause::NoWait => ["no wait", "did not have to wait for that read"],
        Cause::Unadvised => {
            ["read in order", "read without advice, which leaves no use for looking far"]
        }
        Cause::Hit => ["after a hit", "found that block in shared_buffers"],
        Cause::HitDuringRead => ["hit during a read", "had a hit, but still has a read in flight"],
        Cause::HitAfterRead => ["hit soon after a read", "had a hit, but had to read not long ago"],
        Cause::PinLimit => ["out of pins", "has pinned its whole share of shared_buffers"],
        Cause::Fixed => ["no ramp", "has a stream with no ramp"],
        Cause::End => ["no block left", "finds no block left to take"],
    }
}

/// The lane's last change, as in `had to read that block, so its distance rises from 1 to 2`.
pub fn sentence(lane: Lane) -> Option<String> {
    let ((before, cause), now) = (lane.last_change?, lane.distance);
    let change = match now.cmp(&before) {
        _ if cause == Cause::Fixed => format!("is {now} from the start"),
        Greater => format!("rises from {before} to {now}"),
        Less => format!("falls from {before} to {now}"),
        Equal => format!("stays at {now}"),
    };
    Some(format!("{}, so its distance {change}", words(cause)[1]))
}

/// The last change of the stream that is acting, or else of the leader's.
pub fn note(view: &View) -> Option<String> {
    let acting = view.last.map(|record| usize::from(record.worker));
    let worker = acting.filter(|&worker| worker < view.state.participants).unwrap_or(0);
    let lane = view.state.lanes[worker];
    let ((before, cause), now) = (lane.last_change?, lane.distance);
    let name = if view.state.participants > 1 { view.lane_name(worker) } else { "distance".into() };
    let change = match cause {
        Cause::Fixed => now.to_string(),
        _ if before == now => format!("stays {now}"),
        _ => format!("{before}→{now}"),
    };
    Some(format!("{name} {change}: {}", words(cause)[0]))
}
