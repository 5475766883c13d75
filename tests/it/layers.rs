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

/// The layer after each `crate::`, and each one in the list of a `crate::{a, b}`.
fn imported(code: &str) -> impl Iterator<Item = &str> {
    let paths = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => Vec::from_iter(list.split('}').next().unwrap().split(',')),
        None => vec![rest],
    });
    paths.filter_map(|path| words(path).next())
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
    ];
    for (_, path, code) in sources().into_iter().filter(|(layer, ..)| layer != "writing") {
        let outside_tests = without_tests(&code);
        let found = writers.iter().find(|word| outside_tests.contains(**word));
        assert!(found.is_none(), "{path:?} has {found:?}");
    }
}

#[test]
fn only_a_private_clusters_programs_and_ffmpeg_are_started() {
    let starts =
        |(_, _, code): &&(_, PathBuf, String)| without_tests(code).contains("Command::new");
    let mut files = Vec::from_iter(sources().iter().filter(starts).map(|it| it.1.clone()));
    files.sort();
    let allowed = ["capture/cluster/build.rs", "export/ffmpeg.rs", "machine/process/child.rs"];
    assert_eq!(files, allowed.map(PathBuf::from));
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
            Some("self") => {}
            Some("super") => {
                words(prefix).filter(|it| *it == "super").for_each(|_| _ = module.pop())
            }
            _ => continue,
        }
        module.extend(
            words(prefix).filter(|it| !["crate", "self", "super"].contains(it)).map(String::from),
        );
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
    // Maps `folder::Item` to `folder::file::Item`, so that a re-export hides no circle.
    let mut re_exports = BTreeMap::new();
    for (_, path, code) in &sources {
        let own = module_of(path);
        for item in imported_modules(path, without_tests(code)) {
            if item.starts_with(&own) && item.len() > own.len() + 1 {
                re_exports.insert([&own, &item[item.len() - 1..]].concat(), item);
            }
        }
    }
    let mut edges = BTreeSet::new();
    for (_, path, code) in &sources {
        let own = module_of(path);
        for other in imported_modules(path, without_tests(code)) {
            let other = re_exports.get(&other).unwrap_or(&other);
            // The two siblings, under the nearest folder that holds both.
            let Some(depth) = own.iter().zip(other).position(|(a, b)| a != b) else { continue };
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
const FILE_WORDS: [&str; 9] = [
    "fs",
    "OpenOptions",
    "exists",
    "metadata",
    "symlink_metadata",
    "read_dir",
    "is_file",
    "is_dir",
    "canonicalize",
];

/// Every other piece between quotes is a string, whose words are only text.
fn without_strings(code: &str) -> String {
    let code = code.replace("\\\\", "").replace("'\"'", "").replace("\\\"", "");
    String::from_iter(code.split('"').step_by(2))
}

/// The bodies of the functions, under each way of calling them: `Type::name` and `.name` for a
/// method, and `name` for a free function.
fn functions() -> BTreeMap<String, Vec<(String, String)>> {
    let mut functions = BTreeMap::<_, Vec<_>>::new();
    for (.., code) in sources() {
        let code = without_strings(without_tests(&code));
        let (lines, mut owner) = (Vec::from_iter(code.lines()), "");
        for (number, line) in lines.iter().enumerate() {
            if line.starts_with("impl") {
                let head = line.rsplit(" for ").next().unwrap();
                let is_type = |word: &&str| word.len() > 1 && word.starts_with(char::is_uppercase);
                owner = words(head).find(is_type).unwrap_or_default();
            }
            let Some(name) = words(line).skip_while(|word| *word != "fn").nth(1) else { continue };
            if !line.ends_with(['{', '(']) || !line.contains("fn ") {
                continue;
            }
            let indent = &line[..line.len() - line.trim_start().len()];
            let is_inside = |line: &&&str| line.strip_prefix(indent) != Some("}");
            let body = String::from_iter(lines[number + 1..].iter().take_while(is_inside).copied());
            let keys = match indent {
                "" => vec![name.to_owned()],
                _ => vec![format!("{owner}::{name}"), format!(".{name}")],
            };
            for key in keys {
                functions.entry(key).or_default().push((owner.to_owned(), body.clone()));
            }
        }
    }
    functions
}

/// What `code`, within an `impl` of `owner`, calls, as keys of [`functions`]. A method of one word
/// is left out unless its type is known, since the standard library has many such names.
fn calls(code: &str, owner: &str) -> Vec<String> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let call = |(end, _)| {
        let before = code[..end].trim_end_matches(is_name);
        let name = &code[before.len()..end];
        let path = before.strip_suffix("::").and_then(|path| words(path).last());
        match path {
            _ if before.ends_with("self.") => Some(format!("{owner}::{name}")),
            _ if before.ends_with('.') => name.contains('_').then(|| format!(".{name}")),
            _ if before.ends_with("fn ") || code.contains(&format!("let {name} = |")) => None,
            Some("Self") => Some(format!("{owner}::{name}")),
            Some(of) if of.starts_with(char::is_uppercase) => Some(format!("{of}::{name}")),
            _ => Some(name.to_owned()),
        }
    };
    code.match_indices('(').filter_map(call).collect()
}

/// `File` is matched as a call and not as a word, since `Placement::File` opens nothing.
fn reaches_file(call: &str, reaching: &BTreeSet<String>) -> bool {
    call.starts_with("File::") || reaching.contains(call)
}

/// Calls are matched by name, so a name counts only if every function of that name reaches a file.
#[test]
fn the_screens_reach_no_file_even_through_another_layer() {
    let (functions, mut reaching) = (functions(), BTreeSet::new());
    loop {
        let reaches = |(owner, body): &(String, String)| {
            words(body).any(|word| FILE_WORDS.contains(&word))
                || calls(body, owner).iter().any(|call| reaches_file(call, &reaching))
        };
        let found = functions.iter().filter(|(name, bodies)| {
            let delegates = |(owner, body): &(String, String)| calls(body, owner).contains(name);
            bodies.iter().any(reaches) && bodies.iter().all(|it| reaches(it) || delegates(it))
        });
        let found = BTreeSet::from_iter(found.map(|(name, _)| name.clone()));
        if std::mem::replace(&mut reaching, found).len() == reaching.len() {
            break;
        }
    }
    for known in ["Source::open", "Grid::missing_bytes", ".missing_bytes", "is_trace"] {
        assert!(reaching.contains(known), "{known} should be among {reaching:?}");
    }
    let others = ["Path", "PathBuf", "io", "env", "Instant", "SystemTime", "thread", "writing"];
    let mut found = Vec::new();
    for (_, path, code) in sources().into_iter().filter(|(layer, ..)| layer == "ui") {
        let code = without_strings(&code).replace("scan::io", "scan");
        let words = words(&code).filter(|word| FILE_WORDS.contains(word) || others.contains(word));
        let calls = calls(&code, "").into_iter().filter(|call| reaches_file(call, &reaching));
        found.extend(words.map(String::from).chain(calls).map(|name| (path.clone(), name)));
    }
    assert!(found.is_empty(), "these use a file, a clock or a thread: {found:?}");
}
