//! Converting some of a table's pages to and from format 1. Row values are stored only on request.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::mirror::Mirror;
use super::{Bulk, part, stored};
use crate::heap::checksum::Checksums;
use crate::heap::encoding::Encoding;
use crate::heap::types::{Kind, Type};
use crate::heap::{BlockNumber, Geometry, ItemNumber, LinePointer, MultiXactId, Page, Xid};
use crate::machine::lanes::Kernel;
use crate::mvcc::{Answers, EarlyStatuses, Excerpt, NoSegments, StatusFiles};
use crate::query::{Column, Columns, Query, Select, Where};
use crate::redaction::Redaction;
use crate::scan::{ScanContext, ScanInput};
use crate::source::{Origin, Relation, Saved, Source};
use crate::text::grouped;
use crate::warning::{self, Warning};

pub const MAX_PAGES: usize = 512;
/// Starts the name of each status segment among the bulky parts.
const STATUS_PREFIX: &str = "pg_";

impl stored::Table {
    /// Keeps the pages at these `indexes`, as far as the table has them without a gap.
    pub fn store(
        ScanInput { context, query }: &ScanInput,
        indexes: Range<usize>,
        redaction: Redaction,
        bulk: &mut Bulk,
    ) -> Self {
        let (source, relation) = (&context.source, &context.source.relation);
        let has_values = source.has_values() && !redaction.hides_values_of(source);
        let first = indexes.start;
        let first_block = if relation.pages() > first { relation.block(first).0 } else { 0 };
        let is_unbroken =
            |&index: &usize| relation.block(index).0 - first_block == (index - first) as u32;
        let indexes = (first..relation.pages().min(indexes.end)).take_while(is_unbroken);
        let copy = |page: &[u8]| if has_values { page.into() } else { stripped(page) };
        let pages = Vec::from_iter(indexes.flat_map(|index| copy(relation.page(index))));
        let (geometry, snapshot) = (relation.geometry(), context.snapshot.as_ref());
        let valid = pages.chunks(geometry.page_size()).filter_map(|bytes| Page::new(bytes).ok());
        let tuples = valid.flat_map(Page::valid_tuples).map(|(_, tuple)| tuple);
        bulk.extend(Excerpt::of(&source.status, geometry, snapshot, tuples).0);
        bulk.insert("pages".into(), pages);
        Self {
            name: source.name.clone(),
            page_size: geometry.page_size(),
            first_block,
            whole_pages: source.whole_pages() as u32,
            status: stored::Status {
                answers: Mirror::store(&source.status.answers),
                description: Some(Mirror::store(&source.status.description)),
            },
            snapshot: snapshot.map(ToString::to_string),
            checksums: Mirror::store(if has_values {
                &source.checksums
            } else {
                &Checksums::Stripped
            }),
            verifies: context.verifies,
            has_wide_kernel: matches!(context.kernel.portable_equivalent(), Kernel::PortableWide),
            cache_line: Some(Mirror::store(&context.cache_line)),
            is_built_in: source.is_built_in(),
            select: query.labels.join(", "),
            values: has_values.then(|| stored::Values {
                columns: Mirror::store(&source.columns.list),
                encoding: source.columns.encoding.name.into(),
                is_encoding_assumed: !source.columns.is_encoding_known,
                condition: query.filter_text.clone(),
            }),
            warnings: Vec::new(),
            typed_warnings: (context.warnings(query).iter())
                .filter(|&warning| Some(warning) != context.snapshot_warning.as_ref())
                .map(|warning| Mirror::store(&redaction.warning(warning)))
                .collect(),
            snapshot_doubt: Mirror::store(&context.snapshot_warning),
            cleanup: Some(Mirror::store(&source.cleanup)),
        }
    }

    pub fn restore(self, bulk: &Bulk<&str, &[u8]>) -> Result<ScanInput> {
        let pages = part(bulk, "pages")?;
        let geometry =
            Geometry::new(self.page_size).context("its page size is none of PostgreSQL's")?;
        let relation = Relation::from_bytes_at(BlockNumber(self.first_block), pages, geometry)?;
        let (kept, whole_pages) = (relation.pages(), self.whole_pages as usize);
        ensure!(relation.faults().is_empty() && kept <= whole_pages, "its pages do not add up");
        let segments = bulk.iter().filter(|(name, _)| name.starts_with(STATUS_PREFIX));
        let segments =
            Excerpt(segments.map(|(&name, &bytes)| (name.into(), bytes.into())).collect());
        let description = self.status.description.restore().unwrap_or_default();
        let files = || StatusFiles::new(Box::new(segments), geometry).described(description);
        let (has_values, was_built_in) = (self.values.is_some(), self.is_built_in);
        let untyped = |sentence: String| match has_values {
            true => Warning::saved("a warning was saved with this trace").with_private(sentence),
            false => Warning::saved(sentence),
        };
        let condition = self.values.as_ref().and_then(|values| values.condition.clone());
        let mut source = Source {
            status: Arc::new(
                self.status.answers.restore().map_or_else(files, StatusFiles::answered),
            ),
            columns: self.values.map(stored::Values::restore).transpose()?.unwrap_or_default(),
            checksums: self.checksums.restore(),
            origin: Origin::Trace(Saved {
                whole_pages,
                has_values,
                was_built_in,
                snapshot: self.snapshot.as_deref().map(str::parse).transpose()?,
                snapshot_warning: self.snapshot_doubt.restore(),
            }),
            cleanup: self.cleanup.restore().unwrap_or_default(),
            warnings: self.warnings.into_iter().map(untyped).collect(),
            ..Source::new(self.name, relation, Box::new(NoSegments))
        };
        source.warnings.extend(self.typed_warnings.restore());
        let mut warn = |cause| source.warnings.push(Warning::new(warning::Kind::Source, cause, ""));
        let query = query(&source.columns, &self.select, condition.as_deref()).or_else(|_| {
            let select = self.select;
            warn(format!(
                "with no row values saved, this scan only counts; the times are those of {select}"
            ));
            Query::new(&source.columns, &Select::default(), &Where::default())
        })?;
        if kept < whole_pages {
            let [kept, whole] = [kept, whole_pages].map(|pages| grouped(pages as u64));
            let first = if self.first_block == 0 { "the first " } else { "" };
            warn(format!("the trace holds {first}{kept} of the table's {whole} pages"));
        }
        let context = ScanContext {
            kernel: if self.has_wide_kernel { Kernel::PortableWide } else { Kernel::Portable },
            cache_line: self.cache_line.restore().unwrap_or_default(),
            verifies: self.verifies,
            ..ScanContext::new(source)
        };
        Ok(ScanInput { context, query })
    }
}

fn query(columns: &Columns, select: &str, condition: Option<&str>) -> Result<Query> {
    let filter: Where = condition.map(str::parse).transpose()?.unwrap_or_default();
    Ok(Query::new(columns, &select.parse()?, &filter)?)
}

impl stored::Values {
    fn restore(self) -> Result<Columns> {
        let mut list = self.columns.restore();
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
            let layouts = Type::spellings().map(|(_, it)| (it.kind, it.storage.length));
            if !layouts.chain([(Kind::Enum, Some(4))]).any(|it| it == (*kind, storage.length)) {
                *kind = Kind::Other;
            }
        }
        let encoding = Encoding::all().find(|encoding| encoding.name == self.encoding);
        let columns = Columns::of_catalog(list, encoding.context("its encoding is unknown")?);
        Ok(Columns { is_encoding_known: !self.is_encoding_assumed, ..columns })
    }
}

impl Mirror for stored::Answers {
    type Live = Answers;

    fn store(answers: &Answers) -> Self {
        let first_look = answers.early_statuses.as_ref().map(|look| {
            let running = itertools::sorted(look.running.iter().map(|xid| xid.0)).collect();
            (look.snapshot.to_string(), running, look.uncertain_from.map(|xid| xid.0))
        });
        let updaters = answers.updaters.iter().map(|(multi, xid)| (multi.0, xid.map(|xid| xid.0)));
        let statuses = answers.statuses.iter().map(|(xid, status)| (xid.0, Mirror::store(status)));
        Self { statuses: statuses.collect(), updaters: updaters.collect(), first_look }
    }

    fn restore(self) -> Answers {
        let early_statuses = self.first_look.and_then(|(snapshot, running, from)| {
            let (running, uncertain_from) = (running.into_iter().map(Xid).collect(), from.map(Xid));
            Some(EarlyStatuses { snapshot: snapshot.parse().ok()?, running, uncertain_from })
        });
        let updaters = self.updaters.into_iter().map(|(id, xid)| (MultiXactId(id), xid.map(Xid)));
        let statuses = self.statuses.into_iter().map(|(xid, status)| (Xid(xid), status.restore()));
        Answers { statuses: statuses.collect(), updaters: updaters.collect(), early_statuses }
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
    let headers = page.valid_tuples().filter_map(|(item, tuple)| {
        page.pointer(item).map(|pointer| pointer.offset()..pointer.offset() + tuple.hoff())
    });
    for range in headers.chain([pointers]) {
        copy[range.clone()].copy_from_slice(&bytes[range]);
    }
    copy
}
