//! Making a run on this machine, for a command that prints it.

use std::sync::Arc;

use anyhow::Result;

use crate::progress::Progress;
use crate::run::{Executor, Run, RunSpec, ThisMachine};
use crate::scan::ScanInput;

pub fn execute(input: &Arc<ScanInput>, spec: RunSpec, progress: &Progress) -> Result<Arc<Run>> {
    Executor::new(ThisMachine).execute(input, spec, progress, &mut drop)
}
