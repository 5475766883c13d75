//! `pgscanviz completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::output::print;
use super::{Cli, Status, choices};

#[derive(clap::Args)]
pub struct Args {
    /// The shell to print a completion script for
    #[arg(value_parser = choices::of::<Shell>())]
    shell: Shell,
}

pub fn run(args: Args) -> Result<Status> {
    // Written to memory first, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "pgscanviz", &mut script);
    print(&String::from_utf8(script)?).map(|()| Status::Done)
}
