//! The insides of the `pgscanviz` program. This library exists only for the project's own tests:
//! it is not an API, and anything in it may change. The supported interface is the command line.
#![doc(hidden)]
#![deny(unsafe_code)]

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
pub mod redaction;
pub mod run;
pub mod scan;
pub mod source;
pub mod survey;
pub mod terminal;
pub mod text;
pub mod timeline;
pub mod trace_file;
pub mod ui;
pub mod warning;
pub mod writing;
