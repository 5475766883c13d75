//! The small files that say how a cluster is built: `PG_VERSION`, `pg_control` and the relation maps.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use crc::{CRC_32_ISCSI, Crc};

use super::directory::read_small;
use crate::heap::checksum::Checksums;
use crate::heap::{Geometry, Xid, u32_at, u64_at};
use crate::text::{decoded, printable, shown};

const CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISCSI);

/// Each major version, with its `pg_control_version` and `catalog_version_no`.
const MAJORS: [(u32, u32, u32); 8] = [
    (12, 1201, 201_909_212),
    (13, 1300, 202_007_201),
    (14, 1300, 202_107_181),
    (15, 1300, 202_209_061),
    (16, 1300, 202_307_071),
    (17, 1700, 202_406_281),
    (18, 1800, 202_506_291),
    (19, 1905, 202_610_061),
];
const NEWEST_MAJOR: u32 = MAJORS[MAJORS.len() - 1].0;
pub(super) const FIRST_WITH_WIDE_OFFSETS: u32 = 19;

/// The offsets of the `pg_control` fields that differ between major versions.
struct Offsets {
    next_xid: usize,
    /// `maxAlign`, which `floatFormat`, `blcksz` and `relseg_size` follow.
    max_align: usize,
    name_length: usize,
    checksums: usize,
    crc: usize,
}

impl Offsets {
    fn of(major: u32) -> Self {
        let before_18 =
            Self { next_xid: 64, max_align: 204, name_length: 232, checksums: 252, crc: 288 };
        match major {
            ..18 => before_18,
            18 => Self { crc: 292, ..before_18 },
            _ => Self { next_xid: 72, max_align: 212, name_length: 244, checksums: 268, crc: 308 },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Stopped,
    StoppedStandby,
    /// A standby that is running, or has crashed.
    Standby,
    /// Any other server that is running, or has crashed.
    InUse,
}

#[derive(Clone, Copy, Debug)]
pub struct Control {
    pub major: u32,
    pub catalog_version: u32,
    pub state: State,
    /// The last checkpoint's LSN, and the next transaction id at that time.
    pub checkpoint: u64,
    pub next_xid: Xid,
    pub geometry: Geometry,
    pub segment_pages: u32,
    pub checksums: Checksums,
}

/// The cluster's entry in [`MAJORS`]. Fails for an unknown major version.
pub(super) fn versions(root: &Path) -> Result<(u32, u32, u32)> {
    let text = read_small(&root.join("PG_VERSION"))?;
    let version = String::from_iter(decoded(&text).trim().chars().take(16));
    MAJORS.into_iter().find(|(major, ..)| major.to_string() == version).with_context(|| {
        format!(
            "this is a cluster of PostgreSQL {}, and only those of {} to {NEWEST_MAJOR} can be read",
            printable(&version),
            MAJORS[0].0
        )
    })
}

impl Control {
    pub fn is_standby(self) -> bool {
        matches!(self.state, State::Standby | State::StoppedStandby)
    }

    /// The geometry, and the pages per segment.
    pub fn sizes(self) -> (Geometry, u32) {
        (self.geometry, self.segment_pages)
    }

    pub(super) fn read(root: &Path) -> Result<Self> {
        let (major, control_version, catalog_version) = versions(root)?;
        let (path, at) = (root.join("global/pg_control"), Offsets::of(major));
        let (bytes, name) = (read_small(&path)?, shown(&path));
        ensure!(bytes.len() >= at.crc + 4, "{name} is cut off");
        let field = |at| u32_at(&bytes, at);
        let [control, catalog] = [8, 12].map(field);
        ensure!(
            (control, catalog) == (control_version, catalog_version),
            "{name} has versions {control} and {catalog}, which no community release of PostgreSQL {major} wrote"
        );
        let (max_align, float_format, name_length) =
            (field(at.max_align), u64_at(&bytes, at.max_align + 4), field(at.name_length));
        let is_default_build =
            (max_align, name_length) == (8, 64) && f64::from_bits(float_format) == 1_234_567.0;
        ensure!(
            has_valid_crc(&bytes, at.crc) && is_default_build,
            "{name} is damaged, or from a 32-bit or altered build of the server"
        );
        let [page_size, segment_pages] = [12, 16].map(|after| field(at.max_align + after));
        let geometry = Geometry::new(page_size as usize).filter(|_| segment_pages > 0);
        Ok(Self {
            major,
            catalog_version,
            state: match field(16) {
                1 => State::Stopped,
                2 => State::StoppedStandby,
                5 => State::Standby,
                _ => State::InUse,
            },
            checkpoint: u64_at(&bytes, 32),
            next_xid: Xid(field(at.next_xid)),
            geometry: geometry.context("pg_control gives an impossible page or segment size")?,
            segment_pages,
            // Values above 1 mean that checksums are being turned on or off.
            checksums: if field(at.checksums) == 1 { Checksums::On } else { Checksums::Off },
        })
    }
}

fn has_valid_crc(bytes: &[u8], at: usize) -> bool {
    bytes.len() >= at + 4 && CRC.checksum(&bytes[..at]) == u32_at(bytes, at)
}

/// The file numbers of the catalogs that `pg_class` cannot locate, by their oids.
pub(super) fn relation_map(folder: &Path, major: u32) -> Result<HashMap<u32, u32>> {
    const MAGIC: u32 = 0x59_2717;
    let path = folder.join("pg_filenode.map");
    let crc_at = 8 + 8 * if major >= 16 { 64 } else { 62 };
    let bytes = read_small(&path)?;
    let is_valid = has_valid_crc(&bytes, crc_at) && u32_at(&bytes, 0) == MAGIC;
    ensure!(is_valid, "{} is damaged", shown(&path));
    let slots = bytes[8..crc_at].chunks(8).take(u32_at(&bytes, 4) as usize);
    Ok(slots.map(|slot| (u32_at(slot, 0), u32_at(slot, 4))).collect())
}
