//! A run's events as they are saved: in postcard, each with its time since the one before.

use std::io::Read;

use anyhow::{Result, ensure};
use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::trace::recorder::{MAX_EVENTS, Record};

/// Some 50 days, which keeps every sum of times in range.
pub const MAX_NANOS: u64 = 1 << 52;
/// Records are unpacked from this many bytes at a time, since they are larger than their packed form.
const PART: u64 = if cfg!(test) { 100 } else { 1 << 17 };
const LONGEST_RECORD: usize = 64;

#[derive(Clone, Default)]
pub struct Packed {
    pub bytes: Vec<u8>,
    latest: u64,
    is_deflated: bool,
}

impl Packed {
    pub fn extend<E: Serialize>(&mut self, records: &[Record<E>]) {
        for Record { nanos, worker, event } in records {
            let gap = nanos.wrapping_sub(std::mem::replace(&mut self.latest, *nanos)).cast_signed();
            postcard::to_io(&(gap, worker, event), &mut self.bytes)
                .expect("memory takes any write");
        }
    }

    /// For a replay, which keeps these beside the screen's own copy. Only [`Self::unpack`] may follow.
    pub fn deflate(&mut self) -> Result<()> {
        let mut bytes = Vec::new();
        DeflateEncoder::new(&self.bytes[..], Compression::new(2)).read_to_end(&mut bytes)?;
        bytes.shrink_to_fit();
        (self.bytes, self.is_deflated) = (bytes, true);
        Ok(())
    }

    pub fn unpack<E: DeserializeOwned>(
        &self,
        mut take: impl FnMut(Vec<Record<E>>) -> Result<()>,
    ) -> Result<()> {
        let stored = &self.bytes[..];
        let mut input: Box<dyn Read> =
            if self.is_deflated { Box::new(DeflateDecoder::new(stored)) } else { Box::new(stored) };
        let (mut part, mut nanos, mut count) = (Vec::new(), 0_u64, 0);
        loop {
            let is_last = (input.by_ref().take(PART).read_to_end(&mut part)? as u64) < PART;
            let (mut rest, mut batch) = (&part[..], Vec::new());
            while rest.len() > if is_last { 0 } else { LONGEST_RECORD } {
                let ((gap, worker, event), after) =
                    postcard::take_from_bytes::<(i64, u8, E)>(rest)?;
                (rest, nanos, count) = (after, nanos.wrapping_add_signed(gap), count + 1);
                ensure!(count <= MAX_EVENTS && nanos <= MAX_NANOS, "its events pass their limits");
                batch.push(Record { nanos, worker, event });
            }
            take(batch)?;
            if is_last {
                return Ok(());
            }
            part.drain(..part.len() - rest.len());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_come_back_whole_wherever_the_parts_end() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let record = |_| Record {
                nanos: rng.u64(..MAX_NANOS),
                worker: rng.u8(..),
                event: rng.u64(..) >> rng.u32(..64),
            };
            let records = Vec::from_iter((0..seed).map(record));
            let mut packed = Packed::default();
            packed.extend(&records);
            if seed % 2 == 0 {
                packed.deflate().unwrap();
            }
            let mut found: Vec<Record<u64>> = Vec::new();
            let keep = |batch| {
                found.extend(batch);
                Ok(())
            };
            packed.unpack(keep).unwrap();
            let fields = |it: &Record<u64>| (it.nanos, it.worker, it.event);
            assert!(found.iter().map(fields).eq(records.iter().map(fields)), "seed {seed}");
        }
    }
}
