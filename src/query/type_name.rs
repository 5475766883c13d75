//! A type's name, in any of the ways that SQL writes it.

use super::tokens::{QueryError, Result, Token, Tokens, spelled};
use crate::heap::types::Type;

const INTERVAL_FIELDS: [&str; 7] = ["year", "month", "day", "hour", "minute", "second", "to"];

pub(super) fn type_name(tokens: &mut Tokens) -> Result<Type> {
    tokens.eat_any(&["pg_catalog .", "public .", "national"]);
    let word = tokens.take(|token| match token {
        // Only this type's name means another type without its quotes.
        Token::Name(name) if name == "char" => Some("\"char\"".into()),
        Token::Word(word) | Token::Name(word) => Some(word.clone()),
        _ => None,
    });
    let mut name = word.ok_or_else(|| tokens.expected("a type, such as int8 or text,"))?;
    while name == "interval" && tokens.eat_any(&INTERVAL_FIELDS) {}
    let mut modifier = type_modifier(tokens)?;
    let tails = ["precision", "varying", "with time zone", "without time zone"];
    if let Some(tail) = tails.iter().find(|tail| tokens.eat(tail)) {
        name = format!("{name} {tail}");
        modifier = modifier.or(type_modifier(tokens)?);
    }
    // The one modifier that changes how a value is stored.
    if name == "float" && modifier.is_some_and(|bits| bits <= 24) {
        name = "float4".into();
    }
    let Some((_, found)) = Type::spellings().find(|(spelling, _)| *spelling == name) else {
        let nearest = Type::spellings()
            .min_by_key(|(spelling, _)| strsim::damerau_levenshtein(spelling, &name));
        return Err(QueryError(format!(
            "type {} is not known (the nearest is {}); list only the columns before it, \
             or name a type that is stored alike: oid for an enum, and its base type for a domain",
            spelled(&name),
            nearest.map_or("", |(spelling, _)| spelling),
        )));
    };
    let mut is_array = tokens.eat("array");
    while tokens.is_at("[") {
        is_array = tokens.skip_group()?;
    }
    Ok(if is_array { found.array() } else { found })
}

/// Passes over `(10)` or `(10, 2)`, and returns the first number.
fn type_modifier(tokens: &mut Tokens) -> Result<Option<u32>> {
    let number = |tokens: &mut Tokens| {
        let number = tokens.take(|token| match token {
            Token::Number(digits) => digits.parse().ok(),
            _ => None,
        });
        number.ok_or_else(|| tokens.expected("a number"))
    };
    if !tokens.eat("(") {
        return Ok(None);
    }
    let first = number(tokens)?;
    if tokens.eat_any(&[", -", ","]) {
        number(tokens)?;
    }
    tokens.expect(")")?;
    Ok(Some(first))
}
