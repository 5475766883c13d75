//! Declaring a stored type together with its conversions to and from the program's own.

use std::collections::BTreeMap;
use std::time::Duration;

/// A stored type that holds just what a type of the program does.
pub trait Mirror {
    type Live;
    fn store(live: &Self::Live) -> Self;
    fn restore(self) -> Self::Live;
}

macro_rules! stored_as_is {
    ($($type:ty),*) => {$(
        impl Mirror for $type {
            type Live = Self;
            fn store(live: &Self) -> Self { live.clone() }
            fn restore(self) -> Self { self }
        }
    )*};
}

stored_as_is!(bool, u16, u32, u64, usize, i64, f64, String, Duration, (f64, f64), (u32, String));
stored_as_is!(u8, [u64; 2], [Duration; 5], BTreeMap<u32, f64>);

impl<T: Mirror> Mirror for Option<T> {
    type Live = Option<T::Live>;

    fn store(live: &Self::Live) -> Self {
        live.as_ref().map(T::store)
    }

    fn restore(self) -> Self::Live {
        self.map(T::restore)
    }
}

impl<T: Mirror> Mirror for Vec<T> {
    type Live = Vec<T::Live>;

    fn store(live: &Self::Live) -> Self {
        live.iter().map(T::store).collect()
    }

    fn restore(self) -> Self::Live {
        self.into_iter().map(T::restore).collect()
    }
}

/// `struct Stored = Live { stored_name: Type }`. Where the program's name for a field differs from
/// the stored one, `stored_name = live_name` gives both.
macro_rules! mirror_structs {
    ($($(#[$derive:meta])* struct $name:ident = $live:path {
        $($(#[$option:meta])* $field:ident $(= $live_field:ident)?: $type:ty),* $(,)?
    })*) => {$(
        #[derive(Serialize, Deserialize)]
        $(#[$derive])*
        pub struct $name { $($(#[$option])* pub $field: $type),* }

        impl Mirror for $name {
            type Live = $live;
            fn store(Self::Live { $($($live_field:)? $field),* }: &$live) -> Self {
                Self { $($field: Mirror::store($field)),* }
            }
            fn restore(self) -> $live {
                $(let $field = self.$field.restore();)*
                Self::Live { $($($live_field:)? $field),* }
            }
        }
    )*};
}

/// As [`mirror_structs`], for enums. A variant holds nothing, or one `(value: Type)`.
macro_rules! mirror_enums {
    ($($(#[$option:meta])* enum $name:ident = $live:path {
        $($variant:ident $(= $live_variant:ident)? $(($value:ident: $type:ty))?),* $(,)?
    })*) => {$(
        #[derive(Serialize, Deserialize)]
        $(#[$option])*
        pub enum $name { $($variant $(($type))?),* }

        impl Mirror for $name {
            type Live = $live;
            fn store(live: &$live) -> Self {
                match live {$(
                    mirror_enums!(@live $($live_variant)? $variant, $($value)?) =>
                        Self::$variant $((Mirror::store($value)))?,
                )*}
            }
            fn restore(self) -> $live {
                match self {$(Self::$variant $(($value))? => {
                    $(let $value = $value.restore();)?
                    mirror_enums!(@live $($live_variant)? $variant, $($value)?)
                })*}
            }
        }
    )*};
    (@live $variant:ident $($stored:ident)?, $($value:ident)?) => { Self::Live::$variant $(($value))? };
}
pub(super) use {mirror_enums, mirror_structs};
