//! PostgreSQL 18's read stream, whose rules are the defaults of [`Rules`].
//!
//! Each read doubles the distance, and each hit lowers it by one. So where hits and misses
//! alternate, it never passes 2.
//!
//! At eic 8, blocks 10 to 80 are read (R) and advised (A) thus:
//! `R10 R20 A40 A50 R30 A60 A70 A80 R40 R50 R60 R70 R80`.

use super::{Rules, Variant};

pub const VARIANT: Variant = Variant::stream::<Pg18>(
    "stream18",
    "PostgreSQL 18's read stream. Each read doubles its look-ahead, and each buffer hit lowers it",
    18,
);

#[derive(Default)]
struct Pg18;

impl Rules for Pg18 {}
