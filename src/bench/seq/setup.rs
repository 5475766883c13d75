//! What a method comes to on this machine. It is settled first, so that refusals come at once.

use std::thread;

use anyhow::{Result, bail};

use super::{Method, freund};
use crate::machine::host::Host;
use crate::machine::numa::{Binding, Policy, Topology};
use crate::machine::os::pin_this_thread;
use crate::source::{Layout, Placement, check_room};

#[derive(Clone, Debug)]
pub struct Site {
    pub placement: Placement,
    pub policy: Policy,
    /// The private copy's layout, or `None` for the file's mapping, or why there is no such site.
    pub layout: Result<Option<Layout>, String>,
}

impl Site {
    /// The site in words, as in `placement in-order, local memory`.
    pub fn text(&self) -> String {
        match self.policy {
            Policy::Default => format!("placement {}", self.placement.name()),
            policy => format!("placement {}, {} memory", self.placement.name(), policy.name()),
        }
    }
}

pub struct BenchSetup {
    pub method: Method,
    pub host: Host,
    /// The CPU that the scans run on, if threads can be pinned here.
    pub cpu: Option<usize>,
    /// The number of NUMA nodes, if the system shows any.
    pub numa_nodes: Option<usize>,
    pub sites: Vec<Site>,
}

impl BenchSetup {
    /// Whether hint bits are set. They never are if only the file is scanned.
    pub fn sets_hints(&self) -> bool {
        self.method.sets_hints && self.sites.iter().any(|site| matches!(site.layout, Ok(Some(_))))
    }

    /// Settles the method for a table of so many `bytes`.
    pub fn prepare(method: Method, bytes: u64) -> Result<Self> {
        // On a thread of its own, so that the caller's stays free to move.
        let pinned = thread::scope(|scope| scope.spawn(|| pin_this_thread(method.cpu)).join());
        let pinned = pinned.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        if let (Some(_), Err(reason)) = (method.cpu, &pinned) {
            bail!("{reason}");
        }
        let cpu = pinned.clone().ok();
        let topology = Topology::seen_from(cpu.unwrap_or(0));
        let binding = |policy| match (policy, &pinned) {
            (Policy::Local | Policy::Remote, Err(reason)) => Err(reason.clone()),
            // With one node, interleaved memory is all local. Unless it was asked for, it is left
            // out for the reason that remote memory is: there is no other node.
            (Policy::Interleave, _) if method.policies.is_none() && topology.node_count() == 1 => {
                topology.working_binding(Policy::Remote)
            }
            _ => topology.working_binding(policy),
        };
        let policies = method.policies.clone().unwrap_or(freund::POLICIES.into());
        let mut bindings: Vec<_> = policies.into_iter().map(|p| (p, binding(p))).collect();
        if method.policies.is_none() && bindings.iter().all(|(_, binding)| binding.is_err()) {
            bindings.insert(0, (Policy::Default, Ok(Binding::default())));
        }

        let mut sites = Vec::new();
        for &placement in &method.placements {
            if placement == Placement::File {
                sites.push(Site { placement, policy: Policy::Default, layout: Ok(None) });
                continue;
            }
            let (is_shuffled, huge_pages) = (placement == Placement::Shuffled, method.huge_pages);
            sites.extend(bindings.iter().cloned().map(|(policy, binding)| Site {
                placement,
                policy,
                layout: binding.map(|binding| Some(Layout { is_shuffled, huge_pages, binding })),
            }));
        }
        let layouts: Vec<_> = sites.iter().flat_map(|site| &site.layout).flatten().collect();
        check_room(
            bytes,
            &layouts,
            "ask for fewer --rows, for one --memory policy, or for --placement file",
        )?;
        let numa_nodes = Some(topology.node_count()).filter(|&nodes| nodes > 0);
        Ok(Self { method, host: Host::describe(), cpu, numa_nodes, sites })
    }
}
