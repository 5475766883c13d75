//! Reading a running server.
//!
//! Each request is one connection, which ends before anything is scanned. The table is read only
//! through pageinspect: a query would set hint bits and prune.

mod catalog;
mod dsn;
mod fetch;
mod pageinspect;
mod status;
mod transaction;

use std::sync::Arc;

use anyhow::{Context, Result};

use self::dsn::Dsn;
pub use self::dsn::looks_like_dsn;
#[cfg(feature = "internals")]
pub use self::status::ids_in_export;
use self::transaction::{Transaction, explained};
use super::listing::{Entry, Listing};
use super::{Blocks, Source};
use crate::heap::value::Value;
use crate::machine::libpq::Connection;
use crate::progress::Progress;
use crate::query::Session;

#[derive(Clone)]
pub struct Server(Dsn);

impl Server {
    /// Does not connect yet. `database` overrides the database named in `dsn`.
    pub fn new(dsn: &str, database: Option<&str>) -> Result<Self> {
        Dsn::new(dsn, database).map(Self)
    }

    pub fn connect(&self) -> Result<Connection> {
        self.0.connect()
    }

    /// The hosts and addresses that the DSN or the environment names, but not a service file.
    pub fn hosts(&self) -> Vec<String> {
        self.0.hosts()
    }

    fn connected<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        work(&mut self.connect()?).map_err(explained)
    }

    pub(super) fn list(&self, with_sizes: bool) -> Result<Listing> {
        self.connected(|server| catalog::listing(&mut Transaction::begin(server)?, with_sizes))
    }

    pub(super) fn fetch(
        &self,
        entry: &Entry,
        blocks: Option<&Blocks>,
        progress: &Progress,
    ) -> Result<Source> {
        let mut source = self.connected(|server| fetch::fetch(server, entry, blocks, progress))?;
        source.columns.session = Some(Arc::new(self.clone()));
        Ok(source)
    }

    /// Runs `sql` with `text` as its parameter, and returns its one value in the binary format.
    fn convert(&self, sql: &str, text: &str) -> Result<Vec<u8>> {
        self.connected(|server| {
            let mut rows =
                Transaction::begin(server)?.binary(sql.as_bytes(), &[text.as_bytes()])?;
            rows.pop().context("the server gave no value")
        })
    }
}

impl Session for Server {
    fn timestamptz(&self, local: &str) -> Result<Value> {
        let bytes = self.convert("SELECT $1::timestamptz", local)?;
        Ok(Value::TimestampTz(i64::from_be_bytes(bytes[..].try_into()?)))
    }

    fn timetz(&self, local: &str) -> Result<Value> {
        let bytes = self.convert("SELECT $1::timetz", local)?;
        let (time, zone) = bytes.split_first_chunk().context("the server gave no time")?;
        Ok(Value::TimeTz(i64::from_be_bytes(*time), i32::from_be_bytes(zone.try_into()?)))
    }

    fn encode(&self, text: &str) -> Result<Vec<u8>> {
        let sql = "SELECT convert(decode($1::text, 'hex'), 'UTF8', getdatabaseencoding())";
        self.convert(sql, &hex::encode(text))
    }
}
