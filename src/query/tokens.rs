//! Cutting SQL-like text into tokens, and a cursor over them.

use std::iter::Peekable;
use std::str::CharIndices;

use crate::text::printable;

/// The maximum text length in bytes: enough for PostgreSQL's 1600 columns with long names.
const MAX_LENGTH: usize = 100_000;

/// A mistake in a query, with what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct QueryError(pub(super) String);

pub(super) type Result<T> = std::result::Result<T, QueryError>;

#[derive(Clone, Debug, PartialEq, Eq, strum::EnumTryAs)]
pub(super) enum Token {
    /// A bare word, folded to lower case.
    Word(String),
    /// A name in double quotes, with its case kept.
    Name(String),
    /// Digits, with any letters, points, underscores and exponent sign that directly follow them.
    Number(String),
    /// The content of single quotes.
    Quoted(String),
    Symbol(&'static str),
    /// A character that means something only inside a constraint.
    Stray(char),
}

/// The symbols, longest first, so that `<=` is not read as `<` and `=`.
const SYMBOLS: [&str; 17] =
    ["<=", ">=", "<>", "!=", "::", "<", ">", "=", "(", ")", "[", "]", ",", "*", "-", "+", "."];
/// What word processors make of quotes, minus signs and comparisons.
const TYPOGRAPHIC: &str = "‘’“”–—−≤≥≠";

pub(super) struct Tokens<'a> {
    text: &'a str,
    /// The tokens, each with the byte offset at which it starts.
    tokens: Vec<(usize, Token)>,
    next: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        if text.len() > MAX_LENGTH {
            return Err(QueryError(format!("it is longer than the limit of {MAX_LENGTH} bytes")));
        }
        let text = text.trim_end_matches(|c| is_blank(c) || c == ';');
        let mut tokens = Vec::new();
        let mut chars = text.char_indices().peekable();
        while let Some((start, c)) = chars.next() {
            let rest = &text[start..];
            let mut take = |length: usize| {
                while chars.next_if(|&(at, _)| at < start + length).is_some() {}
                &rest[..length]
            };
            let token = match c {
                c if is_blank(c) => continue,
                '-' if rest.starts_with("--") => {
                    take(rest.find(['\n', '\r']).unwrap_or(rest.len()));
                    continue;
                }
                '/' if let Some(length) = rest.strip_prefix("/*").and_then(|on| on.find("*/")) => {
                    take(length + 4);
                    continue;
                }
                '"' => Token::Name(quoted(&mut chars, c)?),
                '\'' => Token::Quoted(quoted(&mut chars, c)?),
                _ if let length @ 1.. = number_length(rest) => Token::Number(take(length).into()),
                c if c != '$' && is_in_word(c) => {
                    let length = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len());
                    Token::Word(take(length).to_ascii_lowercase())
                }
                _ if let Some(symbol) = SYMBOLS.iter().find(|s| rest.starts_with(**s)) => {
                    take(symbol.len());
                    Token::Symbol(symbol)
                }
                _ => Token::Stray(c),
            };
            tokens.push((start, token));
        }
        Ok(Self { text, tokens, next: 0 })
    }

    pub fn peek(&self) -> Option<&Token> {
        self.tokens.get(self.next).map(|(_, token)| token)
    }

    /// Consumes the next token if `accept` returns a value for it.
    pub fn take<T>(&mut self, accept: impl FnOnce(&Token) -> Option<T>) -> Option<T> {
        let accepted = accept(self.peek()?)?;
        self.next += 1;
        Some(accepted)
    }

    /// Runs `parse`, and backtracks if it fails.
    pub fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.next;
        let parsed = parse(self);
        if parsed.is_none() {
            self.next = start;
        }
        parsed
    }

    /// Whether `parse` would succeed. Consumes no token.
    pub fn look_ahead(&mut self, parse: impl FnOnce(&mut Self) -> bool) -> bool {
        let start = self.next;
        let is_there = parse(self);
        self.next = start;
        is_there
    }

    /// Whether these space-separated keywords and symbols come next.
    pub fn is_at(&self, phrase: &str) -> bool {
        let mut coming = self.tokens[self.next..].iter();
        phrase.split(' ').all(|wanted| match coming.next() {
            Some((_, Token::Word(word))) => word == wanted,
            Some((_, Token::Symbol(symbol))) => *symbol == wanted,
            _ => false,
        })
    }

    /// Consumes the space-separated keywords and symbols of `phrase`, if all of them come next.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let found = self.is_at(phrase);
        if found {
            self.next += phrase.split(' ').count();
        }
        found
    }

    pub fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    /// Skips a group in parentheses or brackets. Returns whether one opened here.
    pub fn skip_group(&mut self) -> Result<bool> {
        let mut depth = 0;
        loop {
            match self.peek() {
                Some(Token::Symbol("(" | "[")) => depth += 1,
                _ if depth == 0 => return Ok(false),
                Some(Token::Symbol(")" | "]")) => depth -= 1,
                Some(_) => {}
                None => return Err(self.expected("a closing parenthesis")),
            }
            self.next += 1;
            if depth == 0 {
                return Ok(true);
            }
        }
    }

    /// Parses one or more names with dots between them.
    pub fn qualified_name(&mut self) -> Result<Vec<String>> {
        self.separated(".", Self::name)
    }

    /// Parses a qualified name, and returns its last part.
    pub fn unqualified_name(&mut self) -> Result<String> {
        Ok(self.qualified_name()?.pop().unwrap_or_default())
    }

    /// Parses one or more items with the symbol `sep` between them.
    pub fn separated<T>(&mut self, sep: &str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(sep) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Consumes a constant in single quotes, if one comes next.
    pub fn string(&mut self) -> Option<String> {
        self.take(|token| token.try_as_quoted_ref().cloned())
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
            None => format!("expected {}, but the text ends", what.trim_end_matches(',')),
            Some(&(_, Token::Stray(c))) => return stray(c),
            Some(&(start, _)) => {
                let column = self.text[..start].chars().count() + 1;
                let rest: String = self.text[start..].chars().take(24).collect();
                format!("expected {what} at character {column}: `{}`", printable(&rest))
            }
        })
    }
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}'
}

/// Whether `c` can be in a bare word. As in the server, non-ASCII characters can.
fn is_in_word(c: char) -> bool {
    let is_non_ascii = !c.is_ascii() && !c.is_control() && !is_blank(c) && !TYPOGRAPHIC.contains(c);
    c.is_ascii_alphanumeric() || "_$".contains(c) || is_non_ascii
}

/// The length of the number that starts `text`, or 0 if none does.
fn number_length(text: &str) -> usize {
    if !text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit()) {
        return 0;
    }
    let is_part = |(at, c): (usize, char)| {
        let signs_exponent = "+-".contains(c) && text[..at].ends_with(['e', 'E']);
        c.is_ascii_alphanumeric() || "_.".contains(c) || signs_exponent
    };
    text.char_indices().take_while(|&next| is_part(next)).count()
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
pub fn spelled(name: &str) -> String {
    let is_bare = |c: char| !c.is_ascii_uppercase() && (c.is_alphanumeric() || c == '_');
    if name.chars().all(is_bare) && name.starts_with(|c: char| !c.is_ascii_digit()) {
        name.to_owned()
    } else {
        format!("\"{}\"", printable(&name.replace('"', "\"\"")))
    }
}
