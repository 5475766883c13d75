//! `pgscanviz doctor`.

use anyhow::Result;
use serde_json::json;

use super::Status;
use super::output::{Format, FormatOption, print, print_csv, print_json};
use crate::bench::doctor::{Check, examine};
use crate::machine::host::Host;
use crate::text::{JSON_FORMAT, VERSION, field, hanging, with_header};

pub fn run(output: FormatOption) -> Result<Status> {
    let host = Host::describe();
    let checks = examine();
    let cells =
        |check: &Check| [check.name.clone(), field(&json!(check.state)), check.detail.clone()];
    match output.format {
        Format::Json => print_json(
            &json!({ "format": JSON_FORMAT, "version": VERSION, "machine": host, "checks": checks }),
        )?,
        Format::Csv => {
            print_csv(with_header(["name", "state", "detail"], checks.iter().map(cells)))?
        }
        Format::Table => {
            let line = |[name, state, detail]: [String; 3]| {
                hanging(&format!("{state:<8}{name:<19}"), &detail, 80)
            };
            let lines: String = checks.iter().map(cells).map(line).collect();
            print(&format!("pgscanviz {VERSION}, measured on\n{}\n\n{lines}", host.text()))?
        }
    }
    Ok(Status::Done)
}
