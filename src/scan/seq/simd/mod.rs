//! The tuned path. It has no counterpart in PostgreSQL.
//!
//! A scan of a large table waits for memory, so the aim is to keep memory busy and the work per
//! tuple short enough to hide behind it:
//!
//! - [`lookahead`] prefetches the coming pages, a few lines at a time, throughout.
//! - [`uniform`] judges one tuple and compares the others with it; if they differ, [`mixed`]
//!   judges a vector of tuples at once.
//! - [`columns`] runs the query a column at a time, if all visible tuples have one shape.

mod columns;
mod lookahead;
mod mixed;
mod pointers;
mod uniform;

use self::lookahead::Lookahead;
use self::pointers::WORD;
use self::uniform::Model;
use super::consumer::consume;
use super::{Algorithm, Event, ScanState};
use crate::heap::{Damaged, Page};
use crate::machine::lanes::{Lanes, Vectorized};
use crate::scan::Probe;

/// Tuples that a scalar loop takes between two shares of prefetches.
const BATCH: usize = 32;

pub struct Simd;

impl Algorithm for Simd {
    const NAME: &'static str = "simd";
    const SUMMARY: &'static str =
        "Tuned for speed: tests in vectors, and prefetches the next pages";

    fn scan_page<P: Probe<Event> + ?Sized>(
        state: &mut ScanState,
        page: Page,
        probe: &mut P,
    ) -> Result<(), Damaged> {
        state.kernel.run(Work { state, page, probe })
    }
}

struct Work<'w, 'a, P: ?Sized> {
    state: &'w mut ScanState<'a>,
    page: Page<'w>,
    probe: &'w mut P,
}

impl<P: Probe<Event> + ?Sized> Vectorized for Work<'_, '_, P> {
    type Output = Result<(), Damaged>;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> Self::Output {
        let Self { state, page, probe } = self;
        let shape = Shape::of(state, page);
        let model = Model::of(state, page, shape);
        let passes = 1 + usize::from(model.is_some()) + usize::from(shape.is_some());
        let mut lookahead = Lookahead::new(state, page, passes);

        let shape_holds = match model {
            Some(model) if uniform::fill(lanes, state, page, &model, &mut lookahead, probe) => {
                shape.is_some()
            }
            _ => mixed::fill(lanes, state, page, shape, &mut lookahead, probe)?,
        };
        if shape_holds || !state.query.reads_columns() {
            columns::consume(state, page, &mut lookahead, probe);
            lookahead.finish(probe);
            Ok(())
        } else {
            lookahead.finish(probe);
            consume::<false, P>(state, page, probe)
        }
    }
}

/// What a tuple needs for its columns to lie where the first tuple's do.
#[derive(Clone, Copy, Default)]
struct Shape {
    /// `Tuple::shape` of the first `columns` columns, all of which are stored.
    bits: u32,
    columns: usize,
    least_length: usize,
}

impl Shape {
    /// Leaves `state.row` describing this shape.
    #[inline(always)]
    fn of(state: &mut ScanState, page: Page) -> Option<Self> {
        let columns = state.row.shaped_columns()?;
        let (_, first) =
            page.sound_tuples().next().filter(|(_, first)| first.natts() >= columns)?;
        state.row.locate(state.query, first).ok()?;
        Some(Self { bits: first.shape(columns), columns, least_length: state.row.end() })
    }
}

/// Calls `visit` with the position and content of each chosen word.
#[inline(always)]
fn for_each_word(words: &[[u8; WORD]], chosen: &[u16], mut visit: impl FnMut(usize, u64)) {
    // The inner loop has a known length, so it is unrolled.
    let (groups, rest) = chosen.as_chunks::<8>();
    for (number, group) in groups.iter().enumerate() {
        for (position, &index) in group.iter().enumerate() {
            visit(number * 8 + position, u64::from_le_bytes(words[usize::from(index)]));
        }
    }
    for (position, &index) in rest.iter().enumerate() {
        visit(groups.len() * 8 + position, u64::from_le_bytes(words[usize::from(index)]));
    }
}
