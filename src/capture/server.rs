//! A server to capture from, with the query that it is to run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail};

use super::cluster::Cluster;
use super::locality::require_this_machine;
use super::page::{self, PageCapture};
use super::plan::ScanKind;
use super::run::{self, Limits, News, RunCapture};
use super::session::Session;
use super::workload::{Query, Workload};
use crate::heap::BlockNumber;
use crate::machine::process::Mispredicted;
use crate::progress::Progress;
use crate::redaction::Redaction;
use crate::scan::io::Cache;
use crate::source::{self, Origin, Relation, Source};
use crate::text::shortened;

pub const ONLY_PRIVATE: &str = "a page is stepped only on a server that pgscanviz started, since \
                                that stops the backend; use --server";
/// With these, one process takes the table's pages, from the first on, and no timer interrupts it.
const FOR_STEPPING: [&str; 3] =
    ["max_parallel_workers_per_gather=0", "synchronize_seqscans=off", "statement_timeout=0"];
/// With this, a server notices within a second that its client was killed, and ends the query.
const CHECK_CLIENT: &str = "client_connection_check_interval=1000";
const FIRST_TO_CHECK_CLIENTS: i32 = 14;
/// How many page captures are remembered.
const MAX_PAGES: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ServerName {
    /// As the server gives it, such as `15.18 (Debian 15.18-0+deb12u1)`.
    pub version: String,
    /// For a server that another has the version of: its place among them, and its build's folder.
    pub rank: Option<usize>,
    pub folder: Option<String>,
}

impl ServerName {
    /// The version without its packager's note.
    pub fn release(&self) -> &str {
        self.version.split(' ').next().unwrap_or_default()
    }

    /// As in `PostgreSQL 18.1`. A folder's name is private, so a recording has a number instead.
    pub fn label(&self, redaction: Redaction) -> String {
        let version = shortened(self.release(), 12);
        match (self.rank, self.folder.as_ref().filter(|_| redaction == Redaction::Off)) {
            (None, _) => format!("PostgreSQL {version}"),
            (Some(_), Some(folder)) => format!("{version} {}", shortened(folder, 16)),
            (Some(rank), None) => format!("PostgreSQL {version} #{}", rank + 1),
        }
    }
}

pub enum Place {
    Private(Box<Cluster>),
    /// A server that someone else has started.
    Running(source::server::Server),
}

struct State {
    place: Place,
    /// A page's second step would differ from its first, which may prune it and set hint bits.
    pages: BTreeMap<BlockNumber, Arc<PageCapture>>,
    /// The table that the screens have mapped, which would keep a run from being cold.
    shown: Option<Relation>,
}

pub struct Server {
    state: Mutex<State>,
    workload: Workload,
    pub version: String,
    /// Whether the tables and the queries are this program's own, and so hold nothing private.
    pub is_built_in: bool,
}

impl Server {
    /// Starts or reaches the server, and checks that the query has a heap scan.
    pub fn open(
        place: Place,
        workload: Workload,
        is_built_in: bool,
        progress: &Progress,
    ) -> Result<Self> {
        if let Place::Running(server) = &place {
            require_this_machine(server)?;
        }
        let state = Mutex::new(State { place, pages: BTreeMap::new(), shown: None });
        let server = Self { state, workload, version: String::new(), is_built_in };
        let query = server.workload.query(ScanKind::Bitmap);
        let version = server.in_session(query, None, progress, |session, _| {
            session.scan(None, server.workload.table.as_deref()).map(|_| session.facts.version())
        })?;
        Ok(Self { version, ..server })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Plans the query, and passes the session to `work` with a private cluster's folder. With a
    /// `cache`, such a cluster is first restarted, and its blocks are put there.
    fn in_session<T>(
        &self,
        mut query: Query,
        cache: Option<Cache>,
        progress: &Progress,
        work: impl FnOnce(Session, Option<PathBuf>) -> Result<T>,
    ) -> Result<T> {
        let Workload { settings, database, .. } = &self.workload;
        let State { place, shown, .. } = &mut *self.state();
        shown.iter().for_each(Relation::unmap_all);
        let done = match place {
            Place::Running(server) => {
                let mut connection = server.connect()?;
                if connection.server_major() >= FIRST_TO_CHECK_CLIENTS {
                    query.settings.extend(CHECK_CLIENT.parse());
                }
                query.settings.extend_from_slice(settings);
                work(Session::begin(connection, &query, progress)?, None)
            }
            Place::Private(cluster) => {
                let done = cluster.prepare(settings, database.as_deref(), &query, cache, progress);
                let done = done.and_then(|session| work(session, Some(cluster.data().into())));
                done.map_err(|error| cluster.explained(error))
            }
        };
        // A query that was cancelled fails with the server's own message.
        progress.check()?;
        done
    }

    fn stepped_query(&self) -> Query {
        let mut query = self.workload.query(ScanKind::Seq);
        query.settings.extend(FOR_STEPPING.iter().flat_map(|it| it.parse()));
        query
    }

    /// The table of the session's scan, from its files.
    fn table_of(&self, session: &Session, table: usize, data: &Path) -> Result<Source> {
        let file = data.join(&session.facts.tables[table].path);
        let origin = if self.is_built_in { Origin::Generated } else { Origin::Given };
        Ok(Source {
            name: session.plan.table_name(table),
            origin,
            ..Source::of_idle_server(&file)?
        })
    }

    /// A private cluster's table that the query scans, and whether its pages can be stepped.
    pub fn table(&self, progress: &Progress) -> Result<Option<(Source, bool)>> {
        if matches!(self.state().place, Place::Running(_)) {
            return Ok(None);
        }
        let named = self.workload.table.as_deref();
        let open = |kind| {
            move |session: Session, data: Option<PathBuf>| {
                let scan = session.scan(kind, named).ok();
                scan.zip(data)
                    .map(|(scan, data)| self.table_of(&session, scan.table, &data))
                    .transpose()
            }
        };
        let table = match self.in_session(
            self.stepped_query(),
            None,
            progress,
            open(Some(ScanKind::Seq)),
        )? {
            Some(table) => Some((table, true)),
            None => {
                let query = self.workload.query(ScanKind::Bitmap);
                self.in_session(query, None, progress, open(None))?.map(|table| (table, false))
            }
        };
        self.state().shown = table.as_ref().map(|(table, _)| table.relation.clone());
        Ok(table)
    }

    /// Steps the backend through one page, with a stop after every instruction unless it `predicts`.
    pub fn step(
        &self,
        block: BlockNumber,
        predicts: bool,
        progress: &Progress,
    ) -> Result<PageCapture> {
        self.in_session(self.stepped_query(), self.workload.cache, progress, |session, data| {
            let scan = session.scan(Some(ScanKind::Seq), self.workload.table.as_deref())?;
            let table = self.table_of(&session, scan.table, &data.context(ONLY_PRIVATE)?)?;
            page::capture(session, scan.table, table, block, predicts, progress)
        })
    }

    /// A page's step, which is made unless it is remembered. This pins the calling thread.
    pub fn page(&self, block: BlockNumber, progress: &Progress) -> Result<Arc<PageCapture>> {
        match &*self.state() {
            State { place: Place::Running(_), .. } => bail!(ONLY_PRIVATE),
            State { pages, .. } if let Some(known) = pages.get(&block) => {
                return Ok(Arc::clone(known));
            }
            _ => {}
        }
        let capture = Arc::new(match self.step(block, true, progress) {
            Err(error) if error.is::<Mispredicted>() => self.step(block, false, progress),
            stepped => stepped,
        }?);
        let State { place, pages, .. } = &mut *self.state();
        if let Place::Private(cluster) = place {
            // Our strategies read the table's file, which must now show what the step has changed.
            let done = cluster.connect(None).and_then(|mut it| it.execute(b"CHECKPOINT"));
            done.map_err(|error| {
                cluster.explained(error.context("the server failed after the step"))
            })?;
        }
        pages.retain(|other, _| other.0.abs_diff(block.0) as usize <= MAX_PAGES / 2);
        pages.insert(block, Arc::clone(&capture));
        Ok(capture)
    }

    /// Runs the query under passive probes, and tells `send` what happens meanwhile.
    pub fn run(
        &self,
        limits: Limits,
        progress: &Progress,
        send: &mut dyn FnMut(News),
    ) -> Result<RunCapture> {
        run::require_privileges()?;
        let kind = ScanKind::Bitmap;
        let cache = self.workload.cache_for(kind);
        self.in_session(self.workload.query(kind), Some(cache), progress, |session, data| {
            let scan = session.scan(None, self.workload.table.as_deref())?;
            let subject =
                run::Request { scan, cache: data.map(|_| cache), is_built_in: self.is_built_in };
            run::capture(session, subject, limits, progress, send)
        })
    }
}
