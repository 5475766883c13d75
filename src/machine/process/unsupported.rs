//! The replacement for `x86_linux.rs` on any other system, where no server is started or watched.

use std::ffi::CStr;
use std::io::{self, ErrorKind::Unsupported};
use std::os::fd::OwnedFd;
use std::process::Command;

use rustix::process::Signal;

use super::instruction::Registers;

pub const IS_SUPPORTED: bool = false;

/// # Safety
///
/// None is needed here.
pub unsafe fn bpf(_command: i32, _attributes: &[u64]) -> io::Result<i32> {
    Err(Unsupported.into())
}

pub fn attach_uprobe(
    _: &OwnedFd,
    _: &CStr,
    _: u64,
    _: bool,
    _: Option<u32>,
) -> io::Result<OwnedFd> {
    Err(Unsupported.into())
}

pub fn end_with_this_thread(_: &mut Command, _: Signal) {}

pub enum Tracee {}

impl Tracee {
    pub fn stop(_pid: u32) -> io::Result<Self> {
        Err(Unsupported.into())
    }

    pub fn step(&mut self) -> io::Result<Option<Registers>> {
        match *self {}
    }

    pub fn run_to(&mut self, _address: u64) -> io::Result<Option<Registers>> {
        match *self {}
    }

    pub fn interrupt(self) {}

    pub fn share_this_cpu(&self) {}
}
