//! The keys that a step presses, as words.

use crossterm::event::KeyCode::{self, *};

use super::mistake::suggestion;

const MAX_KEYS: usize = 1000;

const NAMES: [(&str, KeyCode); 19] = [
    ("space", Char(' ')),
    ("enter", Enter),
    ("esc", Esc),
    ("tab", Tab),
    ("backspace", Backspace),
    ("left", Left),
    ("right", Right),
    ("up", Up),
    ("down", Down),
    ("home", Home),
    ("end", End),
    ("pgup", PageUp),
    ("pgdn", PageDown),
    ("pageup", PageUp),
    ("pagedown", PageDown),
    ("←", Left),
    ("→", Right),
    ("↑", Up),
    ("↓", Down),
];

/// A word is a key, a key's name, either with `*3` after it, or `'text'` to type.
pub(super) fn parse(text: &str) -> Result<Vec<KeyCode>, String> {
    let mut keys = Vec::new();
    for word in text.split_whitespace() {
        let repeated = word.rsplit_once('*').filter(|(key, _)| !key.is_empty());
        let repeated = repeated.and_then(|(key, times)| Some((key, times.parse().ok()?)));
        let (name, times): (_, usize) = repeated.unwrap_or((word, 1));
        match word.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
            Some(typed) => keys.extend(typed.chars().map(Char)),
            None => keys.extend(std::iter::repeat_n(named(name)?, times.min(MAX_KEYS + 1))),
        }
        if keys.len() > MAX_KEYS {
            return Err(format!("a step presses at most {MAX_KEYS} keys; seek goes to any place"));
        }
    }
    Ok(keys)
}

fn named(word: &str) -> Result<KeyCode, String> {
    let lower = word.to_lowercase();
    let by_name = NAMES.iter().find(|(name, _)| *name == lower).map(|&(_, code)| code);
    by_name.or(word.parse().ok().map(Char)).ok_or_else(|| {
        let otherwise = format!("put spaces between keys, or write '{word}' to type it");
        let fix = suggestion(&lower, &NAMES.map(|(name, _)| name), Some(&otherwise));
        format!("no key is called {word}; {fix}")
    })
}
