//! Prefetching the coming pages while this one is worked on.
//!
//! A CPU tracks only a few dozen misses at once. Asking for a page in one burst would stall until
//! most of it had arrived, and memory would then idle during the work. So the requests are dealt
//! out evenly over the page step and the consumer.
//!
//! Memory also serves several distant streams faster than one. So each page is asked for a
//! quarter at a time, during the four pages before it:
//!
//! ```text
//!             page+1   page+2   page+3   page+4
//! quarter 1   done     done     done     now
//! quarter 2   done     done     now
//! quarter 3   done     now
//! quarter 4   now
//! ```

use super::super::{Aim, Event, Prefetch, ScanState};
use crate::heap::Page;
use crate::machine::cpu::{CACHE_LINE, prefetch};
use crate::scan::{Probe, emit_step};

const STREAMS: usize = 4;

pub(super) struct Lookahead<'a> {
    /// Stream `n` is quarter `n` of the page `STREAMS - n` ahead.
    streams: [&'a [u8]; STREAMS],
    /// 0 on the relation's last pages, where too little is left to be worth prefetching.
    stream_size: usize,
    /// Bytes of each stream that have been asked for, that should have been, and that one item's
    /// work adds to that.
    asked: usize,
    due: usize,
    per_item: usize,
}

impl<'a> Lookahead<'a> {
    /// Each of the page's items will be worked on `passes` times.
    #[inline(always)]
    pub fn new(state: &ScanState<'a>, page: Page, passes: usize) -> Self {
        let stream_size = state.page_ahead(STREAMS).len() / STREAMS;
        let mut streams = [&[][..]; STREAMS];
        for (n, stream) in streams.iter_mut().enumerate() {
            *stream = &state.page_ahead(STREAMS - n)[n * stream_size..];
        }
        let per_item =
            (stream_size as u32).div_ceil((page.lines() * passes).max(1) as u32) as usize;
        Self { streams, stream_size, asked: 0, due: 0, per_item }
    }

    /// Asks for the share of the next `items` items. `from` is the byte being worked on.
    #[inline(always)]
    pub fn advance<P: Probe<Event> + ?Sized>(&mut self, items: usize, from: usize, probe: &mut P) {
        self.due = self.stream_size.min(self.due + items * self.per_item);
        let start = self.asked;
        while self.asked < self.due {
            for stream in self.streams {
                prefetch(stream, self.asked);
            }
            self.asked += CACHE_LINE;
        }
        let stream_size = self.stream_size;
        let round =
            |at: usize| (0..STREAMS).map(move |n| ((STREAMS - n) * STREAMS + n) * stream_size + at);
        let event = |address| Event::Prefetch(Prefetch { aim: Aim::LaterPage, address, from });
        emit_step(probe, (start..self.asked).step_by(CACHE_LINE).flat_map(round).map(event));
    }

    /// Asks for whatever is left.
    #[inline(always)]
    pub fn finish<P: Probe<Event> + ?Sized>(&mut self, probe: &mut P) {
        self.advance(self.stream_size, 0, probe);
    }
}
