//! `.pgpass`: lines of `host:port:database:user:password`, in which `*` matches anything.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::text::{decoded, shown};

/// From the first line that matches. The error says why the file was not used.
pub(super) fn password_in(path: &Path, wanted: [&str; 4]) -> Result<Option<String>> {
    let cannot_read = || format!("{} cannot be read", shown(path));
    let about = fs::metadata(path).with_context(cannot_read)?;
    ensure!(
        about.is_file() && about.permissions().mode() & 0o077 == 0,
        "{} was not used, since only a file that is private counts: run chmod 600 on it",
        shown(path)
    );
    let bytes = fs::read(path).with_context(cannot_read)?;
    let matching = |line: &str| {
        let mut rest = line;
        for wanted in wanted {
            let is_wildcard = rest.starts_with("*:");
            (take_field(&mut rest) == wanted || is_wildcard).then_some(())?;
        }
        Some(take_field(&mut rest))
    };
    Ok(decoded(&bytes).lines().filter(|line| !line.starts_with('#')).find_map(matching))
}

/// Up to a colon. A backslash takes the next character as it is.
fn take_field(rest: &mut &str) -> String {
    let (mut field, mut chars) = (String::new(), rest.chars());
    while let Some(c) = chars.next().filter(|&c| c != ':') {
        field.push(if c == '\\' { chars.next().unwrap_or(c) } else { c });
    }
    *rest = chars.as_str();
    field
}
