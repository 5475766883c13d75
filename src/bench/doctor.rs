//! What this machine can measure, found by trying each thing, and how to enable the rest.

use std::io::Write;
use std::thread;
use std::time::Duration;

use serde::Serialize;

use super::cache::measure_waits;
use crate::capture;
use crate::machine::counters::{self, Counters};
use crate::machine::cpu::{CAN_PREFETCH, CacheLine};
use crate::machine::host::{self, CpuUse};
use crate::machine::lanes::Kernel;
use crate::machine::load_clock::LoadClock;
use crate::machine::numa::{self, Policy, Topology};
use crate::machine::os::Ring;
use crate::machine::{IS_PORTABLE, lacks, memory, os};
use crate::progress::Progress;
use crate::scan::ScanInput;
use crate::scan::seq::STRATEGIES;
use crate::source::table::Table;
use crate::source::table_cache::TableCache;
use crate::text::{printable, size};
use crate::writing::scratch_file_in;

/// The size of a trial area: several huge pages, so that an interleaving shows.
const TRIAL_BYTES: usize = 32 << 20;
const WATCH_LOAD_FOR: Duration = Duration::from_millis(300);
/// The load from other programs, in cores, above which a benchmark is disturbed.
pub const BUSY: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum State {
    #[serde(rename = "ok")]
    Works,
    /// It can be measured, but less well than it could be.
    #[serde(rename = "warning")]
    Warning,
    #[serde(rename = "n/a")]
    Missing,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: String,
    pub state: State,
    /// What was found and, unless it works, the remedy.
    pub detail: String,
}

fn check(name: &str, otherwise: State, found: Result<String, String>) -> Check {
    let state = if found.is_ok() { State::Works } else { otherwise };
    Check { name: name.into(), state, detail: found.unwrap_or_else(|reason| reason) }
}

fn of_linux(name: &str, otherwise: State, find: impl FnOnce() -> Result<String, String>) -> Check {
    if IS_PORTABLE {
        check(name, State::Missing, Err(lacks("it")))
    } else {
        check(name, otherwise, find())
    }
}

/// Tries each facility. This pins the calling thread.
pub fn examine() -> Vec<Check> {
    use State::{Missing, Warning};
    let build = if cfg!(debug_assertions) {
        Err("a debug build, whose times mean little; use cargo run --release".into())
    } else {
        Ok("optimized".into())
    };
    let kernels: Vec<_> = Kernel::available().into_iter().map(Kernel::name).collect();
    let cpu = os::pin_this_thread(None);
    let pinning =
        cpu.clone().map(|cpu| format!("this thread is on CPU {cpu}; --cpu chooses another"));
    let prefetch = CAN_PREFETCH.then(|| "this CPU's instruction is used".into());
    let mut checks = vec![
        check("build", Warning, build),
        check("simd kernels", Missing, Ok(kernels.join(", "))),
        check("prefetch", Missing, prefetch.ok_or("it needs x86-64 or aarch64".into())),
        check("cache line", Warning, cache_line()),
        check("pinning", Missing, pinning),
        of_linux("load", Warning, load),
        of_linux("CPU frequency", Warning, frequency),
    ];
    let mut counters = Counters::standard();
    let (calibration, counts) = counters.count(cache_map);
    for ((name, gap), count) in counters::NAMES.into_iter().zip(counters.gaps()).zip(counts) {
        let counted = count.map(|_| "counted through perf_event_open".to_owned());
        let idle =
            "it opens, but never gets a turn; stop other profilers, or set kernel.nmi_watchdog=0";
        checks.push(check(name, Missing, counted.ok_or(gap.unwrap_or(idle.into()))));
    }
    checks.push(check("timed loads", Missing, calibration.map_err(|error| error.to_string())));
    checks.push(of_linux("huge pages", Missing, huge_pages));
    let topology = Topology::seen_from(cpu.unwrap_or(0));
    for policy in [Policy::Local, Policy::Remote, Policy::Interleave] {
        checks.push(check(
            &format!("{} memory", policy.name()),
            Missing,
            landing(&topology, policy),
        ));
    }
    checks.push(of_linux("cold runs", Missing, cold_runs));
    let advice = os::TAKES_ADVICE.then(|| "bitmap scans call posix_fadvise".into());
    let placeholder = lacks("it") + "; Workers and the lessons use a simulated read delay";
    checks.push(check("advice", Missing, advice.ok_or(placeholder)));
    let ring = Ring::new(1).map(|_| "a ring was set up, so --io-method io_uring works".into());
    checks.push(check("io_uring", Missing, ring));
    let of_server = |name, attempt: fn() -> anyhow::Result<()>, words: &str| {
        let found = capture::require_platform().and_then(|()| attempt());
        check(name, Missing, found.map(|()| words.into()).map_err(|error| error.to_string()))
    };
    checks.extend([
        of_server(
            "server pages",
            capture::page::require_ptrace,
            "a child process was stopped with ptrace, so a real server's page can be stepped",
        ),
        of_server(
            "server runs",
            capture::run::require_privileges,
            "an eBPF probe was set, so a real server's run can be traced",
        ),
    ]);
    let room = host::available_memory().map(|bytes| format!("{} for private copies", size(bytes)));
    checks.push(of_linux("free memory", Missing, || room.ok_or("the kernel does not say".into())));
    checks
}

/// Tries the single timed loads that a cache map is made of, with their controls.
fn cache_map() -> anyhow::Result<String> {
    let clock = LoadClock::new().map_err(anyhow::Error::msg)?;
    let input = ScanInput::counting(Table::large(5000).in_memory()?)?;
    let plans = [(&STRATEGIES[0]).into()];
    let (calibration, _) = measure_waits(clock, &input, &plans, &Progress::default())?;
    Ok(format!("cache maps can be measured: {}", calibration.text()))
}

fn cache_line() -> Result<String, String> {
    let used = CacheLine::here().bytes() as u64;
    match host::cache_line() {
        Some(told) if told == used => Ok(format!("{told} bytes")),
        Some(told) => Err(format!("{told} bytes, for which the scans go by {used}")),
        None => Err(format!(
            "the system does not say, so {used} bytes is assumed; --cache-line sets it"
        )),
    }
}

fn load() -> Result<String, String> {
    let before = CpuUse::now();
    thread::sleep(WATCH_LOAD_FOR);
    let (before, after) = before.zip(CpuUse::now()).ok_or("the kernel does not say")?;
    let cores =
        (after.busy + after.stolen - before.busy - before.stolen) / WATCH_LOAD_FOR.as_secs_f64();
    if cores > BUSY {
        Err(format!("other programs are using {cores:.1} cores; stop them before a benchmark"))
    } else {
        Ok("other programs are quiet".into())
    }
}

fn frequency() -> Result<String, String> {
    match host::setting("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor").as_deref() {
        None => Ok("not under this system's control".into()),
        Some("performance") => Ok("the governor is performance".into()),
        Some(other) => Err(format!(
            "the governor is {}, so speed may vary; run cpupower frequency-set -g performance",
            printable(other)
        )),
    }
}

/// Tries the disk that the benchmarks' tables go to, in the nearest folder that exists.
fn cold_runs() -> Result<String, String> {
    let table_cache = TableCache::new(None).map_err(|error| error.to_string())?;
    let folder = table_cache
        .folder()
        .ancestors()
        .find(|folder| folder.is_dir())
        .unwrap_or(table_cache.folder());
    let trial = scratch_file_in(folder)
        .and_then(|mut file| Ok(file.write_all(&[1; 1 << 16]).map(|()| file)?));
    let trial =
        trial.map_err(|error| format!("the cache folder takes no file: {error}; use --dir"))?;
    os::evict(&[&trial], 0)?;
    Ok("a trial file in the cache folder left the OS cache".into())
}

fn huge_pages() -> Result<String, String> {
    let mut area = memory::private_area(TRIAL_BYTES, true).map_err(|error| error.to_string())?;
    area.fill(1);
    match memory::huge_page_share(&area).ok_or("the kernel does not say")? {
        0.0 => Err(
            "a trial copy got none; write madvise to /sys/kernel/mm/transparent_hugepage/enabled"
                .into(),
        ),
        share => Ok(format!("{:.0}% of a trial copy got them", share * 100.0)),
    }
}

fn landing(topology: &Topology, policy: Policy) -> Result<String, String> {
    let binding = topology.working_binding(policy)?;
    let mut area = memory::private_area(TRIAL_BYTES, false).map_err(|error| error.to_string())?;
    binding.apply(&mut area).map_err(|error| format!("mbind failed: {error}"))?;
    area.fill(1);
    let shares = numa::shares_of(&area).ok_or("move_pages will not say where pages landed")?;
    let landed = format!("a trial copy landed {}", numa::shares_text(&shares));
    if binding.is_met_by(&shares) {
        Ok(landed)
    } else {
        Err(landed + ", not as asked; free some memory")
    }
}
