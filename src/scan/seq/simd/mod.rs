//! The tuned path. It has no counterpart in PostgreSQL.
//!
//! A scan of a large table waits for memory, so the aim is to keep memory busy and the work per
//! tuple short enough to hide behind it:
//!
//! - [`lookahead`] prefetches the coming pages, a few lines at a time, throughout.
//! - [`stacked`] spares a bulk-loaded page the decoding of its pointers.
//! - [`uniform`] checks one tuple's visibility and compares the others with it; if they differ,
//!   [`mixed`] checks a vector of tuples at once.
//! - [`columns`] runs the query a column at a time.

mod columns;
mod lookahead;
mod mixed;
mod offsets;
mod pointers;
mod stacked;
mod uniform;

use self::columns::Tuples;
use self::lookahead::Lookahead;
use self::offsets::Offsets;
use self::uniform::Model;
use super::{Algorithm, Distance, Event, Op, Pass, ScanState};
use crate::heap::{Damaged, ItemNumber, Page, Tuple};
use crate::machine::lanes::{Lanes, Vectorized};
use crate::query::Batch;
use crate::scan::{Probe, emit_step};

static FIRST_LOOK: Pass = Pass {
    title: "first look",
    purpose: "The first tuple shows what the others are probably like, and so which loops will be quickest.",
    code: &[
        (Op::Begin, "once for the page"),
        (Op::Prefetch, "  prefetch later pages"),
        (Op::Evaluate, "  read the first header"),
    ],
};

pub struct Simd;

impl Algorithm for Simd {
    const NAME: &'static str = "simd";
    const SUMMARY: &'static str =
        "Tuned for speed: tests in vectors, and prefetches the next pages";
    const DISTANCE: Option<Distance> = Some(Distance { unit: "page", default: 4 });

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
        probe.emit(Event::Begin(&FIRST_LOOK));
        let mut lookahead = Lookahead::new::<L>(state);
        lookahead.burst(probe);
        let first = first_tuple(state, page, probe);
        let shape = Shape::of(state, first);
        let model = Model::of(state, page, first, shape);
        lookahead.burst(probe);
        let stacked = match &model {
            Some(model) => stacked::offsets(lanes, page, model.min_length, probe),
            None => None,
        };
        let page_step = match (&model, stacked) {
            (Some(model), Some(_)) => model.sweeps(),
            (Some(model), None) => model.sweeps() + uniform::LISTING_WORK,
            (None, _) => mixed::WORK,
        };
        let query_work = Batch::work(state.query, shape.map(|_| &state.row));
        lookahead.spread(page.lines() * (page_step + query_work));

        let is_uniform = match &model {
            Some(model) => fill_uniform(lanes, state, page, model, stacked, &mut lookahead, probe),
            None => false,
        };
        let tuples = if is_uniform {
            Tuples::Uniform { stacked }
        } else {
            if model.is_some() {
                lookahead.spread(page.lines() * (mixed::WORK + query_work));
            }
            Tuples::Mixed {
                has_one_shape: mixed::fill(lanes, state, page, shape, &mut lookahead, probe)?,
            }
        };
        columns::consume(state, page, tuples, &mut lookahead, probe)?;
        lookahead.finish(probe);
        Ok(())
    }
}

/// The page's first tuple. `None` if the page has none, or if no header need be read at all.
#[inline(always)]
fn first_tuple<'p, P: Probe<Event> + ?Sized>(
    state: &ScanState,
    page: Page<'p>,
    probe: &mut P,
) -> Option<Tuple<'p>> {
    if page.is_all_visible() && !state.query.reads_columns() {
        return None;
    }
    let (item, pointer) = page.pointers().find(|(_, pointer)| pointer.is_normal())?;
    let tuple = page.valid_tuple(pointer).ok()?;
    probe.emit(Event::Read { item, address: pointer.offset(), length: Tuple::MIN_SIZE });
    Some(tuple)
}

/// Fills the array, or returns false if some tuple is not like the model.
#[inline(always)]
fn fill_uniform<L: Lanes, P: Probe<Event> + ?Sized>(
    lanes: L,
    state: &mut ScanState,
    page: Page,
    model: &Model,
    stacked: Option<Offsets>,
    lookahead: &mut Lookahead,
    probe: &mut P,
) -> bool {
    let count = if stacked.is_some() {
        state.array.fill_with_first(page.lines());
        page.lines()
    } else if let Some(count) = uniform::list(lanes, state, page, model, lookahead, probe) {
        count
    } else {
        return false;
    };
    let items = &state.array.slots[..count];
    let offsets = stacked.unwrap_or(Offsets::Listed(&state.scratch[..count]));
    if !model.fits_all(page, (items, offsets), lookahead, probe) {
        return false;
    }
    emit_step(probe, (0..count).map(|slot| Event::Store { item: ItemNumber(items[slot]), slot }));
    state.array.filled = 0..count;
    state.assumed += model.assumed * count as u32;
    true
}

/// What a tuple needs for its columns to lie where the first tuple's do.
#[derive(Clone, Copy, Default)]
struct Shape {
    /// `Tuple::shape` of the columns that have these bits in the null bitmap.
    bits: u32,
    columns: u8,
    min_length: usize,
}

impl Shape {
    /// The shape of `first`, which `state.row` then has located.
    #[inline(always)]
    fn of(state: &mut ScanState, first: Option<Tuple>) -> Option<Self> {
        let ScanState { query, row, .. } = state;
        let columns = query.shape_columns().filter(|_| query.reads_columns())?;
        // The tuple may not be visible, so what is guessed of it does not count.
        let guesses = row.guesses;
        let is_located = row.locate(query, first?).is_ok() && row.follows_shape();
        row.guesses = guesses;
        is_located.then_some(Self { bits: first?.shape(columns), columns, min_length: row.end() })
    }
}
