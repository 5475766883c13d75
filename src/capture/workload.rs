//! What a server is asked to run, and under which settings.

use std::fmt;
use std::str::FromStr;

use super::plan::ScanKind;
use crate::scan::io::Cache;
use crate::text::{printable, trimmed};

/// The settings that keep a private server private, and its log where errors can quote it.
const RESERVED: [&str; 12] = [
    "listen_addresses",
    "port",
    "unix_socket_directories",
    "unix_socket_group",
    "unix_socket_permissions",
    "data_directory",
    "config_file",
    "hba_file",
    "ident_file",
    "external_pid_file",
    "logging_collector",
    "log_destination",
];

/// One of the three queries of Freund's message.
const SEQ_QUERY: &str = "SELECT sum(a), sum(b), sum(c) FROM large";
/// The query of Plageman's thread, whose offset has it fetch every row and return none.
const BITMAP_QUERY: &str =
    "SELECT * FROM (SELECT * FROM cyclic WHERE a BETWEEN 1 AND 16) t OFFSET 1000000000";
const SEQ_SETTINGS: [&str; 1] = ["max_parallel_workers_per_gather=0"];
/// Her case: a bitmap scan by four workers, at eic 8.
const BITMAP_SETTINGS: [&str; 8] = [
    "enable_seqscan=off",
    "enable_indexscan=off",
    "effective_io_concurrency=8",
    "max_parallel_workers_per_gather=4",
    "parallel_setup_cost=0",
    "parallel_tuple_cost=0",
    "min_parallel_table_scan_size=0",
    "min_parallel_index_scan_size=0",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    /// In lower case, as the server folds it.
    pub name: String,
    pub value: String,
}

impl FromStr for Setting {
    type Err = String;

    /// Takes a line as `postgresql.conf` has it too: `work_mem = '64MB'`.
    fn from_str(text: &str) -> Result<Self, String> {
        const FORM: &str = "write NAME=VALUE, such as work_mem=64MB";
        let (name, value) = trimmed(text).trim_end_matches(';').split_once('=').ok_or(FORM)?;
        let name = name.trim().to_ascii_lowercase().replace('-', "_");
        if name.is_empty() || name.contains(|c: char| !c.is_alphanumeric() && !"_.".contains(c)) {
            return Err(FORM.into());
        } else if RESERVED.contains(&&*name) {
            return Err(format!("pgscanviz sets {name} itself; leave it out"));
        }
        let quoted = value.trim().strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
        Ok(Self { name, value: quoted.map_or(value.trim().into(), |it| it.replace("''", "'")) })
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&format!("{}={}", self.name, self.value)))
    }
}

/// A statement, with the settings that its own transaction makes.
#[derive(Clone)]
pub struct Query {
    pub sql: String,
    pub settings: Vec<Setting>,
}

#[derive(Clone, Default)]
pub struct Workload {
    /// `None` for the two messages' queries.
    pub sql: Option<String>,
    pub settings: Vec<Setting>,
    pub database: Option<String>,
    /// The table to watch, if the plan scans several.
    pub table: Option<String>,
    pub cache: Option<Cache>,
}

impl Workload {
    /// The user's query, or else that of the message about this kind of scan.
    pub fn query(&self, kind: ScanKind) -> Query {
        let (sql, settings): (_, &[&str]) = match (&self.sql, kind) {
            (Some(sql), _) => (&**sql, &[]),
            (None, ScanKind::Seq) => (SEQ_QUERY, &SEQ_SETTINGS),
            (None, ScanKind::Bitmap) => (BITMAP_QUERY, &BITMAP_SETTINGS),
        };
        let is_free = |it: &Setting| self.settings.iter().all(|given| given.name != it.name);
        let settings = settings.iter().flat_map(|it| it.parse()).filter(is_free).collect();
        Query { sql: sql.into(), settings }
    }

    /// Where a private server's blocks are when a run starts. Plageman's case is a cold one.
    pub fn cache_for(&self, kind: ScanKind) -> Cache {
        let is_hers = self.sql.is_none() && kind == ScanKind::Bitmap;
        self.cache.unwrap_or(if is_hers { Cache::Cold } else { Cache::Warm })
    }
}
