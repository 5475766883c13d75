//! Opening a file, or pages that were pasted, with all that can be learnt about them.

use std::borrow::Cow;
use std::fs::{self, File};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;

use super::cluster::{Cluster, Control, DataDirectory};
use super::listing::Entry;
use super::{Relation, Source, description, files, pasted};
use crate::heap::checksum::Checksums;
use crate::heap::identify::{NotHeap, identify};
use crate::heap::{BlockNumber, Geometry, Page};
use crate::machine::memory::Mapping;
use crate::machine::os::open_noatime;
use crate::mvcc::{NoSegments, StatusFiles};
use crate::text::shown;
use crate::warning::{Kind, Warning};
use crate::writing::companions::{first_segment, visibility_map_path};
use crate::writing::enclosing_server_folder;

impl Source {
    /// Opens a heap file, with its later segments and any description or data directory around it.
    pub fn open(
        path: &Path,
        first_block: Option<BlockNumber>,
        pgdata: Option<&Path>,
    ) -> Result<Self> {
        let (name, first) = (shown(path.file_name().map_or(path, Path::new)), first_segment(path));
        let described = description::read_beside(&first)?;
        let input =
            piped_or_pasted(path).with_context(|| format!("cannot read {}", shown(path)))?;
        let mut source = match input {
            Some(input) => Self::pasted(name, &input, first_block, pgdata)?,
            None => Self::by_path(name, path, first_block, pgdata, described.is_some())?,
        };
        described.into_iter().try_for_each(|description| description.apply_to(&mut source))?;
        Ok(source)
    }

    /// Opens a table's file in a running cluster that nothing has written to since it was stopped
    /// cleanly, so that its files lack no row. Its server may still prune them and set hint bits.
    pub fn of_idle_server(path: &Path) -> Result<Self> {
        let mut source = Self::by_path(String::new(), path, None, None, false)?;
        source.warnings.retain(|warning| warning.kind != Kind::StaleFiles);
        Ok(source)
    }

    fn by_path(
        name: String,
        path: &Path,
        first_block: Option<BlockNumber>,
        pgdata: Option<&Path>,
        is_described: bool,
    ) -> Result<Self> {
        let (around, first) = (DataDirectory::around(path)?, first_segment(path));
        let directory = pgdata.map(DataDirectory::at).transpose()?.or(around.clone());
        let cluster =
            directory.clone().filter(DataDirectory::has_catalogs).map(Cluster::open).transpose();
        let control = cluster.iter().flatten().next().map(|cluster| cluster.control);
        let mut source = Self::of_files(name, path, first_block, control)?;

        let named = cluster.and_then(|cluster| {
            let Some(cluster) = cluster else { return Ok(false) };
            let Some(entry) = cluster.table_in(&first)? else { return Ok(false) };
            source.describe(&cluster, &entry).map(|()| true)
        });
        match named {
            Ok(true) => return Ok(source),
            Ok(false) => {}
            Err(error) => {
                let remedy = "a query needs --columns";
                let warning = Warning::new(Kind::Source, "the catalogs give no columns", remedy);
                source.warnings.push(warning.with_private(error));
            }
        }
        let is_servers_name = first
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().iter().all(u8::is_ascii_digit));
        if !is_servers_name && !is_described && first == path {
            if source.relation.pages() == 1 {
                source.checksums = source.checksums.for_dumped_page();
            }
            source.renumber_unless_given(first_block);
        }
        if first == path && !is_described && source.ends_with_a_full_segment(control) {
            let cause = "the file ends with a full segment, so a later one is likely to be missing";
            let remedy = "copy FILE.1 and those after it too, or name the blocks with --blocks";
            source.warnings.push(Warning::new(Kind::MissingSegment, cause, remedy));
        }
        source.warnings.splice(..0, staleness_of(path, around.as_ref(), directory.as_ref()));
        source.take_status_from(directory.as_ref());
        Ok(source)
    }

    /// Opens a table that a data directory's catalogs list.
    pub(super) fn in_cluster(cluster: &Cluster, entry: &Entry) -> Result<Self> {
        let name = entry.qualified();
        let file = entry.file.as_ref().with_context(|| format!("{name} has no file"))?;
        let path = cluster.directory.root.join(file);
        let is_there = path.try_exists().unwrap_or(true);
        if entry.persistence == b'u' && (!is_there || cluster.control.is_standby()) {
            bail!(
                "{name} is unlogged, so a backup or a standby has none of its rows; open it on the primary"
            );
        }
        ensure!(
            is_there,
            "{name} should be in {}, which is not there; if it is in a tablespace, mend the link in \
             pg_tblspc, and if the server is running, use --dsn",
            shown(&path)
        );
        let mut source = Self::of_files(String::new(), &path, None, Some(cluster.control))?;
        source.describe(cluster, entry)?;
        Ok(source)
    }

    fn of_files(
        name: String,
        path: &Path,
        first_block: Option<BlockNumber>,
        control: Option<Control>,
    ) -> Result<Self> {
        let mut warnings = Vec::new();
        let relation = files::open(path, first_block, control.map(Control::sizes), &mut warnings)?;
        Ok(Self {
            visibility_map: files::visibility_map(&first_segment(path)).unwrap_or_default().into(),
            checksums: control.map_or(Checksums::Unknown, |control| control.checksums),
            warnings,
            ..Self::new(name, relation, Box::new(NoSegments))
        })
    }

    /// Adopts the name, columns, status files and warnings that the cluster has for its own table.
    fn describe(&mut self, cluster: &Cluster, entry: &Entry) -> Result<()> {
        let indexes;
        (self.columns, indexes) = cluster.layout(entry)?;
        self.indexes = indexes.map(Arc::from).ok_or("this table's rows of pg_index cannot be read");
        self.name = entry.qualified();
        self.take_status(cluster.directory.status_files(self.relation.geometry()));
        let file = cluster.directory.root.join(entry.file.as_deref().unwrap_or_default());
        self.cleanup.never_vacuumed = !entry.was_rewritten && !visibility_map_path(&file).exists();
        // Only the catalog can show that a last segment is missing.
        let end = self.relation.pages() as u32;
        if end < entry.relpages
            && (end == 0 || self.ends_with_a_full_segment(Some(cluster.control)))
        {
            let cause = format!(
                "pg_class counts {} blocks, but the files end after {end}, so a segment may be missing",
                entry.relpages
            );
            let remedy = "copy all of the table's files, or name the blocks with --blocks";
            self.warnings.push(Warning::new(Kind::MissingSegment, cause, remedy));
        }
        self.warnings.splice(..0, cluster.warnings());
        Ok(())
    }

    fn ends_with_a_full_segment(&self, control: Option<Control>) -> bool {
        let relation = &self.relation;
        let default = relation.geometry().segment_pages();
        let segment_pages = control.map_or(default, |control| control.segment_pages as usize);
        relation.index_of(BlockNumber(0)).is_some()
            && relation.faults().is_empty()
            && relation.pages().is_multiple_of(segment_pages)
    }

    /// Opens raw pages, or psql's output of them.
    pub fn pasted(
        name: String,
        input: &[u8],
        first_block: Option<BlockNumber>,
        pgdata: Option<&Path>,
    ) -> Result<Self> {
        ensure!(!input.trim_ascii().is_empty(), "{name} is empty; {}", pasted::HINT);
        let pages = pasted::pages(input).with_context(|| format!("cannot read {name}"))?;
        let is_raw = matches!(pages, Some(Cow::Borrowed(_)));
        let pages = pages.as_deref().unwrap_or(input);
        let geometry = identify(pages).map_err(|refusal| {
            anyhow!("{name} {refusal}; {}", refusal.remedy().unwrap_or(pasted::HINT))
        })?;
        let geometry = geometry.unwrap_or(Geometry::DEFAULT);
        let relation = Relation::from_bytes_at(first_block.unwrap_or_default(), pages, geometry)?;
        let mut source = Self::new(name, relation, Box::new(NoSegments));
        let directory = pgdata.map(DataDirectory::at).transpose()?;
        // Only psql's text is sure to have come from a server's memory. Raw pages may be a file's.
        source.checksums = match source.relation.pages() {
            _ if !is_raw => Checksums::InMemory,
            1 => Checksums::Dumped,
            _ => Checksums::Unknown,
        };
        source.warnings.extend(directory.iter().filter(|_| is_raw).flat_map(|it| it.staleness()));
        source.renumber_unless_given(first_block);
        source.take_status_from(directory.as_ref());
        Ok(source)
    }

    /// Adopts the status files of `directory`, for pages that no catalog ties to it.
    fn take_status_from(&mut self, directory: Option<&DataDirectory>) {
        if let Some(directory) = directory {
            self.take_status(directory.status_files_for(&self.relation));
        }
    }

    fn take_status(&mut self, files: Result<StatusFiles, Warning>) {
        match files {
            Ok(files) => self.status = Arc::new(files),
            Err(warning) => self.warnings.push(warning),
        }
    }

    /// Gives pages that were extracted from a table the block numbers that their tuples name.
    fn renumber_unless_given(&mut self, first_block: Option<BlockNumber>) {
        let relation = &mut self.relation;
        let Some(last) = relation.pages().checked_sub(1).filter(|_| first_block.is_none()) else {
            return;
        };
        let shifts = [0, last]
            .map(|index| own_block(relation.page(index))?.0.checked_sub(relation.block(index).0));
        if let Ok(Some(shift @ 1..)) = shifts.into_iter().all_equal_value()
            && relation.faults().is_empty()
        {
            relation.shift(shift);
            let cause = format!("this is taken for {}, which its tuples name", relation.extent());
            self.warnings.push(Warning::new(Kind::Source, cause, "--first-block gives another"));
        }
    }
}

/// A file is as stale as the data directory that contains it, or that the user gave for it.
fn staleness_of(
    file: &Path,
    around: Option<&DataDirectory>,
    given: Option<&DataDirectory>,
) -> Option<Warning> {
    if let Some(directory) = around.or(given) {
        return directory.staleness();
    }
    enclosing_server_folder(file)?;
    let cause = "the file is among a server's, and nothing shows that it was stopped cleanly";
    Some(Warning::new(Kind::StaleFiles, cause, "give its data directory with --pgdata"))
}

/// The content of a pipe, or the pages in a file of text.
fn piped_or_pasted(path: &Path) -> Result<Option<Vec<u8>>> {
    // If the path cannot be opened, `files::open` reports why.
    let Ok(meta) = fs::metadata(path) else { return Ok(None) };
    if meta.file_type().is_fifo() {
        // Opened without blocking, in case nothing will ever write to the pipe.
        let nonblocking = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
        let pipe = File::options().read(true).custom_flags(nonblocking).open(path)?;
        rustix::fs::fcntl_setfl(&pipe, rustix::fs::OFlags::empty())?;
        let input = pasted::read_all(pipe)?;
        ensure!(!input.is_empty(), "it is a pipe with nothing in it; {}", pasted::HINT);
        return Ok(Some(input));
    }
    let is_small = meta.is_file() && meta.len() <= pasted::MAX_BYTES;
    let Some(Ok(mapping)) = is_small.then(|| Mapping::of_file(open_noatime(path)?)) else {
        return Ok(None);
    };
    if matches!(identify(&mapping.bytes), Ok(_) | Err(NotHeap::Packed(_))) {
        return Ok(None);
    }
    Ok(pasted::pages(&mapping.bytes)?.map(|_| mapping.bytes.to_vec()))
}

/// A page's block number, from the `t_ctid` of rows that were never updated and so self-refer.
fn own_block(page: &[u8]) -> Option<BlockNumber> {
    let tuples = Page::new(page).ok()?.valid_tuples();
    let own = tuples.filter(|(item, tuple)| tuple.ctid().item == *item && tuple.xmax().0 == 0);
    own.map(|(_, tuple)| tuple.ctid().block).all_equal_value().ok()
}
