//! One read-only transaction, in which the user's query is planned and then run.
//!
//! The query runs under the session's own search path. This file's statements run under a fixed
//! one, or name `pg_catalog`, so that no function of a database's owner can stand in for them.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;

use super::plan::{HeapScan, Plan, ScanKind};
use super::workload::Query;
use crate::heap::Geometry;
use crate::machine::libpq::{self, Connection, Format};
use crate::progress::Progress;
use crate::source::{SETTING_NAMES, ServerSettings, TABLESPACE_EIC};
use crate::text::printable;

const OLDEST_MAJOR: i32 = 12;

const FACTS: &str = "
    SELECT json_build_object(
        'pid', pg_backend_pid(),
        'started', (extract(epoch FROM pg_postmaster_start_time() - '2000-01-01 00:00+00') * 1e6)::int8,
        'settings', (SELECT json_object_agg(name, setting) FROM pg_settings WHERE name IN (
            'server_version', 'block_size', 'segment_size', {names})),
        'tables', (SELECT coalesce(json_agg(json_build_object(
                'path', pg_relation_filepath(c.oid),
                'filenode', pg_relation_filenode(c.oid)::int8,
                'blocks', pg_relation_size(c.oid) / current_setting('block_size')::int8,
                'is_heap', relam = 2,
                'eic', {eic}) ORDER BY position), '[]')
            FROM json_array_elements($1::json) WITH ORDINALITY AS scanned (name, position)
            JOIN pg_namespace n ON nspname = name ->> 0
            JOIN pg_class c ON relnamespace = n.oid AND relname = name ->> 1))";

/// What the server says of itself, and of the tables that the plan scans.
#[derive(Deserialize)]
pub struct Facts {
    pub pid: u32,
    /// When the server started, in its own microseconds.
    pub started: i64,
    settings: HashMap<String, String>,
    /// In the order of the plan's tables.
    pub tables: Vec<Table>,
}

#[derive(Clone, Deserialize)]
pub struct Table {
    /// Its first file, within the data directory.
    pub path: String,
    pub filenode: u32,
    pub blocks: u32,
    is_heap: bool,
    /// Its tablespace's `effective_io_concurrency`, which overrides the session's.
    pub eic: Option<u16>,
}

impl Facts {
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings.get(name).map(String::as_str)
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.setting(name)?.parse().ok()
    }

    /// The settings by which it scans the plan's table at this position.
    pub fn scan_settings(&self, table: usize) -> Result<ServerSettings> {
        let server = ServerSettings::new(&self.settings).context("the server lacks a setting")?;
        Ok(server.in_tablespace(self.tables[table].eic))
    }

    pub fn version(&self) -> String {
        printable(self.setting("server_version").unwrap_or_default())
    }

    pub fn geometry(&self) -> Result<Geometry> {
        self.number("block_size")
            .and_then(Geometry::new)
            .context("the server has an unknown page size")
    }
}

/// What a query returned, in a form that can be compared.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Answer {
    pub rows: u64,
    /// The same for the same rows in any order.
    digest: u64,
}

pub struct Session {
    connection: Connection,
    pub sql: String,
    pub plan: Plan,
    pub facts: Facts,
}

impl Session {
    /// Plans the query. The locks that this takes keep its tables in their files.
    pub fn begin(mut connection: Connection, query: &Query, progress: &Progress) -> Result<Self> {
        let major = connection.server_major();
        ensure!(
            major >= OLDEST_MAJOR,
            "the server is PostgreSQL {major}; use {OLDEST_MAJOR} or later"
        );
        connection
            .execute(b"BEGIN READ ONLY; SET LOCAL client_encoding = 'UTF8'")
            .map_err(explained)?;
        for setting in &query.settings {
            let sql =
                b"SELECT pg_catalog.set_config($1::pg_catalog.text, $2::pg_catalog.text, true)";
            let set = connection.query(
                sql,
                &[setting.name.as_bytes(), setting.value.as_bytes()],
                Format::Text,
            );
            set.map_err(|error| explained(error).context(format!("cannot set {setting}")))?;
        }
        let mut plan = String::new();
        let explain = format!("EXPLAIN (FORMAT JSON, VERBOSE) {}", query.sql);
        let planned =
            connection.stream(&explain, &|| progress.check().is_ok(), |row| plan = text_of(row));
        progress.check()?;
        planned.map_err(explained)?;
        let plan = Plan::parse(&plan)?;

        let tables = serde_json::to_string(&plan.tables)?;
        let mut ask = || {
            connection.execute(
                b"SAVEPOINT own; SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL jit = off",
            )?;
            let mut rows = connection.query(
                FACTS.replace("{names}", SETTING_NAMES).replace("{eic}", TABLESPACE_EIC).as_bytes(),
                &[tables.as_bytes()],
                Format::Text,
            )?;
            connection.execute(b"ROLLBACK TO own; RELEASE own")?;
            anyhow::Ok(text_of(rows.pop().unwrap_or_default()))
        };
        let facts: Facts = serde_json::from_str(&ask().map_err(explained)?)?;
        ensure!(facts.tables.len() == plan.tables.len(), "a table was renamed just now; try again");
        Ok(Self { connection, sql: query.sql.clone(), plan, facts })
    }

    /// The scan to watch, among those of `kind` on the table `named`.
    pub fn scan(&self, kind: Option<ScanKind>, named: Option<&str>) -> Result<HeapScan> {
        let scan = self.plan.choose(kind, named, |table| self.facts.tables[table].blocks)?;
        ensure!(
            self.facts.tables[scan.table].is_heap,
            "{} is not stored as a heap, so it has no heap scan; choose another with --table",
            self.plan.table_name(scan.table)
        );
        Ok(scan.clone())
    }

    /// Runs the query, and returns its time as a client sees it. Once `is_wanted` says no, the
    /// server is asked to cancel it.
    pub fn run(&mut self, is_wanted: &dyn Fn() -> bool) -> Result<(Duration, Answer)> {
        let (began, mut answer) = (Instant::now(), Answer::default());
        let add = |row: libpq::Row| {
            let mut hasher = DefaultHasher::new();
            row.hash(&mut hasher);
            answer = Answer {
                rows: answer.rows + 1,
                digest: answer.digest.wrapping_add(hasher.finish()),
            };
        };
        self.connection.stream(&self.sql, is_wanted, add).map_err(explained)?;
        Ok((began.elapsed(), answer))
    }
}

fn text_of(row: libpq::Row) -> String {
    String::from_utf8_lossy(&row.into_iter().next().flatten().unwrap_or_default()).into()
}

/// The connection ended with no message from the server, as it does when a backend crashes.
#[derive(Debug, thiserror::Error)]
#[error(
    "the connection was lost, so the backend has crashed or was killed; the server's log says which"
)]
pub struct ConnectionLost;

/// Turns a libpq error into the server's own message, followed by a remedy.
fn explained(error: anyhow::Error) -> anyhow::Error {
    let (message, sqlstate) = match error.downcast_ref() {
        Some(libpq::Error::Statement { message, sqlstate }) => (message, &**sqlstate),
        Some(_) => return ConnectionLost.into(),
        None => return error,
    };
    let next_step = match sqlstate {
        "25006" => "; the query runs in a read-only transaction, so give one that only reads",
        "42601" => "; --sql takes one SELECT, with no EXPLAIN, and settings go in --set",
        "42P01" => {
            "; a private server has the tables that --init makes, and --db names another database"
        }
        "55P02" => "; only a private server, from --server, can be started with it",
        _ => "",
    };
    anyhow!("the server says: {message}{next_step}")
}
