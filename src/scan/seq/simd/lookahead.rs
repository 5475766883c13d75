//! Prefetching the coming pages while this one is worked on.
//!
//! A CPU tracks only a few dozen misses at once. Asking for a page in one burst would stall until
//! most of it had arrived, and memory would then idle during the work. So the requests are dealt
//! out evenly over the page step and the consumer.
//!
//! The best order depends on the CPU, and the kernel's width stands in for its generation. With
//! AVX-512 (tuned on Zen 4), the page at the distance is asked for whole, into the L2 cache, and
//! the next page is moved from there to L1. Otherwise (tuned on Zen 3), memory serves several
//! distant streams faster than one. So each page is asked for a quarter at a time, during the four
//! pages before it:
//!
//! ```text
//!             page+1   page+2   page+3   page+4
//! quarter 1   done     done     done     now
//! quarter 2   done     done     now
//! quarter 3   done     now
//! quarter 4   now
//! ```
//!
//! At another distance than 4, the quarters are spread over that many pages in the same way.

use super::super::{Aim, Event, Prefetch, ScanState};
use crate::machine::cpu::{prefetch, prefetch_to_l2};
use crate::machine::lanes::Lanes;
use crate::scan::{Probe, emit_step};

const STREAMS: usize = 4;
/// A unit of work is worth only a few bytes, so shares are kept in this many parts of a byte.
const SCALE: usize = 256;
/// Bytes per stream in one burst: in all, about as many lines as a CPU can wait for at once.
const BURST: usize = 256;

#[inline(always)]
fn pages_ahead(distance: usize, stream: usize) -> usize {
    (distance * (STREAMS - stream)).div_ceil(STREAMS)
}

#[derive(Clone, Copy)]
pub(super) struct Lookahead<'a> {
    /// Stream `n` is quarter `n` of the page `pages_ahead(distance, n)` ahead.
    streams: [&'a [u8]; STREAMS],
    /// Whether the first two streams are whole pages: the one at the distance, and the next.
    is_whole: bool,
    distance: usize,
    cache_line: usize,
    /// 0 at distance 0, and on the relation's last pages, where little is left to prefetch.
    stream_size: usize,
    /// The bytes of each stream that have been prefetched.
    issued: usize,
    /// The bytes due to be prefetched, and what a unit of work adds to them, both times `SCALE`.
    due: usize,
    per_unit: usize,
}

impl<'a> Lookahead<'a> {
    #[inline(always)]
    pub fn new<L: Lanes>(state: &ScanState<'a>) -> Self {
        let distance = usize::from(state.distance);
        let farthest = state.page_ahead(distance);
        let stream_size = farthest.len() / STREAMS;
        let mut streams = [farthest; STREAMS];
        let is_whole = L::WIDTH == 16;
        if is_whole {
            streams[1] = state.page_ahead(1);
        } else {
            for (n, stream) in streams.iter_mut().enumerate().skip(1) {
                *stream = &state.page_ahead(pages_ahead(distance, n))[n * stream_size..];
            }
        }
        let cache_line = state.cache_line;
        Self {
            streams,
            is_whole,
            distance,
            cache_line,
            stream_size,
            issued: 0,
            due: 0,
            per_unit: 0,
        }
    }

    /// Prefetches enough to keep memory busy through work that has no loop to spread prefetches in.
    #[inline(always)]
    pub fn burst<P: Probe<Event> + ?Sized>(&mut self, probe: &mut P) {
        self.issue_up_to(self.stream_size.min(self.issued + BURST), 0, probe);
    }

    /// Spreads the remaining prefetches over `units` of work, except for a last burst.
    #[inline(always)]
    pub fn spread(&mut self, units: usize) {
        let rest = self.stream_size.saturating_sub(self.issued + BURST);
        self.due = self.issued * SCALE;
        self.per_unit = ((rest * SCALE) as u32 / units.max(1) as u32) as usize;
    }

    /// Prefetches the share of the next `units` of work. `from` is the byte being worked on.
    #[inline(always)]
    pub fn advance<P: Probe<Event> + ?Sized>(&mut self, units: usize, from: usize, probe: &mut P) {
        self.due += units * self.per_unit;
        self.issue_up_to(self.stream_size.min(self.due / SCALE), from, probe);
    }

    /// Prefetches whatever is left.
    #[inline(always)]
    pub fn finish<P: Probe<Event> + ?Sized>(&mut self, probe: &mut P) {
        self.issue_up_to(self.stream_size, 0, probe);
    }

    #[inline(always)]
    fn issue_up_to<P: Probe<Event> + ?Sized>(&mut self, end: usize, from: usize, probe: &mut P) {
        let start = self.issued;
        let Self { streams, is_whole, distance, cache_line, stream_size, .. } = *self;
        let lines = |at: usize| (0..STREAMS).map(move |n| at * STREAMS + n * cache_line);
        let mut at = start;
        while at < end && !is_whole {
            streams.into_iter().for_each(|stream| prefetch(stream, at));
            at += cache_line;
        }
        while at < end {
            lines(at).for_each(|line| prefetch_to_l2(streams[0], line));
            lines(at).for_each(|line| prefetch(streams[1], line));
            at += cache_line;
        }
        self.issued = at;
        let page_size = STREAMS * stream_size;
        let round = |at: usize| {
            let of_page = move |ahead: usize| lines(at).map(move |line| ahead * page_size + line);
            let whole = of_page(distance).chain(of_page(1));
            let quarters = (0..STREAMS)
                .map(move |n| pages_ahead(distance, n) * page_size + n * stream_size + at);
            whole.filter(move |_| is_whole).chain(quarters.filter(move |_| !is_whole))
        };
        let event = |address| Event::Prefetch(Prefetch { aim: Aim::LaterPage, address, from });
        emit_step(probe, (start..self.issued).step_by(cache_line).flat_map(round).map(event));
    }
}
