//! The hardware and the operating system: instructions, counters, memory, pinning, I/O, signals.
//!
//! All `unsafe` is here, behind safe functions, and so is every choice by platform. The `portable`
//! feature chooses as a machine with neither Linux nor x86-64 would.

#![allow(unsafe_code)]

pub mod bus_error;
pub mod counters;
pub mod cpu;
pub mod gather;
pub mod host;
pub mod lanes;
pub mod libpq;
pub mod load_clock;
pub mod memory;
pub mod numa;
pub mod os;
pub mod process;
mod procfs;
pub mod signals;
mod types;

#[cfg(all(target_os = "linux", not(feature = "portable")))]
#[path = "linux/mod.rs"]
mod system;
#[cfg(not(all(target_os = "linux", not(feature = "portable"))))]
#[path = "portable.rs"]
mod system;

pub use system::IS_PORTABLE;

/// The reason to show for `what` being `n/a` here, where `what` needs Linux.
pub fn lacks(what: &str) -> String {
    let remedy = if cfg!(target_os = "linux") { "a build without `portable`" } else { "Linux" };
    format!("{what} needs {remedy}")
}
