//! One read-only transaction in which no user's code can run.
//!
//! A database's owner sets its search path, and can put a function, an operator or a type before
//! any of the catalog's. So the path is fixed before anything else, and every statement in this
//! folder runs through here.

use std::fmt::Display;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;

use crate::machine::libpq::{self, Connection, Format};

const OLDEST_MAJOR: i32 = 12;
const LOCK_SECONDS: u32 = 5;
const BAD_RESPONSE: &str = "the server gave an answer that PostgreSQL would not";

pub(super) struct Transaction<'a> {
    pub connection: &'a mut Connection,
}

impl<'a> Transaction<'a> {
    /// Begins a transaction, whose snapshot is taken by its first query.
    pub fn begin(connection: &'a mut Connection) -> Result<Self> {
        let major = connection.server_major();
        ensure!(
            major >= OLDEST_MAJOR,
            "the server is PostgreSQL {major}, and only {OLDEST_MAJOR} and later can be read; \
             its heap files still open"
        );
        let start = format!(
            "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;
             SET LOCAL search_path = pg_catalog, pg_temp;
             SET LOCAL jit = off;
             SET LOCAL lock_timeout = '{LOCK_SECONDS}s'"
        );
        connection.execute(start.as_bytes()).map_err(|error| {
            anyhow!(
                "no transaction could begin ({}); if that is a pooler, connect past it, or give \
                 it session or transaction mode",
                first_line(&error)
            )
        })?;
        Ok(Self { connection })
    }

    pub fn rows(&mut self, sql: &str, parameters: &[&dyn Display]) -> Result<Vec<Row>> {
        let texts = Vec::from_iter(parameters.iter().map(ToString::to_string));
        let texts = Vec::from_iter(texts.iter().map(String::as_bytes));
        let rows = self.connection.query(sql.as_bytes(), &texts, Format::Text)?;
        Ok(rows.into_iter().map(Row).collect())
    }

    pub fn row(&mut self, sql: &str, parameters: &[&dyn Display]) -> Result<Row> {
        self.rows(sql, parameters)?.pop().context(BAD_RESPONSE)
    }

    /// Whether the role may call `function`, a signature such as `pg_read_file(text)`. Check this
    /// first, because a refused call would abort the transaction.
    pub fn may_call(&mut self, function: &str) -> Result<bool> {
        Ok(self.row("SELECT has_function_privilege($1::text, 'EXECUTE')", &[&function])?.is_true(0))
    }

    /// Runs `sql`, and returns the first column of each row in the binary format.
    pub fn binary(&mut self, sql: &[u8], parameters: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        let rows = self.connection.query(sql, parameters, Format::Binary)?;
        rows.into_iter().map(|row| row.into_iter().next().flatten().context(BAD_RESPONSE)).collect()
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        // A connection that is lost has ended its transaction too.
        let _ = self.connection.execute(b"ROLLBACK");
    }
}

/// Values as the server prints them, with text in the database's encoding.
pub(super) struct Row(libpq::Row);

impl Row {
    /// The column's bytes, which are empty for NULL.
    pub fn bytes(&self, column: usize) -> &[u8] {
        self.0.get(column).and_then(Option::as_deref).unwrap_or_default()
    }

    pub fn optional<T: FromStr>(&self, column: usize) -> Result<Option<T>> {
        let parse = |bytes| String::from_utf8_lossy(bytes).parse().ok().context(BAD_RESPONSE);
        self.0.get(column).context(BAD_RESPONSE)?.as_deref().map(parse).transpose()
    }

    pub fn get<T: FromStr>(&self, column: usize) -> Result<T> {
        self.optional(column)?.context(BAD_RESPONSE)
    }

    pub fn is_true(&self, column: usize) -> bool {
        self.bytes(column) == b"t"
    }

    /// The value of a `"char"` column, which prints as nothing if it is 0.
    pub fn letter(&self, column: usize) -> u8 {
        self.bytes(column).first().copied().unwrap_or(0)
    }
}

/// Formats numbers as an SQL array literal.
pub(super) fn array(numbers: impl Iterator<Item = impl Display>) -> String {
    format!("{{{}}}", numbers.format(","))
}

/// Drops the guesses at why a connection ended, which libpq adds after the server's message.
fn first_line(error: &dyn Display) -> String {
    error.to_string().lines().next().unwrap_or_default().into()
}

/// Turns a libpq error into the server's own message, followed by a remedy.
pub(super) fn explained(error: anyhow::Error) -> anyhow::Error {
    let (message, sqlstate) = match error.downcast_ref() {
        Some(libpq::Error::Statement { message, sqlstate }) => (message, &**sqlstate),
        Some(lost) => return anyhow!("the connection was lost ({}); try again", first_line(lost)),
        None => return error,
    };
    let next_step = match sqlstate {
        "55P03" => {
            return anyhow!(
                "another session has held an exclusive lock on the table for {LOCK_SECONDS} s; \
                 try again once it has committed"
            );
        }
        "XX001" => "; --blocks can leave that block out, and its file still opens",
        "42501" => "; connect as a superuser, or open the data directory",
        // A conflict with recovery, a lack of resources, or a cancellation.
        _ if ["40", "53", "57"].iter().any(|class| sqlstate.starts_with(class)) => "; try again",
        _ => "",
    };
    anyhow!("the server says: {message}{next_step}")
}
