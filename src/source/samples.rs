//! The bundled tables: those in `sample-data/`, which are embedded, and one that is generated.

use anyhow::Result;

use super::table::{Kind, Table};
use super::{Origin, Relation, Source, description};
use crate::heap::Geometry;
use crate::heap::churn::{Churn, Share};
use crate::mvcc::{Folder, Segments};

#[derive(Debug)]
pub struct Sample {
    pub name: &'static str,
    pub summary: &'static str,
    pages: Pages,
}

#[derive(Debug)]
enum Pages {
    /// The files that PostgreSQL wrote.
    Written {
        heap: &'static [u8],
        visibility_map: &'static [u8],
        description: &'static str,
    },
    Generated(Table),
}

macro_rules! sample {
    ($name:literal, $summary:literal) => {
        sample!($name, $summary, include_bytes!(concat!("../../sample-data/", $name, ".heap_vm")))
    };
    ($name:literal, $summary:literal, $visibility_map:expr) => {
        Sample {
            name: $name,
            summary: $summary,
            pages: Pages::Written {
                heap: include_bytes!(concat!("../../sample-data/", $name, ".heap")),
                visibility_map: $visibility_map,
                description: include_str!(concat!(
                    "../../sample-data/",
                    $name,
                    ".heap.pgscanviz.json"
                )),
            },
        }
    };
}

/// The first sample opens by default.
pub static SAMPLES: [Sample; 5] = [
    sample!("churn", "After updates, deletes, rollbacks, savepoints and locks"),
    sample!("large", "Freund's benchmark table, cut to 8,000 rows", &[]),
    sample!("vacuumed", "Every page is all-visible"),
    sample!("bitmap", "Scattered values of a; some pages have no visible row"),
    Sample {
        name: "disordered",
        summary: "The rows of large, generated with each page's tuples in random places",
        pages: Pages::Generated(Table { kind: Kind::Churn(DISORDER), rows: 8000 }),
    },
];

const DISORDER: Churn =
    Churn { dead: Share(0), all_visible: Share(0), disorder: Share::WHOLE, seed: 1 };

impl Sample {
    pub fn open(&self) -> Result<Source> {
        let source = match self.pages {
            Pages::Generated(table) => table.in_memory()?,
            Pages::Written { heap, visibility_map, description } => {
                let relation = Relation::from_bytes(heap, Geometry::DEFAULT)?;
                let mut source = Source::new(String::new(), relation, Box::new(EmbeddedStatus));
                description::parse(description)?.apply_to(&mut source)?;
                let (columns, visibility_map) = (source.columns.built_in(), visibility_map.into());
                Source { columns, visibility_map, ..source }
            }
        };
        Ok(Source { name: self.name.into(), origin: Origin::Sample, ..source })
    }
}

struct EmbeddedStatus;

impl Segments for EmbeddedStatus {
    fn load(&self, folder: Folder, name: &str) -> Option<Vec<u8>> {
        let bytes: &[u8] = match folder {
            Folder::Xact => include_bytes!("../../sample-data/pg_xact/0000"),
            Folder::Subtrans => include_bytes!("../../sample-data/pg_subtrans/0000"),
            Folder::MultiOffsets => include_bytes!("../../sample-data/pg_multixact/offsets/0000"),
            Folder::MultiMembers => include_bytes!("../../sample-data/pg_multixact/members/0000"),
        };
        (name == "0000").then(|| bytes.to_vec())
    }
}
