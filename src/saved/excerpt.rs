//! A table's first pages, without their row values unless those are asked for.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::heap::checksum::Checksums;
use crate::heap::encoding::Encoding;
use crate::heap::types::{Kind, Type};
use crate::heap::{BlockNumber, Geometry, ItemNumber, LinePointer, Page};
use crate::machine::cpu::CacheLine;
use crate::machine::lanes::Kernel;
use crate::mvcc::{Excerpt, NoSegments};
use crate::query::{Column, Columns, Query, Select, Where};
use crate::scan::{Scene, Subject};
use crate::source::{Cleanup, Origin, Relation, Source};
use crate::text::grouped;
use crate::ui::Discretion;
use crate::warning::{self, Warning};

pub const MOST_PAGES: usize = 512;

#[derive(Clone, Serialize, Deserialize)]
pub struct TableExcerpt {
    name: String,
    page_size: usize,
    first_block: u32,
    pub whole_pages: u32,
    #[serde(skip)]
    pub pages: Vec<u8>,
    pub status: Excerpt,
    snapshot: Option<String>,
    checksums: Checksums,
    verifies: bool,
    /// Whether simd took 16 pointers at a time, and not 8.
    has_wide_kernel: bool,
    #[serde(default)]
    cache_line: CacheLine,
    is_built_in: bool,
    /// The aggregates that the runs computed.
    select: String,
    values: Option<Values>,
    /// As release 1.0 saved them: sentences, which hold paths if the trace has row values.
    warnings: Vec<String>,
    /// The source's and the query's.
    #[serde(default)]
    typed_warnings: Vec<Warning>,
    #[serde(default)]
    snapshot_doubt: Option<Warning>,
    #[serde(default)]
    cleanup: Cleanup,
}

/// What reading the row values takes.
#[derive(Clone, Serialize, Deserialize)]
struct Values {
    columns: Vec<Column>,
    encoding: String,
    #[serde(default)]
    is_encoding_assumed: bool,
    condition: Option<String>,
}

impl TableExcerpt {
    pub fn of(Scene { subject, query }: &Scene, discretion: Discretion) -> Self {
        let (source, relation) = (&subject.source, &subject.source.relation);
        let has_values = !discretion.hides_values_of(source);
        let first_block = if relation.pages() > 0 { relation.block(0).0 } else { 0 };
        let is_unbroken = |&index: &usize| relation.block(index).0 - first_block == index as u32;
        let indexes = (0..relation.pages().min(MOST_PAGES)).take_while(is_unbroken);
        let copy = |index| {
            if has_values { relation.page(index).into() } else { stripped(relation.page(index)) }
        };
        let pages: Vec<u8> = indexes.flat_map(copy).collect();
        let (geometry, snapshot) = (relation.geometry(), subject.snapshot.as_ref());
        let sound = pages.chunks(geometry.page_size()).filter_map(|bytes| Page::new(bytes).ok());
        let tuples = sound.flat_map(Page::sound_tuples).map(|(_, tuple)| tuple);
        Self {
            name: source.name.clone(),
            page_size: geometry.page_size(),
            first_block,
            whole_pages: relation.pages() as u32,
            status: Excerpt::of(&source.status, geometry, snapshot, tuples),
            pages,
            snapshot: snapshot.map(ToString::to_string),
            checksums: if has_values { source.checksums } else { Checksums::Stripped },
            verifies: subject.verifies,
            has_wide_kernel: matches!(subject.kernel.portable_twin(), Kernel::PortableWide),
            cache_line: subject.cache_line,
            is_built_in: source.is_built_in(),
            select: query.labels.join(", "),
            values: has_values.then(|| Values {
                columns: source.columns.list.clone(),
                encoding: source.columns.encoding.name.into(),
                is_encoding_assumed: !source.columns.is_encoding_known,
                condition: query.filter_text.clone(),
            }),
            warnings: Vec::new(),
            typed_warnings: (subject.warnings(query).iter())
                .filter(|&warning| Some(warning) != subject.snapshot_doubt.as_ref())
                .map(|warning| discretion.warning(warning))
                .collect(),
            snapshot_doubt: subject.snapshot_doubt.clone(),
            cleanup: source.cleanup,
        }
    }

    pub fn scene(&self) -> Result<Scene> {
        let geometry =
            Geometry::new(self.page_size).context("its page size is none of PostgreSQL's")?;
        let relation =
            Relation::from_bytes_at(BlockNumber(self.first_block), &self.pages, geometry)?;
        let (kept, whole_pages) = (relation.pages(), self.whole_pages as usize);
        ensure!(relation.faults().is_empty() && kept <= whole_pages, "its pages do not add up");
        let mut source = Source {
            status: Arc::new(self.status.clone().into_files(geometry)),
            columns: self.values.as_ref().map(Values::columns).transpose()?.unwrap_or_default(),
            checksums: self.checksums,
            origin: Origin::Trace {
                whole_pages,
                has_values: self.values.is_some(),
                was_built_in: self.is_built_in,
            },
            cleanup: self.cleanup,
            warnings: self
                .warnings
                .iter()
                .map(|it| self.untyped(it))
                .chain(self.typed_warnings.clone())
                .collect(),
            ..Source::new(self.name.clone(), relation, Box::new(NoSegments))
        };
        let query = match self.query(&source.columns) {
            Some(query) => query,
            None => {
                let cause = format!(
                    "with no row values saved, this scan only counts; the times are those of {}",
                    self.select
                );
                source.warnings.push(Warning::new(warning::Kind::Source, cause, ""));
                Query::new(&source.columns, &Select::default(), &Where::default())?
            }
        };
        if kept < whole_pages {
            let [kept, whole] = [kept, whole_pages].map(|pages| grouped(pages as u64));
            let cause = format!("the trace holds the first {kept} of the table's {whole} pages");
            source.warnings.push(Warning::new(warning::Kind::Source, cause, ""));
        }
        let subject = Subject {
            snapshot: self.snapshot.as_deref().map(str::parse).transpose()?,
            kernel: if self.has_wide_kernel { Kernel::PortableWide } else { Kernel::Portable },
            cache_line: self.cache_line,
            verifies: self.verifies,
            snapshot_doubt: self.snapshot_doubt.clone(),
            ..Subject::new(source)
        };
        Ok(Scene { subject, query })
    }

    fn untyped(&self, sentence: &str) -> Warning {
        match self.values {
            Some(_) => Warning::saved("a warning was saved with this trace").with_private(sentence),
            None => Warning::saved(sentence),
        }
    }

    fn query(&self, columns: &Columns) -> Option<Query> {
        let condition = self.values.as_ref().and_then(|values| values.condition.as_deref());
        let filter: Where = condition.map(str::parse).transpose().ok()?.unwrap_or_default();
        Query::new(columns, &self.select.parse().ok()?, &filter).ok()
    }
}

impl Values {
    fn columns(&self) -> Result<Columns> {
        let mut list = self.columns.clone();
        for Column { data_type: Type { storage, kind, .. }, missing, .. } in &mut list {
            let has_length =
                storage.length.is_none_or(|length| (1..=i16::MAX as usize).contains(&length));
            ensure!(
                has_length && [1, 2, 4, 8].contains(&storage.alignment),
                "a column has no layout"
            );
            // Decoding a value relies on its length.
            let lengths = missing.as_ref().map(Vec::len).zip(storage.length);
            ensure!(lengths.is_none_or(|(own, due)| own == due), "a column's default is unsound");
            let mut layouts = Type::spellings()
                .map(|(_, it)| (it.kind, it.storage.length))
                .chain([(Kind::Enum, Some(4))]);
            if !layouts.any(|layout| layout == (*kind, storage.length)) {
                *kind = Kind::Other;
            }
        }
        let encoding = Encoding::all().find(|encoding| encoding.name == self.encoding);
        let columns = Columns::of_catalog(list, encoding.context("its encoding is unknown")?);
        Ok(Columns { is_encoding_known: !self.is_encoding_assumed, ..columns })
    }
}

/// The page's header, its pointers and its tuples' headers, on a page of zeros. Free space goes
/// too, since it holds the remains of old rows.
fn stripped(bytes: &[u8]) -> Vec<u8> {
    let mut copy = vec![0; bytes.len()];
    let Ok(page) = Page::new(bytes) else {
        // Even the header of a damaged page may be someone's data. This one is as damaged.
        copy[..Page::HEADER_SIZE].fill(u8::MAX);
        return copy;
    };
    let pointers = 0..LinePointer::address(ItemNumber(page.lines() as u16 + 1));
    let headers = page.sound_tuples().filter_map(|(item, tuple)| {
        page.pointer(item).map(|pointer| pointer.offset()..pointer.offset() + tuple.hoff())
    });
    for range in headers.chain([pointers]) {
        copy[range.clone()].copy_from_slice(&bytes[range]);
    }
    copy
}
