//! A type's name, in any of the ways that SQL writes it.

use super::tokens::{QueryError, Result, Token, Tokens, spelled};
use crate::heap::types::Type;

const INTERVAL_FIELDS: [&str; 7] = ["year", "month", "day", "hour", "minute", "second", "to"];

/// A type's modifiers, as in `numeric(10, 2)` or `interval day`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Modifiers {
    pub numbers: Vec<i32>,
    pub fields: Vec<&'static str>,
}

pub(super) fn type_name(tokens: &mut Tokens) -> Result<Type> {
    Ok(modified_type(tokens)?.0)
}

pub(super) fn modified_type(tokens: &mut Tokens) -> Result<(Type, Modifiers)> {
    tokens.eat_any(&["pg_catalog .", "public .", "national"]);
    let word = tokens.take(|token| match token {
        // Only this type's name means another type without its quotes.
        Token::Name(name) if name == "char" => Some("\"char\"".into()),
        Token::Word(word) | Token::Name(word) => Some(word.clone()),
        _ => None,
    });
    let mut name = word.ok_or_else(|| tokens.expected("a type, such as int8 or text,"))?;
    let field =
        || INTERVAL_FIELDS.into_iter().find(|field| name == "interval" && tokens.eat(field));
    let fields = std::iter::from_fn(field).collect();
    let mut numbers = type_modifier(tokens)?;
    let tails = ["precision", "varying", "with time zone", "without time zone"];
    if let Some(tail) = tails.iter().find(|tail| tokens.eat(tail)) {
        name = format!("{name} {tail}");
        numbers.extend(type_modifier(tokens)?);
    }
    // A float's precision is the only modifier that changes how a value is stored.
    if name == "float" && numbers.pop().is_some_and(|bits| bits <= 24) {
        name = "float4".into();
    }
    if ["char", "character", "nchar"].contains(&&*name) && numbers.is_empty() {
        numbers.push(1);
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
    Ok((if is_array { found.array() } else { found }, Modifiers { numbers, fields }))
}

/// The numbers in `(10)` or `(10, -2)`.
fn type_modifier(tokens: &mut Tokens) -> Result<Vec<i32>> {
    let number = |tokens: &mut Tokens| {
        let number = tokens.take(|token| token.try_as_number_ref()?.parse::<i32>().ok());
        number.ok_or_else(|| tokens.expected("a number"))
    };
    if !tokens.eat("(") {
        return Ok(Vec::new());
    }
    let mut numbers = vec![number(tokens)?];
    if tokens.eat(",") {
        numbers.push(if tokens.eat("-") { -number(tokens)? } else { number(tokens)? });
    }
    tokens.expect(")")?;
    Ok(numbers)
}
