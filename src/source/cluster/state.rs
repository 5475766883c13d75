//! Whether a data directory's files are stale, and which transactions its status files cover.

use std::fs;

use rustix::process::{Pid, test_kill_process};

use super::control::{self, Control, FIRST_WITH_WIDE_OFFSETS, State};
use super::directory::{DataDirectory, read_small};
use crate::heap::{Geometry, Infomask, Page, Tuple, Xid};
use crate::mvcc::{Coverage, Description, Folder, Segments, StatusFiles, VisibilityChecker};
use crate::source::Relation;
use crate::warning::{Kind, Warning};

/// The number of pages whose ids and hint bits are checked against possibly foreign status files.
const PAGES_TO_COMPARE: usize = 256;

impl DataDirectory {
    /// `None` for a folder of status files alone.
    fn control(&self) -> Option<anyhow::Result<Control>> {
        self.root.join("global").is_dir().then(|| Control::read(&self.root))
    }

    /// A warning, if the directory's files may lack rows or commits that the server would show.
    pub fn staleness(&self) -> Option<Warning> {
        let stale = |cause: &str, remedy: &str| Some(Warning::new(Kind::StaleFiles, cause, remedy));
        let lock_file = read_small(&self.root.join("postmaster.pid")).ok();
        let recover = "start a server on it, then use --dsn or stop it cleanly";
        match self.control().transpose().map(|control| control.map(|control| control.state)) {
            _ if lock_file.as_ref().is_some_and(|bytes| self.is_served_by(bytes)) => stale(
                "the server is running, so its files may lack rows and commits",
                "use --dsn, or stop it first",
            ),
            _ if self.is_backup() => stale(
                "this is a base backup, whose files are not whole until its WAL is replayed",
                recover,
            ),
            Err(error) => stale("nothing shows that the server was stopped cleanly", "use --dsn")
                .map(|warning| warning.with_private(error)),
            Ok(Some(State::StoppedStandby)) => stale(
                "this is a standby, which stops without writing all that it has replayed",
                "start it and use --dsn",
            ),
            Ok(None | Some(State::Stopped)) if lock_file.is_none() => None,
            Ok(_) => stale(
                "the server has crashed or runs elsewhere, so its files may lack rows and commits",
                recover,
            ),
        }
    }

    /// `postmaster.pid` starts with a process id and the directory that it serves.
    fn is_served_by(&self, lock_file: &[u8]) -> bool {
        let text = String::from_utf8_lossy(lock_file);
        let mut lines = text.lines();
        let pid = lines.next().and_then(|line| line.parse::<u32>().ok()?.try_into().ok());
        let is_alive = |pid| test_kill_process(pid) != Err(rustix::io::Errno::SRCH);
        let served = lines.next().and_then(|line| fs::canonicalize(line).ok());
        pid.and_then(Pid::from_raw).is_some_and(is_alive)
            && served == fs::canonicalize(&self.root).ok()
    }

    /// Opens the status files. Fails, with the warning to give, if their layout is unknown.
    pub fn status_files(&self, geometry: Geometry) -> Result<StatusFiles, Warning> {
        let unknown = |error| {
            let cause = "the status files are not read, since their layout is not known";
            Warning::new(Kind::Source, cause, "").with_private(error)
        };
        let control = self.control().transpose().map_err(unknown)?;
        let versions = self.has_catalogs().then(|| control::versions(&self.root));
        let versions = versions.transpose().map_err(unknown)?;
        let coverage = match control {
            _ if self.staleness().is_some() => Coverage::None,
            Some(control) => Coverage::Before(control.next_xid.0),
            None => self.coverage_by_outcomes(geometry),
        };
        let has_wide_offsets = match versions {
            Some((major, ..)) => major >= FIRST_WITH_WIDE_OFFSETS,
            None => self.segment_names(Folder::MultiMembers).any(|name| name.len() > 8),
        };
        let files = StatusFiles::new(Box::new(self.clone()), geometry);
        Ok(files.described(Description { coverage, has_wide_offsets }))
    }

    fn segment_names(&self, folder: Folder) -> impl Iterator<Item = String> {
        let entries = fs::read_dir(self.root.join(folder.path())).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names.filter(|name| name.bytes().all(|byte| byte.is_ascii_hexdigit()))
    }

    /// With no `pg_control`, only the outcome of a later id shows that `pg_xact` covers an id.
    fn coverage_by_outcomes(&self, geometry: Geometry) -> Coverage {
        let segments = self.segment_names(Folder::Xact).filter_map(|name| {
            let number = u32::from_str_radix(&name, 16).ok()?;
            Some((Coverage::first_in_segment(number, geometry), name))
        });
        let newest =
            segments.reduce(|one, other| if one.0.precedes(other.0) { other } else { one });
        let newest =
            newest.and_then(|(first, name)| Some((first, self.load(Folder::Xact, &name)?)));
        newest.map_or(Coverage::None, |(first, bytes)| Coverage::up_to_last_outcome(first, &bytes))
    }

    /// Like [`Self::status_files`], for pages that may be newer or from another cluster.
    pub fn status_files_for(&self, relation: &Relation) -> Result<StatusFiles, Warning> {
        let files = self.status_files(relation.geometry())?;
        let stopped = self.control().and_then(Result::ok).filter(|_| self.staleness().is_none());
        let mut checker = VisibilityChecker::new(None, &files);
        let mut pages =
            relation.spread(PAGES_TO_COMPARE).flat_map(|index| Page::new(relation.page(index)));
        let is_foreign = pages.any(|page| {
            stopped.is_some_and(|control| page.lsn() > control.checkpoint)
                || page.valid_tuples().any(|(_, tuple)| {
                    contradicts(tuple, stopped.map(|control| control.next_xid), &mut checker)
                })
        });
        if is_foreign {
            let cause = "the status files are not used, since they are older than the pages or from another cluster";
            let remedy = "give the pages' own data directory with --pgdata";
            return Err(Warning::new(Kind::Source, cause, remedy)
                .with_private(crate::text::shown(&self.root)));
        }
        Ok(files)
    }
}

/// Whether the tuple's `xmin` is an id that the cluster never had, or contradicts its hint bits.
fn contradicts(tuple: Tuple, next_xid: Option<Xid>, checker: &mut VisibilityChecker) -> bool {
    let (xmin, mask) = (tuple.xmin(), tuple.infomask());
    if tuple.is_frozen() || !xmin.is_normal() {
        return false;
    }
    let hinted =
        mask.intersects(Infomask::XMIN_FROZEN).then(|| mask.contains(Infomask::XMIN_COMMITTED));
    next_xid.is_some_and(|next| !xmin.precedes(next))
        || hinted.is_some_and(|hinted| checker.has_committed(xmin) == Some(!hinted))
}
