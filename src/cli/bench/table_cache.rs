//! `--dir` and `--clean`: the tables that `bench` generates and keeps.

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::Status;
use crate::cli::generate::notify_written;
use crate::cli::output::notify;
use crate::cli::progress_bar::with_progress_bar;
use crate::source::Source;
use crate::source::table::Table;
use crate::source::table_cache::TableCache;
use crate::text::{counted, shown, size};

#[derive(clap::Args)]
pub struct TableCacheOptions {
    /// The folder in which generated tables are kept for reuse. It decides which disk is read
    /// [default: pgscanviz in your cache folder]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Remove the generated tables. With --rows or a SOURCE, the benchmark runs first. Otherwise
    /// nothing is timed
    #[arg(long)]
    clean: bool,
}

impl TableCacheOptions {
    pub fn table_cache(&self) -> Result<TableCache> {
        TableCache::new(self.dir.as_deref())
    }

    pub fn open(&self, table: &Table) -> Result<Source> {
        let table_cache = self.table_cache()?;
        let is_new = !table_cache.has(table);
        let source = with_progress_bar("writing", table.pages(), |progress| {
            table_cache.open(table, progress)
        })?;
        if is_new {
            notify_written(table, &table_cache.path(table));
        }
        Ok(source)
    }

    /// Writes the tables that are not there yet, or none if they would not all fit.
    pub fn generate_missing(&self, tables: &[Table]) -> Result<()> {
        if !tables.is_empty() {
            self.table_cache()?.check_room(tables)?;
        }
        tables.iter().try_for_each(|table| self.open(table).map(drop))
    }

    /// Does what `--clean` asks, around a benchmark.
    pub fn around(&self, has_table: bool, run: impl FnOnce() -> Result<Status>) -> Result<Status> {
        let status = if has_table || !self.clean { run() } else { Ok(Status::Done) };
        if self.clean {
            let table_cache = self.table_cache()?;
            let tables = table_cache.clean()?;
            notify(&format!(
                "removed {} ({}) from {}",
                counted(tables.len() as u64, "generated table"),
                size(tables.iter().map(Table::bytes).sum()),
                shown(table_cache.folder())
            ));
        }
        status
    }
}
