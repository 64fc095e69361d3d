//! The words of a file, with its comments, nested as the syntax tree nests them.
//!
//! The style writes this tree rather than the syntax tree, so it can neither lose nor respell a word.

use super::marks::{Kind, Mark, marks};
use crate::source::{Diagnostic, File, Span};
use crate::syntax::{self, Lexeme, Token};

/// A token. A whole text, with its holes, is one.
pub struct Word<'a> {
    pub token: Token,
    pub text: &'a str,
    pub span: Span,
    /// What stands between it and the word before.
    pub gap: Gap<'a>,
}

#[derive(Default)]
pub struct Gap<'a> {
    pub comments: Vec<Comment<'a>>,
    /// The line breaks since the last comment or word.
    pub breaks: usize,
    /// The `,` or `;` that ends an entry here.
    pub separator: Option<&'a str>,
}

pub struct Comment<'a> {
    pub text: &'a str,
    /// The line breaks before it. With none, it stands after code.
    pub breaks: usize,
}

pub enum Tree<'a> {
    Word(Word<'a>),
    /// For a pair of brackets, the parts are the opener, the entries and the closer.
    Node(Kind, Vec<Tree<'a>>),
}

/// The statements of a file, and what follows the last.
pub struct Page<'a> {
    pub statements: Vec<Tree<'a>>,
    pub end: Gap<'a>,
}

impl<'a> Page<'a> {
    pub fn read(file: &'a File) -> Result<Page<'a>, Vec<Diagnostic>> {
        let mut diagnostics = Vec::new();
        let (statements, lexemes) = syntax::parse_with_lexemes(file, &mut diagnostics);
        if !diagnostics.is_empty() {
            diagnostics.sort_by_key(Diagnostic::span);
            return Err(diagnostics);
        }
        let marks = marks(&statements);
        let mut builder =
            Builder { file, lexemes: &lexemes, marks: &marks, gap: Gap::first(), read: file.base };
        let statements = builder.entries(Kind::Plain);
        builder.read_gap(file.whole().end);
        Ok(Page { statements, end: builder.gap })
    }

    /// Where this first departs from another page, in its words, their nesting or its comments.
    pub fn difference(&self, other: &Page) -> Option<Span> {
        let last = || self.statements.last().map_or(Span::default(), |last| last.last().span);
        let at_end = self.statements.len() != other.statements.len() || !self.end.says_the_same(&other.end);
        difference(&self.statements, &other.statements).or(at_end.then(last))
    }
}

fn difference(ours: &[Tree], theirs: &[Tree]) -> Option<Span> {
    ours.iter().zip(theirs).find_map(|pair| match pair {
        (Tree::Word(ours), Tree::Word(theirs)) => {
            let is_same = ours.token == theirs.token && ours.text == theirs.text;
            (!is_same || !ours.gap.says_the_same(&theirs.gap)).then_some(ours.span)
        }
        (Tree::Node(kind, ours), Tree::Node(other, theirs))
            if kind == other && ours.len() == theirs.len() =>
        {
            difference(ours, theirs)
        }
        (ours, _) => Some(ours.first().span),
    })
}

impl<'a> Gap<'a> {
    /// The one at the start of a file, where no code comes before a comment.
    pub fn first() -> Gap<'a> {
        Gap { breaks: 1, ..Gap::default() }
    }

    /// Between two tokens there are only blanks and comments, and before the first perhaps `#!`.
    pub fn read(&mut self, text: &'a str) {
        let mut since = 0;
        for (index, line) in text.split('\n').enumerate() {
            // A separator on a line of its own makes no blank line.
            self.breaks = self.breaks.max(index - since);
            let text = line.trim_matches(is_blank);
            if !text.is_empty() {
                self.comments.push(Comment { text, breaks: std::mem::take(&mut self.breaks) });
                since = index;
            }
        }
    }

    pub fn has_line_break(&self) -> bool {
        self.breaks > 0 || !self.comments.is_empty()
    }

    pub fn says_the_same(&self, other: &Gap) -> bool {
        self.comments.iter().map(|it| it.text).eq(other.comments.iter().map(|it| it.text))
    }
}

impl<'a> Tree<'a> {
    pub fn first(&self) -> &Word<'a> {
        match self {
            Tree::Word(word) => word,
            Tree::Node(_, parts) => parts[0].first(),
        }
    }

    pub fn last(&self) -> &Word<'a> {
        match self {
            Tree::Word(word) => word,
            Tree::Node(_, parts) => parts[parts.len() - 1].last(),
        }
    }

    pub fn token(&self) -> Option<Token> {
        if let Tree::Word(word) = self { Some(word.token) } else { None }
    }

    pub fn kind(&self) -> Option<Kind> {
        if let Tree::Node(kind, _) = self { Some(*kind) } else { None }
    }

    pub fn parts(&self) -> &[Tree<'a>] {
        if let Tree::Node(_, parts) = self { parts } else { &[] }
    }

    fn node(kind: Kind, mut parts: Vec<Tree<'a>>) -> Tree<'a> {
        if parts.len() == 1 { parts.remove(0) } else { Tree::Node(kind, parts) }
    }
}

/// What the lexer skips.
fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{FEFF}' | '\u{200B}')
}

struct Builder<'a, 'b> {
    file: &'a File,
    lexemes: &'b [Lexeme],
    marks: &'b [Mark],
    /// The gap before the next word, so far.
    gap: Gap<'a>,
    /// The offset up to which the text has been read.
    read: u32,
}

impl<'a> Builder<'a, '_> {
    /// What stands in a pair of brackets, or in the file. Each entry is of this kind, unless it is marked.
    fn entries(&mut self, kind: Kind) -> Vec<Tree<'a>> {
        let ends_entry =
            |next: &Lexeme| matches!(next.token, Token::End | Token::Comma) || next.token.is_closer();
        let mut entries = Vec::new();
        while let Some(next) = self.lexemes.first().filter(|next| !next.token.is_closer()) {
            if ends_entry(next) {
                let written = Some(self.take(1).1).filter(|text| !text.is_empty());
                self.gap.separator = self.gap.separator.or(written);
            } else {
                entries.push(Tree::node(kind, self.parts(kind, &ends_entry)));
            }
        }
        entries
    }

    /// The parts of a construct, up to the lexeme that ends it.
    fn parts(&mut self, kind: Kind, ends: &dyn Fn(&Lexeme) -> bool) -> Vec<Tree<'a>> {
        let mut parts = Vec::new();
        while let Some(next) = self.lexemes.first().filter(|next| !ends(next)) {
            parts.push(match self.marks.split_first() {
                Some((&(span, kind), rest)) if span.start <= next.span.start => {
                    self.marks = rest;
                    Tree::node(kind, self.parts(kind, &|next| next.span.start >= span.end))
                }
                _ if next.token.closer().is_some() => self.brackets(kind, &parts),
                _ => Tree::Word(self.word()),
            });
        }
        parts
    }

    /// A pair of brackets that follows these parts of a construct.
    fn brackets(&mut self, within: Kind, before: &[Tree]) -> Tree<'a> {
        let mut opener = self.word();
        let follows_else = before.last().and_then(Tree::token) == Some(Token::Else);
        let (kind, entry) = match within {
            Kind::Listing if opener.token == Token::OpenBrace && !follows_else => {
                (Kind::Entries, Kind::Plain)
            }
            _ if opener.token == Token::OpenBrace => (Kind::Statements, Kind::Plain),
            Kind::Type => (Kind::TypeBrackets, Kind::Plain),
            _ if !before.is_empty() => (Kind::Arguments, Kind::Plain),
            Kind::Rule => (Kind::Tuple, Kind::Rule),
            Kind::TilClosure => (Kind::Composition, Kind::TilClosure),
            _ => (within, Kind::Plain),
        };
        // A declaration may have a space before its parameters.
        if kind == Kind::Arguments && opener.token == Token::OpenParen {
            opener.token = Token::CallParen;
        }
        let mut parts = vec![Tree::Word(opener)];
        parts.extend(self.entries(entry));
        parts.push(Tree::Word(self.word()));
        Tree::Node(kind, parts)
    }

    fn word(&mut self) -> Word<'a> {
        let token = self.lexemes[0].token;
        let mut open_texts = 0;
        let ends_word = |lexeme: &Lexeme| {
            open_texts +=
                i32::from(lexeme.token == Token::TextStart) - i32::from(lexeme.token == Token::TextEnd);
            open_texts == 0
        };
        let (span, text) = self.take(1 + self.lexemes.iter().position(ends_word).unwrap_or(0));
        // A comma stays with what it follows, so the comments before it come after it.
        let gap = if token == Token::Comma { Gap::default() } else { std::mem::take(&mut self.gap) };
        let phrase = match token {
            Token::OnFailure => "on failure",
            Token::NoLonger => "no longer",
            Token::NewestFirst => "newest first",
            _ => return Word { token, text, span, gap },
        };
        // A comment between the two halves of a keyword comes after both.
        if let (Some(start), Some(end)) = (text.find("--"), text.rfind('\n')) {
            self.gap.read(&text[start..end]);
        }
        Word { token, text: phrase, span, gap }
    }

    fn take(&mut self, count: usize) -> (Span, &'a str) {
        let span = self.lexemes[0].span.to(self.lexemes[count - 1].span);
        self.lexemes = &self.lexemes[count..];
        self.read_gap(span.start);
        self.read = span.end;
        (span, self.file.slice(span))
    }

    fn read_gap(&mut self, end: u32) {
        self.gap.read(self.file.slice(Span::new(self.read, end)));
    }
}
