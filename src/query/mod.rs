//! `--columns`, `--select` and `--where`: reading them, and evaluating them on tuples.

mod coerce;
mod columns;
mod constant;
mod datetime;
mod declare;
mod evaluate;
mod input;
mod parse;
mod plan;
mod row;
mod shaped;
mod table_name;
mod tokens;
mod type_name;

pub use columns::{Cell, Collation, Column, Columns, Role, Session};
pub use evaluate::Totals;
pub use parse::{Select, Where};
pub use plan::{Aggregate, Condition, Fold, Query, Test};
pub use row::{Guesses, Row};
pub use shaped::{Field, RangeTest, Shaped};
pub use table_name::{after_only, index_names, name_parts, qualified, search_path};
pub use tokens::{QueryError, spelled};
