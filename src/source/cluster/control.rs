//! The small files that say how a cluster is built: `PG_VERSION`, `pg_control` and the relation maps.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use crc::{CRC_32_ISCSI, Crc};

use super::directory::read_small;
use crate::heap::{Geometry, u32_at, u64_at};
use crate::text::{decoded, printable, shown};

const CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISCSI);

/// Each major, with its `pg_control_version` and `catalog_version_no`.
const MAJORS: [(u32, u32, u32); 7] = [
    (12, 1201, 201_909_212),
    (13, 1300, 202_007_201),
    (14, 1300, 202_107_181),
    (15, 1300, 202_209_061),
    (16, 1300, 202_307_071),
    (17, 1700, 202_406_281),
    (18, 1800, 202_506_291),
];
pub(super) const NEWEST_MAJOR: u32 = MAJORS[MAJORS.len() - 1].0;

#[derive(Clone, Copy, Debug)]
pub struct Control {
    pub major: u32,
    pub catalog_version: u32,
    pub was_shut_down: bool,
    pub geometry: Geometry,
    pub segment_pages: u32,
    pub has_checksums: bool,
}

/// As in `16`, or `9.6`.
pub(super) fn version(root: &Path) -> Result<String> {
    Ok(decoded(&read_small(&root.join("PG_VERSION"))?).trim().chars().take(16).collect())
}

impl Control {
    pub(super) fn read(root: &Path) -> Result<Self> {
        let version = version(root)?;
        let known = MAJORS.into_iter().find(|(major, ..)| major.to_string() == version);
        let Some((major, control_version, catalog_version)) = known else {
            bail!(
                "this is a cluster of PostgreSQL {}, and only the catalogs of {} to {NEWEST_MAJOR} can be read",
                printable(&version),
                MAJORS[0].0
            );
        };
        let path = root.join("global/pg_control");
        let crc_at = if major >= 18 { 292 } else { 288 };
        let bytes = read_small(&path)?;
        ensure!(bytes.len() >= crc_at + 4, "{} is cut off", shown(&path));
        let field = |at| u32_at(&bytes, at);
        ensure!(
            [field(8), field(12)] == [control_version, catalog_version],
            "{} has versions {} and {}, which no community release of PostgreSQL {major} wrote",
            shown(&path),
            field(8),
            field(12)
        );
        let (max_align, float_format, name_length) = (field(204), u64_at(&bytes, 208), field(232));
        let is_usual_build =
            (max_align, name_length) == (8, 64) && f64::from_bits(float_format) == 1_234_567.0;
        ensure!(
            has_true_crc(&bytes, crc_at) && is_usual_build,
            "{} is damaged, or from a 32-bit or altered build of the server",
            shown(&path)
        );
        let geometry = Geometry::new(field(216) as usize).filter(|_| field(220) > 0);
        Ok(Self {
            major,
            catalog_version,
            // Shut down, or shut down while it was a standby.
            was_shut_down: matches!(field(16), 1 | 2),
            geometry: geometry.context("pg_control gives an impossible page or segment size")?,
            segment_pages: field(220),
            has_checksums: field(252) != 0,
        })
    }
}

fn has_true_crc(bytes: &[u8], at: usize) -> bool {
    bytes.len() >= at + 4 && CRC.checksum(&bytes[..at]) == u32_at(bytes, at)
}

/// The file numbers of the catalogs that `pg_class` cannot locate, by their oids.
pub(super) fn relation_map(folder: &Path, major: u32) -> Result<HashMap<u32, u32>> {
    const MAGIC: u32 = 0x59_2717;
    let path = folder.join("pg_filenode.map");
    let crc_at = 8 + 8 * if major >= 16 { 64 } else { 62 };
    let bytes = read_small(&path)?;
    ensure!(
        has_true_crc(&bytes, crc_at) && u32_at(&bytes, 0) == MAGIC,
        "{} is damaged",
        shown(&path)
    );
    let slots = bytes[8..crc_at].chunks(8).take(u32_at(&bytes, 4) as usize);
    Ok(slots.map(|slot| (u32_at(slot, 0), u32_at(slot, 4))).collect())
}
