//! The insides of the `pgscanviz` program. This library exists only for the project's own tests:
//! it is not an API, and anything in it may change. The supported interface is the command line.
#![doc(hidden)]
#![deny(unsafe_code)]

pub mod app;
pub mod bench;
pub mod cli;
pub mod heap;
pub mod lesson;
pub mod look;
pub mod machine;
pub mod mvcc;
pub mod progress;
pub mod query;
pub mod record;
pub mod saved;
pub mod scan;
pub mod source;
pub mod text;
pub mod trace;
pub mod ui;
pub mod warning;
pub mod work;
pub mod writing;
