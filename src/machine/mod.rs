//! The hardware and the operating system: prefetch instructions, vector units, memory, advice.

pub mod cpu;
pub mod host;
pub mod lanes;
pub mod memory;
pub mod os;
