//! `pgscanviz man`: manual pages, from the same definitions as `--help`.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::output::{notify, print};
use super::{Cli, Status};
use crate::text::{VERSION, counted, shown};
use crate::writing::{self, WholeFile};

const EXIT_STATUSES: [(&str, &str); 6] = [
    ("0", "Done, or the output pipe was closed."),
    ("1", "Error."),
    ("2", "Wrong usage, which includes the visualizer without a terminal."),
    ("3", "Done, but pages were damaged or failed their checksum."),
    ("4", "The scan ran, but its answer cannot be known for certain, so it is withheld."),
    ("130", "Interrupted."),
];

#[derive(clap::Args)]
pub struct Args {
    /// Write a man page for every command into this folder, instead of printing the main page
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace man pages that are already in the folder and differ, as they do after an upgrade
    #[arg(long, requires = "out")]
    force: bool,
}

pub fn run(args: Args) -> Result<Status> {
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    let Some(folder) = &args.out else { return print(&page(&program)?).map(|()| Status::Done) };
    writing::create_folder(folder)?;
    let commands = with_subcommands(&program);
    // No page is kept unless all of them can be written.
    let mut files = Vec::new();
    for command in &commands {
        let (path, page) =
            (folder.join(Man::new((*command).clone()).get_filename()), page(command)?);
        if !(path.is_file() && fs::read(&path).is_ok_and(|existing| existing == page.as_bytes())) {
            let file = WholeFile::create(&path, args.force)?;
            file.writer()?.write_all(page.as_bytes()).with_context(|| file.failure())?;
            files.push(file);
        }
    }
    files.into_iter().try_for_each(WholeFile::keep)?;
    notify(&format!("wrote {} to {}", counted(commands.len() as u64, "page"), shown(folder)));
    Ok(Status::Done)
}

fn with_subcommands(command: &Command) -> Vec<&Command> {
    [command].into_iter().chain(command.get_subcommands().flat_map(with_subcommands)).collect()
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
