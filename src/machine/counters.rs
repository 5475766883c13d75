//! The calling thread's performance counters. User mode only.

use super::procfs::Processor;
use super::system::counters as system;
pub use super::types::EventCode;
use super::types::Reading;

/// The counters' names, as `perf stat` spells them. Every array of counts is in this order.
pub const NAMES: [&str; 5] =
    ["task-clock", "cycles", "instructions", "LLC-loads", "LLC-load-misses"];

impl EventCode {
    pub const TASK_CLOCK: Self = Self { kind: 1, config: 1 };
    const CYCLES: Self = Self { kind: 0, config: 0 };
    const INSTRUCTIONS: Self = Self { kind: 0, config: 1 };
    const LLC_LOADS: Self = Self { kind: 3, config: 2 };
    const LLC_LOAD_MISSES: Self = Self { kind: 3, config: 2 | 1 << 16 };

    /// The events of [`NAMES`] on this processor.
    ///
    /// Zen has no generic LLC events: its L3 is counted apart from the cores, for the whole system.
    /// What a core does count, in event 0x43, is where each demand load was filled from. Every
    /// source beyond its own L2 is an LLC load, and every source beyond its own L3 a miss.
    pub fn standard(processor: &Processor) -> [Self; 5] {
        const OWN_L3: u64 = 0x02;
        const MEMORY_OR_OTHER_NODE: u64 = 0x08 | 0x10 | 0x40;
        const OTHER_L3_IN_NODE: u64 = 0x04;
        let beyond_l3 = match (processor.vendor.as_deref(), processor.family) {
            (Some("AuthenticAMD"), Some(0x17)) => Some(MEMORY_OR_OTHER_NODE),
            (Some("AuthenticAMD"), Some(0x19..)) => Some(MEMORY_OR_OTHER_NODE | OTHER_L3_IN_NODE),
            _ => None,
        };
        let fills_from = |sources: u64| Self { kind: 4, config: sources << 8 | 0x43 };
        let [loads, misses] = beyond_l3
            .map_or([Self::LLC_LOADS, Self::LLC_LOAD_MISSES], |beyond| {
                [fills_from(beyond | OWN_L3), fills_from(beyond)]
            });
        [Self::TASK_CLOCK, Self::CYCLES, Self::INSTRUCTIONS, loads, misses]
    }
}

/// What a counter counted over some work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Count {
    pub value: f64,
    /// The kernel shared the hardware among several events, so the value is scaled up.
    pub is_scaled: bool,
}

impl Reading {
    /// The count since `earlier`. `None` if the event was never scheduled on the hardware.
    fn since(self, earlier: Self) -> Option<Count> {
        let (enabled, running) = (self.enabled - earlier.enabled, self.running - earlier.running);
        let value = (self.count - earlier.count) as f64 * enabled as f64 / running as f64;
        (running > 0).then_some(Count { value, is_scaled: running < enabled })
    }
}

/// The open counters. One that could not be opened holds the reason instead.
pub struct Counters {
    all: [Result<system::Counter, String>; 5],
    /// Whether each counter has ever counted: `None` before the first try.
    has_counted: [Option<bool>; 5],
}

impl Counters {
    pub fn standard() -> Self {
        Self::open(EventCode::standard(&Processor::describe()))
    }

    pub fn open(events: [EventCode; 5]) -> Self {
        Self { all: events.map(system::open), has_counted: [None; 5] }
    }

    /// For each counter that could not be opened or has never counted, the reason and the remedy.
    pub fn gaps(&self) -> [Option<String>; 5] {
        const NEVER_RAN: &str = "the kernel never ran this counter, as happens on an efficiency core; \
                                 pin the scan to a performance core with --cpu";
        std::array::from_fn(|n| {
            let idle = (self.has_counted[n] == Some(false)).then(|| NEVER_RAN.into());
            self.all[n].as_ref().err().cloned().or(idle)
        })
    }

    pub fn count<T>(&mut self, work: impl FnOnce() -> T) -> (T, [Option<Count>; 5]) {
        let mut read = || self.all.each_mut().map(|counter| system::read(counter.as_mut().ok()?));
        let before = read();
        let result = work();
        let after = read();
        let counts = std::array::from_fn(|n| after[n]?.since(before[n]?));
        for (has_counted, count) in self.has_counted.iter_mut().zip(&counts) {
            *has_counted = Some(count.is_some() || *has_counted == Some(true));
        }
        (result, counts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_multiplexed_count_is_scaled_and_one_that_never_ran_is_missing() {
        let before = Reading { count: 100, enabled: 1000, running: 900 };
        let since = |count, enabled, running| Reading { count, enabled, running }.since(before);
        assert_eq!(since(150, 1400, 1300), Some(Count { value: 50.0, is_scaled: false }));
        assert_eq!(since(150, 1400, 1000), Some(Count { value: 200.0, is_scaled: true }));
        assert_eq!(since(100, 1400, 900), None);
    }

    #[test]
    fn zen_counts_fills_by_source_and_other_processors_use_the_generic_events() {
        let llc = |vendor: &str, family| {
            let processor =
                Processor { vendor: Some(vendor.into()), family: Some(family), is_virtual: false };
            let [.., loads, misses] = EventCode::standard(&processor);
            [loads, misses].map(|event| (event.kind, event.config))
        };
        assert_eq!(llc("AuthenticAMD", 0x17), [(4, 0x5A43), (4, 0x5843)]);
        assert_eq!(llc("AuthenticAMD", 0x19), [(4, 0x5E43), (4, 0x5C43)]);
        assert_eq!(llc("AuthenticAMD", 0x1A), llc("AuthenticAMD", 0x19));
        assert_eq!(llc("GenuineIntel", 6), [(3, 0x2), (3, 0x1_0002)]);
    }
}
