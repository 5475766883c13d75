//! The name of a table or an index, by SQL's rules.

use super::tokens::{Tokens, spelled};

/// The server cuts longer names to this many bytes.
const MAX_NAME_BYTES: usize = 63;

/// The one to three parts of `orders`, `public.orders` or `shop."Sales"."Order Lines"`.
pub fn name_parts(text: &str) -> Option<Vec<String>> {
    let mut tokens = Tokens::new(text).ok()?;
    let mut parts = tokens.qualified_name().ok()?;
    parts.iter_mut().for_each(|part| part.truncate(part.floor_char_boundary(MAX_NAME_BYTES)));
    (parts.len() <= 3 && tokens.peek().is_none()).then_some(parts)
}

/// The last part of each name in a list such as `orders_pkey, public."By Day"`.
pub fn index_names(text: &str) -> Option<Vec<String>> {
    let mut tokens = Tokens::new(text).ok()?;
    let mut names = tokens.separated(",", Tokens::unqualified_name).ok()?;
    names.iter_mut().for_each(|name| name.truncate(name.floor_char_boundary(MAX_NAME_BYTES)));
    tokens.peek().is_none().then_some(names)
}

/// The name in `ONLY parent` or `ONLY (parent)`, if `text` is that.
pub fn after_only(text: &str) -> Option<&str> {
    let (word, rest) = text.trim().split_at_checked("only".len())?;
    let is_apart = rest.starts_with(|c: char| c.is_whitespace() || "(\"".contains(c));
    let name = rest.trim_start();
    let bare = name.strip_prefix('(').and_then(|name| name.strip_suffix(')')).unwrap_or(name);
    (word.eq_ignore_ascii_case("only") && is_apart && !name.starts_with('.')).then_some(bare)
}

/// The schemas that a `search_path` setting names for `user`, with the catalog where it is implied.
pub fn search_path(setting: &str, user: &str) -> Vec<String> {
    let mut schemas = Vec::new();
    // A configuration file may leave the quotes off.
    let setting = setting.replace("\"$user\"", "$user").replace("$user", "\"$user\"");
    if let Ok(mut tokens) = Tokens::new(&setting) {
        while let Ok(name) = tokens.name() {
            schemas.push(if name == "$user" { user.into() } else { name });
            tokens.eat(",");
        }
    }
    if !schemas.iter().any(|schema| schema == "pg_catalog") {
        schemas.insert(0, "pg_catalog".into());
    }
    schemas
}

/// `schema.table` as SQL would need it written, safe to show.
pub fn qualified(schema: &str, table: &str) -> String {
    format!("{}.{}", spelled(schema), spelled(table))
}
