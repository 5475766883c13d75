//! PostgreSQL's heap format: pages, line pointers, tuples, columns and their values.
//!
//! The input may be damaged, so nothing is cast to a struct and every offset is checked.

pub mod checksum;
pub mod churn;
pub mod column;
mod damage;
pub mod dataset;
pub mod encoding;
mod geometry;
pub mod identify;
mod ids;
pub mod large;
pub mod ordinary;
pub mod packed;
mod page;
mod pglz;
mod pointer;
mod tuple;
pub mod types;
pub mod value;
pub mod varlena;
pub mod visibility_map;
mod writer;

pub use damage::{Damage, Damaged};
pub use geometry::Geometry;
pub use ids::{BlockNumber, ItemNumber, MultiXactId, Tid, Xid};
pub use page::Page;
pub use pointer::{LinePointer, PointerState};
pub use tuple::{Infomask, Tuple};

const PAGE_HEADER_SIZE: usize = 24;

/// The `N` bytes at `at`, which the caller knows to be in range.
#[inline(always)]
fn bytes_at<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    let mut field = [0; N];
    field.copy_from_slice(&bytes[at..at + N]);
    field
}

#[inline(always)]
pub fn u16_at(bytes: &[u8], at: usize) -> u16 {
    u16::from_le_bytes(bytes_at(bytes, at))
}

#[inline(always)]
pub fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(bytes_at(bytes, at))
}

#[inline(always)]
pub fn u64_at(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes_at(bytes, at))
}
