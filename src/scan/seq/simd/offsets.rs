//! Where a page's tuples start, and one tight loop over the same word of each.

use std::ops::Range;

use super::super::Event;
use super::Lookahead;
use super::pointers::WORD;
use crate::heap::Page;
use crate::machine::gather::Downward;
use crate::query::GROUP;
use crate::scan::Probe;

/// The offsets of a page's tuples, in words.
#[derive(Clone, Copy)]
pub(super) enum Offsets<'a> {
    /// Each tuple has its offset in the list.
    Listed(&'a [u16]),
    /// Each tuple lies `stride` below the one before.
    Stacked { first: usize, stride: usize, count: usize },
}

/// The body of a loop over [`Offsets`]. It is given the tuples a [`GROUP`] at a time, or fewer at
/// the end: `word` for each, and then `end`.
pub(super) trait Sweep<P: ?Sized> {
    /// The state that each word updates. Kept apart from the body, so that it stays in registers.
    type State: Default;

    fn word(&self, state: &mut Self::State, word: u64);
    /// Ends a group, and returns whether to go on.
    fn end(&mut self, state: &Self::State, positions: Range<usize>, probe: &mut P) -> bool;
}

impl Offsets<'_> {
    /// The offset of the tuple at `position`, in bytes.
    #[inline(always)]
    pub fn offset(self, position: usize) -> usize {
        WORD * match self {
            Self::Listed(offsets) => offsets.get(position).copied().map_or(0, usize::from),
            Self::Stacked { first, stride, .. } => first.wrapping_sub(position * stride),
        }
    }

    /// Writes each tuple's offset in bytes.
    #[inline(always)]
    pub fn copy_to(self, offsets: &mut [u16]) {
        match self {
            Self::Listed(words) => offsets
                .iter_mut()
                .zip(words)
                .for_each(|(offset, word)| *offset = word * WORD as u16),
            Self::Stacked { first, stride, .. } => {
                let mut next = (first * WORD) as u16;
                for offset in offsets {
                    (*offset, next) = (next, next.wrapping_sub((stride * WORD) as u16));
                }
            }
        }
    }

    /// Passes word number `word` of each tuple to `body`, a group at a time.
    /// Not inlined: inside the whole page step, the compiler runs out of registers for it.
    #[inline(never)]
    pub fn sweep<P: Probe<Event> + ?Sized, S: Sweep<P>>(
        self,
        page: Page,
        word: usize,
        mut body: S,
        lookahead: &mut Lookahead,
        probe: &mut P,
    ) -> S::State {
        let words = &page.bytes().as_chunks().0[word..];
        let mut ahead = *lookahead;
        let state = match self {
            Self::Stacked { first, stride, count } => {
                self.drive(Downward::new(words, first, stride, count), &mut body, &mut ahead, probe)
            }
            Self::Listed(offsets) => self.drive((words, offsets), &mut body, &mut ahead, probe),
        };
        *lookahead = ahead;
        state
    }

    #[inline(always)]
    fn drive<P: Probe<Event> + ?Sized, S: Sweep<P>>(
        self,
        mut source: impl Words,
        body: &mut S,
        lookahead: &mut Lookahead,
        probe: &mut P,
    ) -> S::State {
        let (mut state, mut first) = (S::State::default(), 0);
        while source.left() >= GROUP {
            lookahead.advance(GROUP, self.offset(first), probe);
            source.take::<GROUP>(|word| body.word(&mut state, word));
            if !body.end(&state, first..first + GROUP, probe) {
                return state;
            }
            first += GROUP;
        }
        let rest = first..first + source.left();
        if !rest.is_empty() {
            lookahead.advance(rest.len(), self.offset(first), probe);
            for _ in rest.clone() {
                source.take::<1>(|word| body.word(&mut state, word));
            }
            body.end(&state, rest, probe);
        }
        state
    }
}

trait Words {
    fn left(&self) -> usize;
    /// Visits the next `N` words. Does nothing if fewer are left.
    fn take<const N: usize>(&mut self, visit: impl FnMut(u64));
}

impl Words for Downward<'_> {
    #[inline(always)]
    fn left(&self) -> usize {
        self.left()
    }

    #[inline(always)]
    fn take<const N: usize>(&mut self, visit: impl FnMut(u64)) {
        self.take::<N>(visit);
    }
}

/// The page's words, and the offsets that are left to visit.
impl Words for (&[[u8; WORD]], &[u16]) {
    #[inline(always)]
    fn left(&self) -> usize {
        self.1.len()
    }

    #[inline(always)]
    fn take<const N: usize>(&mut self, mut visit: impl FnMut(u64)) {
        let Some((offsets, rest)) = self.1.split_first_chunk::<N>() else { return };
        self.1 = rest;
        for &offset in offsets {
            visit(u64::from_le_bytes(self.0[usize::from(offset)]));
        }
    }
}
