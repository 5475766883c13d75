//! What the commands that take over the terminal share.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;

use super::look_options::LookOptions;
use super::output::notify;
use super::tracing::PrivacyOption;
use super::{Status, UsageError, choices};
use crate::export::Format;
use crate::lesson::App;
use crate::look::{Depth, Look};
use crate::run::Executor;
use crate::terminal::{self, Recorder, Session};
use crate::text::shown;

#[derive(clap::Args)]
pub struct LiveOptions {
    #[command(flatten)]
    pub look: LookOptions,
    /// The format that the R key records in
    #[arg(long, value_name = "FORMAT", default_value = "gif", help_heading = "Saving")]
    #[arg(value_parser = choices::moving_format())]
    record_as: Format,
    /// Where the R and P keys put their files
    #[arg(long, value_name = "DIR", default_value = ".", help_heading = "Saving")]
    record_in: PathBuf,
    #[command(flatten)]
    pub privacy: PrivacyOption,
}

/// Fails without a terminal. If a page is piped in, keys come from the terminal itself.
pub fn require_terminal(has_piped_page: bool) -> Result<(), UsageError> {
    let problem = "the visualizer needs a terminal; tables, inspect, scan, bitmap, capture and bench print text, \
                   and record writes a file (see --help)";
    let has_keys = io::stdin().is_terminal() || has_piped_page;
    (io::stdout().is_terminal() && has_keys).then_some(()).ok_or_else(|| UsageError(problem.into()))
}

impl LiveOptions {
    /// Shows `app` until it ends, even by a signal. `afterwards` runs once the terminal is
    /// restored.
    pub fn show(
        &self,
        mut app: App,
        executor: Executor,
        afterwards: impl FnOnce() -> Result<()>,
    ) -> Result<Status> {
        if self.look.presenter {
            app.present();
        }
        let look = self.look.for_terminal();
        let depth = if look.depth == Depth::None { Depth::None } else { Depth::Full };
        let recorded = Look { depth, paints_background: true, ..look };
        let mut recorder = Recorder::new(
            self.record_in.clone(),
            self.record_as,
            recorded,
            self.privacy.redaction(),
        );
        let ending = terminal::run(
            Session { app, executor, look, has_mouse: !self.look.no_mouse },
            &mut recorder,
        );
        recorder.saved.iter().for_each(|path| notify(&format!("saved {}", shown(path))));
        afterwards()?;
        if let Some(ending) = ending? {
            ending.terminate();
        }
        Ok(Status::Done)
    }
}
