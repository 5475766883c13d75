//! The tables that `--sample` opens.

use anyhow::Result;
use clap::builder::PossibleValue;

use super::choices::Choice;
use crate::source::samples::{SAMPLES, Sample};
use crate::source::{Blocks, Source};
use crate::trace_file::{STAGES, Stage};

#[derive(Clone, Copy)]
pub enum Bundled {
    Table(&'static Sample),
    Stage(&'static Stage),
}

impl Bundled {
    pub fn choices() -> Choice<Self> {
        let all = SAMPLES.iter().map(Self::Table).chain(STAGES.iter().map(Self::Stage));
        let choice = |it: Self| (PossibleValue::new(it.name()).help(it.summary()), it);
        Choice(all.map(choice).collect())
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Table(sample) => sample.name,
            Self::Stage(stage) => stage.name,
        }
    }

    fn summary(self) -> &'static str {
        match self {
            Self::Table(sample) => sample.summary,
            Self::Stage(stage) => stage.summary,
        }
    }

    pub fn open(self, blocks: Option<&Blocks>) -> Result<Source> {
        match self {
            Self::Table(sample) => sample.open()?.within(blocks),
            Self::Stage(stage) => stage.open(blocks),
        }
    }
}
