//! The code against the rules of docs/architecture.md.

use std::collections::{BTreeMap, BTreeSet};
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
        let outside_tests = without_tests(&code);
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
        let outside_tests = without_tests(&code);
        let found = writers.iter().find(|word| outside_tests.contains(**word));
        assert!(found.is_none(), "{path:?} has {found:?}");
    }
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn without_tests(code: &str) -> &str {
    code.split("#[cfg(test)]").next().unwrap()
}

/// The modules that a file imports, each as its path from the crate's root.
fn imported_modules(path: &Path, code: &str) -> Vec<Vec<String>> {
    let mut imports = Vec::new();
    for statement in code.split("use ").skip(1).filter_map(|rest| rest.split_once(';')) {
        let (prefix, list) = statement.0.split_once('{').unwrap_or((statement.0, ""));
        let mut module = module_of(path);
        match words(prefix).next() {
            Some("crate") => module.clear(),
            Some("super") => {
                words(prefix).filter(|it| *it == "super").for_each(|_| _ = module.pop())
            }
            _ => continue,
        }
        module
            .extend(words(prefix).filter(|it| !["crate", "super"].contains(it)).map(String::from));
        let listed = list.split(',').filter_map(|item| words(item).next());
        imports.extend(listed.map(|name| [module.clone(), vec![name.into()]].concat()));
        imports.push(module);
    }
    imports
}

fn module_of(path: &Path) -> Vec<String> {
    let path = path.with_extension("");
    path.iter().map(|part| part.to_str().unwrap().to_owned()).filter(|it| it != "mod").collect()
}

#[test]
fn the_modules_of_a_folder_import_each_other_in_no_circle() {
    let sources = sources();
    let modules = BTreeSet::from_iter(sources.iter().map(|(_, path, _)| module_of(path)));
    let mut edges = BTreeSet::new();
    for (_, path, code) in &sources {
        let own = module_of(path);
        for other in imported_modules(path, without_tests(code)) {
            // The two siblings, under the nearest folder that holds both.
            let Some(depth) = own.iter().zip(&other).position(|(a, b)| a != b) else { continue };
            if modules.contains(&other[..=depth]) {
                edges.insert((own[..=depth].join("::"), other[..=depth].join("::")));
            }
        }
    }
    assert!(edges.len() > 300, "only {} imports were found", edges.len());
    // A module that imports nothing more, or that nothing more imports, is in no circle.
    loop {
        let (importers, imported): (BTreeSet<_>, BTreeSet<_>) = edges.iter().cloned().unzip();
        let before = edges.len();
        edges.retain(|(from, to)| imported.contains(from) && importers.contains(to));
        if edges.len() == before {
            break;
        }
    }
    assert!(edges.is_empty(), "these imports form circles: {edges:#?}");
}

/// Words that only code which reaches a file uses.
const FILE_WORDS: [&str; 10] = [
    "fs",
    "File",
    "OpenOptions",
    "exists",
    "metadata",
    "symlink_metadata",
    "read_dir",
    "is_file",
    "is_dir",
    "canonicalize",
];

/// The body of each function, under its name and under `Type::name`.
fn functions() -> BTreeMap<String, Vec<String>> {
    let mut functions = BTreeMap::<_, Vec<_>>::new();
    for (.., code) in sources() {
        let (lines, mut owner) = (Vec::from_iter(without_tests(&code).lines()), "");
        for (number, line) in lines.iter().enumerate() {
            if line.starts_with("impl") {
                let types =
                    words(line).filter(|it| it.len() > 1 && it.starts_with(char::is_uppercase));
                owner = types.last().unwrap_or_default();
            }
            let Some(name) = words(line).skip_while(|word| *word != "fn").nth(1) else { continue };
            let indent = &line[..line.len() - line.trim_start().len()];
            let is_inside = |line: &&&str| line.strip_prefix(indent) != Some("}");
            let body = String::from_iter(lines[number..].iter().take_while(is_inside).copied());
            if line.ends_with(['{', '(']) && !line.contains("fn(") {
                functions.entry(format!("{owner}::{name}")).or_default().push(body.clone());
                functions.entry(name.to_owned()).or_default().push(body);
            }
        }
    }
    functions
}

/// The first of `names` that `code` calls.
fn first_call<'a>(code: &str, names: &'a BTreeSet<String>) -> Option<&'a String> {
    names.iter().find(|name| {
        let mut starts = code.match_indices(name.as_str()).map(|(start, _)| start);
        starts.any(|start| {
            let (before, after) = (&code[..start], &code[start + name.len()..]);
            after.starts_with('(') && before.ends_with([' ', '.', ':', '(', '!', '&'])
        })
    })
}

/// Calls are matched by name, so a name counts only if every function of that name reaches a file.
#[test]
fn the_screens_reach_no_file_even_through_another_layer() {
    let (functions, mut reaching) = (functions(), BTreeSet::new());
    loop {
        let reaches = |body: &String| {
            words(body).any(|it| FILE_WORDS.contains(&it)) || first_call(body, &reaching).is_some()
        };
        let found = functions.iter().filter(|(_, bodies)| bodies.iter().all(reaches));
        let found = BTreeSet::from_iter(found.map(|(name, _)| name.clone()));
        if std::mem::replace(&mut reaching, found).len() == reaching.len() {
            break;
        }
    }
    for known in ["Source::open", "Grid::missing_bytes", "missing_bytes", "is_trace"] {
        assert!(reaching.contains(known), "{known} should be among {reaching:?}");
    }
    let others = ["Path", "PathBuf", "io", "env", "Instant", "SystemTime", "thread", "writing"];
    for (_, path, code) in sources().into_iter().filter(|(layer, ..)| layer == "ui") {
        // Every other piece between quotes is a string, whose words are only text.
        let code =
            String::from_iter(code.replace("'\"'", "").replace("\\\"", "").split('"').step_by(2));
        let word = words(&code).find(|word| FILE_WORDS.contains(word) || others.contains(word));
        assert_eq!(word, None, "{path:?} uses a file, a clock or a thread");
        assert_eq!(first_call(&code, &reaching), None, "{path:?} reaches a file");
    }
}
