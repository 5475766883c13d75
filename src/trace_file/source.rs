//! A trace as a SOURCE: its pages and their snapshot, without its runs or its query.

use anyhow::Result;

use super::Trace;
use super::file::read_embedded;
use crate::source::{Blocks, Origin, Source};
use crate::text::grouped;
use crate::warning::{Kind, Warning};

/// One stage of the `planets` sample, which `sample-data/script/planets.sh` saved from a server.
#[derive(Debug)]
pub struct Stage {
    pub name: &'static str,
    pub summary: &'static str,
    trace: &'static [u8],
}

macro_rules! stage {
    ($name:literal, $file:literal, $summary:literal) => {
        Stage {
            name: $name,
            summary: $summary,
            trace: include_bytes!(concat!("../../sample-data/planets/", $file)),
        }
    };
}

/// The stages, in the order in which they happened.
pub static STAGES: [Stage; 5] = [
    stage!("planets-inserted", "1-inserted", "Nine named rows, just after their INSERT"),
    stage!("planets-updating", "2-updating", "Then an UPDATE that has not committed"),
    stage!("planets-deleted", "3-deleted", "Then a DELETE by a second transaction"),
    stage!(
        "planets",
        "4-committed",
        "Eight named rows, once the UPDATE and the DELETE have committed"
    ),
    stage!("planets-vacuumed", "5-vacuumed", "Then a VACUUM"),
];

impl Stage {
    pub fn open(&self, blocks: Option<&Blocks>) -> Result<Source> {
        let mut source = read_embedded(self.trace)?.source(blocks)?;
        if let Origin::Trace(saved) = &mut source.origin {
            saved.was_built_in = true;
        }
        Ok(Source { name: "planets".into(), ..source })
    }
}

impl Trace {
    /// The table's pages within `blocks`. An answer that needs pages which were not saved is withheld.
    pub fn source(&self, blocks: Option<&Blocks>) -> Result<Source> {
        let mut source = self.table.context.source.clone();
        source.warnings = source.warnings.into_iter().filter_map(for_any_query).collect();
        let (relation, whole) = (&source.relation, source.whole_pages());
        let has = |block| relation.index_of(block).is_some();
        let lacks_pages = relation.pages() < whole
            && !blocks.is_some_and(|blocks| has(*blocks.start()) && has(*blocks.end()));
        let lack = lacks_pages.then(|| {
            let [kept, whole] = [relation.pages(), whole].map(|pages| grouped(pages as u64));
            Warning::new(
                Kind::MissingSegment,
                format!("the trace holds only {kept} of the table's {whole} pages"),
                format!("give --blocks within its {}, or open the table itself", relation.extent()),
            )
        });
        let mut source = source.within(blocks)?;
        source.warnings.extend(lack);
        Ok(source)
    }
}

/// A saved warning, as far as it is about the pages and not about the saved query or its runs.
fn for_any_query(warning: Warning) -> Option<Warning> {
    match warning.kind {
        Kind::Collation | Kind::TimeZone | Kind::Source | Kind::UnusedOption | Kind::Timing => None,
        // A sentence alone does not say whether it casts doubt on the pages, so it is taken to.
        Kind::Saved => Some(Warning {
            kind: Kind::StaleFiles,
            remedy: "save the trace again".into(),
            ..warning
        }),
        _ => Some(warning),
    }
}
