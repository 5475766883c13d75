//! The hardware and the operating system: instructions, counters, memory, pinning, I/O.

pub mod bus_error;
pub mod counters;
pub mod cpu;
pub mod host;
pub mod lanes;
pub mod memory;
pub mod numa;
pub mod os;
pub mod page_cache;
pub mod strided;
pub mod timed_load;
pub mod uring;
