//! The settings by which a server scans.

use std::collections::HashMap;

/// The rows of `pg_settings` that [`ServerSettings::new`] needs, as an SQL list.
pub const SETTING_NAMES: &str = "'server_version_num', 'effective_io_concurrency', 'work_mem', \
    'io_method', 'io_combine_limit', 'io_max_combine_limit', 'io_workers', 'io_min_workers', \
    'io_max_workers', 'shared_buffers', 'max_connections', 'max_worker_processes', \
    'max_wal_senders', 'autovacuum_max_workers', 'autovacuum_worker_slots'";

/// The `effective_io_concurrency` of the tablespace of `pg_class c`, which overrides the session's.
pub const TABLESPACE_EIC: &str = "(
    SELECT round(option_value::numeric)::int4
    FROM pg_tablespace t, pg_options_to_table(spcoptions), pg_database d
    WHERE t.oid = coalesce(nullif(c.reltablespace, 0), dattablespace)
      AND datname = current_database() AND option_name = 'effective_io_concurrency'
      AND option_value ~ '^[0-9]{1,4}([.][0-9]*)?$')";

/// A setting that the server's version lacks is `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServerSettings {
    pub major: u32,
    pub eic: u16,
    /// In kilobytes.
    pub work_mem: u32,
    /// Not yet safe to show.
    pub io_method: Option<String>,
    /// In blocks.
    pub io_combine_limit: Option<u16>,
    /// The fewest and the most I/O workers.
    pub io_workers: Option<[u8; 2]>,
    /// One process's share of `shared_buffers`, in blocks.
    pub pin_limit: u32,
}

impl ServerSettings {
    /// The settings for a table whose tablespace may have an `eic` of its own.
    pub fn in_tablespace(self, eic: Option<u16>) -> Self {
        Self { eic: eic.unwrap_or(self.eic), ..self }
    }

    /// Takes each setting's value by its name. `None` if one that every version has is missing.
    pub fn new(settings: &HashMap<String, String>) -> Option<Self> {
        let number = |name: &str| settings.get(name)?.parse::<u32>().ok();
        let major = number("server_version_num")? / 10_000;
        // The auxiliary processes, and those with a slot of their own, such as the autovacuum launcher.
        let others = if major >= 18 { 40 } else { 8 };
        let autovacuum = number("autovacuum_worker_slots").or(number("autovacuum_max_workers"));
        let processes = ["max_connections", "max_worker_processes", "max_wal_senders"].map(number);
        let processes = (processes.into_iter().chain([autovacuum]))
            .try_fold(others, |sum: u32, count| sum.checked_add(count?))?;
        let limits = ["io_combine_limit", "io_max_combine_limit"].map(number);
        let workers = |name| u8::try_from(number("io_workers").or(number(name))?).ok();
        Some(Self {
            major,
            eic: number("effective_io_concurrency")?.try_into().ok()?,
            work_mem: number("work_mem")?,
            io_method: settings.get("io_method").cloned(),
            io_combine_limit: limits.into_iter().flatten().min().and_then(|it| it.try_into().ok()),
            io_workers: workers("io_min_workers").zip(workers("io_max_workers")).map(Into::into),
            pin_limit: number("shared_buffers")? / processes,
        })
    }
}
