//! Keeping passwords on the command line out of whatever repeats it.

use clap::error::ContextValue;

use crate::source::server::looks_like_dsn;

const HIDDEN: &str = "HIDDEN";

/// The program's arguments, each with whether it is a DSN, or may be a stray piece of one.
fn arguments() -> impl Iterator<Item = (String, bool)> {
    let mut is_in_dsn = false;
    std::env::args_os().skip(1).map(move |argument| {
        let argument = argument.to_string_lossy().into_owned();
        let (is_option, value) = match argument.strip_prefix("--") {
            Some(option) => (true, option.split_once('=').map_or("", |(_, value)| value)),
            None => (false, &*argument),
        };
        let may_hold_one = looks_like_dsn(value) || value.to_lowercase().contains("password=");
        is_in_dsn = argument.starts_with("--dsn") || may_hold_one || (is_in_dsn && !is_option);
        let is_secret = is_in_dsn && !value.is_empty();
        (argument, is_secret)
    })
}

pub fn arguments_without_dsn() -> impl Iterator<Item = String> {
    arguments().map(|(argument, is_secret)| match argument.split_once('=') {
        _ if !is_secret => argument,
        Some((option, _)) if option.starts_with("--") => format!("{option}={HIDDEN}"),
        _ => HIDDEN.into(),
    })
}

/// Clap's message for an error, with any DSN that it quotes hidden.
pub fn hidden_in(error: &clap::Error) -> String {
    let secrets = Vec::from_iter(arguments().filter(|(_, is_secret)| *is_secret));
    let quoted = error.context().filter_map(|(_, value)| match value {
        ContextValue::String(text) if !text.starts_with("--") || text.contains('=') => Some(text),
        _ => None,
    });
    let typed = quoted.filter(|text| {
        looks_like_dsn(text) || secrets.iter().any(|(secret, _)| secret.contains(*text))
    });
    typed.fold(error.to_string(), |message, text| {
        message.replace(&format!("{text}'"), &format!("{HIDDEN}'"))
    })
}
