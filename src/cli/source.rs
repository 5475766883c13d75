//! SOURCE, in all its forms.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::output::warn;
use super::progress_bar::with_plain_progress_bar;
use super::samples::Bundled;
use super::server_options::Target;
use super::{UsageError, paste, values};
use crate::heap::BlockNumber;
use crate::heap::encoding::Encoding;
use crate::progress::Progress;
use crate::scan::io::Cache;
use crate::source::listing::{Entry, Listing};
use crate::source::samples::SAMPLES;
use crate::source::server::{Server, looks_like_dsn};
use crate::source::{Blocks, Instance, Source};
use crate::text::shown;
use crate::trace_file;

/// Where tables are.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Source")]
pub struct PlaceOptions {
    /// The table to read: a data directory, a heap file, a trace, or a page that psql printed.
    /// A dash reads such a page from standard input
    source: Option<PathBuf>,
    /// Read from a running server, named as for psql: a URI, or 'host=… dbname=…'. With no value,
    /// the PG* variables name the server
    #[arg(long, value_name = "DSN", num_args = 0..=1, default_missing_value = "")]
    #[arg(conflicts_with = "source")]
    dsn: Option<String>,
    /// The database to look in [default: the one in the DSN; in a data directory, the one that has the table]
    #[arg(long, value_name = "NAME", alias = "dbname", alias = "database")]
    db: Option<String>,
}

impl PlaceOptions {
    /// The DSN. One that was given as SOURCE counts too, so that no message shows it as a path.
    fn dsn(&self) -> Option<&str> {
        let misplaced = self.source.as_deref().filter(|path| !path.exists()).and_then(Path::to_str);
        self.dsn.as_deref().or(misplaced.filter(|text| looks_like_dsn(text)))
    }

    /// The data directory or the server, if one was named.
    pub fn instance(&self) -> Result<Option<Instance>> {
        Ok(match (self.dsn(), &self.source) {
            (Some(dsn), _) => Some(Instance::Server(Server::new(dsn, self.db.as_deref())?)),
            (None, Some(root)) if root.is_dir() => {
                Some(Instance::in_directory(root, self.db.clone())?)
            }
            _ => None,
        })
    }

    /// The error for a request that makes sense only in a data directory or on a server.
    pub fn needs_instance(&self, request: &str) -> anyhow::Error {
        if let Some((path, Err(error))) = self.source.as_ref().map(|path| (path, path.metadata())) {
            let next_step =
                "name a data directory that you may read, as `SHOW data_directory` prints it";
            return anyhow::anyhow!("cannot open {}: {error}; {next_step}", shown(path));
        }
        UsageError(format!("{request} needs a data directory as SOURCE, or a server with --dsn"))
            .into()
    }
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Source")]
pub struct SourceOptions {
    #[command(flatten)]
    place: PlaceOptions,
    /// The table to open, written as in SQL: orders, public.orders, '"Sales"."Order Lines"' or 'ONLY parent'
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// Open a table that comes with the program, in place of SOURCE
    #[arg(long, value_name = "NAME", value_parser = Bundled::choices())]
    #[arg(conflicts_with_all = ["source", "first_block", "pgdata", "dsn", "db", "table"])]
    sample: Option<Bundled>,
    /// Read only one block, such as 3, or a range of blocks, such as 3-9 [default: all blocks]
    #[arg(long, value_name = "RANGE", value_parser = values::blocks)]
    pub blocks: Option<Blocks>,
    /// The block number of the file's first page
    #[arg(long, value_name = "N", value_parser = values::block, requires = "source")]
    #[arg(conflicts_with_all = ["table", "dsn"])]
    first_block: Option<BlockNumber>,
    /// The data directory whose files say which transactions committed [default: one found above SOURCE]
    #[arg(long, value_name = "DIR", requires = "source", conflicts_with_all = ["table", "dsn"])]
    pgdata: Option<PathBuf>,
    /// The encoding of the table's text, as PostgreSQL names it [default: the database's, or else UTF8]
    #[arg(long, value_name = "NAME", value_parser = values::encoding)]
    encoding: Option<Encoding>,
}

impl SourceOptions {
    pub fn is_named(&self) -> bool {
        self.is_users_own() || self.sample.is_some()
    }

    pub fn is_users_own(&self) -> bool {
        self.place.source.is_some() || self.place.dsn.is_some()
    }

    /// Whether it names a file or a sample, which a real server's query has no use for.
    pub fn has_pages_of_its_own(&self) -> bool {
        self.sample.is_some()
            || self.blocks.is_some()
            || self.place.source.is_some() && !self.is_server()
    }

    /// What these options say about a real server.
    pub fn target(&self, cache: Option<Cache>) -> Target<'_> {
        Target {
            dsn: self.place.dsn(),
            database: self.place.db.as_deref(),
            table: self.table.as_deref(),
            cache,
        }
    }

    pub fn is_server(&self) -> bool {
        self.place.dsn().is_some()
    }

    pub fn path(&self) -> Option<&Path> {
        self.place.source.as_deref()
    }

    /// Whether the table is one of the small samples, which are best seen as rows.
    pub fn is_planets(&self) -> bool {
        matches!(self.sample, Some(Bundled::Stage(_)))
    }

    /// What tells one saved stage of a table from another. Only a trace is a stage.
    pub fn stage(&self) -> Option<PathBuf> {
        let bundled = self.sample.filter(|_| self.is_planets()).map(|it| it.name().into());
        bundled.or_else(|| self.path().filter(|it| trace_file::is_trace(it))?.canonicalize().ok())
    }

    /// The same options for another file.
    pub fn with_path(&self, path: &Path) -> Self {
        let place = PlaceOptions { source: Some(path.into()), dsn: None, db: None };
        Self { place, table: None, sample: None, ..self.clone() }
    }

    /// Takes the options' paths as relative to `folder`.
    pub fn resolve_in(&mut self, folder: &Path) {
        for path in self.place.source.iter_mut().chain(&mut self.pgdata) {
            *path = folder.join(&path);
        }
    }

    /// Takes the source that is `given`, and those of its options that are not set here.
    pub fn inherit(&mut self, given: &Self) {
        let (own, given) = (self.clone(), given.clone());
        *self = Self {
            place: PlaceOptions { db: own.place.db.or(given.place.db), ..given.place },
            table: own.table.or(given.table),
            blocks: own.blocks.or(given.blocks),
            encoding: own.encoding.or(given.encoding),
            ..given
        };
    }

    /// Fails if `out` is the file that is being read, which not even `--force` replaces.
    pub fn refuse_as_output(&self, out: &Path) -> Result<(), UsageError> {
        let identity = |path: &Path| path.metadata().ok().map(|about| (about.dev(), about.ino()));
        match self.path().and_then(identity) {
            Some(source) if Some(source) == identity(out) => bail_usage!(
                "{} is the SOURCE, which is never written to; choose another name",
                shown(out)
            ),
            _ => Ok(()),
        }
    }

    pub fn is_standard_input(&self) -> bool {
        self.path().is_some_and(|path| ["-", "/dev/stdin"].map(Path::new).contains(&path))
    }

    pub fn instance(&self) -> Result<Option<Instance>> {
        let instance = self.place.instance()?;
        if instance.is_none() && (self.table.is_some() || self.place.db.is_some()) {
            let option = if self.table.is_some() { "--table" } else { "--db" };
            return Err(self.place.needs_instance(option));
        }
        Ok(instance)
    }

    /// Finds the table of `--table`, after the listing's warnings, which may explain a failure.
    pub fn find<'a>(&self, listing: &'a Listing) -> Result<Option<&'a Entry>> {
        listing.warnings.iter().for_each(warn);
        self.table.as_deref().map(|name| listing.find(name)).transpose()
    }

    pub fn open_entry(
        &self,
        instance: &Instance,
        listing: &Listing,
        entry: &Entry,
    ) -> Result<Source> {
        let open =
            |progress: &Progress| instance.open(listing, entry, self.blocks.as_ref(), progress);
        let source = match instance {
            Instance::Server(_) => with_plain_progress_bar("fetching pages", open),
            Instance::Directory { .. } => open(&Progress::default()),
        }?;
        Ok(self.announced(source))
    }

    /// The source that is named, or else the first sample.
    pub fn open_or_sample(&self) -> Result<Source> {
        self.open_if_named()?.map_or_else(|| SAMPLES[0].open(), Ok)
    }

    /// Opens the source, if the user named one.
    pub fn open_if_named(&self) -> Result<Option<Source>> {
        if let Some(instance) = self.instance()? {
            let listing = instance.list(false)?;
            let Some(entry) = self.find(&listing)? else {
                let name = &listing.name;
                bail_usage!("name a table of {name} with --table; `pgscanviz tables` lists them");
            };
            return self.open_entry(&instance, &listing, entry).map(Some);
        }
        let (pgdata, blocks) = (self.pgdata.as_deref(), self.blocks.as_ref());
        let source = match (&self.place.source, self.sample) {
            _ if self.is_standard_input() => {
                let input = paste::read_standard_input().context("cannot read standard input")?;
                Source::pasted("standard input".into(), &input, self.first_block, pgdata)?
                    .within(blocks)?
            }
            (Some(path), _) if trace_file::is_trace(path) => {
                if self.first_block.is_some() || pgdata.is_some() {
                    bail_usage!(
                        "a trace has its own block numbers and transaction status; leave out --first-block and --pgdata"
                    );
                }
                trace_file::read(path)?.source(blocks)?
            }
            (Some(path), _) => Source::open(path, self.first_block, pgdata)?.within(blocks)?,
            (None, Some(sample)) => sample.open(blocks)?,
            (None, None) if self.blocks.is_some() => {
                bail_usage!("--blocks needs a SOURCE")
            }
            (None, None) => return Ok(None),
        };
        Ok(Some(self.announced(source)))
    }

    pub fn open(&self) -> Result<Source> {
        let forms = "name a heap file, a data directory, a server with --dsn, or - for a pasted page; \
                     or try --sample churn";
        self.open_if_named()?.ok_or_else(|| UsageError(forms.into()).into())
    }

    pub fn encoded(&self, mut source: Source) -> Source {
        if let Some(encoding) = self.encoding {
            (source.columns.encoding, source.columns.is_encoding_known) = (encoding, true);
        }
        source
    }

    fn announced(&self, source: Source) -> Source {
        source.warnings.iter().for_each(warn);
        self.encoded(source)
    }
}
