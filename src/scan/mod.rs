//! The scans. Each is written once, generic over a [`Probe`]: with [`NoProbe`] it compiles to the
//! bare loop, which is timed, and with a recording probe it emits the events that are drawn.

pub mod bitmap;
mod outcome;
pub mod seq;

pub use outcome::{DamageReport, Outcome};

use crate::machine::lanes::Kernel;
use crate::mvcc::{Judge, Snapshot};
use crate::source::Source;

/// What every scan of one source shares.
pub struct Subject {
    pub source: Source,
    pub snapshot: Option<Snapshot>,
    pub kernel: Kernel,
}

impl Subject {
    /// With no snapshot, on the best kernel.
    pub fn new(source: Source) -> Self {
        Self { source, snapshot: None, kernel: Kernel::best() }
    }

    pub fn judge(&self) -> Judge<'_> {
        Judge::new(self.snapshot.as_ref(), &self.source.status)
    }
}

/// Is told what a scan does.
pub trait Probe<Event> {
    fn emit(&mut self, event: Event);

    /// Like [`Self::emit`], for an event that belongs to the same step as the one before.
    #[inline(always)]
    fn emit_also(&mut self, event: Event) {
        self.emit(event);
    }

    /// False if events are thrown away, so that a loop which only makes events can be left out.
    #[inline(always)]
    fn is_listening(&self) -> bool {
        true
    }
}

pub struct NoProbe;

impl<Event> Probe<Event> for NoProbe {
    #[inline(always)]
    fn emit(&mut self, _: Event) {}

    #[inline(always)]
    fn is_listening(&self) -> bool {
        false
    }
}

/// Emits `events` as one step.
#[inline(always)]
fn emit_step<Event, P: Probe<Event> + ?Sized>(
    probe: &mut P,
    mut events: impl Iterator<Item = Event>,
) {
    if probe.is_listening()
        && let Some(first) = events.next()
    {
        probe.emit(first);
        events.for_each(|event| probe.emit_also(event));
    }
}
