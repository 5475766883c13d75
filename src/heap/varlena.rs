//! Values that carry their own length. The first byte tells the four forms apart.
//!
//! ```text
//! 0000 0001   18 | va_rawsize | va_extinfo | va_valueid | va_toastrelid    stored out of line
//! llll lll1   payload                                                      up to 126 bytes
//! llll ll00   three more bytes of length | payload
//! llll ll10   three more bytes of length | va_tcinfo | compressed payload
//! ```

use std::borrow::Cow;
use std::fmt;

use super::{Damaged, pglz, u32_at};
use crate::text::grouped;

const ON_DISK_TOAST_TAG: u8 = 18;
const TOAST_POINTER_SIZE: usize = 18;
const LONG_HEADER: usize = 4;
/// A size's top two bits name the compression method.
const SIZE_BITS: u32 = 30;
/// Neither method can expand its input more than this, so a larger claim is damage.
const MAX_RATIO: usize = 256;

/// The stored size of the varlena that starts `bytes`, header included.
#[inline]
pub fn size(bytes: &[u8]) -> Option<usize> {
    match *bytes {
        [0x01, ON_DISK_TOAST_TAG, ..] => Some(TOAST_POINTER_SIZE),
        [0x01, ..] => None,
        [short, ..] if short & 1 == 1 => Some(usize::from(short >> 1)),
        [_, _, _, _, ..] => {
            Some(u32_at(bytes, 0) as usize >> 2).filter(|&size| size >= LONG_HEADER)
        }
        _ => None,
    }
}

pub fn is_out_of_line(bytes: &[u8]) -> bool {
    bytes.first() == Some(&0x01)
}

/// The payload of the varlena that starts `bytes`, unless it is compressed or out of line.
#[inline(always)]
pub fn plain_payload(bytes: &[u8]) -> Option<&[u8]> {
    match *bytes.first()? {
        short if short & 1 == 1 => bytes.get(1..usize::from(short >> 1)),
        long if long & 2 == 0 => bytes.get(LONG_HEADER..size(bytes)?),
        _ => None,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Pglz,
    Lz4,
}

impl Method {
    pub fn name(self) -> &'static str {
        if self == Self::Pglz { "pglz" } else { "lz4" }
    }
}

fn size_and_method(word: u32) -> Result<(usize, Method), Damaged> {
    let method = [Method::Pglz, Method::Lz4].get((word >> SIZE_BITS) as usize).ok_or(Damaged)?;
    Ok(((word & ((1 << SIZE_BITS) - 1)) as usize, *method))
}

/// A pointer to a value in the table's TOAST table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ToastPointer {
    /// The payload's size, before any compression.
    pub size: usize,
    stored_size: usize,
    method: Method,
    value_id: u32,
    relation: u32,
}

impl fmt::Display for ToastPointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "out of line: {} bytes", grouped(self.size as u64))?;
        if self.stored_size < self.size {
            write!(f, " ({} with {})", grouped(self.stored_size as u64), self.method.name())?;
        }
        write!(f, ", id {} in TOAST table {}", self.value_id, self.relation)
    }
}

pub enum Varlena<'a> {
    Plain(&'a [u8]),
    Compressed { method: Method, size: usize, stream: &'a [u8] },
    OutOfLine(ToastPointer),
}

impl<'a> Varlena<'a> {
    /// Reads the header of `bytes`, which must be exactly one value.
    pub fn new(bytes: &'a [u8]) -> Result<Self, Damaged> {
        if size(bytes) != Some(bytes.len()) {
            return Err(Damaged);
        }
        Ok(match bytes[0] {
            0x01 => {
                let [raw_size, stored, value_id, relation] =
                    [2, 6, 10, 14].map(|at| u32_at(bytes, at));
                let (stored_size, method) = size_and_method(stored)?;
                let size = (raw_size as usize).checked_sub(LONG_HEADER).ok_or(Damaged)?;
                Self::OutOfLine(ToastPointer { size, stored_size, method, value_id, relation })
            }
            short if short & 1 == 1 => Self::Plain(&bytes[1..]),
            long if long & 2 == 0 => Self::Plain(&bytes[LONG_HEADER..]),
            _ => {
                let (info, stream) = bytes[LONG_HEADER..].split_first_chunk().ok_or(Damaged)?;
                let (size, method) = size_and_method(u32::from_le_bytes(*info))?;
                Self::Compressed { method, size, stream }
            }
        })
    }

    /// The decompressed payload, or the TOAST pointer if the payload is stored out of line.
    pub fn payload(self) -> Result<Result<Cow<'a, [u8]>, ToastPointer>, Damaged> {
        Ok(match self {
            Self::Plain(payload) => Ok(payload.into()),
            Self::Compressed { method, size, stream } => Ok(unpack(method, size, stream)?.into()),
            Self::OutOfLine(pointer) => Err(pointer),
        })
    }
}

fn unpack(method: Method, size: usize, stream: &[u8]) -> Result<Vec<u8>, Damaged> {
    if size > stream.len() * MAX_RATIO {
        return Err(Damaged);
    }
    if method == Method::Pglz {
        return pglz::decompress(stream, size);
    }
    let mut payload = vec![0; size];
    let written = lz4_flex::block::decompress_into(stream, &mut payload).ok();
    if written == Some(size) { Ok(payload) } else { Err(Damaged) }
}
