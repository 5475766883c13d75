//! Opening a file, or pages that were pasted, with all that can be learnt about them.

use std::borrow::Cow;
use std::fs::{self, File};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;

use super::cluster::{Cluster, Control, DataDirectory};
use super::listing::Entry;
use super::{Relation, Source, description, files, pasted};
use crate::heap::checksum::Checksums;
use crate::heap::identify::identify;
use crate::heap::{BlockNumber, Geometry, Page};
use crate::machine::memory::Mapping;
use crate::machine::os::open_untouched;
use crate::mvcc::{NoSegments, Segments};
use crate::text::shown;

impl Source {
    /// Opens a heap file, with its later segments and whatever lies around it.
    pub fn open(
        path: &Path,
        first_block: Option<BlockNumber>,
        pgdata: Option<&Path>,
    ) -> Result<Self> {
        let name = shown(path.file_name().map_or(path, Path::new));
        if let Some(input) =
            piped_or_pasted(path).with_context(|| format!("cannot read {}", shown(path)))?
        {
            return Self::pasted(name, &input, first_block, pgdata);
        }
        let directory = match pgdata {
            Some(root) => Some(DataDirectory::at(root)?),
            None => DataDirectory::around(path)?,
        };
        let cluster =
            directory.clone().filter(DataDirectory::has_catalogs).map(Cluster::open).transpose();
        let control = cluster.iter().flatten().next().map(|cluster| cluster.control);
        let mut source = Self::of_files(name, path, first_block, directory.clone(), control)?;

        let first = files::first_segment(path);
        let described = description::read_beside(&first)?;
        let is_servers_name = first
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().iter().all(u8::is_ascii_digit));
        if source.relation.pages() == 1 && !is_servers_name && described.is_none() {
            source.checksums = source.checksums.for_a_dumped_page();
            source.warnings.extend(true_block(&source.relation).filter(|_| first_block.is_none()));
        }
        let (named, doubts) = match cluster {
            Ok(Some(cluster)) => (source.name_from(&cluster, &first), cluster.doubts()),
            unread => (unread.map(drop), doubts_about(directory.as_ref())),
        };
        source.warnings.splice(..0, doubts);
        if let Err(error) = named {
            source.warnings.push(format!(
                "the catalogs give no columns, so a query needs --columns: {error:#}"
            ));
        }
        Ok(Self { columns: described.unwrap_or(source.columns), ..source })
    }

    /// A table that a data directory's catalogs list.
    pub(super) fn in_cluster(cluster: &Cluster, entry: &Entry) -> Result<Self> {
        let file =
            entry.file.as_ref().with_context(|| format!("{} has no file", entry.qualified()))?;
        let (path, directory) = (cluster.directory.root.join(file), cluster.directory.clone());
        ensure!(
            path.try_exists().unwrap_or(true),
            "{} should be in {}, which is not there; if it is in a tablespace, mend the link in \
             pg_tblspc, and if the server is running, run CHECKPOINT",
            entry.qualified(),
            shown(&path)
        );
        let mut source =
            Self::of_files(String::new(), &path, None, Some(directory), Some(cluster.control))?;
        source.describe(cluster, entry)?;
        source.warnings.splice(..0, cluster.doubts());
        Ok(source)
    }

    fn of_files(
        name: String,
        path: &Path,
        first_block: Option<BlockNumber>,
        directory: Option<DataDirectory>,
        control: Option<Control>,
    ) -> Result<Self> {
        let mut warnings = Vec::new();
        let relation = files::open(path, first_block, control, &mut warnings)?;
        Ok(Self {
            visibility_map: files::visibility_map(&files::first_segment(path))
                .unwrap_or_default()
                .into(),
            checksums: control.map_or(Checksums::Unknown, Control::checksums),
            warnings,
            ..Self::new(name, relation, status_in(directory))
        })
    }

    fn name_from(&mut self, cluster: &Cluster, file: &Path) -> Result<()> {
        cluster.table_in(file)?.map_or(Ok(()), |entry| self.describe(cluster, &entry))
    }

    fn describe(&mut self, cluster: &Cluster, entry: &Entry) -> Result<()> {
        self.name = entry.qualified();
        self.columns = cluster.columns(entry)?;
        // Nothing but the catalog can tell that a last segment is not there.
        let (end, is_whole) =
            (self.relation.pages() as u32, self.relation.index_of(BlockNumber(0)).is_some());
        if is_whole
            && end < entry.counted_pages
            && end.is_multiple_of(cluster.control.segment_pages)
            && self.relation.faults().is_empty()
        {
            self.warnings.push(format!(
                "pg_class counts {} blocks, but the files end after {end}, with a full segment; \
                 a later one may be missing",
                entry.counted_pages
            ));
        }
        if entry.persistence != b'p' && !cluster.control.was_shut_down {
            self.warnings.push(format!(
                "CHECKPOINT does not write the pages of this {}, so any may be stale",
                entry.kind_name()
            ));
        }
        Ok(())
    }

    /// Raw pages, or psql's output of them.
    pub fn pasted(
        name: String,
        input: &[u8],
        first_block: Option<BlockNumber>,
        pgdata: Option<&Path>,
    ) -> Result<Self> {
        ensure!(!input.trim_ascii().is_empty(), "{name} is empty; {}", pasted::HOW);
        let pages = pasted::pages(input).with_context(|| format!("cannot read {name}"))?;
        let pages = pages.as_deref().unwrap_or(input);
        let geometry =
            identify(pages).map_err(|refusal| anyhow!("{name} {refusal}; {}", pasted::HOW))?;
        let mut relation = Relation::empty(geometry.unwrap_or(Geometry::DEFAULT));
        relation.append(first_block.unwrap_or_default(), Mapping::of_bytes(pages)?)?;
        let directory = pgdata.map(DataDirectory::at).transpose()?;
        let mut warnings = doubts_about(directory.as_ref());
        warnings.extend(true_block(&relation).filter(|_| first_block.is_none()));
        Ok(Self {
            checksums: Checksums::InMemory,
            warnings,
            ..Self::new(name, relation, status_in(directory))
        })
    }
}

fn doubts_about(directory: Option<&DataDirectory>) -> Vec<String> {
    directory.map(|directory| directory.doubts(None)).unwrap_or_default()
}

fn status_in(directory: Option<DataDirectory>) -> Box<dyn Segments> {
    directory.map_or(Box::new(NoSegments), |directory| Box::new(directory))
}

/// The content of a pipe, or the pages in a file of text.
fn piped_or_pasted(path: &Path) -> Result<Option<Vec<u8>>> {
    // What cannot be opened is left for the reader of heap files to explain.
    let Ok(about) = fs::metadata(path) else { return Ok(None) };
    if about.file_type().is_fifo() {
        // Opened without waiting, in case nothing will ever write to it.
        let at_once = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
        let pipe = File::options().read(true).custom_flags(at_once).open(path)?;
        rustix::fs::fcntl_setfl(&pipe, rustix::fs::OFlags::empty())?;
        let input = pasted::read_all(pipe)?;
        ensure!(!input.is_empty(), "it is a pipe with nothing in it; {}", pasted::HOW);
        return Ok(Some(input));
    }
    let is_small = about.is_file() && about.len() <= pasted::MAX_BYTES;
    let Some(Ok(mapping)) = is_small.then(|| Mapping::of_file(open_untouched(path)?)) else {
        return Ok(None);
    };
    if identify(&mapping.bytes).is_ok() {
        return Ok(None);
    }
    Ok(pasted::pages(&mapping.bytes)?.map(Cow::into_owned))
}

/// A row that was never updated points at itself, which gives its block away.
fn true_block(relation: &Relation) -> Option<String> {
    let page = Page::new((relation.pages() > 0).then(|| relation.page(0))?).ok()?;
    let own = page
        .sound_tuples()
        .filter(|(item, tuple)| tuple.ctid().item == *item && tuple.xmax().0 == 0);
    let block = own.map(|(_, tuple)| tuple.ctid().block).all_equal_value().ok()?;
    (block != relation.block(0)).then(|| {
        format!(
            "the page is shown as block {}, but its tuples say {block}; add --first-block {block}",
            relation.block(0)
        )
    })
}
