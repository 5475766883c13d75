//! Where the results of the screens' jobs come from: this machine, a seeded run, or a saved trace.

mod perform;

use std::sync::Arc;

pub use self::perform::perform;
use crate::machine::cpu::CacheLine;
use crate::machine::lanes::Kernel;
use crate::scan::Scene;
use crate::scan::bitmap::STAND_IN_READ_DELAY;
use crate::source::table::Table;
use crate::ui::{Absent, Job, News, Setup, Task};

/// Enough for chunks of four blocks, whatever the size of this machine's cache.
const SEEDED_LARGE_ROWS: u64 = 1_500_000;
const WITHHELD: &str = "not timed without --measure";

pub trait Runner: Send + Sync {
    /// On the calling thread, which an experiment pins.
    fn run(&self, job: &Job, tell: &mut dyn FnMut(News));
}

/// Runs and times everything on this machine.
pub struct Measuring;

impl Runner for Measuring {
    fn run(&self, job: &Job, tell: &mut dyn FnMut(News)) {
        perform(job, tell);
    }
}

/// Times nothing, so that with [`Start::seeded`] it gives the same news on any machine.
pub struct Untimed;

impl Runner for Untimed {
    fn run(&self, job: &Job, tell: &mut dyn FnMut(News)) {
        match job.task {
            Task::TimeStrategies(_)
            | Task::TimeLoads(..)
            | Task::Grid(_)
            | Task::Experiment { .. } => {
                tell(job.task.failed(Absent(WITHHELD.into()).into()));
            }
            _ => perform(job, tell),
        }
    }
}

pub type SharedRunner = Arc<dyn Runner>;

/// All that the screens open on.
#[derive(Clone)]
pub struct Start {
    pub scene: Scene,
    pub setup: Setup,
}

impl Start {
    pub fn all_seeded(starts: &[Option<Self>]) -> Vec<Option<Self>> {
        starts.iter().map(|start| start.clone().map(Self::seeded)).collect()
    }

    /// Without all that depends on the machine or on its threads' timing.
    pub fn seeded(mut self) -> Self {
        self.scene.subject.kernel = Kernel::Portable;
        self.scene.subject.cache_line = CacheLine::Usual;
        for side in self.setup.bitmap.sides.iter_mut().filter(|side| side.schedule_seed.is_none()) {
            side.schedule_seed = Some(1);
            if side.read_delay.is_zero() {
                side.read_delay = STAND_IN_READ_DELAY;
            }
        }
        (self.setup.cores, self.setup.large) = (None, Table::large(SEEDED_LARGE_ROWS));
        self.setup.grid = Err(WITHHELD.into());
        self
    }
}
