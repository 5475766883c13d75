//! Cutting SQL-like text into tokens, and a cursor over them.

use std::iter::Peekable;
use std::str::CharIndices;

use crate::text::printable;

/// Enough for PostgreSQL's 1600 columns with long names.
const MAX_LENGTH: usize = 100_000;

/// A mistake in a query, with what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct QueryError(pub(super) String);

pub(super) type Result<T> = std::result::Result<T, QueryError>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Token {
    /// A bare word, folded to lower case.
    Word(String),
    /// A name in double quotes, with its case kept.
    Name(String),
    /// Digits and whatever clings to them, or the content of single quotes.
    Literal(String),
    Symbol(&'static str),
}

/// Longest first, so that `<=` is not read as `<` and `=`.
const SYMBOLS: [&str; 16] =
    ["<=", ">=", "<>", "!=", "::", "<", ">", "=", "(", ")", "[", "]", ",", "*", "-", "+"];

pub(super) struct Tokens<'a> {
    text: &'a str,
    /// Each with the byte at which it starts.
    tokens: Vec<(usize, Token)>,
    next: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        if text.len() > MAX_LENGTH {
            return Err(QueryError(format!("it is longer than the limit of {MAX_LENGTH} bytes")));
        }
        let is_blank = |c: char| c.is_whitespace() || c == '\u{feff}';
        let text = text.trim_end_matches(|c| is_blank(c) || c == ';');
        let mut tokens = Vec::new();
        let mut chars = text.char_indices().peekable();
        while let Some((start, c)) = chars.next() {
            let mut run = |clings: fn(char) -> bool| {
                while chars.next_if(|&(_, c)| clings(c)).is_some() {}
                &text[start..chars.peek().map_or(text.len(), |&(end, _)| end)]
            };
            let token = match c {
                c if is_blank(c) => continue,
                '-' if text[start..].starts_with("--") => {
                    run(|c| c != '\n');
                    continue;
                }
                '"' => Token::Name(quoted(&mut chars, c)?),
                '\'' => Token::Literal(quoted(&mut chars, c)?),
                '0'..='9' => {
                    Token::Literal(run(|c| c.is_alphanumeric() || "_.".contains(c)).into())
                }
                c if c.is_alphabetic() || c == '_' => Token::Word(
                    run(|c| c.is_alphanumeric() || "_$".contains(c)).to_ascii_lowercase(),
                ),
                _ => {
                    let symbol = SYMBOLS.iter().find(|symbol| text[start..].starts_with(**symbol));
                    let symbol = symbol.ok_or_else(|| stray(c))?;
                    if symbol.len() == 2 {
                        chars.next();
                    }
                    Token::Symbol(symbol)
                }
            };
            tokens.push((start, token));
        }
        Ok(Self { text, tokens, next: 0 })
    }

    pub fn peek(&self) -> Option<&Token> {
        self.tokens.get(self.next).map(|(_, token)| token)
    }

    /// Takes the next token if `accept` makes something of it.
    pub fn take<T>(&mut self, accept: impl FnOnce(&Token) -> Option<T>) -> Option<T> {
        let accepted = accept(self.peek()?)?;
        self.next += 1;
        Some(accepted)
    }

    /// Takes these space-separated keywords and symbols, all of them or none.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let start = self.next;
        let found = phrase.split(' ').all(|wanted| {
            let is_wanted = |token: &Token| match token {
                Token::Word(word) => word == wanted,
                Token::Symbol(symbol) => *symbol == wanted,
                _ => false,
            };
            self.take(|token| is_wanted(token).then_some(())).is_some()
        });
        if !found {
            self.next = start;
        }
        found
    }

    pub fn expect(&mut self, phrase: &str) -> Result<()> {
        if self.eat(phrase) { Ok(()) } else { Err(self.expected(&format!("`{phrase}`"))) }
    }

    pub fn name(&mut self) -> Result<String> {
        let name = self.take(|token| match token {
            Token::Word(name) | Token::Name(name) => Some(name.clone()),
            _ => None,
        });
        name.ok_or_else(|| self.expected("a column name"))
    }

    /// Succeeds at the end of the text; elsewhere says what could have come next.
    pub fn finish(&self, instead: &str) -> Result<()> {
        self.peek().map_or(Ok(()), |_| Err(self.expected(instead)))
    }

    pub fn expected(&self, what: &str) -> QueryError {
        QueryError(match self.tokens.get(self.next) {
            None => format!("expected {what}, but the text ends"),
            Some(&(start, _)) => {
                let column = self.text[..start].chars().count() + 1;
                let rest: String = self.text[start..].chars().take(24).collect();
                format!("expected {what} at character {column}: `{}`", printable(&rest))
            }
        })
    }
}

/// The text up to the closing `quote`, in which a doubled quote stands for one.
fn quoted(chars: &mut Peekable<CharIndices>, quote: char) -> Result<String> {
    let mut content = String::new();
    while let Some((_, c)) = chars.next() {
        if c == quote && chars.next_if(|&(_, c)| c == quote).is_none() {
            return Ok(content);
        }
        content.push(c);
    }
    Err(QueryError(format!("a {quote} is never closed")))
}

fn stray(c: char) -> QueryError {
    let hint = match c {
        '‘' | '’' | '“' | '”' => "; use straight quotes",
        '–' | '—' | '−' => "; use a plain minus sign",
        '≤' | '≥' | '≠' => "; use <=, >= or <>",
        _ => "",
    };
    QueryError(format!("`{}` has no meaning here{hint}", printable(&c.to_string())))
}

/// A name as SQL would need it written, safe to show.
pub(super) fn spelled(name: &str) -> String {
    let is_bare = |c: char| !c.is_ascii_uppercase() && (c.is_alphanumeric() || c == '_');
    if name.chars().all(is_bare) && name.starts_with(|c: char| !c.is_ascii_digit()) {
        name.to_owned()
    } else {
        format!("\"{}\"", printable(&name.replace('"', "\"\"")))
    }
}
