//! `--columns`, `--select` and `--where`: reading them, and evaluating them on tuples.

mod columns;
mod evaluate;
mod parse;
mod plan;
mod shaped;
mod tokens;

pub use columns::Columns;
pub use evaluate::{Row, Subtotal, Totals};
pub use parse::{Select, Where};
pub use plan::{Aggregate, Condition, Query, Test};
pub use shaped::{Field, RangeTest, Shaped};
pub use tokens::QueryError;
