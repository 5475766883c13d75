//! The grammar of `--select` and `--where`.
//!
//! There is only one table, so whatever qualifies a column's name is taken for it or its alias.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use strum::{Display, VariantArray};

use super::constant::Constant;
use super::tokens::{QueryError, Result, Token, Tokens, spelled};

const MAX_NESTING: usize = 32;
/// The maximum number of aggregates, and of conditions.
const MAX_TERMS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Function {
    Count,
    Sum,
    Min,
    Max,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Call {
    CountRows,
    Of(Function, String),
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CountRows => write!(f, "count(*)"),
            Self::Of(function, column) => write!(f, "{function}({})", spelled(column)),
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
        let calls = tokens.separated(",", call)?;
        tokens.finish("a comma (give only the aggregates)")?;
        within_limit(calls, "aggregates").map(Self)
    }
}

fn call(tokens: &mut Tokens) -> Result<Call> {
    if tokens.eat("count ( * )") {
        return Ok(Call::CountRows);
    }
    let function = Function::VARIANTS.iter().find(|f| tokens.eat(&format!("{f} (")));
    let function = function
        .ok_or_else(|| tokens.expected("count(*), or count, sum, min or max of a column,"))?;
    let call = Call::Of(*function, tokens.unqualified_name()?);
    tokens.expect(")")?;
    Ok(call)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Operator {
    symbol: &'static str,
    /// How a value may compare with the constant, in rising order.
    pub accepted: &'static [Ordering],
}

impl Operator {
    const EQUAL: Self = Self { symbol: "=", accepted: &[Equal] };
    pub const AT_MOST: Self = Self { symbol: "<=", accepted: &[Less, Equal] };
    pub const AT_LEAST: Self = Self { symbol: ">=", accepted: &[Equal, Greater] };
    const ALL: [Self; 6] = [
        Self { symbol: "<", accepted: &[Less] },
        Self::AT_MOST,
        Self::EQUAL,
        Self { symbol: "<>", accepted: &[Less, Greater] },
        Self::AT_LEAST,
        Self { symbol: ">", accepted: &[Greater] },
    ];

    fn parse(tokens: &mut Tokens) -> Option<Self> {
        let is_other_spelling = tokens.eat("!=");
        Self::ALL.into_iter().find(|operator| match is_other_spelling {
            true => operator.symbol == "<>",
            false => tokens.eat(operator.symbol),
        })
    }

    /// The equivalent operator when the operands are swapped.
    fn mirrored(self) -> Self {
        let reversed = || self.accepted.iter().rev().map(|order| order.reverse());
        let is_mirror = |other: &Self| other.accepted.iter().copied().eq(reversed());
        Self::ALL.into_iter().find(is_mirror).unwrap_or(self)
    }

    pub fn needs_order(self) -> bool {
        self.mirrored() != self
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Predicate {
    Compare(Operator, Constant),
    Between(Constant, Constant),
    /// `in (…)`, or `not in (…)` if the flag is false.
    List(bool, Vec<Constant>),
    IsNull,
    IsNotNull,
}

impl Predicate {
    pub fn constants(&self) -> impl Iterator<Item = &Constant> {
        match self {
            Self::Compare(_, constant) => vec![constant],
            Self::Between(low, high) => vec![low, high],
            Self::List(_, list) => list.iter().collect(),
            Self::IsNull | Self::IsNotNull => Vec::new(),
        }
        .into_iter()
    }
}

/// Conditions on columns, all of which must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Where(pub(super) Vec<(String, Predicate)>);

impl FromStr for Where {
    type Err = QueryError;

    fn from_str(text: &str) -> Result<Self> {
        let mut tokens = Tokens::new(text)?;
        tokens.eat("where");
        let mut terms = Self::default();
        conjunction(&mut tokens, 0, &mut terms)?;
        tokens.finish("`and`, the only way to join conditions,")?;
        within_limit(terms.0, "conditions").map(Self)
    }
}

impl fmt::Display for Where {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (column, predicate)) in self.0.iter().enumerate() {
            write!(f, "{}{} ", if index > 0 { " and " } else { "" }, spelled(column))?;
            match predicate {
                Predicate::Compare(operator, constant) => {
                    write!(f, "{} {constant}", operator.symbol)
                }
                Predicate::Between(low, high) => write!(f, "between {low} and {high}"),
                Predicate::List(true, list) => write!(f, "in ({})", list.iter().format(", ")),
                Predicate::List(false, list) => write!(f, "not in ({})", list.iter().format(", ")),
                Predicate::IsNull => write!(f, "is null"),
                Predicate::IsNotNull => write!(f, "is not null"),
            }?;
        }
        Ok(())
    }
}

fn conjunction(tokens: &mut Tokens, depth: usize, terms: &mut Where) -> Result<()> {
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
            terms.0.push(term(tokens)?);
        }
        if !tokens.eat("and") {
            return Ok(());
        }
    }
}

fn term(tokens: &mut Tokens) -> Result<(String, Predicate)> {
    let expected = "=, <>, <, <=, >, >=, `between`, `in` or `is [not] null`";
    let is = |value| Predicate::Compare(Operator::EQUAL, Constant::boolean(value));
    // Even a word that SQL reserves names a column if it is compared with a constant.
    let starts_with_column = tokens.look_ahead(|tokens| {
        tokens.unqualified_name().is_ok()
            && (tokens.eat_any(&["is", "between", "in (", "not in ("])
                || Operator::parse(tokens).is_some() && Constant::parse(tokens).is_ok())
    });
    if !starts_with_column
        && let Some(constant) = tokens.attempt(|tokens| Constant::parse(tokens).ok())
    {
        let operator = Operator::parse(tokens).ok_or_else(|| tokens.expected(expected))?;
        return Ok((tokens.unqualified_name()?, Predicate::Compare(operator.mirrored(), constant)));
    }
    if !starts_with_column && tokens.eat("not") {
        return Ok((tokens.unqualified_name()?, is(false)));
    }
    let column = tokens.unqualified_name()?;
    let ends = matches!(tokens.peek(), None | Some(Token::Symbol(")"))) || tokens.is_at("and");
    let predicate = if ends || tokens.eat("is true") {
        is(true)
    } else if tokens.eat("is false") {
        is(false)
    } else if tokens.eat("is null") {
        Predicate::IsNull
    } else if tokens.eat("is not null") {
        Predicate::IsNotNull
    } else if tokens.eat("in") {
        Predicate::List(true, list(tokens)?)
    } else if tokens.eat("not in") {
        Predicate::List(false, list(tokens)?)
    } else if tokens.eat("between") {
        let low = Constant::parse(tokens)?;
        tokens.expect("and")?;
        Predicate::Between(low, Constant::parse(tokens)?)
    } else {
        let operator = Operator::parse(tokens).ok_or_else(|| tokens.expected(expected))?;
        Predicate::Compare(operator, Constant::parse(tokens)?)
    };
    Ok((column, predicate))
}

fn list(tokens: &mut Tokens) -> Result<Vec<Constant>> {
    tokens.expect("(")?;
    let constants = tokens.separated(",", Constant::parse)?;
    tokens.expect(")")?;
    Ok(constants)
}

fn within_limit<T>(terms: Vec<T>, noun: &str) -> Result<Vec<T>> {
    if terms.len() > MAX_TERMS {
        return Err(QueryError(format!("there are more than the limit of {MAX_TERMS} {noun}")));
    }
    Ok(terms)
}
