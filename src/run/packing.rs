//! The one event packer, for events in memory and in trace files.
//!
//! A record is the time since the one before, the worker, the event's tag and then its fields, all
//! as postcard's variable-length integers: about six bytes. Each `Format` has its own table of
//! tags, so that a stored format stays as it is when the events change.

use crate::heap::BlockNumber;

pub trait Pack<Format>: Sized {
    /// `None` if the format has no tag for the value.
    fn pack(self, out: &mut Vec<u8>) -> Option<()>;
    /// Advances `input`. `None` if the input ends early or is not such a value.
    fn unpack(input: &mut &[u8]) -> Option<Self>;
}

macro_rules! pack_with_postcard {
    ($($type:ty),*) => {$(
        impl<Format> Pack<Format> for $type {
            fn pack(self, out: &mut Vec<u8>) -> Option<()> {
                postcard::to_io(&self, out).ok().map(drop)
            }

            fn unpack(input: &mut &[u8]) -> Option<Self> {
                let value;
                (value, *input) = postcard::take_from_bytes(input).ok()?;
                Some(value)
            }
        }
    )*};
}

pack_with_postcard!(bool, u8, u16, u32, u64, i32, i64);

impl<Format> Pack<Format> for BlockNumber {
    fn pack(self, out: &mut Vec<u8>) -> Option<()> {
        Pack::<Format>::pack(self.0, out)
    }

    fn unpack(input: &mut &[u8]) -> Option<Self> {
        Pack::<Format>::unpack(input).map(Self)
    }
}

impl<Format, T: Pack<Format>> Pack<Format> for Option<T> {
    fn pack(self, out: &mut Vec<u8>) -> Option<()> {
        out.push(self.is_some().into());
        self.map_or(Some(()), |value| value.pack(out))
    }

    fn unpack(input: &mut &[u8]) -> Option<Self> {
        if Pack::<Format>::unpack(input)? { T::unpack(input).map(Some) } else { Some(None) }
    }
}

/// Gives each variant of an enum its tag in a format. Fields are packed in the order listed.
macro_rules! tags {
    ($format:ty; $($type:ident {
        $($tag:literal => $variant:ident $(($value:ident))? $({ $($field:ident),* })?),*
        $(, _ => $others:expr)? $(,)?
    })*) => {$(
        impl Pack<$format> for $type {
            fn pack(self, out: &mut Vec<u8>) -> Option<()> {
                match self {
                    $(Self::$variant $(($value))? $({ $($field),* })? => {
                        out.push($tag);
                        $(Pack::<$format>::pack($value, out)?;)?
                        $($(Pack::<$format>::pack($field, out)?;)*)?
                        Some(())
                    })*
                    $(_ => $others,)?
                }
            }

            fn unpack(input: &mut &[u8]) -> Option<Self> {
                match *input.split_off_first()? {
                    $($tag => {
                        $(let $value = Pack::<$format>::unpack(input)?;)?
                        $($(let $field = Pack::<$format>::unpack(input)?;)*)?
                        Some(Self::$variant $(($value))? $({ $($field),* })?)
                    })*
                    _ => None,
                }
            }
        }
    )*};
}
pub(crate) use tags;
