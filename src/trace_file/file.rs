//! A trace's file: a first line that names the format and its version, and then gzip, whose
//! checksum covers the rest. Inside are the JSON and, apart from it, what is too bulky for JSON.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::Value;

use super::Trace;
use super::v1::{self, Bulk, OtherBuild};
use crate::machine::os::open_noatime;
use crate::redaction::Redaction;
use crate::text::{printable, shown, size};
use crate::writing::WholeFile;

const MAGIC: &str = "pgscanviz trace ";
const FORMAT: u32 = 1;
/// The largest trace, once unpacked. Two runs of the most events that are kept take about 120 MB.
const MAX_BYTES: u64 = 512 << 20;
const MAX_JSON_BYTES: usize = 32 << 20;
/// The largest number: above any count in one run, and far below what overflows.
const MAX_NUMBER: f64 = 1e15;

impl Trace {
    pub fn write(&self, file: WholeFile, redaction: Redaction) -> Result<()> {
        let (json, bulk) = v1::store(self, redaction)?;
        let bytes = postcard::experimental::serialized_size(&(&json, &bulk))?;
        ensure!(
            bytes as u64 <= MAX_BYTES && json.len() <= MAX_JSON_BYTES,
            "the trace would pass its limit of {}; run on fewer --blocks",
            size(MAX_BYTES)
        );
        let mut output = BufWriter::new(file.writer()?);
        let written = writeln!(output, "{MAGIC}{FORMAT}").and_then(|()| {
            let mut packer = GzEncoder::new(output, Compression::new(3));
            write_in_parts(&mut packer, &json, &bulk)?;
            packer.finish()?.flush()
        });
        written.with_context(|| file.failure())?;
        file.keep()
    }
}

/// Writes what postcard would make of `(json, bulk)`, with no second copy of the bulk in memory.
fn write_in_parts(output: &mut impl Write, json: &str, bulk: &Bulk) -> io::Result<()> {
    output.write_all(&postcard::to_stdvec(&(json, bulk.len())).map_err(io::Error::other)?)?;
    bulk.iter().try_for_each(|(name, bytes)| {
        output.write_all(&postcard::to_stdvec(&(name, bytes.len())).map_err(io::Error::other)?)?;
        output.write_all(bytes)
    })
}

/// Whether a file starts as a trace does. A pipe is never read, since that would use it up.
pub fn is_trace(path: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    path.is_file()
        && open_noatime(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == MAGIC.as_bytes()
}

pub fn read(path: &Path) -> Result<Trace> {
    let name = shown(path);
    let cannot_read = || format!("cannot read {name}");
    let is_file = fs::metadata(path).with_context(cannot_read)?.is_file();
    ensure!(is_file, "{name} is not a regular file; name one that --save-trace wrote");
    let mut input = BufReader::new(open_noatime(path).with_context(cannot_read)?);
    let mut first_line = Vec::new();
    (&mut input).take(64).read_until(b'\n', &mut first_line).with_context(cannot_read)?;
    let Some(version) = first_line.strip_prefix(MAGIC.as_bytes()) else {
        bail!(
            "{name} is not a trace; make one with --save-trace, or leave out `replay` to open a table"
        );
    };
    let damaged = |why: anyhow::Error| {
        if why.is::<OtherBuild>() {
            return anyhow!("{name} {why}");
        }
        anyhow!(
            "{name} is damaged ({}); copy it again, as a binary file",
            printable(&format!("{why:#}"))
        )
    };
    match String::from_utf8_lossy(version).trim().parse::<u32>() {
        Ok(FORMAT) => {
            check_stated_size(input.get_ref()).and_then(|()| unpack(input)).map_err(damaged)
        }
        Ok(newer) if newer > FORMAT => {
            bail!(
                "{name} has trace format {newer}, and this pgscanviz reads up to {FORMAT}; upgrade it"
            )
        }
        _ => Err(damaged(anyhow!("its first line has no version"))),
    }
}

/// The captures that come with the program, of a sequential and a bitmap scan on two releases.
pub fn bundled_captures() -> Result<Trace> {
    read_embedded(include_bytes!("../../assets/captures.trace"))
}

pub(super) fn read_embedded(file: &[u8]) -> Result<Trace> {
    unpack(file.splitn(2, |&byte| byte == b'\n').last().unwrap_or_default())
}

/// Gzip ends with the size of its contents. That may be false, so [`unpack`] counts too.
fn check_stated_size(file: &File) -> Result<()> {
    let mut stated = [0; 4];
    file.read_exact_at(&mut stated, file.metadata()?.len().saturating_sub(4))?;
    ensure!(
        u64::from(u32::from_le_bytes(stated)) <= MAX_BYTES,
        "its end is wrong, or it passes the limit of {}",
        size(MAX_BYTES)
    );
    Ok(())
}

fn unpack(mut input: impl BufRead) -> Result<Trace> {
    let mut payload = Vec::new();
    GzDecoder::new(&mut input).take(MAX_BYTES + 1).read_to_end(&mut payload)?;
    ensure!(payload.len() as u64 <= MAX_BYTES, "it unpacks to more than {}", size(MAX_BYTES));
    ensure!(input.fill_buf()?.is_empty(), "something follows its end");
    payload.shrink_to_fit();
    let (json, bulk): (&str, BTreeMap<&str, &[u8]>) = postcard::from_bytes(&payload)?;
    ensure!(json.len() <= MAX_JSON_BYTES, "its description is too long");
    let mut json: Value = serde_json::from_str(json)?;
    make_harmless("", &mut json)?;
    v1::restore(json, bulk)
}

/// Makes every text safe to print and bounds every number, since a trace may come from anyone.
fn make_harmless(name: &str, value: &mut Value) -> Result<()> {
    match value {
        Value::String(text) => *text = printable(text),
        Value::Array(values) => values.iter_mut().try_for_each(|it| make_harmless(name, it))?,
        Value::Object(fields) => {
            fields.iter_mut().try_for_each(|(name, it)| make_harmless(name, it))?
        }
        Value::Number(number) => {
            let is_small = number.as_f64().is_some_and(|number| number.abs() < MAX_NUMBER);
            ensure!(is_small || name.ends_with("seed"), "its {name} cannot be {number}");
        }
        Value::Null | Value::Bool(_) => {}
    }
    Ok(())
}
