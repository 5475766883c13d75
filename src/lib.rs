//! The insides of the `pgscanviz` program. There is no library API: the supported interface is
//! the command line. docs/architecture.md lists the layers.

#![doc(hidden)]
#![deny(unsafe_code)]

mod bench;
mod capture;
mod cli;
mod export;
mod heap;
mod lesson;
mod look;
mod machine;
mod mvcc;
mod progress;
mod query;
mod redaction;
mod run;
mod scan;
mod source;
mod survey;
mod terminal;
mod text;
mod timeline;
mod trace_file;
mod ui;
mod warning;
mod writing;

pub use cli::main;

/// The layers, for the project's own tests. Other builds export nothing, so dead code shows there.
#[cfg(feature = "internals")]
pub mod internals {
    macro_rules! export {
        ($($layer:ident)*) => { $(pub mod $layer { pub use crate::$layer::*; })* };
    }

    export!(bench capture export heap lesson look machine mvcc progress query redaction run scan);
    export!(source terminal text timeline trace_file ui warning writing);
}
