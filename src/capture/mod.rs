//! What a real PostgreSQL did: one page of a sequential scan, or the reads of a whole run.
//!
//! A *page capture* single-steps a backend, so it is made only on a cluster that this program
//! started. A *run capture* uses passive probes, which are safe on any server of this machine.
//! Neither needs the server's source, headers or debug symbols.

mod backend;
pub mod cluster;
mod locality;
pub mod page;
mod plan;
mod program_lock;
pub mod run;
mod server;
mod session;
mod workload;

use anyhow::{Result, ensure};

pub use self::plan::ScanKind;
pub use self::server::{ONLY_PRIVATE, Place, Server, ServerName};
pub use self::session::{Answer, Session};
pub use self::workload::{Query, Setting, Workload};
#[cfg(feature = "internals")]
pub use self::{backend::Backend, plan::Plan, session::Facts};
use crate::machine::process::IS_SUPPORTED;

pub const NEEDS_PLATFORM: &str = "watching or timing a real server needs x86-64 Linux";

pub fn require_platform() -> Result<()> {
    ensure!(IS_SUPPORTED, "{NEEDS_PLATFORM}; a capture that was saved there replays anywhere");
    Ok(())
}
