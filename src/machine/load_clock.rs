//! Timing a single load with the CPU's time-stamp counter, and flushing bytes from the caches.

/// Proof that this CPU can time a load and flush a cache line.
#[derive(Clone, Copy, Debug)]
pub struct LoadClock {
    /// Whether the CPU has `clflushopt`, which is many times quicker than `clflush` on a range.
    #[cfg(all(target_arch = "x86_64", not(feature = "portable")))]
    has_quick_flush: bool,
}

impl LoadClock {
    /// The bytes in a cache line on every CPU that has the clock.
    pub const LINE: usize = 64;
}

#[cfg(all(target_arch = "x86_64", not(feature = "portable")))]
impl LoadClock {
    pub fn new() -> Result<Self, &'static str> {
        use std::arch::x86_64::{__cpuid, __cpuid_count};
        const CLFLUSHOPT: u32 = 1 << 23;
        let has_quick_flush = __cpuid(0).eax >= 7 && __cpuid_count(7, 0).ebx & CLFLUSHOPT != 0;
        Ok(Self { has_quick_flush })
    }

    /// The clock, once all earlier instructions are done. Later ones do not wait for it.
    #[inline(always)]
    pub fn ticks(self) -> u64 {
        use std::arch::x86_64::{_mm_lfence, _rdtsc};
        // SAFETY: every x86-64 CPU has both instructions, and they touch no memory.
        unsafe {
            _mm_lfence();
            _rdtsc()
        }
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

    /// Drops each of `areas` from every level of the CPU's cache. Their content does not change.
    pub fn flush<'a>(self, areas: impl IntoIterator<Item = &'a [u8]>) {
        use std::arch::x86_64::{_mm_clflush, _mm_lfence, _mm_mfence};
        for byte in areas.into_iter().flat_map(|area| area.iter().step_by(Self::LINE)) {
            // SAFETY: the address comes from a valid reference, and the CPU has the instruction.
            unsafe {
                if self.has_quick_flush {
                    std::arch::asm!("clflushopt [{}]", in(reg) byte, options(nostack, preserves_flags));
                } else {
                    _mm_clflush(byte);
                }
            }
        }
        // SAFETY: SSE2 is part of x86-64.
        unsafe {
            _mm_mfence();
            _mm_lfence();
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

    pub fn flush<'a>(self, _: impl IntoIterator<Item = &'a [u8]>) {
        unreachable!("no clock exists here")
    }
}
