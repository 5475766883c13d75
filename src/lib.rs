//! The insides of the `pgscanviz` program. There is no library API: the supported interface is
//! the command line. docs/architecture.md lists the layers.

#![doc(hidden)]
#![deny(unsafe_code)]
// Without `cli`, what only the commands and screens use would count as dead.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod bench;
mod capture;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod export;
mod heap;
#[cfg(feature = "cli")]
mod lesson;
#[cfg(feature = "cli")]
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
#[cfg(feature = "cli")]
mod terminal;
mod text;
mod timeline;
#[cfg(feature = "cli")]
mod trace_file;
#[cfg(feature = "cli")]
mod ui;
mod warning;
mod writing;

#[cfg(feature = "cli")]
pub use cli::main;

/// The layers, for the project's own tests. Other builds export nothing, so dead code shows there.
#[cfg(feature = "internals")]
pub mod internals {
    macro_rules! export {
        ($($layer:ident)*) => { $(pub mod $layer { pub use crate::$layer::*; })* };
    }

    export!(heap machine mvcc progress query run scan source timeline);
    #[cfg(feature = "cli")]
    export!(bench capture export lesson look redaction terminal text trace_file ui warning writing);
    #[cfg(feature = "cli")]
    pub use crate::cli::values as option_values;
}
