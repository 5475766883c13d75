//! Vectors of 32-bit lanes, on whichever instruction set this CPU has.
//!
//! An algorithm is written once over [`Lanes`], and a [`Kernel`] runs it. Every operation is safe:
//! holding a `Lanes` value proves that the CPU was checked, and memory access is bounded.

use std::sync::LazyLock;

/// Defines methods whose bodies are intrinsics that touch no memory.
#[cfg(target_arch = "x86_64")]
macro_rules! register_operations {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $output:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $kind),*) -> $output {
            // SAFETY: `self` exists only if the CPU has the instruction.
            unsafe { $body }
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod portable;

/// One bit per lane, lane 0 lowest.
pub type Mask = u32;

pub trait Lanes: Copy {
    const WIDTH: usize;
    type Vector: Copy;

    fn splat(self, value: u32) -> Self::Vector;
    /// A vector of the lane numbers: 0, 1, 2 and so on.
    fn indexes(self) -> Self::Vector;
    /// The first `WIDTH` little-endian words of `bytes`.
    fn load(self, bytes: &[u8]) -> Self::Vector;
    /// For each lane, the two words at that offset of `bytes`. An offset too close to the end
    /// reads the last eight bytes instead.
    fn gather_pairs(self, bytes: &[u8], offsets: Self::Vector) -> (Self::Vector, Self::Vector);
    /// Packs the chosen lanes, which are below 2^16, into the start of `out`. The rest of its
    /// first `WIDTH` entries may be overwritten.
    fn compress(self, values: Self::Vector, chosen: Mask, out: &mut [u16]);

    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn or(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn xor(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Adds with wrapping. `sub` wraps too.
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn shift_right(self, a: Self::Vector, bits: u32) -> Self::Vector;
    fn equal(self, a: Self::Vector, b: Self::Vector) -> Mask;
    /// The lanes whose top bit is set.
    fn negative(self, a: Self::Vector) -> Mask;

    /// The lanes in which the bits of `field` are exactly `value`.
    #[inline(always)]
    fn has(self, a: Self::Vector, field: u32, value: u32) -> Mask {
        self.equal(self.and(a, self.splat(field)), self.splat(value))
    }
}

/// Work that can run on any [`Lanes`]. Mark `run` `#[inline(always)]`, or it is compiled without
/// the vector instructions.
pub trait Vectorized {
    type Output;
    fn run<L: Lanes>(self, lanes: L) -> Self::Output;
}

/// An instruction set that this CPU is known to have.
#[derive(Clone, Copy, Debug)]
pub enum Kernel {
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    Portable,
    /// Lets tests run algorithms at AVX-512's width on any CPU.
    PortableWide,
}

impl Kernel {
    /// The kernels that can run here, widest first.
    pub fn available() -> Vec<Self> {
        let mut kernels = Vec::new();
        #[cfg(target_arch = "x86_64")]
        if !cfg!(feature = "portable") {
            kernels.extend(avx512::Avx512::detect().map(Self::Avx512));
            kernels.extend(avx2::Avx2::detect().map(Self::Avx2));
        }
        kernels.push(Self::Portable);
        kernels
    }

    pub fn best() -> Self {
        static BEST: LazyLock<Kernel> = LazyLock::new(|| Kernel::available()[0]);
        *BEST
    }

    /// The kernel that takes the same steps, and runs on any CPU.
    pub fn portable_equivalent(self) -> Self {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => Self::PortableWide,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => Self::Portable,
            portable => portable,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            Self::Portable | Self::PortableWide => "portable",
        }
    }

    #[inline(always)]
    pub fn run<V: Vectorized>(self, work: V) -> V::Output {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(lanes) => lanes.run(work),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(lanes) => lanes.run(work),
            Self::Portable => portable::Portable::<8>.run(work),
            Self::PortableWide => portable::Portable::<16>.run(work),
        }
    }
}

/// The highest offset at which a pair can be read. Gathers take offsets as signed.
#[inline(always)]
fn last_pair(bytes: &[u8]) -> u32 {
    assert!((8..1 << 31).contains(&bytes.len()));
    bytes.len() as u32 - 8
}
