//! A constant in a condition, as it was written.

use std::fmt;

use itertools::Itertools;

use super::tokens::{QueryError, Result, Token, Tokens, spelled};
use super::type_name::{Modifiers, modified_type};
use crate::heap::types::Type;
use crate::text::printable;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Constant {
    pub text: String,
    pub is_quoted: bool,
    pub cast: Option<Cast>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Cast {
    BuiltIn(Type, Modifiers),
    /// A cast to a type that is not built in. It is applied only if it is an enum column's type.
    Other(String),
}

impl Constant {
    pub fn boolean(value: bool) -> Self {
        Self { text: value.to_string(), is_quoted: false, cast: None }
    }

    /// Parses `-5`, `true`, `'text'`, `date '2024-01-31'`, or `'-5'::bigint` as EXPLAIN prints it.
    pub fn parse(tokens: &mut Tokens) -> Result<Self> {
        // Before a constant, unlike in a cast, a bare `char` has no length.
        let has_no_length = tokens.look_ahead(|tokens| {
            tokens.eat("national");
            tokens.eat_any(&["char", "character", "nchar"]) && !tokens.eat_any(&["(", "varying"])
        });
        let typed = tokens.attempt(|tokens| Some((modified_type(tokens).ok()?, tokens.string()?)));
        let mut constant = if let Some(((of, modifiers), text)) = typed {
            let modifiers = if has_no_length { Modifiers::default() } else { modifiers };
            Self { text, is_quoted: true, cast: Some(Cast::BuiltIn(of, modifiers)) }
        } else if let Some((name, text)) =
            tokens.attempt(|tokens| Some((tokens.unqualified_name().ok()?, tokens.string()?)))
        {
            Self { text, is_quoted: true, cast: Some(Cast::Other(name)) }
        } else if let Some(text) = tokens.string() {
            Self { text, is_quoted: true, cast: None }
        } else if let Some(value) = [true, false].into_iter().find(|b| tokens.eat(&b.to_string())) {
            Self::boolean(value)
        } else if tokens.is_at("null") {
            return Err(QueryError("nothing equals NULL; write `is null` or `is not null`".into()));
        } else {
            let sign = if !tokens.eat("+") && tokens.eat("-") { "-" } else { "" };
            let text = tokens.take(|token| match token {
                Token::Number(digits) => Some(digits.replace('_', "")),
                Token::Quoted(digits) => digits.trim().parse::<u128>().ok().map(|n| n.to_string()),
                _ => None,
            });
            let text = text.ok_or_else(|| tokens.expected("a number, or a value in 'quotes',"))?;
            Self { text: format!("{sign}{text}"), is_quoted: false, cast: None }
        };
        if constant.cast.is_none() && tokens.eat("::") {
            constant.cast = Some(match tokens.attempt(|tokens| modified_type(tokens).ok()) {
                Some((of, modifiers)) => Cast::BuiltIn(of, modifiers),
                None => {
                    Cast::Other(tokens.unqualified_name().map_err(|_| tokens.expected("a type"))?)
                }
            });
        }
        Ok(constant)
    }
}

/// Prints the constant as it was written, but safe to show.
impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_quoted {
            true => write!(f, "'{}'", printable(&self.text.replace('\'', "''"))),
            false => f.write_str(&self.text),
        }?;
        match &self.cast {
            None => Ok(()),
            Some(Cast::Other(name)) => write!(f, "::{}", spelled(name)),
            Some(Cast::BuiltIn(of, Modifiers { numbers, fields })) => {
                let (name, brackets) = of.name.split_at(of.name.find('[').unwrap_or(of.name.len()));
                write!(f, "::{name}")?;
                fields.iter().try_for_each(|field| write!(f, " {field}"))?;
                if !numbers.is_empty() {
                    write!(f, "({})", numbers.iter().format(","))?;
                }
                f.write_str(brackets)
            }
        }
    }
}
