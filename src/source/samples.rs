//! The tables in `sample-data/`, embedded so that the program needs no files.

use anyhow::Result;

use super::{Origin, Relation, Source, description};
use crate::heap::Geometry;
use crate::mvcc::{Folder, Segments};

#[derive(Debug)]
pub struct Sample {
    pub name: &'static str,
    pub summary: &'static str,
    heap: &'static [u8],
    visibility_map: &'static [u8],
    description: &'static str,
}

macro_rules! sample {
    ($name:literal, $summary:literal) => {
        sample!($name, $summary, include_bytes!(concat!("../../sample-data/", $name, ".heap_vm")))
    };
    ($name:literal, $summary:literal, $visibility_map:expr) => {
        Sample {
            name: $name,
            summary: $summary,
            heap: include_bytes!(concat!("../../sample-data/", $name, ".heap")),
            visibility_map: $visibility_map,
            description: include_str!(concat!("../../sample-data/", $name, ".heap.pgscanviz.json")),
        }
    };
}

/// The first sample opens by default.
pub static SAMPLES: [Sample; 4] = [
    sample!("churn", "After updates, deletes, rollbacks, savepoints and locks"),
    sample!("large", "Freund's benchmark table, cut to 8,000 rows", &[]),
    sample!("vacuumed", "Every page is all-visible"),
    sample!("bitmap", "Scattered values of a; some pages have no visible row"),
];

impl Sample {
    pub fn open(&self) -> Result<Source> {
        let relation = Relation::from_bytes(self.heap, Geometry::DEFAULT)?;
        let mut source = Source::new(self.name.into(), relation, Box::new(EmbeddedStatus));
        description::parse(self.description)?.apply_to(&mut source)?;
        Ok(Source {
            columns: source.columns.built_in(),
            visibility_map: self.visibility_map.into(),
            origin: Origin::Sample,
            ..source
        })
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
