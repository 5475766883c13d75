//! The tuned path. It has no counterpart in PostgreSQL.
//!
//! A scan of a large table waits for memory, so the aim is to keep memory busy and the work per
//! tuple short enough to hide behind it:
//!
//! - [`lookahead`] prefetches the coming pages, a few lines at a time, throughout.
//! - [`stacked`] spares a bulk-loaded page the decoding of its pointers.
//! - [`uniform`] checks one tuple's visibility and compares the others with it; if they differ,
//!   [`mixed`] checks a vector of tuples at once.
//! - [`columns`] runs the query a column at a time, if all visible tuples have one shape.

mod columns;
mod lookahead;
mod mixed;
mod offsets;
mod pointers;
mod stacked;
mod uniform;

use self::lookahead::Lookahead;
use self::offsets::Offsets;
use self::uniform::Model;
use super::consumer::consume;
use super::{Algorithm, Distance, Event, Op, Pass, ScanState};
use crate::heap::{Damaged, ItemNumber, Page, Tuple};
use crate::machine::lanes::{Lanes, Vectorized};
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
        lookahead.spread(page.lines() * (page_step + columns::sweeps(&state.shaped)));

        let is_uniform = match &model {
            Some(model) => fill_uniform(lanes, state, page, model, stacked, &mut lookahead, probe),
            None => false,
        };
        let shape_holds = if is_uniform {
            shape.is_some()
        } else {
            mixed::fill(lanes, state, page, shape, &mut lookahead, probe)?
        };
        if !shape_holds && state.query.reads_columns() {
            lookahead.finish(probe);
            return consume::<false, P>(state, page, probe);
        }
        let ScanState { array, scratch, shaped, totals, is_backward, .. } = state;
        let listed = Offsets::Listed(&scratch[array.filled()]);
        let tuples = (array.items(), stacked.filter(|_| is_uniform).unwrap_or(listed));
        let rows = columns::consume(shaped, page, tuples, *is_backward, &mut lookahead, probe);
        shaped.finish(rows, totals);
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
    /// `Tuple::shape` of the first `columns` columns, all of which are stored.
    bits: u32,
    columns: usize,
    min_length: usize,
}

impl Shape {
    /// The shape of `first`. Also prepares `state.shaped` for that shape.
    #[inline(always)]
    fn of(state: &mut ScanState, first: Option<Tuple>) -> Option<Self> {
        state.shaped.begin(state.query, &mut state.row, first).then_some(())?;
        let columns = state.row.shaped_columns()?;
        Some(Self { bits: first?.shape(columns), columns, min_length: state.shaped.end })
    }
}
