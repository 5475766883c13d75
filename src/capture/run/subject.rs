//! Describing the scan that is to be drawn, from the server's settings and symbols.

use anyhow::Result;

use super::probes::Prefetcher;
use super::report::Subject;
use crate::capture::backend::Backend;
use crate::capture::plan::{HeapScan, Plan, ScanKind};
use crate::capture::session::Session;
use crate::scan::MAX_TRACED_WORKERS;
use crate::scan::io::{Cache, Settings, Variant};
use crate::text::printable;

/// The most I/O workers that get a lane, which is 19's default for `io_max_workers`.
pub const MAX_IO_LANES: usize = 8;

pub struct Request {
    pub scan: HeapScan,
    pub cache: Option<Cache>,
    pub is_built_in: bool,
}

impl Subject {
    pub(super) fn new(session: &Session, backend: &Backend, request: &Request) -> Result<Self> {
        let (facts, scan) = (&session.facts, &request.scan);
        let (prefetcher, server) =
            (Prefetcher::of(scan.kind, backend), facts.scan_settings(scan.table)?);
        let (workers, is_sequential) =
            (scan.workers.min(MAX_TRACED_WORKERS), scan.kind == ScanKind::Seq);
        let mut model = Settings { workers, is_sequential, ..Settings::default() }.as_on(&server);
        // A build between releases may differ from its version, and its symbols say how.
        model.variant = match prefetcher {
            Prefetcher::Stream => Variant::of_major(server.major.max(17), true),
            _ => Variant::PG16,
        };
        let model = model.in_effect();
        Ok(Self {
            table: session.plan.table_name(scan.table),
            kind: scan.kind,
            prefetcher,
            model,
            io_method: server.io_method.as_deref().map(printable),
            io_lanes: model.io_workers()[1].min(MAX_IO_LANES),
            cache: request.cache,
            segment_blocks: facts
                .number("segment_size")
                .unwrap_or(facts.geometry()?.segment_pages() as u32),
            scans_in_plan: session.plan.scans.len(),
            sql: Some(session.sql.clone()),
            is_built_in: request.is_built_in,
        })
    }

    /// Why `prefetch_pages` cannot be read, if that is known before the run.
    pub(super) fn counter_gap(&self, plan: &Plan) -> Option<&'static str> {
        let bitmap_scans = plan.scans.iter().filter(|scan| scan.kind == ScanKind::Bitmap).count();
        match self.prefetcher {
            Prefetcher::None => Some("this server's sequential scans do not prefetch"),
            Prefetcher::Stream => Some("a read stream has no such counter"),
            Prefetcher::Iterator if self.model.eic == 0 => Some("at eic 0 nothing is prefetched"),
            Prefetcher::Iterator => (bitmap_scans > 1).then_some(
                "the plan has several bitmap scans, whose counters cannot be told apart",
            ),
        }
    }
}
