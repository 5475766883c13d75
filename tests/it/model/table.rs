//! Random pages: uniform, nearly uniform or mixed, and sound or damaged.

use fastrand::Rng;
use pgscanviz::internals::heap::Geometry;
use pgscanviz::internals::machine::lanes::Kernel;
use pgscanviz::internals::query::Query;
use pgscanviz::internals::scan::ScanContext;
use pgscanviz::internals::source::{Relation, Source};

use super::transactions::History;
use crate::support::query;

/// Column widths in bytes, where 0 is text.
const LAYOUTS: [&[usize]; 5] = [&[8, 8, 8], &[2, 4, 2, 8], &[4, 0, 2, 8], &[4; 8], &[2; 11]];
const EXTREMES: [i64; 4] = [i64::MIN, i64::MAX, -1, 1 << 32];
/// Infomasks that servers write. Others are drawn at random.
const DEFAULT_MASKS: [u16; 9] = [0x900, 0x900, 0xB00, 0x800, 0x500, 0x100, 0xA00, 0x1100, 0x1C0];

pub struct Table {
    pub page_size: usize,
    pub widths: &'static [usize],
    pub bytes: Vec<u8>,
    pub history: History,
    pub snapshot: Option<(u32, u32, Vec<u32>)>,
    /// A column to sum, if the query is more than `count(*)`.
    pub summed: Option<usize>,
    /// A column, an operator and a constant.
    pub condition: Option<(usize, &'static str, i64)>,
}

#[derive(Clone, Copy)]
struct Header {
    xmin: u32,
    xmax: u32,
    infomask: u16,
    natts: usize,
    nulls: u16,
}

impl Table {
    pub fn random(rng: &mut Rng) -> Self {
        let page_size = [8192, 8192, 1024, 2048, 4096, 16384, 32768][rng.usize(..7)];
        let widths = LAYOUTS[rng.usize(..LAYOUTS.len())];
        let history = History::random(rng, page_size);
        let integers: Vec<usize> = (0..widths.len()).filter(|&column| widths[column] > 0).collect();
        let operator = ["=", "<>", "<", "<=", ">", ">=", "is null", "is not null"][rng.usize(..8)];
        let mut table = Self {
            page_size,
            widths,
            bytes: Vec::new(),
            snapshot: rng.bool().then(|| history.random_snapshot(rng)),
            history,
            summed: rng.choice(&integers).copied().filter(|_| rng.u8(..4) > 0),
            condition: rng
                .choice(&integers)
                .filter(|_| rng.bool())
                .map(|&column| (column, operator, rng.i64(-3..3))),
        };
        table.bytes = (0..6).flat_map(|_| table.random_page(rng)).collect();
        table
    }

    fn random_header(&self, rng: &mut Rng) -> Header {
        let mut xid = || {
            if rng.u8(..20) == 0 {
                rng.u32(..3)
            } else {
                self.history.xids[rng.usize(..self.history.xids.len())]
            }
        };
        let (xmin, xmax) = (xid(), xid());
        let infomask = if rng.u8(..8) == 0 {
            rng.u16(..) & !1
        } else {
            DEFAULT_MASKS[rng.usize(..DEFAULT_MASKS.len())]
        };
        Header {
            xmin,
            xmax: if infomask & 0x1000 != 0 { rng.u32(1..=5) } else { xmax },
            infomask,
            natts: if rng.u8(..8) == 0 {
                rng.usize(..self.widths.len())
            } else {
                self.widths.len()
            },
            nulls: if rng.bool() { 0 } else { rng.u16(..) & rng.u16(..) },
        }
    }

    fn random_page(&self, rng: &mut Rng) -> Vec<u8> {
        let mut page = vec![0; self.page_size];
        if rng.u8(..20) == 0 {
            return page;
        }
        let default = self.random_header(rng);
        // Out of 1000. Pages with one odd tuple matter most: they tempt a scan to generalise.
        let (odd_share, gap_share) = ([0, 6, 1000][rng.usize(..3)], [0, 150][rng.usize(..2)]);
        let most_lines = (self.page_size - 24) / 28;
        let lines = if rng.bool() { most_lines } else { rng.usize(..=most_lines) };
        let (mut lower, mut upper) = (24, self.page_size);
        while lower < 24 + 4 * lines && lower + 4 <= upper {
            let other = self.random_header(rng);
            let header = match rng.u16(..1000) < odd_share {
                false => default,
                true => [
                    other,
                    Header { xmin: other.xmin, ..default },
                    Header { xmax: other.xmax, ..default },
                    Header { nulls: other.nulls, ..default },
                    Header { natts: other.natts, ..default },
                ][rng.usize(..5)],
            };
            let tuple = self.tuple(rng, header);
            let space = tuple.len().next_multiple_of(8);
            let pointer = if rng.u16(..1000) < gap_share || lower + 4 + space > upper {
                [0, 2 << 15 | 1, 3 << 15][rng.usize(..3)]
            } else {
                upper -= space;
                page[upper..upper + tuple.len()].copy_from_slice(&tuple);
                upper | 1 << 15 | tuple.len() << 17
            };
            page[lower..lower + 4].copy_from_slice(&(pointer as u32).to_le_bytes());
            lower += 4;
        }
        if rng.u8(..4) == 0 {
            rng.shuffle(page[24..lower].as_chunks_mut::<4>().0);
        }
        let flags = if rng.u8(..4) == 0 { 4 } else { 0 };
        let prune_xid = usize::from(rng.u8(..5) == 0);
        for (at, value) in (10..).step_by(2).zip([
            flags,
            lower,
            upper,
            self.page_size,
            self.page_size | 4,
            prune_xid,
        ]) {
            page[at..at + 2].copy_from_slice(&(value as u16).to_le_bytes());
        }
        page
    }

    fn tuple(&self, rng: &mut Rng, header: Header) -> Vec<u8> {
        let mut tuple = [header.xmin, header.xmax, self.history.xids[rng.usize(..4)], 0]
            .map(u32::to_le_bytes)
            .concat();
        let has_nulls = header.nulls & ((1 << header.natts) - 1) != 0;
        tuple.extend(
            [0, header.natts as u16, header.infomask | u16::from(has_nulls)]
                .map(u16::to_le_bytes)
                .concat(),
        );
        tuple.push(0);
        tuple.extend((!header.nulls).to_le_bytes().iter().take(if has_nulls {
            header.natts.div_ceil(8)
        } else {
            0
        }));
        tuple.resize(tuple.len().next_multiple_of(8), 0);
        tuple[22] = tuple.len() as u8;
        for (_, &width) in self
            .widths
            .iter()
            .enumerate()
            .take(header.natts)
            .filter(|(column, _)| header.nulls >> column & 1 == 0)
        {
            let (length, value) = (
                rng.usize(..9),
                if rng.u8(..4) == 0 { EXTREMES[rng.usize(..4)] } else { rng.i64(-4..4) },
            );
            let (alignment, bytes) = match width {
                0 if rng.bool() => {
                    (1, [vec![(length as u8 + 1) << 1 | 1], vec![b'x'; length]].concat())
                }
                0 => (
                    4,
                    [((length as u32 + 4) << 2).to_le_bytes().to_vec(), vec![b'x'; length]]
                        .concat(),
                ),
                _ => (width, value.to_le_bytes()[..width].to_vec()),
            };
            tuple.resize(tuple.len().next_multiple_of(alignment), 0);
            tuple.extend(bytes);
        }
        // Spare bytes, so that its length alone does not give a tuple with fewer columns away.
        if header.natts < self.widths.len() && rng.bool() {
            tuple.extend([7; 32]);
        }
        tuple
    }

    /// Flips bits where they matter: in page headers, line pointers and tuple headers.
    pub fn damage(&mut self, rng: &mut Rng) {
        for page in self.bytes.chunks_mut(self.page_size) {
            let lines = (usize::from(u16::from_le_bytes([page[12], page[13]])).max(28) - 24) / 4;
            for _ in 0..rng.usize(..3) {
                let pointer = 24 + 4 * rng.usize(..lines);
                let tuple =
                    usize::from(u16::from_le_bytes([page[pointer], page[pointer + 1]]) & 0x7FFF);
                let places = [
                    rng.usize(10..20),
                    pointer + rng.usize(..4),
                    pointer + 2,
                    tuple + rng.usize(18..24),
                    tuple + 22,
                    tuple + rng.usize(24..40),
                ];
                page[places[rng.usize(..places.len())] % page.len()] ^= 1 << rng.u8(..8);
            }
        }
    }

    pub fn context(&self, kernel: Kernel) -> ScanContext {
        let relation =
            Relation::from_bytes(&self.bytes, Geometry::new(self.page_size).unwrap()).unwrap();
        let mut source = Source::new("random".into(), relation, Box::new(self.history.clone()));
        let column = |(n, width): (usize, &usize)| {
            if *width == 0 { format!("c{n} text") } else { format!("c{n} int{width}") }
        };
        source.columns = self
            .widths
            .iter()
            .enumerate()
            .map(column)
            .collect::<Vec<_>>()
            .join(",")
            .parse()
            .unwrap();
        let snapshot = self.snapshot.as_ref().map(|(xmin, xmax, running)| {
            // Counted on from xmin in epoch 7, as a server would print them.
            let wide = |xid: &u32| {
                ((7 << 32) + u64::from(*xmin) + u64::from(xid.wrapping_sub(*xmin))).to_string()
            };
            format!(
                "{}:{}:{}",
                wide(xmin),
                wide(xmax),
                running.iter().map(wide).collect::<Vec<_>>().join(",")
            )
            .parse()
            .unwrap()
        });
        ScanContext { snapshot, kernel, ..ScanContext::new(source) }
    }

    pub fn query(&self, context: &ScanContext) -> Query {
        let select = self.summed.map_or("count(*)".into(), |column| {
            format!("count(*), sum(c{column}), count(c{column})")
        });
        let filter =
            self.condition.map_or(String::new(), |(column, operator, constant)| match operator {
                "is null" | "is not null" => format!("c{column} {operator}"),
                _ => format!("c{column} {operator} {constant}"),
            });
        query(context, &select, &filter)
    }
}
