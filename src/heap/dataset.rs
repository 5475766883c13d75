//! The data sets of the bitmap benchmark in Plageman's thread, as a vacuum leaves them.
//!
//! `a` is the indexed column, `b` counts the rows from 1, and `c` looks like an MD5. A fillfactor
//! of 25 puts 24 rows on a page. Any page can be written without those before it.

use strum::IntoStaticStr;

use super::writer::{NewTuple, PageWriter};
use super::{BlockNumber, Infomask, ItemNumber, Xid};

pub const COLUMNS: &str = "a int8, b int8, c text";
pub const ROWS_PER_PAGE: u64 = 24;
const TEXT_LENGTH: usize = 32;
/// `a` is computed in units of 2^-32, so that a half rounds up exactly, as in `numeric`.
const FRACTION_BITS: u32 = 32;

/// How `a` is spread over the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Shape {
    /// `a` is random, so a narrow range is scattered.
    Uniform,
    /// `a` rises once, so a range is one run of blocks.
    Linear,
    /// `a` rises 100 times, so a range is 100 runs.
    Cyclic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dataset {
    pub shape: Shape,
    /// Whether each value is raised by up to 1% of the range, so that the runs overlap.
    pub is_fuzzed: bool,
    pub seed: u64,
}

impl Shape {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Dataset {
    /// The data sets that the benchmark has names for.
    pub const ALL: [Self; 5] = [
        Self::plain(Shape::Uniform),
        Self::plain(Shape::Linear),
        Self::plain(Shape::Cyclic),
        Self { is_fuzzed: true, ..Self::plain(Shape::Linear) },
        Self { is_fuzzed: true, ..Self::plain(Shape::Cyclic) },
    ];

    pub const fn plain(shape: Shape) -> Self {
        Self { shape, is_fuzzed: false, seed: 0 }
    }

    pub fn name(self) -> &'static str {
        match (self.shape, self.is_fuzzed) {
            (shape, false) => shape.name(),
            (Shape::Uniform, true) => "uniform-fuzz",
            (Shape::Linear, true) => "linear-fuzz",
            (Shape::Cyclic, true) => "cyclic-fuzz",
        }
    }

    /// The nominal number of distinct values. `a` runs from 0 to this, before any fuzz.
    pub fn distinct(self, rows: u64) -> u64 {
        (self.span(rows) >> FRACTION_BITS) as u64
    }

    fn span(self, rows: u64) -> u128 {
        match self.shape {
            Shape::Cyclic => 100 << FRACTION_BITS,
            _ => (u128::from(rows) << FRACTION_BITS) / 100,
        }
    }

    fn a(self, row: u64, rows: u64, rng: &mut fastrand::Rng) -> u64 {
        let span = self.span(rows);
        let mut share_of = |whole: u128| (whole * u128::from(rng.u32(..))) >> u32::BITS;
        let exact = match self.shape {
            Shape::Uniform => share_of(span),
            Shape::Linear => (u128::from(row) << FRACTION_BITS) / 100,
            Shape::Cyclic => span * u128::from(row * 100 % rows) / u128::from(rows),
        };
        let fuzz = if self.is_fuzzed { share_of(span / 100) } else { 0 };
        ((exact + fuzz + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS) as u64
    }

    /// Writes page `block` of a table with `rows` rows.
    pub fn write_page(self, bytes: &mut [u8], block: BlockNumber, rows: u64) {
        let mut page = PageWriter::new(bytes, block);
        let mut rng = page.rng(self.seed);
        page.mark_all_visible();
        let earlier = u64::from(block.0) * ROWS_PER_PAGE;
        for (item, row) in (1..).zip(earlier + 1..=rows.min(earlier + ROWS_PER_PAGE)) {
            let mut data = [0; 17 + TEXT_LENGTH];
            data[..8].copy_from_slice(&self.a(row, rows, &mut rng).to_le_bytes());
            data[8..16].copy_from_slice(&row.to_le_bytes());
            // A short varlena's header: its length with the header's own byte, and a low bit of 1.
            data[16] = (TEXT_LENGTH as u8 + 1) << 1 | 1;
            let digest = rng.u128(..);
            for (place, digit) in data[17..].iter_mut().enumerate() {
                *digit = b"0123456789abcdef"[(digest >> (4 * place)) as usize % 16];
            }
            let tuple = NewTuple {
                xmin: Xid::FIRST_NORMAL,
                xmax: Xid::INVALID,
                infomask: Infomask::SETTLED | Infomask::HASVARWIDTH,
                natts: 3,
                present: 0b111,
                data: &data,
            };
            page.add_tuple(ItemNumber(item), &tuple);
        }
        page.finish();
    }
}
