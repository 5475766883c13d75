//! `--columns`, `--select` and `--where`: reading them, and evaluating them on tuples.
//!
//! A query is compiled once into typed steps: [`layout`] finds its columns, each [`condition`] tests
//! values, and each [`subtotal`] adds them up. A step is a loop over any number of rows. [`row`]
//! gives it one, as the executor would, and [`batch`] gives it a page's.

mod batch;
mod coerce;
mod columns;
mod condition;
mod constant;
mod cursors;
mod datetime;
mod declare;
mod field;
mod input;
mod layout;
mod parse;
mod plan;
mod row;
mod subtotal;
mod table_name;
mod tokens;
mod totals;
mod type_name;

pub use batch::{Batch, GROUP, Observer};
pub use columns::{Cell, Collation, Column, Columns, Role, Session};
pub use condition::{Condition, Test};
pub use field::Guesses;
pub use parse::{Select, Where};
pub use plan::Query;
pub use row::Row;
pub use table_name::{after_only, index_names, name_parts, qualified, search_path};
pub use tokens::{QueryError, spelled};
pub use totals::Totals;
