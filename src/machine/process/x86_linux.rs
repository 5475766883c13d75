//! The system calls of x86-64 Linux. `unsupported.rs` has the same names.

use std::ffi::{CStr, c_long, c_uint};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use perf_event::Builder;
use perf_event::events::Raw;
use rustix::process::{Pid, Signal, getpid, getppid, set_parent_process_death_signal};
use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};

use super::instruction::Registers;
use crate::machine::procfs::setting;

pub const IS_SUPPORTED: bool = true;

fn checked(result: c_long) -> io::Result<c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// # Safety
///
/// Each address among the `attributes` is valid for what `command` does with it.
pub unsafe fn bpf(command: i32, attributes: &[u64]) -> io::Result<i32> {
    let (start, bytes) = (attributes.as_ptr(), size_of_val(attributes));
    // SAFETY: by the caller's promise. The kernel takes the attributes that are left out as zeros.
    checked(unsafe { libc::syscall(libc::SYS_bpf, command, start, bytes) }).map(|it| it as i32)
}

pub fn attach_uprobe(
    loaded: &OwnedFd,
    path: &CStr,
    offset: u64,
    is_return: bool,
    only: Option<u32>,
) -> io::Result<OwnedFd> {
    let kind = setting("/sys/bus/event_source/devices/uprobe/type").and_then(|it| it.parse().ok());
    let mut builder =
        Builder::new(Raw::new(is_return.into()).config1(path.as_ptr() as u64).config2(offset));
    builder.attrs_mut().type_ = kind.ok_or(io::ErrorKind::Unsupported)?;
    match only {
        Some(pid) => builder.observe_pid(pid.cast_signed()),
        // An event needs a process or a CPU, but its program runs on every CPU.
        None => builder.any_pid().one_cpu(sched_getcpu()),
    };
    let mut event = builder.build()?;
    event.set_bpf(loaded.as_raw_fd())?;
    event.enable()?;
    // SAFETY: the event gives its descriptor up.
    Ok(unsafe { OwnedFd::from_raw_fd(event.into_raw_fd()) })
}

/// Has the kernel send the command's process `signal` when the thread that starts it ends.
pub fn end_with_this_thread(command: &mut Command, signal: Signal) {
    let parent = getpid();
    let prepare = move || {
        // SAFETY: the default action needs no handler. A shell's background job ignores SIGINT.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
        set_parent_process_death_signal(Some(signal))?;
        (getppid() == Some(parent)).then_some(()).ok_or(io::ErrorKind::Interrupted.into())
    };
    // SAFETY: the closure makes only system calls, which is safe between fork and exec.
    unsafe { command.pre_exec(prepare) };
}

/// A process that this thread has stopped with ptrace. It is killed if this thread ends first.
pub struct Tracee {
    pid: i32,
    /// A signal that arrived, and that the process gets when it next runs.
    signal: i32,
}

impl Tracee {
    pub fn stop(pid: u32) -> io::Result<Self> {
        let mut tracee = Self { pid: pid.cast_signed(), signal: 0 };
        tracee.request(libc::PTRACE_SEIZE, 0, libc::PTRACE_O_EXITKILL as u64)?;
        tracee.request(libc::PTRACE_INTERRUPT, 0, 0)?;
        tracee.wait()?.then_some(tracee).ok_or(io::ErrorKind::NotFound.into())
    }

    /// For the requests that write to no memory of this process.
    fn request(&self, request: c_uint, address: usize, data: u64) -> io::Result<()> {
        // SAFETY: the callers' requests change only the tracee.
        checked(unsafe { libc::ptrace(request, self.pid, address, data) }).map(drop)
    }

    /// Waits for the process to stop. Returns false if it ended.
    fn wait(&mut self) -> io::Result<bool> {
        let mut status = 0;
        // SAFETY: the call writes one integer.
        let mut wait = || unsafe { libc::waitpid(self.pid, &mut status, libc::__WALL) };
        while let Err(error) = checked(wait().into()) {
            (error.kind() == io::ErrorKind::Interrupted).then_some(()).ok_or(error)?;
        }
        let is_event = status >> 16 != 0;
        self.signal = if is_event { 0 } else { libc::WSTOPSIG(status) };
        Ok(libc::WIFSTOPPED(status))
    }

    /// Runs until the process gets `signal`, at `address` if there is one, and keeps that signal
    /// from it. Any other is passed on.
    fn run(
        &mut self,
        request: c_uint,
        signal: i32,
        address: Option<u64>,
    ) -> io::Result<Option<Registers>> {
        loop {
            self.request(request, 0, self.signal as u64)?;
            if !self.wait()? {
                return Ok(None);
            } else if self.signal == signal
                && let registers = self.registers()?
                && address.is_none_or(|it| it == registers.ip)
            {
                self.signal = 0;
                return Ok(Some(registers));
            }
        }
    }

    /// Runs one instruction. Returns `None` if the process has ended.
    pub fn step(&mut self) -> io::Result<Option<Registers>> {
        self.run(libc::PTRACE_SINGLESTEP, libc::SIGTRAP, None)
    }

    /// Runs until the process is about to carry out the instruction at `address`, which it must not
    /// be at now. Returns `None` if it has ended. No breakpoint is left behind.
    ///
    /// The breakpoint is `hlt`, which faults outside the kernel. The kernel would take `int3` for a
    /// uprobe, if any tracer had one at that place for any process.
    pub fn run_to(&mut self, address: u64) -> io::Result<Option<Registers>> {
        const HLT: u64 = 0xf4;
        let mut code = 0_u64;
        // SAFETY: the system call, unlike libc's wrapper, writes the word that it reads to `code`.
        checked(unsafe {
            libc::syscall(libc::SYS_ptrace, libc::PTRACE_PEEKTEXT, self.pid, address, &raw mut code)
        })?;
        self.request(libc::PTRACE_POKETEXT, address as usize, code & !0xff | HLT)?;
        let stopped = self.run(libc::PTRACE_CONT, libc::SIGSEGV, Some(address))?;
        if stopped.is_some() {
            self.request(libc::PTRACE_POKETEXT, address as usize, code)?;
        }
        Ok(stopped)
    }

    fn registers(&self) -> io::Result<Registers> {
        let mut all = MaybeUninit::<libc::user_regs_struct>::zeroed();
        // SAFETY: the call is given room for the whole struct, all of whose fields are integers.
        let it = unsafe {
            checked(libc::ptrace(libc::PTRACE_GETREGS, self.pid, 0, all.as_mut_ptr()))?;
            all.assume_init()
        };
        let general = [
            it.rax, it.rcx, it.rdx, it.rbx, it.rsp, it.rbp, it.rsi, it.rdi, it.r8, it.r9, it.r10,
            it.r11, it.r12, it.r13, it.r14, it.r15,
        ];
        Ok(Registers { general, ip: it.rip, flags: it.eflags, thread_base: it.fs_base })
    }

    /// Lets the process go on, with SIGINT as the first thing that happens to it.
    pub fn interrupt(mut self) {
        self.signal = libc::SIGINT;
    }

    /// Keeps the process and this thread on one CPU. Each step is two switches between them, and
    /// waking another CPU costs several times as much.
    pub fn share_this_cpu(&self) {
        let mut only = CpuSet::new();
        only.set(sched_getcpu());
        [None, Pid::from_raw(self.pid)]
            .into_iter()
            .for_each(|pid| _ = sched_setaffinity(pid, &only));
    }
}

impl Drop for Tracee {
    fn drop(&mut self) {
        // This fails if the process has ended.
        let _ = self.request(libc::PTRACE_DETACH, 0, self.signal as u64);
    }
}
