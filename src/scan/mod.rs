//! The scans. Each is written once, generic over a [`Probe`]: with [`NoProbe`] it compiles to the
//! bare loop, which is timed, and with a recording probe it emits the events that are drawn.

pub mod bitmap;
mod clock;
mod exactness;
mod group;
pub mod io;
mod outcome;
mod page_event;
mod scheduler;
pub mod seq;
mod worker_event;

use std::sync::{Arc, OnceLock};

pub use clock::{Clock, Provenance};
pub use exactness::Exactness;
pub use group::{MAX_TRACED_WORKERS, MAX_WORKERS, worker_name, worker_title};
pub use outcome::{DamageReport, Outcome};

use crate::heap::{Damage, Page};
use crate::machine::cpu::CacheLine;
use crate::machine::lanes::Kernel;
use crate::mvcc::{Snapshot, VisibilityChecker};
use crate::progress::{Cancelled, Progress};
use crate::query::Query;
use crate::source::{Relation, Source};
use crate::warning::Warning;

/// What every scan of one source shares.
#[derive(Clone)]
pub struct ScanContext {
    pub source: Source,
    pub snapshot: Option<Snapshot>,
    /// Why the pages may no longer show what that snapshot saw.
    pub snapshot_warning: Option<Warning>,
    /// The names of the indexes that are to build a bitmap, in order. If empty, all that apply do.
    pub chosen_indexes: Vec<String>,
    pub kernel: Kernel,
    pub cache_line: CacheLine,
    /// Whether a page that fails its checksum counts as damaged.
    pub verifies: bool,
    /// The indexes of the pages that fail their checksums, rising, once [`Self::verify`] has run.
    pub failed_checksums: Arc<OnceLock<Vec<u32>>>,
}

impl ScanContext {
    /// A context on the best kernel, with no snapshot unless the pages came with one.
    pub fn new(source: Source) -> Self {
        let (snapshot, snapshot_warning) = source.own_snapshot();
        Self {
            source,
            snapshot,
            snapshot_warning,
            chosen_indexes: Vec::new(),
            kernel: Kernel::best(),
            cache_line: CacheLine::here(),
            verifies: false,
            failed_checksums: Arc::default(),
        }
    }

    /// Under the user's snapshot, or else the source's own. At most `max_pages` are read to check
    /// that the table still shows what it saw.
    pub fn under(self, snapshot: Option<Snapshot>, max_pages: usize) -> Self {
        let (own, own_warning) = self.source.own_snapshot();
        let given = snapshot.as_ref().filter(|_| snapshot != own);
        let snapshot_warning =
            given.map_or(own_warning, |snapshot| self.source.snapshot_warning(snapshot, max_pages));
        Self { snapshot: snapshot.or(own), snapshot_warning, ..self }
    }

    /// A copy that verifies no checksum, for a run that yields only times.
    pub fn unverified(&self) -> Self {
        Self { verifies: false, ..self.clone() }
    }

    /// Verifies every checksum now, so that no timed scan has to. Its progress is in pages.
    pub fn verify(&self, progress: &Progress) -> Result<(), Cancelled> {
        if self.verifies && self.failed_checksums.get().is_none() {
            let (relation, mut failed) = (&self.source.relation, Vec::new());
            // The pages stay mapped, since the scan would only have to map them again.
            for index in (0..relation.pages()).take_while(|_| self.source.checksums.can_fail()) {
                progress.report(index as u64)?;
                failed.extend(self.source.checksum(index).failure().map(|_| index as u32));
            }
            let _ = self.failed_checksums.set(failed);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn page(&self, index: usize) -> Result<Page<'_>, Damage> {
        self.page_in(index, self.source.relation.page(index))
    }

    /// The page at `index`, from `bytes` that hold it.
    #[inline(always)]
    fn page_in<'a>(&self, index: usize, bytes: &'a [u8]) -> Result<Page<'a>, Damage> {
        if self.verifies
            && self
                .failed_checksums
                .get()
                .is_none_or(|failed| failed.binary_search(&(index as u32)).is_ok())
            && let Some(damage) = self.source.checksum(index).failure()
        {
            return Err(self.with_other_damage(index, damage));
        }
        Page::new(bytes)
    }

    #[cold]
    fn with_other_damage(&self, index: usize, checksum: Damage) -> Damage {
        let other = Page::new(self.source.relation.page(index)).map_or_else(Some, Page::any_damage);
        Damage::all_of([other, Some(checksum.clone())]).unwrap_or(checksum)
    }

    /// Another table, on the same kernel and cache lines.
    pub fn with_source(&self, source: Source) -> Self {
        Self { kernel: self.kernel, cache_line: self.cache_line, ..Self::new(source) }
    }

    /// A copy with other pages.
    pub fn with_relation(&self, relation: Relation) -> Self {
        Self { source: Source { relation, ..self.source.clone() }, ..self.clone() }
    }

    pub fn checker(&self) -> VisibilityChecker<'_> {
        VisibilityChecker::new(self.snapshot.as_ref(), &self.source.status)
    }
}

/// A table, and what is asked of it.
#[derive(Clone)]
pub struct ScanInput {
    pub context: ScanContext,
    pub query: Query,
}

impl ScanInput {
    /// A count of all the table's rows.
    pub fn counting(source: Source) -> anyhow::Result<Self> {
        let query = Query::new(&source.columns, &Default::default(), &Default::default())?;
        Ok(Self { context: ScanContext::new(source), query })
    }
}

/// A receiver of a scan's events.
pub trait Probe<Event> {
    fn emit(&mut self, event: Event);

    /// Like [`Self::emit`], for an event that belongs to the same step as the one before.
    #[inline(always)]
    fn emit_also(&mut self, event: Event) {
        self.emit(event);
    }

    #[inline(always)]
    fn wants(&self) -> Wants {
        Wants::Events
    }
}

/// How much a probe looks at, so that a loop which only makes events can be left out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wants {
    Nothing,
    /// Only the first event of each step.
    Steps,
    Events,
}

pub struct NoProbe;

impl<Event> Probe<Event> for NoProbe {
    #[inline(always)]
    fn emit(&mut self, _: Event) {}

    #[inline(always)]
    fn wants(&self) -> Wants {
        Wants::Nothing
    }
}

/// Emits `events` as one step.
#[inline(always)]
fn emit_step<Event, P: Probe<Event> + ?Sized>(
    probe: &mut P,
    mut events: impl Iterator<Item = Event>,
) {
    if probe.wants() != Wants::Nothing
        && let Some(first) = events.next()
    {
        probe.emit(first);
        if probe.wants() == Wants::Events {
            events.for_each(|event| probe.emit_also(event));
        }
    }
}
