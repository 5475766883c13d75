//! The keys that a step presses, as words.

use crossterm::event::KeyCode::{self, Char};

use super::mistake::suggestion;
use crate::ui::KEY_NAMES;

const MAX_KEYS: usize = 1000;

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
    let by_name = KEY_NAMES.iter().find(|(.., names)| names.contains(&&*lower)).map(|key| key.0);
    by_name.or(word.parse().ok().map(Char)).ok_or_else(|| {
        let otherwise = format!("put spaces between keys, or write '{word}' to type it");
        let names = KEY_NAMES.map(|(.., names)| names).concat();
        let fix = suggestion(&lower, &names, Some(&otherwise));
        format!("no key is called {word}; {fix}")
    })
}
