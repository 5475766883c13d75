//! `pgscanviz man`: manual pages, from the same definitions as `--help`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::output::{print, tell};
use super::{Cli, Status};
use crate::source::whole_file::WholeFile;
use crate::text::{VERSION, counted, shown};

const EXIT_STATUSES: [(&str, &str); 5] = [
    ("0", "Done, or the output pipe was closed."),
    ("1", "Error."),
    ("2", "Wrong usage, which includes the visualizer without a terminal."),
    ("3", "Done, but pages were damaged or failed their checksum."),
    ("130", "Interrupted."),
];

#[derive(clap::Args)]
pub struct Args {
    /// Write a page for every command into this folder, in place of printing the main one
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Status> {
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    let Some(folder) = &args.out else { return print(&page(&program)?).map(|()| Status::Done) };
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", shown(folder)))?;
    let count = write_pages(&program, folder)?;
    tell(&format!("wrote {} to {}", counted(count, "page"), shown(folder)));
    Ok(Status::Done)
}

/// Returns how many.
fn write_pages(command: &Command, folder: &Path) -> Result<u64> {
    let file = WholeFile::create(&folder.join(Man::new(command.clone()).get_filename()), true)?;
    file.writer()?.write_all(page(command)?.as_bytes()).with_context(|| file.failure())?;
    file.keep()?;
    command.get_subcommands().try_fold(1, |count, inner| Ok(count + write_pages(inner, folder)?))
}

fn page(command: &Command) -> Result<String> {
    // The generator would run the examples together, under the heading EXTRA.
    let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let mut page = Vec::new();
    let man = Man::new(command.clone().after_help(None)).source(format!("pgscanviz {VERSION}"));
    man.render(&mut page)?;
    let mut rest = Roff::new();
    rest.control("SH", ["EXAMPLES"]).control("nf", []);
    examples.lines().skip(1).for_each(|line| _ = rest.text([roman(&line[2..])]));
    rest.control("fi", []).control("SH", ["EXIT STATUS"]);
    for (status, meaning) in EXIT_STATUSES {
        rest.control("TP", []).text([roman(status)]).text([roman(meaning)]);
    }
    rest.to_writer(&mut page)?;
    Ok(String::from_utf8(page)?)
}
