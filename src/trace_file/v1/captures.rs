//! Converting a real server's captures to and from format 1.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::events::{self, MAX_NANOS};
use super::mirror::Mirror;
use super::scans::{restore_blocks, restore_events, store_blocks, store_events};
use super::stored::{self, PageEvent};
use super::{Bulk, part};
use crate::capture::ServerName;
use crate::capture::page::{PASSES, PageCapture, Step};
use crate::capture::run::{MAX_IO_LANES, RunCapture, Subject};
use crate::heap::{ItemNumber, LinePointer, Page, Tuple};
use crate::redaction::Redaction;
use crate::run::{CaptureSpec, Captures, Run, RunSpec, ServerRef, Summary};
use crate::scan::MAX_TRACED_WORKERS;
use crate::scan::seq::{Aim, Event, MAX_DISTANCE, Prefetch};
use crate::timeline::run_state::RunState;

/// Starts the names of a capture's bulky parts.
fn prefix(position: usize) -> String {
    format!("captures/{position}/")
}

impl stored::Capture {
    /// Stores the capture at this `position` among a trace's.
    pub fn store(
        run: &Run,
        spec: &CaptureSpec,
        redaction: Redaction,
        position: usize,
        all: &mut Bulk,
    ) -> Result<Self> {
        let (ServerRef { number, name, .. }, mut bulk) = (&spec.server, Bulk::new());
        let folder = name.folder.clone().filter(|_| redaction == Redaction::Off);
        let mut stored =
            Self { server: *number, version: name.version.clone(), folder, page: None, run: None };
        match &run.summary {
            Summary::PageCapture(page) => {
                stored.page = Some(stored::PageCapture::store(page, redaction, &mut bulk)?)
            }
            Summary::RunCapture(capture) => {
                stored.run = Some(stored::RunCapture::store(run, capture, redaction, &mut bulk)?)
            }
            _ => bail!("trace format 1 cannot hold this kind of capture"),
        }
        all.extend(bulk.into_iter().map(|(name, bytes)| (prefix(position) + &name, bytes)));
        Ok(stored)
    }

    pub fn restore(self, position: usize, all: &Bulk<&str, &[u8]>) -> Result<Run> {
        let prefix = prefix(position);
        let bulk = &all
            .iter()
            .filter_map(|(&name, &bytes)| Some((name.strip_prefix(&prefix)?, bytes)))
            .collect();
        let name = ServerName { version: self.version, rank: None, folder: self.folder };
        let server = ServerRef { number: self.server, name, captures: Captures::Saved(Vec::new()) };
        let spec = |block| RunSpec::Capture(CaptureSpec { server, block });
        match (self.page, self.run) {
            (Some(page), None) => {
                let page = page.restore(bulk)?;
                Ok(Run::new(spec(Some(page.block())), Summary::PageCapture(Arc::new(page))))
            }
            (None, Some(run)) => run.restore(spec(None), bulk),
            _ => bail!("a capture is neither of a page nor of a run"),
        }
    }
}

impl stored::PageCapture {
    fn store(page: &PageCapture, redaction: Redaction, bulk: &mut Bulk) -> Result<Self> {
        let step = |step: &Step| {
            let events =
                step.events.iter().map(|&event| PageEvent::store(event)).collect::<Option<_>>();
            Some((step.instructions, step.function, events?))
        };
        Ok(Self {
            table: stored::Table::store(&page.table, 0..1, redaction, bulk),
            sql: page
                .sql
                .clone()
                .filter(|_| !redaction.hides_values_of(&page.table.context.source)),
            steps: page.steps.iter().map(step).collect::<Option<_>>().context(events::NO_TAG)?,
            functions: Mirror::store(&page.functions),
            pruned: page.pruned,
            other_prefetches: page.other_prefetches,
            is_cut_short: page.is_cut_short,
        })
    }

    fn restore(self, bulk: &Bulk<&str, &[u8]>) -> Result<PageCapture> {
        let Self { sql, pruned, other_prefetches, is_cut_short, .. } = self;
        let (table, functions) = (Arc::new(self.table.restore(bulk)?), self.functions.restore());
        let relation = &table.context.source.relation;
        let page = (relation.pages() == 1).then(|| Page::new(relation.page(0)).ok()).flatten();
        let page = page.context("a captured page is unsound")?;
        let step = |(instructions, function, events): (u32, usize, Vec<PageEvent>)| {
            let events: Vec<_> =
                events.into_iter().map(|event| event.restore(page)).collect::<Option<_>>()?;
            (function < functions.len() && !events.is_empty()).then_some(Step {
                events,
                instructions,
                function,
            })
        };
        let steps = self.steps.into_iter().map(step).collect::<Option<Vec<_>>>();
        let steps = steps.context("a captured page has an impossible step")?;
        let capture =
            PageCapture { table, sql, steps, functions, pruned, other_prefetches, is_cut_short };
        let counts = capture.steps.iter().map(|step| u64::from(step.instructions));
        ensure!(
            counts.chain([capture.instructions()]).is_sorted(),
            "a captured page's instructions do not add up"
        );
        Ok(capture)
    }
}

impl PageEvent {
    fn store(event: Event) -> Option<Self> {
        Some(match event {
            Event::Begin(pass) => Self::Begin(pass.title.into()),
            Event::Prune(item) => Self::Prune(item.0),
            Event::Pointer(item) => Self::Pointer(item.0),
            Event::Test { item, visible, .. } => Self::Test(item.0, visible),
            Event::Hint(item) => Self::Hint(item.0),
            Event::Store { item, slot } => Self::Store(item.0, slot),
            Event::Fetch { item, slot } => Self::Fetch(item.0, slot),
            Event::Read { item, address, length } => Self::Read(item.0, address, length),
            Event::Prefetch(Prefetch { aim, address, from }) => match aim {
                Aim::Pointer { item, items_ahead } => {
                    Self::PrefetchPointer(address, from, item.0, items_ahead)
                }
                Aim::Tuple { item, items_ahead } => {
                    Self::PrefetchTuple(address, from, item.0, items_ahead)
                }
                Aim::LaterPage => Self::PrefetchPage(address, from),
            },
            Event::Collect(_) | Event::Hop { .. } | Event::Result { .. } => return None,
        })
    }

    /// `None` if no scan of `page` could have made the event.
    fn restore(self, page: Page) -> Option<Event> {
        let size = page.bytes().len();
        let item =
            |item: u16| Some(ItemNumber(item)).filter(|&it| item > 0 && page.pointer(it).is_some());
        let slot = |slot: usize| Some(slot).filter(|&it| it < page.max_items());
        let prefetch = |aim, address: usize, from: usize, end: usize| {
            (address < end && from < size).then_some(Event::Prefetch(Prefetch {
                aim,
                address,
                from,
            }))
        };
        Some(match self {
            Self::Begin(title) => {
                Event::Begin(PASSES.into_iter().find(|pass| pass.title == title)?)
            }
            Self::Prune(number) => Event::Prune(item(number)?),
            Self::Pointer(number) => Event::Pointer(item(number)?),
            Self::Test(number, visible) => {
                let address = page.pointer(item(number)?).map(LinePointer::offset);
                Event::Test {
                    item: item(number)?,
                    address: address.filter(|it| it + Tuple::MIN_SIZE <= size)?,
                    visible,
                }
            }
            Self::Hint(number) => Event::Hint(item(number)?),
            Self::Store(number, at) => Event::Store { item: item(number)?, slot: slot(at)? },
            Self::Fetch(number, at) => Event::Fetch { item: item(number)?, slot: slot(at)? },
            Self::Read(number, address, length) if length > 0 && address + length <= size => {
                Event::Read { item: item(number)?, address, length }
            }
            Self::Read(..) => return None,
            // A prefetch may name a pointer that the page does not have.
            Self::PrefetchPointer(address, from, number, items_ahead) => {
                let item =
                    ItemNumber(Some(number).filter(|&it| it > 0 && usize::from(it) <= size)?);
                prefetch(Aim::Pointer { item, items_ahead }, address, from, size)?
            }
            Self::PrefetchTuple(address, from, number, items_ahead) => {
                prefetch(Aim::Tuple { item: item(number)?, items_ahead }, address, from, size)?
            }
            Self::PrefetchPage(address, from) => {
                prefetch(Aim::LaterPage, address, from, size * usize::from(MAX_DISTANCE + 1))?
            }
        })
    }
}

impl stored::RunCapture {
    fn store(
        run: &Run,
        capture: &RunCapture,
        redaction: Redaction,
        bulk: &mut Bulk,
    ) -> Result<Self> {
        let (subject, blocks) = (&*capture.subject, &capture.blocks);
        let sql =
            subject.sql.clone().filter(|_| redaction == Redaction::Off || subject.is_built_in);
        bulk.insert("bitmap".into(), store_blocks(blocks)?);
        bulk.insert("resident".into(), capture.were_resident.iter().map(|&it| it.into()).collect());
        bulk.insert("events".into(), store_events(&run.events, blocks)?);
        Ok(Self {
            subject: Mirror::store(&Subject { sql, ..subject.clone() }),
            processes: capture.processes,
            io_workers: capture.io_workers,
            totals: Mirror::store(&capture.totals),
            lost_events: capture.lost_events,
            dropped: run.events.dropped,
            elapsed: capture.elapsed,
            statistics: Mirror::store(&capture.statistics),
            in_flight_sum: capture.in_flight_sum,
            counter_gap: capture.counter_gap.clone(),
        })
    }

    fn restore(self, spec: RunSpec, bulk: &Bulk<&str, &[u8]>) -> Result<Run> {
        let Self {
            processes, io_workers, lost_events, elapsed, in_flight_sum, counter_gap, ..
        } = self;
        let (subject, blocks) =
            (Arc::new(self.subject.restore()), Arc::new(restore_blocks(part(bulk, "bitmap")?)?));
        let model = subject.model;
        ensure!(
            model.workers <= MAX_TRACED_WORKERS
                && model.is_within_limits()
                && subject.io_lanes <= MAX_IO_LANES
                && subject.segment_blocks > 0
                && elapsed <= Duration::from_nanos(MAX_NANOS),
            "a capture's settings pass their limits"
        );
        let were_resident: Arc<[bool]> =
            part(bulk, "resident")?.iter().map(|&it| it != 0).collect();
        ensure!(
            [were_resident.len(), blocks.entries.len()].iter().all_equal(),
            "a capture's blocks do not add up"
        );
        let events = restore_events(
            part(bulk, "events")?,
            self.dropped,
            RunState::captured(&subject),
            &blocks,
        )?;
        let capture = RunCapture {
            subject,
            processes,
            io_workers,
            totals: self.totals.restore(),
            lost_events,
            elapsed,
            statistics: self.statistics.restore(),
            in_flight_sum,
            counter_gap,
            blocks,
            were_resident,
        };
        let warnings = capture.warnings();
        Ok(Run { events, warnings, ..Run::new(spec, Summary::RunCapture(Arc::new(capture))) })
    }
}
