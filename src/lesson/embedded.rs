//! The lessons that come with the program.

pub struct Embedded {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! embedded {
    ($($name:literal),*) => {
        [$(Embedded {
            name: $name,
            text: include_str!(concat!("../../assets/lessons/", $name, ".toml")),
        }),*]
    };
}

/// The lessons, in the order in which they are best taken.
pub static EMBEDDED: [Embedded; 12] = embedded![
    "page",
    "visibility",
    "forward",
    "reverse",
    "distance",
    "limits",
    "bitmaps",
    "iterators",
    "late-decrement",
    "streams",
    "real-server",
    "hits"
];
