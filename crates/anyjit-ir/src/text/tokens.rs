//! Splits IR text into tokens, as the parser asks for them.

use std::str::FromStr;

#[derive(Debug, thiserror::Error)]
#[error("line {line}: expected {expected}, found {found:?}")]
pub struct ParseError {
    pub line: usize,
    pub expected: String,
    /// The rest of the line.
    pub found: String,
}

pub type Parsed<T> = Result<T, ParseError>;

/// A position in the text. Copy it to look ahead.
#[derive(Clone, Copy)]
pub struct Tokens<'t> {
    /// It never begins with a space or a comment.
    rest: &'t str,
    line: usize,
}

impl<'t> Tokens<'t> {
    pub fn of(text: &'t str) -> Self {
        let mut tokens = Self { rest: text, line: 1 };
        tokens.advance(0);
        tokens
    }

    fn advance(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start_matches([' ', '\t', '\r']);
        if self.rest.starts_with(';') {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
        }
    }

    pub fn error<T>(&self, expected: impl Into<String>) -> Parsed<T> {
        let found = self.rest.lines().next().unwrap_or_default().into();
        Err(ParseError { line: self.line, expected: expected.into(), found })
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn is_at(&self, symbol: &str) -> bool {
        self.rest.starts_with(symbol)
    }

    pub fn skip_blank_lines(&mut self) {
        while self.take("\n") {
            self.line += 1;
        }
    }

    /// Takes some punctuation if it is next.
    pub fn take(&mut self, symbol: &str) -> bool {
        let is_next = self.is_at(symbol);
        if is_next {
            self.advance(symbol.len());
        }
        is_next
    }

    pub fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.take(symbol) { Ok(()) } else { self.error(format!("`{symbol}`")) }
    }

    /// The name or number that is next. It is empty if something else is.
    pub fn peek_word(&self) -> &'t str {
        let is_outside = |c: char| !(c.is_ascii_alphanumeric() || "_.+-".contains(c));
        &self.rest[..self.rest.find(is_outside).unwrap_or(self.rest.len())]
    }

    /// Takes this word if it is next.
    pub fn take_word(&mut self, word: &str) -> bool {
        self.peek_word() == word && self.take(word)
    }

    /// Takes a word that `read` accepts.
    pub fn word<T>(&mut self, expected: &str, read: impl FnOnce(&'t str) -> Option<T>) -> Parsed<T> {
        let word = self.peek_word();
        let Some(value) = read(word) else { return self.error(expected) };
        self.advance(word.len());
        Ok(value)
    }

    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.word("a number", |word| word.parse().ok())
    }

    /// A number after its sigil, such as `@1`.
    pub fn marked(&mut self, sigil: &str) -> Parsed<u32> {
        self.expect(sigil)?;
        self.number()
    }

    /// Text in quotes, whose only escape is `\u{..}`.
    pub fn string(&mut self) -> Parsed<String> {
        let Some((quoted, _)) = self.rest.strip_prefix('"').and_then(|rest| rest.split_once('"')) else {
            return self.error("a string");
        };
        let mut pieces = quoted.split("\\u{");
        let mut text = String::from(pieces.next().unwrap_or_default());
        for piece in pieces {
            let Some((digits, after)) = piece.split_once('}') else { return self.error("an escape") };
            let Some(escaped) = u32::from_str_radix(digits, 16).ok().and_then(char::from_u32) else {
                return self.error("an escape");
            };
            text.push(escaped);
            text.push_str(after);
        }
        self.advance(quoted.len() + 2);
        Ok(text)
    }

    /// One or more items, with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.take(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Something in parentheses.
    pub fn enclosed<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect("(")?;
        let value = inside(self)?;
        self.expect(")")?;
        Ok(value)
    }

    /// Any number of items in parentheses.
    pub fn enclosed_list<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.enclosed(|tokens| if tokens.is_at(")") { Ok(Vec::new()) } else { tokens.list(item) })
    }
}
