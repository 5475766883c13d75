//! A place whose tables have names: a data directory or a server.

use std::path::Path;

use anyhow::{Result, anyhow};

use super::cluster::{Cluster, DataDirectory};
use super::listing::{Entry, Listing};
use super::server::Server;
use super::{Blocks, Source};
use crate::progress::Progress;
use crate::text::{printable, shown};

pub enum Library {
    /// Its catalogs are read afresh each time, since a server may be changing them.
    Directory {
        directory: DataDirectory,
        database: Option<String>,
    },
    Server(Server),
}

impl Library {
    pub fn in_directory(root: &Path, database: Option<String>) -> Result<Self> {
        Ok(Self::Directory { directory: DataDirectory::at(root)?, database })
    }

    /// Safe to show.
    pub fn name(&self) -> String {
        match self {
            Self::Directory { database: Some(database), .. } => printable(database),
            Self::Directory { directory, .. } => shown(&directory.root),
            Self::Server(server) => server.database(),
        }
    }

    pub fn list(&self, with_sizes: bool) -> Result<Listing> {
        match self {
            Self::Directory { directory, database } => {
                catalogs_of(directory)?.list(database.as_deref(), with_sizes)
            }
            Self::Server(server) => server.list(with_sizes),
        }
    }

    /// A fetch reports its progress in pages.
    pub fn open(
        &self,
        listing: &Listing,
        entry: &Entry,
        blocks: Option<&Blocks>,
        progress: &Progress,
    ) -> Result<Source> {
        listing.check_readable(entry)?;
        let mut source = match self {
            Self::Directory { directory, .. } => {
                Source::in_cluster(&catalogs_of(directory)?, entry)?.within(blocks)?
            }
            Self::Server(server) => server.fetch(entry, blocks, progress)?,
        };
        if listing.entries.iter().any(|child| child.is_child_of(entry)) {
            let name = &source.name;
            source.warnings.push(format!(
                "other tables inherit from this one; these are the rows of ONLY {name}"
            ));
        }
        Ok(source)
    }
}

fn catalogs_of(directory: &DataDirectory) -> Result<Cluster> {
    Cluster::open(directory.clone()).map_err(|error| {
        anyhow!("{error:#}; a table's own file still opens, by its path and with --columns")
    })
}
