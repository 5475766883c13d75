//! Describing the scan that is to be drawn, from the server's settings and symbols.

use anyhow::Result;

use super::probes::Prefetcher;
use super::report::Subject;
use crate::capture::backend::Backend;
use crate::capture::plan::{HeapScan, Plan, ScanKind};
use crate::capture::session::Session;
use crate::scan::MAX_TRACED_WORKERS;
use crate::scan::bitmap::{Cache, MAX_EIC, MAX_IO_COMBINE_LIMIT, Settings, Variant};
use crate::text::printable;

/// The most I/O workers that get a lane, which is 19's default for `io_max_workers`.
pub const MAX_IO_LANES: usize = 8;
/// `NUM_AUXILIARY_PROCS` of 18. They share the buffers with the backends.
const AUXILIARY_PROCESSES: u32 = 38;

pub struct Request {
    pub scan: HeapScan,
    pub cache: Option<Cache>,
    pub is_built_in: bool,
}

impl Subject {
    pub(super) fn new(session: &Session, backend: &Backend, request: &Request) -> Result<Self> {
        let (facts, scan) = (&session.facts, &request.scan);
        let (prefetcher, io_method) =
            (Prefetcher::of(scan.kind, backend), facts.setting("io_method"));
        let variant = match (prefetcher, io_method) {
            (Prefetcher::Stream, None) => Variant::Stream,
            (Prefetcher::Stream, Some("sync")) => Variant::Stream18,
            (Prefetcher::Stream, Some(_)) => Variant::StreamUring,
            (Prefetcher::Iterator, _) if backend.has("heap_prepare_pagescan") => {
                Variant::EarlyAdjust
            }
            _ => Variant::Pg16,
        };
        let eic = facts.tables[scan.table].eic.or(facts.number("effective_io_concurrency"));
        let backends = backend.image.read_u32(backend.address_of("MaxBackends")?)?;
        let default = Settings::default();
        let model = Settings {
            variant,
            workers: scan.workers.min(MAX_TRACED_WORKERS),
            eic: eic.filter(|_| prefetcher != Prefetcher::None).unwrap_or(0).min(MAX_EIC),
            io_combine_limit: (facts
                .number("io_combine_limit")
                .unwrap_or(default.io_combine_limit))
            .min(MAX_IO_COMBINE_LIMIT),
            max_pins: (backend.buffer_count / (backends + AUXILIARY_PROCESSES))
                .clamp(1, default.max_pins.into()) as u16,
            ..default
        };
        let io_workers = facts.number("io_max_workers").or(facts.number("io_workers"));
        Ok(Self {
            table: session.plan.table_name(scan.table),
            kind: scan.kind,
            prefetcher,
            model,
            io_method: io_method.map(printable),
            io_lanes: io_workers
                .filter(|_| io_method == Some("worker"))
                .unwrap_or(0)
                .min(MAX_IO_LANES),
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
