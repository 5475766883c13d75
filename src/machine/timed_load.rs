//! Timing a single load with the CPU's time-stamp counter, and flushing bytes from the caches.

/// Proof that this CPU can time a load and flush a cache line.
#[derive(Clone, Copy, Debug)]
pub struct LoadClock(());

#[cfg(all(target_arch = "x86_64", not(feature = "portable")))]
impl LoadClock {
    pub fn new() -> Result<Self, &'static str> {
        Ok(Self(()))
    }

    pub fn ticks(self) -> u64 {
        // SAFETY: every x86-64 CPU has the instruction, and it touches no memory.
        unsafe { std::arch::x86_64::_rdtsc() }
    }

    /// The ticks that loading `byte` takes, with the cost of the timing itself. The fences make
    /// the load wait for all earlier instructions, and all later ones wait for the load.
    #[inline(always)]
    pub fn time(self, byte: &u8) -> u32 {
        let (start, end): (u32, u32);
        // SAFETY: the one access is a read through a valid reference.
        unsafe {
            std::arch::asm!(
                "lfence",
                "rdtsc",
                "mov {start:e}, eax",
                "lfence",
                "movzx eax, byte ptr [{byte}]",
                "lfence",
                "rdtsc",
                byte = in(reg) byte,
                start = out(reg) start,
                out("eax") end,
                out("edx") _,
                options(nostack, preserves_flags),
            );
        }
        end.wrapping_sub(start)
    }

    /// Drops `bytes` from every level of the CPU's cache. Their content does not change.
    pub fn flush(self, bytes: &[u8]) {
        use std::arch::x86_64::{_mm_clflush, _mm_mfence};
        let line = super::cpu::CacheLine::Standard.bytes();
        // SAFETY: SSE2 is part of x86-64, and each address comes from a valid reference.
        unsafe {
            bytes.iter().step_by(line).for_each(|byte| _mm_clflush(byte));
            _mm_mfence();
        }
    }
}

#[cfg(not(all(target_arch = "x86_64", not(feature = "portable"))))]
impl LoadClock {
    pub fn new() -> Result<Self, &'static str> {
        Err("timing one load needs the cycle clock of x86-64, which this build does not use")
    }

    pub fn ticks(self) -> u64 {
        unreachable!("no clock exists here")
    }

    pub fn time(self, _: &u8) -> u32 {
        unreachable!("no clock exists here")
    }

    pub fn flush(self, _: &[u8]) {}
}
