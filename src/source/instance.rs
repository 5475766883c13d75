//! A place whose tables have names: a data directory or a server.

use std::path::Path;

use anyhow::{Result, anyhow};
use itertools::Itertools;

use super::cluster::{Cluster, DataDirectory};
use super::listing::{Entry, Listing};
use super::server::Server;
use super::{Blocks, Source};
use crate::progress::Progress;

/// A directory's catalogs are reread on every use, since a server may be changing them.
pub enum Instance {
    Directory { directory: DataDirectory, database: Option<String> },
    Server(Server),
}

impl Instance {
    pub fn in_directory(root: &Path, database: Option<String>) -> Result<Self> {
        Ok(Self::Directory { directory: DataDirectory::at(root)?, database })
    }

    pub fn list(&self, with_sizes: bool) -> Result<Listing> {
        match self {
            Self::Directory { directory, database } => {
                with_catalogs(directory, |cluster| cluster.list(database.as_deref(), with_sizes))
            }
            Self::Server(server) => server.list(with_sizes),
        }
    }

    /// Opens one of the listed tables. A fetch from a server reports progress in pages.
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
                with_catalogs(directory, |cluster| Source::in_cluster(cluster, entry))?
                    .within(blocks)?
            }
            Self::Server(server) => server.fetch(entry, blocks, progress)?,
        };
        source.warnings =
            listing.warnings.iter().chain(&source.warnings).unique().cloned().collect();
        source.server_settings =
            listing.server_settings.clone().map(|server| server.in_tablespace(entry.eic));
        if !listing.descendants(entry).is_empty() {
            source.name = format!("ONLY {}", source.name);
        }
        Ok(source)
    }
}

/// Runs `work` on the catalogs. An error also reports any catalog damage, its likely cause.
fn with_catalogs<T>(
    directory: &DataDirectory,
    work: impl FnOnce(&Cluster) -> Result<T>,
) -> Result<T> {
    let cluster = Cluster::open(directory.clone()).map_err(|error| {
        anyhow!("{error:#}; a table's own file still opens, by its path and with --columns")
    })?;
    work(&cluster).map_err(|error| match cluster.damage().first() {
        Some(damage) => error.context(damage.cause.clone()),
        None => error,
    })
}
