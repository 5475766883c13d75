//! What the visualizer opens on, and how it opens other tables later.

use std::sync::Arc;

use anyhow::Result;

use super::options::{PlacedOptions, QueryOptions};
use super::source::SourceOptions;
use crate::progress::Progress;
use crate::query::Select;
use crate::run::{Catalog, TableOpener};
use crate::scan::{Scene, Subject};
use crate::source::listing::{Entry, Listing};
use crate::source::samples::SAMPLES;
use crate::source::table::Table;
use crate::source::{Library, Source};

/// The options that make a scene of a source.
#[derive(Clone)]
pub struct Recipe {
    pub query: QueryOptions,
    pub placed: PlacedOptions,
    pub verifies: bool,
    pub skip_fetch: bool,
}

impl Recipe {
    fn scene(&self, source: Source) -> Result<Scene> {
        let subject = Subject { verifies: self.verifies, ..self.query.subject(source)? };
        // A sum gives the consumer something to read; count(*) alone never touches a tuple.
        let usual = match self.skip_fetch {
            true => Select::default(),
            false => Select::count_and_sum(&subject.source.columns),
        };
        let query = self.query.resolve(&subject, usual)?;
        Ok(Scene { subject: self.placed.apply(subject)?, query })
    }
}

struct NamedTables {
    library: Library,
    source: SourceOptions,
    recipe: Recipe,
    /// That of `--table`. A query and `--blocks` are meant for it, not for others from the list.
    named: Option<Entry>,
}

impl TableOpener for NamedTables {
    fn list(&self) -> Result<Listing> {
        self.library.list(true)
    }

    /// The catalogs are read afresh, since the table may have another file or other columns by now.
    fn open(&self, entry: &Entry, progress: &Progress) -> Result<Scene> {
        let (mut recipe, mut blocks) = (self.recipe.clone(), self.source.blocks.as_ref());
        if self.named.as_ref().is_some_and(|named| !named.has_name_of(entry)) {
            (recipe.query, blocks) = (QueryOptions::default(), None);
        }
        let listing = self.library.list(false)?;
        let source = self.library.open(&listing, listing.find_again(entry)?, blocks, progress)?;
        recipe.scene(self.source.encoded(source))
    }
}

/// Without `--table`, the scene is an empty stand-in until one is chosen from the list.
pub fn open(source: &SourceOptions, recipe: Recipe) -> Result<(Scene, Option<Catalog>)> {
    let Some(library) = source.library()? else {
        let source = source.open_if_named()?.map_or_else(|| SAMPLES[0].open(), Ok)?;
        return Ok((recipe.scene(source)?, None));
    };
    let listing = library.list(false)?;
    let named = source.find(&listing)?.cloned();
    let scene = match &named {
        Some(entry) => recipe.scene(source.open_entry(&library, &listing, entry)?)?,
        None => {
            let subject = Subject::new(Table::large(0).blank()?);
            let query = QueryOptions::default().resolve(&subject, Select::default())?;
            Scene { subject, query }
        }
    };
    let current = named.clone();
    let tables = Arc::new(NamedTables { library, source: source.clone(), recipe, named });
    Ok((scene, Some(Catalog { tables, listing: Arc::new(listing), current })))
}
