//! What the visualizer opens on, and how it opens other tables later.

use std::sync::Arc;

use anyhow::Result;

use super::options::{PlacedOptions, QueryOptions};
use super::source::SourceOptions;
use crate::progress::Progress;
use crate::query::Select;
use crate::run::{Catalog, TableOpener};
use crate::scan::bitmap::IndexPlan;
use crate::scan::{ScanContext, ScanInput};
use crate::source::listing::{Entry, Listing};
use crate::source::table::Table;
use crate::source::{Instance, Source};

/// The options that turn a source into a [`ScanInput`].
#[derive(Clone)]
pub struct InputOptions {
    pub query: QueryOptions,
    pub placed: PlacedOptions,
    pub verifies: bool,
    pub skip_fetch: bool,
    pub indexes: Vec<String>,
}

impl InputOptions {
    pub fn input(&self, source: Source) -> Result<ScanInput> {
        let context = ScanContext {
            verifies: self.verifies,
            chosen_indexes: self.indexes.clone(),
            ..self.query.context(source)?
        };
        // A sum gives the consumer something to read; count(*) alone never touches a tuple.
        let default = match self.skip_fetch {
            true => Select::default(),
            false => Select::count_and_sum(&context.source.columns),
        };
        let query = self.query.resolve(&context, default)?;
        IndexPlan::new(&context, &query)?;
        Ok(ScanInput { context: self.placed.apply(context)?, query })
    }
}

struct NamedTables {
    instance: Instance,
    source: SourceOptions,
    options: InputOptions,
    /// The table that `--table` names. A query, `--indexes` and `--blocks` apply to it, and to no other.
    named: Option<Entry>,
}

impl TableOpener for NamedTables {
    fn list(&self) -> Result<Listing> {
        self.instance.list(true)
    }

    /// The catalogs are read afresh, since the table may have another file or other columns by now.
    fn open(&self, entry: &Entry, progress: &Progress) -> Result<ScanInput> {
        let (mut options, mut blocks) = (self.options.clone(), self.source.blocks.as_ref());
        if self.named.as_ref().is_some_and(|named| !named.has_name_of(entry)) {
            (options.query, options.indexes, blocks) = Default::default();
        }
        let listing = self.instance.list(false)?;
        let source = self.instance.open(&listing, listing.find_again(entry)?, blocks, progress)?;
        options.input(self.source.encoded(source))
    }
}

/// An empty table, which stands in where the screens have none to show.
pub fn no_table() -> Result<ScanInput> {
    ScanInput::counting(Table::large(0).blank()?)
}

/// Opens the source. Without `--table`, an empty table stands in until one is chosen from the list.
pub fn open(source: &SourceOptions, options: InputOptions) -> Result<(ScanInput, Option<Catalog>)> {
    let Some(instance) = source.instance()? else {
        return Ok((options.input(source.open_or_sample()?)?, None));
    };
    let listing = instance.list(false)?;
    let named = source.find(&listing)?.cloned();
    let input = match &named {
        Some(entry) => options.input(source.open_entry(&instance, &listing, entry)?)?,
        None if !options.indexes.is_empty() => bail_usage!("--indexes needs --table"),
        None => {
            let mut input = no_table()?;
            input.context.source.server_settings.clone_from(&listing.server_settings);
            input
        }
    };
    let current = named.clone();
    let tables = Arc::new(NamedTables { instance, source: source.clone(), options, named });
    Ok((input, Some(Catalog { tables, listing: Arc::new(listing), current })))
}
