//! The code against the rules of docs/architecture.md.

use std::path::{Path, PathBuf};

use crate::support::in_repository;

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// Each file's layer, its path within `src`, and its code without comments.
fn sources() -> Vec<(String, PathBuf, String)> {
    let root = in_repository("src");
    let describe = |file: PathBuf| {
        let text = std::fs::read_to_string(&file).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        let path = file.strip_prefix(&root).unwrap().to_owned();
        let top = path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs").to_owned();
        (top, path, Vec::from_iter(code).join("\n"))
    };
    let files = rust_files(&root).into_iter().map(describe);
    files.filter(|(layer, ..)| !["lib", "main"].contains(&layer.as_str())).collect()
}

/// From the top down, as the manual's table lists them.
fn layers() -> Vec<String> {
    let manual = std::fs::read_to_string(in_repository("docs/architecture.md")).unwrap();
    let rows = manual.lines().skip_while(|line| !line.starts_with("| In `src/`")).skip(2);
    let names = rows.map_while(|row| row.split('`').nth(1));
    names.map(|name| name.trim_end_matches('/').trim_end_matches(".rs").to_owned()).collect()
}

/// The word after each `crate::`. That of `crate::{a, b}` is empty.
fn imported(code: &str) -> impl Iterator<Item = &str> {
    let is_end = |c: char| !c.is_alphanumeric() && c != '_';
    code.split("crate::").skip(1).map(move |rest| rest.split(is_end).next().unwrap())
}

#[test]
fn imports_point_down_the_layers() {
    let (layers, mut count) = (layers(), 0);
    for (layer, path, code) in sources() {
        let rank = |name: &str| {
            let found = layers.iter().position(|it| it == name);
            found.unwrap_or_else(|| panic!("{path:?}: {name:?} is not in the table of layers"))
        };
        for other in imported(&code) {
            assert!(rank(other) >= rank(&layer), "{path:?} imports {other}, which is above it");
            count += 1;
        }
        let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
        let to_the_root = "super::".repeat(depth);
        let outside_tests = code.split("#[cfg(test)]").next().unwrap();
        assert!(!outside_tests.contains(&to_the_root), "{path:?} leaves its layer by `super`");
    }
    assert!(count > 500, "only {count} imports were found");
}

#[test]
fn each_power_stays_in_its_layers() {
    let rules: [(&[&str], &[&str]); 4] = [
        (&["unsafe ", "unsafe_code", "libc::", "memmap2::MmapOptions"], &["machine"]),
        (&["target_os", "target_arch", "feature = \"portable\""], &["machine"]),
        (&["clap::Args", "clap::Parser"], &["cli"]),
        (&["println!", " io::stdout", "(io::stdout", "crossterm::terminal"], &["cli", "terminal"]),
    ];
    for (layer, path, code) in sources() {
        for (words, layers) in rules {
            let found = words.iter().find(|word| code.contains(**word));
            assert!(found.is_none() || layers.contains(&layer.as_str()), "{path:?} has {found:?}");
        }
        let is_impure = ["Instant", "thread::", "std::fs"].iter().any(|word| code.contains(word));
        assert!(layer != "ui" || !is_impure, "{path:?} has a clock, a thread or a file");
    }
}

#[test]
fn only_the_writing_layer_makes_or_removes_files() {
    let writers = [
        "tempfile::",
        " File::create",
        "(File::create",
        "::File::create",
        "fs::write",
        "fs::remove",
        "fs::create_dir",
        "fs::rename",
        "fs::copy",
        ".write(true)",
        "process::Command",
    ];
    for (_, path, code) in sources().into_iter().filter(|(layer, ..)| layer != "writing") {
        let outside_tests = code.split("#[cfg(test)]").next().unwrap();
        let found = writers.iter().find(|word| outside_tests.contains(**word));
        assert!(found.is_none(), "{path:?} has {found:?}");
    }
}
