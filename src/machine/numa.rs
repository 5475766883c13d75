//! Which NUMA nodes hold a private area: asking with `mbind`, and checking with `move_pages`.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use memmap2::MmapMut;

use super::system::numa as system;
use super::{IS_PORTABLE, lacks, procfs};

/// The number of addresses whose node is queried. Enough to detect 1% on a wrong node.
const PROBES: usize = 4096;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, clap::ValueEnum, strum::IntoStaticStr,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Policy {
    /// The kernel decides where the copy goes
    #[default]
    Default,
    /// The copy goes on the node of the CPU that the scan is pinned to
    Local,
    /// The copy goes on the node that is farthest from the scan's CPU
    Remote,
    /// The copy is spread over all nodes
    Interleave,
}

impl Policy {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The nodes whose memory this process may use, as one CPU sees them.
#[derive(Debug)]
pub struct Topology {
    own: Option<u32>,
    /// Each node, and its distance from `own`.
    nodes: Vec<(u32, u32)>,
}

const NODES: &str = "/sys/devices/system/node";

impl Topology {
    pub fn seen_from(cpu: usize) -> Self {
        if IS_PORTABLE {
            return Self { own: None, nodes: Vec::new() };
        }
        let allowed = procfs::field("/proc/self/status", "Mems_allowed_list");
        Self::read(Path::new(NODES), cpu as u32, allowed.as_deref())
    }

    /// Reads the topology from `folder`, which is laid out like `/sys/devices/system/node`.
    pub fn read(folder: &Path, cpu: u32, allowed: Option<&str>) -> Self {
        let text = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap_or_default();
        let online = numbers(&text("online"));
        let own = (online.iter().copied())
            .find(|node| numbers(&text(&format!("node{node}/cpulist"))).contains(&cpu));
        let distances = own.map_or(String::new(), |own| text(&format!("node{own}/distance")));
        let (with_memory, allowed) = (numbers(&text("has_memory")), allowed.map(numbers));
        let nodes = (online.into_iter().zip(distances.split_whitespace().flat_map(str::parse)))
            .filter(|(node, _)| with_memory.contains(node))
            .filter(|(node, _)| allowed.as_ref().is_none_or(|allowed| allowed.contains(node)))
            .collect();
        Self { own, nodes }
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// The nodes that `policy` means here, or why it has no meaning.
    pub fn binding(&self, policy: Policy) -> Result<Binding, String> {
        let ids = self.nodes.iter().map(|&(node, _)| node);
        let others = self.nodes.iter().filter(|&&(node, _)| Some(node) != self.own);
        let nodes: Vec<u32> = match policy {
            Policy::Default => return Ok(Binding::default()),
            _ if self.nodes.is_empty() => return Err("this kernel shows no NUMA nodes".into()),
            Policy::Local => ids.filter(|&node| Some(node) == self.own).collect(),
            Policy::Remote => others.max_by_key(|(_, far)| far).map(|n| n.0).into_iter().collect(),
            Policy::Interleave => ids.collect(),
        };
        match policy {
            _ if !nodes.is_empty() => Ok(Binding { policy, nodes }),
            Policy::Remote => Err("there is only one NUMA node; use a machine with two".into()),
            _ => Err("this CPU's node has no memory to use; choose another --cpu".into()),
        }
    }

    /// Like [`Self::binding`], but also tries the binding on a page of memory.
    pub fn working_binding(&self, policy: Policy) -> Result<Binding, String> {
        if IS_PORTABLE && policy != Policy::Default {
            return Err(lacks("a NUMA policy"));
        }
        let binding = self.binding(policy)?;
        match MmapMut::map_anon(1).and_then(|mut area| binding.apply(&mut area)) {
            Ok(()) => Ok(binding),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                Err("mbind is forbidden here; a container needs --cap-add SYS_NICE".into())
            }
            Err(error) => Err(format!("mbind failed: {error}")),
        }
    }
}

/// The members of a list such as `0-3,8`.
fn numbers(list: &str) -> Vec<u32> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.trim().parse().ok()?..=last.trim().parse().ok()?)
    };
    list.split(',').filter_map(range).flatten().collect()
}

/// Bytes that a node has free, or holds only as cached files.
pub fn available_on(node: u32) -> Option<u64> {
    let path = format!("{NODES}/node{node}/meminfo");
    let amount = |name| procfs::kibibytes(&procfs::field(&path, &format!("Node {node} {name}"))?);
    ["MemFree", "Active(file)", "Inactive(file)"].into_iter().map(amount).sum()
}

/// A policy, with the nodes that it names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Binding {
    pub policy: Policy,
    pub nodes: Vec<u32>,
}

/// The share of an area that each node holds.
pub type Shares = BTreeMap<u32, f64>;

/// Formats shares, as in `50% on node 0, 50% on node 1`.
pub fn shares_text(shares: &Shares) -> String {
    let share = |(node, share): (&u32, &f64)| format!("{:.0}% on node {node}", share * 100.0);
    shares.iter().map(share).collect::<Vec<_>>().join(", ")
}

impl Binding {
    /// Binds `area` to the nodes. Call this before the area is first written.
    pub fn apply(&self, area: &mut [u8]) -> io::Result<()> {
        if self.policy == Policy::Default || area.is_empty() {
            return Ok(());
        }
        system::bind(area, self.policy == Policy::Interleave, &self.nodes)
    }

    /// Whether memory that is distributed as `shares` satisfies the policy.
    pub fn is_met_by(&self, shares: &Shares) -> bool {
        let share = |node| shares.get(node).copied().unwrap_or(0.0);
        let is_even = self.nodes.iter().all(|node| share(node) * self.nodes.len() as f64 >= 0.5);
        self.policy == Policy::Default
            || (is_even && self.nodes.iter().map(share).sum::<f64>() >= 0.99)
    }
}

/// Samples the nodes of `area` at random addresses: evenly spaced ones could all be on one node.
pub fn shares_of(area: &[u8]) -> Option<Shares> {
    let mut rng = fastrand::Rng::with_seed(0);
    let probes: Vec<&u8> = (0..PROBES).map(|_| rng.choice(area)).collect::<Option<_>>()?;
    let mut shares = Shares::new();
    for node in system::nodes_of(&probes).ok()?.into_iter().flat_map(u32::try_from) {
        *shares.entry(node).or_default() += 1.0 / PROBES as f64;
    }
    Some(shares)
}
