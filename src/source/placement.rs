//! Private copies of a relation, and where in memory their pages lie.

use anyhow::{Context, Result, ensure};
use memmap2::Mmap;

use crate::machine::numa::{self, Binding, Shares};
use crate::machine::{host, memory};
use crate::progress::Progress;
use crate::text::size;

const HUGE_PAGE: usize = 2 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Placement {
    /// Scan the mapped file itself
    File,
    /// Scan a private copy that has the pages in order
    InOrder,
    /// Scan a private copy that has the pages scattered, as they are in shared_buffers
    Shuffled,
}

impl Placement {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// How a private copy is to be laid out.
#[derive(Clone, Debug)]
pub struct Layout {
    pub is_shuffled: bool,
    pub huge_pages: bool,
    pub binding: Binding,
}

/// Where the kernel actually put a copy with some [`Layout`]. `None` where it does not say.
#[derive(Clone, Debug, Default)]
pub struct ActualPlacement {
    pub huge_page_share: Option<f64>,
    pub nodes: Option<Shares>,
}

pub(super) struct PrivateCopy {
    pub placement: Placement,
    pub bytes: Mmap,
    /// Each page's position in `bytes`, in pages.
    pub slots: Vec<u32>,
}

impl PrivateCopy {
    /// `fill` is given each page's index and the buffer to write that page to.
    pub fn new(
        pages: usize,
        page_size: usize,
        layout: &Layout,
        progress: &Progress,
        mut fill: impl FnMut(usize, &mut [u8]),
    ) -> Result<Self> {
        // The kernel gives huge pages only to whole ones, so a small table would get none.
        let unit = if layout.huge_pages { HUGE_PAGE } else { 1 };
        let length = (pages * page_size).next_multiple_of(unit);
        let mut area = memory::private_area(length, layout.huge_pages)
            .context("cannot allocate the private copy; use --placement file")?;
        layout.binding.apply(&mut area).context("mbind failed; use --memory default")?;
        let mut slots: Vec<u32> = (0..pages as u32).collect();
        if layout.is_shuffled {
            fastrand::Rng::with_seed(0).shuffle(&mut slots);
        }
        for (index, &slot) in slots.iter().enumerate() {
            progress.check()?;
            fill(index, &mut area[slot as usize * page_size..][..page_size]);
        }
        let placement = if layout.is_shuffled { Placement::Shuffled } else { Placement::InOrder };
        Ok(Self { placement, bytes: area.make_read_only()?, slots })
    }

    pub fn actual(&self) -> ActualPlacement {
        ActualPlacement {
            huge_page_share: memory::huge_page_share(&self.bytes),
            nodes: numa::shares_of(&self.bytes),
        }
    }
}

/// Refuses copies of `bytes` each that would not all fit in memory, or on their NUMA nodes.
pub fn check_room(bytes: u64, layouts: &[&Layout], remedy: &str) -> Result<()> {
    let what = match layouts.len() {
        1 => "a private copy needs".into(),
        copies => format!("{copies} private copies need"),
    };
    check_memory(bytes.saturating_mul(layouts.len() as u64), &what, remedy)?;
    let bindings = layouts.iter().map(|layout| &layout.binding.nodes);
    for node in bindings.clone().flatten() {
        let sharers = bindings.clone().filter(|nodes| nodes.contains(node));
        let needed: u64 = sharers.map(|nodes| bytes / nodes.len() as u64).sum();
        let available = numa::available_on(*node).unwrap_or(u64::MAX);
        ensure!(
            needed <= available,
            "{what} {} on NUMA node {node}, which has {} available; {remedy}",
            size(needed),
            size(available)
        );
    }
    Ok(())
}

/// Fails unless so many bytes of memory are available. `what` starts the message, up to the size.
pub fn check_memory(needed: u64, what: &str, remedy: &str) -> Result<()> {
    let available = host::available_memory().unwrap_or(u64::MAX);
    ensure!(
        needed <= available,
        "{what} {}, but {} of memory is available; {remedy}",
        size(needed),
        size(available)
    );
    Ok(())
}
