//! The scripts that fill a cluster, and a fingerprint of them and of the files that they read.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use crc::{CRC_64_XZ, Crc};

use crate::text::{decoded, shown, size};
use crate::writing::folder_of;

const DEMO: &str = include_str!("../../../assets/demo.sql");
/// The most of a script that is read here. psql reads a file itself, so a file can be of any size.
const MAX_BYTES: u64 = 64 << 20;
const MAX_NAMED_FILES: usize = 1000;

pub fn checksum(bytes: &[u8]) -> String {
    format!("{:016x}", Crc::<u64>::new(&CRC_64_XZ).checksum(bytes))
}

/// What changes when a file does.
pub fn stamp(path: &Path) -> String {
    let about = fs::metadata(path).map(|it| (it.len(), it.mtime(), it.mtime_nsec()));
    format!("{path:?} {:?}\n", about.ok())
}

#[derive(Clone)]
pub struct Script {
    /// The script's file, which a pipe or the built-in script does not have.
    pub path: Option<PathBuf>,
    /// The text that psql is to be given, if it cannot read that file.
    pub text: Option<String>,
    pub fingerprint: String,
}

fn start_of(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Script {
    /// The two messages' tables.
    pub fn demo() -> Self {
        Self { path: None, text: Some(DEMO.into()), fingerprint: checksum(DEMO.as_bytes()) }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let bytes = start_of(path)
            .with_context(|| format!("cannot read {}, which --init names", shown(path)))?;
        let (text, is_whole) = (decoded(&bytes), bytes.len() as u64 <= MAX_BYTES);
        // psql takes neither UTF-16 nor a pipe that has been read.
        let is_for_psql = path.is_file() && !bytes.contains(&0);
        ensure!(
            is_for_psql || is_whole && !text.contains('\0'),
            "{} is not text, or is over {}; give --init a file of SQL in UTF-8",
            shown(path),
            size(MAX_BYTES)
        );
        let mut named = BTreeSet::from_iter((!is_whole).then(|| path.to_owned()));
        add_named_files(&text, folder_of(path), &mut named);
        let fingerprint = checksum(&bytes) + &String::from_iter(named.iter().map(|it| stamp(it)));
        let file = path.is_file().then(|| std::path::absolute(path)).transpose()?;
        Ok(Self { path: file, text: (!is_for_psql).then(|| text.into()), fingerprint })
    }
}

/// Adds the files that a script names in quotes or after a backslash command, and those that its
/// included scripts do. A name counts if a file has it, here or beside the script.
fn add_named_files(text: &str, folder: &Path, named: &mut BTreeSet<PathBuf>) {
    let may_read =
        |line: &&str| line.contains('\\') || line.to_ascii_lowercase().contains("from '");
    for line in text.lines().filter(may_read).take(10 * MAX_NAMED_FILES) {
        let quoted = line.split('\'').skip(1).step_by(2);
        let words = quoted.chain(line.split([' ', '\t', ';'])).filter(|word| !word.is_empty());
        for path in words.flat_map(|word| [Path::new(".").join(word), folder.join(word)]) {
            let Some(path) = fs::canonicalize(path).ok().filter(|path| path.is_file()) else {
                continue;
            };
            if named.len() < MAX_NAMED_FILES && named.insert(path.clone()) && line.contains("\\i") {
                let included = start_of(&path).unwrap_or_default();
                add_named_files(&decoded(&included), folder_of(&path), named);
            }
        }
    }
}
