//! `--dir` and `--clean`: the tables that `bench` generates and keeps.

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::Status;
use crate::cli::generate::tell_written;
use crate::cli::output::tell;
use crate::cli::progress_bar::with_progress_bar;
use crate::source::Source;
use crate::source::shelf::Shelf;
use crate::source::table::Table;
use crate::text::{counted, shown, size};

#[derive(clap::Args)]
pub struct ShelfOptions {
    /// Where generated tables are kept for reuse, and so which disk is read [default: pgscanviz in
    /// your cache folder]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Remove the generated tables: at once, or with --rows or a SOURCE, after the run
    #[arg(long)]
    clean: bool,
}

impl ShelfOptions {
    pub fn shelf(&self) -> Result<Shelf> {
        Shelf::new(self.dir.as_deref())
    }

    pub fn open(&self, table: &Table) -> Result<Source> {
        let shelf = self.shelf()?;
        let is_new = !shelf.has(table);
        let source =
            with_progress_bar("writing", table.pages(), |progress| shelf.open(table, progress))?;
        if is_new {
            tell_written(table, &shelf.path(table));
        }
        Ok(source)
    }

    /// Writes those that are not there yet, or none if they would not all fit.
    pub fn stock(&self, tables: &[Table]) -> Result<()> {
        if !tables.is_empty() {
            self.shelf()?.check_room(tables)?;
        }
        tables.iter().try_for_each(|table| self.open(table).map(drop))
    }

    /// Does what `--clean` asks, around a benchmark.
    pub fn around(&self, has_table: bool, run: impl FnOnce() -> Result<Status>) -> Result<Status> {
        let status = if has_table || !self.clean { run() } else { Ok(Status::Done) };
        if self.clean {
            let shelf = self.shelf()?;
            let tables = shelf.clean()?;
            tell(&format!(
                "removed {} ({}) from {}",
                counted(tables.len() as u64, "generated table"),
                size(tables.iter().map(Table::bytes).sum()),
                shown(shelf.folder())
            ));
        }
        status
    }
}
