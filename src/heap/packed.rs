//! Backups, archives and compressed files, which hold a table but are not one.

/// What a file is, and how to get a table out of it.
#[derive(Debug, PartialEq, Eq)]
pub struct Packed {
    pub kind: &'static str,
    pub remedy: &'static str,
}

pub const INCREMENTAL_REMEDY: &str = "join it to its earlier backups with pg_combinebackup, start a server on the result, and use --dsn";
pub const DUMP_REMEDY: &str = "it has no heap pages, so restore it into a server and use --dsn";

/// The known formats: each signature's offset, its bytes, and what it identifies.
#[rustfmt::skip]
static SIGNATURES: [(usize, &[u8], Packed); 11] = [
    (0, b"\x0d\x1f\xae\xd3", Packed { kind: "a part of an incremental backup", remedy: INCREMENTAL_REMEDY }),
    (257, b"ustar", Packed { kind: "a tar archive, as pg_basebackup makes", remedy: "unpack it with tar -xf, and open the folder" }),
    (0, b"PK\x03\x04", Packed { kind: "a zip archive", remedy: "unpack it with unzip, and open what it holds" }),
    (0, b"\x1f\x8b\x08", Packed { kind: "compressed with gzip", remedy: "decompress it with gunzip -k" }),
    (0, b"\x28\xb5\x2f\xfd", Packed { kind: "compressed with zstd", remedy: "decompress it with zstd -d" }),
    (0, b"\x04\x22\x4d\x18", Packed { kind: "compressed with lz4", remedy: "decompress it with lz4 -d" }),
    (0, b"\xfd7zXZ\0", Packed { kind: "compressed with xz", remedy: "decompress it with xz -dk" }),
    (4, b"1AY&SY", Packed { kind: "compressed with bzip2", remedy: "decompress it with bunzip2 -k" }),
    (0, b"PGDMP", Packed { kind: "an archive from pg_dump", remedy: DUMP_REMEDY }),
    (3, b"-- PostgreSQL database ", Packed { kind: "a script from pg_dump", remedy: DUMP_REMEDY }),
    (2, b"\"PostgreSQL-Backup-Manifest", Packed { kind: "a base backup's manifest", remedy: "open the folder that holds it" }),
];

pub(super) fn recognise(file: &[u8]) -> Option<&'static Packed> {
    let has = |at: usize, signature| file.get(at..).is_some_and(|rest| rest.starts_with(signature));
    SIGNATURES.iter().find(|(at, signature, _)| has(*at, signature)).map(|found| &found.2)
}
