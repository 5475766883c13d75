//! The keys that a step presses, as words.

use crossterm::event::KeyCode::{self, Char};

use super::mistake::suggestion;
use crate::ui::KEY_NAMES;

const MAX_KEYS: usize = 1000;

/// A word is a key, a key's name, either with `*3` after it, or `'some text'` to type.
pub(super) fn parse(text: &str) -> Result<Vec<KeyCode>, String> {
    let (mut keys, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let after = match quoted(rest) {
            Some((typed, after)) => {
                keys.extend(typed.chars().map(Char));
                after
            }
            None => {
                let (word, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
                let repeated = word.rsplit_once('*').filter(|(key, _)| !key.is_empty());
                let repeated = repeated.and_then(|(key, times)| Some((key, times.parse().ok()?)));
                let (name, times): (_, usize) = repeated.unwrap_or((word, 1));
                keys.extend(std::iter::repeat_n(named(name)?, times.min(MAX_KEYS + 1)));
                after
            }
        };
        if keys.len() > MAX_KEYS {
            return Err(format!("a step presses at most {MAX_KEYS} keys; seek goes to any place"));
        }
        rest = after.trim_start();
    }
    Ok(keys)
}

/// The quoted text that `text` starts with, and what follows. It ends at a quote that ends a word.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('\'')?;
    let ends_word = |&at: &usize| inside[at + 1..].chars().next().is_none_or(char::is_whitespace);
    let end = inside.match_indices('\'').map(|(at, _)| at).find(ends_word)?;
    Some((&inside[..end], &inside[end + 1..]))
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
