//! A table's name, by SQL's rules.

use super::tokens::{Tokens, spelled};

/// The server cuts longer names to this many bytes.
const LONGEST_NAME: usize = 63;

/// The one to three parts of `orders`, `public.orders` or `shop."Sales"."Order Lines"`.
pub fn name_parts(text: &str) -> Option<Vec<String>> {
    let mut tokens = Tokens::new(text).ok()?;
    let mut parts = tokens.qualified_name().ok()?;
    parts.iter_mut().for_each(|part| part.truncate(part.floor_char_boundary(LONGEST_NAME)));
    (parts.len() <= 3 && tokens.peek().is_none()).then_some(parts)
}

/// As SQL would need it written, safe to show.
pub fn qualified(schema: &str, table: &str) -> String {
    format!("{}.{}", spelled(schema), spelled(table))
}
