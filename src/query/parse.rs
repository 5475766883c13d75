//! The grammar of `--select` and `--where`.

use std::fmt;
use std::str::FromStr;

use super::tokens::{QueryError, Result, Token, Tokens, spelled};

const MAX_NESTING: usize = 32;
/// The most aggregates, and the most conditions.
const MAX_TERMS: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Call {
    CountRows,
    Count(String),
    Sum(String),
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CountRows => write!(f, "count(*)"),
            Self::Count(column) => write!(f, "count({})", spelled(column)),
            Self::Sum(column) => write!(f, "sum({})", spelled(column)),
        }
    }
}

/// A list of aggregates.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Select(pub(super) Vec<Call>);

impl Default for Select {
    fn default() -> Self {
        Self(vec![Call::CountRows])
    }
}

impl FromStr for Select {
    type Err = QueryError;

    fn from_str(text: &str) -> Result<Self> {
        let mut tokens = Tokens::new(text)?;
        tokens.eat("select");
        let mut calls = vec![call(&mut tokens)?];
        while tokens.eat(",") {
            calls.push(call(&mut tokens)?);
        }
        tokens.finish("a comma (give only the aggregates)")?;
        within_limit(calls, "aggregates").map(Self)
    }
}

fn call(tokens: &mut Tokens) -> Result<Call> {
    let call = if tokens.eat("count ( *") {
        Call::CountRows
    } else if tokens.eat("count (") {
        Call::Count(tokens.name()?)
    } else if tokens.eat("sum (") {
        Call::Sum(tokens.name()?)
    } else {
        return Err(tokens.expected("count(*), count(column) or sum(column)"));
    };
    tokens.expect(")")?;
    Ok(call)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Predicate {
    Equal(i128),
    NotEqual(i128),
    Less(i128),
    AtMost(i128),
    Greater(i128),
    AtLeast(i128),
    Between(i128, i128),
    IsNull,
    IsNotNull,
}

type Comparison = fn(i128) -> Predicate;

/// Each operator, with its meaning after a column and before one.
const OPERATORS: [(&str, Comparison, Comparison); 7] = [
    ("=", Predicate::Equal, Predicate::Equal),
    ("<>", Predicate::NotEqual, Predicate::NotEqual),
    ("!=", Predicate::NotEqual, Predicate::NotEqual),
    ("<", Predicate::Less, Predicate::Greater),
    ("<=", Predicate::AtMost, Predicate::AtLeast),
    (">", Predicate::Greater, Predicate::Less),
    (">=", Predicate::AtLeast, Predicate::AtMost),
];

/// Conditions on columns, all of which must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Where(pub(super) Vec<(String, Predicate)>);

impl FromStr for Where {
    type Err = QueryError;

    fn from_str(text: &str) -> Result<Self> {
        let mut tokens = Tokens::new(text)?;
        tokens.eat("where");
        let mut terms = Vec::new();
        conjunction(&mut tokens, 0, &mut terms)?;
        tokens.finish("`and`, the only way to join conditions,")?;
        within_limit(terms, "conditions").map(Self)
    }
}

impl fmt::Display for Where {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (column, predicate)) in self.0.iter().enumerate() {
            write!(f, "{}{} ", if index > 0 { " and " } else { "" }, spelled(column))?;
            match predicate {
                Predicate::Equal(n) => write!(f, "= {n}"),
                Predicate::NotEqual(n) => write!(f, "<> {n}"),
                Predicate::Less(n) => write!(f, "< {n}"),
                Predicate::AtMost(n) => write!(f, "<= {n}"),
                Predicate::Greater(n) => write!(f, "> {n}"),
                Predicate::AtLeast(n) => write!(f, ">= {n}"),
                Predicate::Between(low, high) => write!(f, "between {low} and {high}"),
                Predicate::IsNull => write!(f, "is null"),
                Predicate::IsNotNull => write!(f, "is not null"),
            }?;
        }
        Ok(())
    }
}

fn conjunction(
    tokens: &mut Tokens,
    depth: usize,
    terms: &mut Vec<(String, Predicate)>,
) -> Result<()> {
    if depth > MAX_NESTING {
        return Err(QueryError(format!("parentheses nest deeper than the limit of {MAX_NESTING}")));
    }
    loop {
        if tokens.eat("(") {
            conjunction(tokens, depth + 1, terms)?;
            if !tokens.eat(")") {
                return Err(tokens.expected("`)` or `and`"));
            }
        } else {
            terms.push(term(tokens)?);
        }
        if !tokens.eat("and") {
            return Ok(());
        }
    }
}

fn term(tokens: &mut Tokens) -> Result<(String, Predicate)> {
    let operator = |tokens: &mut Tokens| {
        let found = OPERATORS.iter().find(|(symbol, ..)| tokens.eat(symbol));
        found.ok_or_else(|| tokens.expected("=, <>, <, <=, >, >=, `between` or `is [not] null`"))
    };
    if matches!(tokens.peek(), Some(Token::Literal(_) | Token::Symbol("-" | "+"))) {
        let value = integer(tokens)?;
        let (_, _, mirrored) = operator(tokens)?;
        return Ok((tokens.name()?, mirrored(value)));
    }
    let column = tokens.name()?;
    let predicate = if tokens.eat("is null") {
        Predicate::IsNull
    } else if tokens.eat("is not null") {
        Predicate::IsNotNull
    } else if tokens.eat("between") {
        let low = integer(tokens)?;
        tokens.expect("and")?;
        Predicate::Between(low, integer(tokens)?)
    } else {
        let (_, comparison, _) = operator(tokens)?;
        comparison(integer(tokens)?)
    };
    Ok((column, predicate))
}

/// Also takes `'-5'::bigint`, which is how EXPLAIN prints some constants.
fn integer(tokens: &mut Tokens) -> Result<i128> {
    let negative = !tokens.eat("+") && tokens.eat("-");
    let value = tokens.take(|token| match token {
        Token::Literal(digits) => digits.trim().replace('_', "").parse::<i128>().ok(),
        _ => None,
    });
    let value = value.ok_or_else(|| tokens.expected("a whole number"))?;
    let types = ["smallint", "integer", "bigint", "int", "int2", "int4", "int8"];
    if tokens.eat("::") && !types.iter().any(|name| tokens.eat(name)) {
        return Err(tokens.expected("an integer type"));
    }
    Ok(if negative { value.saturating_neg() } else { value })
}

fn within_limit<T>(terms: Vec<T>, noun: &str) -> Result<Vec<T>> {
    if terms.len() > MAX_TERMS {
        return Err(QueryError(format!("there are more than the limit of {MAX_TERMS} {noun}")));
    }
    Ok(terms)
}
