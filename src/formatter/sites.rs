//! The constructions of a file that can be written in another notation, and how a new text fits in their place.

use super::marks::Kind;
use super::tree::{Page, Tree};
use crate::source::{Diagnostic, File, Sources, Span};
use crate::syntax::Token;
use crate::value::Notation;

/// A construction that is inside no other that is to be rewritten.
pub struct Site<'a> {
    pub span: Span,
    /// Whether it is a value, under a `'`, rather than code that runs where it stands.
    pub is_quoted: bool,
    /// Whether any expression could stand here without parentheses.
    stands_alone: bool,
    contents: Contents<'a>,
}

#[derive(Default)]
struct Contents<'a> {
    /// The literals and the splices, which keep their spelling.
    spelt: Vec<(Span, &'a str)>,
    has_til: bool,
    /// A comment, or the result type of a closure, for which a construction has no place.
    has_extras: bool,
    has_closure: bool,
    /// `and` and `or`.
    junctions: usize,
    /// `@wt` and the like.
    situations: usize,
    /// Whether it has a `w` or a `t` that follows no `@`.
    names_situation: bool,
}

/// In the order of the text.
pub fn sites(file: &File, notation: Notation) -> Result<Vec<Site<'_>>, Vec<Diagnostic>> {
    let mut finder = Finder { file, notation, sites: Vec::new() };
    Page::read(file)?.statements.iter().for_each(|statement| finder.search(statement, true));
    Ok(finder.sites)
}

struct Finder<'a> {
    file: &'a File,
    notation: Notation,
    sites: Vec<Site<'a>>,
}

impl<'a> Finder<'a> {
    fn search(&mut self, tree: &Tree<'a>, stands_alone: bool) {
        let Tree::Node(kind, parts) = tree else { return };
        let is_quoted = is_quote(tree);
        let is_code = self.notation == Notation::Plain && is_til(tree);
        if !is_quoted && !is_code {
            let is_list =
                matches!(kind, Kind::Arguments | Kind::Tuple | Kind::List | Kind::Statements | Kind::Series);
            for (index, part) in parts.iter().enumerate() {
                let binds =
                    |token| matches!(token, Token::Equal | Token::Assign | Token::FatArrow | Token::Return);
                let is_value = *kind != Kind::Comparison
                    && index + 1 == parts.len()
                    && parts[index - 1].token().is_some_and(binds);
                self.search(part, is_list || is_value);
            }
            return;
        }
        let mut contents = Contents::default();
        contents.add(self.file, if is_quoted { &parts[1] } else { tree }, false);
        contents.has_extras |= has_comments(tree);
        // `'x` and `'$x` are the same in both notations.
        let is_bare = is_quoted && (parts[1].token() == Some(Token::Lower) || is_splice(&parts[1]));
        if !is_bare && (contents.has_til || self.notation == Notation::Til) {
            self.sites.push(Site { span: span_of(tree), is_quoted, stands_alone, contents });
        }
    }
}

fn is_quote(tree: &Tree) -> bool {
    matches!(tree, Tree::Node(Kind::Trivialization, parts) if matches!(parts[1].token(), None | Some(Token::Lower)))
}

/// `'F@wt` counts, although its `'` is on the name alone.
fn is_til(tree: &Tree) -> bool {
    match tree.kind() {
        Some(Kind::Composition | Kind::TilClosure) => true,
        Some(Kind::Trivialization | Kind::Tight) => tree.first().token == Token::Tick && !is_quote(tree),
        _ => false,
    }
}

fn is_splice(tree: &Tree) -> bool {
    tree.parts().first().and_then(Tree::token) == Some(Token::Dollar)
}

fn span_of(tree: &Tree) -> Span {
    tree.first().span.to(tree.last().span)
}

fn has_comments(tree: &Tree) -> bool {
    let is_after_one = |part: &Tree| !part.first().gap.comments.is_empty();
    tree.parts().iter().skip(1).any(is_after_one) || tree.parts().iter().any(has_comments)
}

impl<'a> Contents<'a> {
    fn add(&mut self, file: &'a File, tree: &Tree, is_tight: bool) {
        use Token::*;
        if is_splice(tree) || matches!(tree.token(), Some(Int | Real | Duration | TextStart)) {
            let span = span_of(tree);
            return self.spelt.push((span, file.slice(span)));
        }
        self.has_til |= is_til(tree);
        match tree {
            Tree::Node(kind, parts) => {
                parts.iter().for_each(|part| self.add(file, part, *kind == Kind::Tight))
            }
            Tree::Word(word) => match word.token {
                Arrow => self.has_extras = true,
                Backslash => self.has_closure = true,
                And | Or => self.junctions += 1,
                At | AtWt => self.situations += 1,
                Lower => self.names_situation |= !is_tight && matches!(word.text, "w" | "t"),
                _ => {}
            },
        }
    }
}

impl Site<'_> {
    /// What to write here for a construction as it is printed, unless something would be lost.
    ///
    /// Code that runs in place can differ from code of the same normal form in two ways. In a condition,
    /// either side of an `and` or an `or` can decide. And `P(x)` asks here and now, whatever `w` and `t` are.
    pub fn fitted(&self, printed: &str, is_goal: bool, is_elsewhere: bool) -> Option<String> {
        let file = Sources::default().add("", format!("({printed})"), false);
        let page = Page::read(&file).ok()?;
        let [enclosed] = &page.statements[..] else { return None };
        let (old, mut new) = (&self.contents, Contents::default());
        new.add(&file, enclosed, false);
        let differs_in_place = new.junctions != old.junctions && (is_goal || old.has_closure)
            || new.situations != old.situations && (is_elsewhere || old.names_situation);
        if old.has_extras || old.spelt.len() != new.spelt.len() || differs_in_place && !self.is_quoted {
            return None;
        }
        let spellings = new.spelt.iter().zip(&old.spelt).map(|((span, _), (_, spelling))| (*span, *spelling));
        let text = replaced(&file, spellings).0;
        let inner = &enclosed.parts()[1];
        let is_postfix = |part: &Tree| {
            part.kind() == Some(Kind::Arguments) || matches!(part.token(), Some(Token::Dot | Token::AtWt))
        };
        let is_delimited = inner.parts().get(1).is_none_or(is_postfix)
            || matches!(inner.kind(), Some(Kind::Tuple | Kind::List | Kind::Comprehension));
        let is_bare = self.is_quoted || self.stands_alone || is_delimited;
        Some(if is_bare { text[1..text.len() - 1].into() } else { text })
    }
}

/// A file's text with some stretches replaced, which ascend, and where each replacement then is.
pub fn replaced<'t>(file: &File, edits: impl Iterator<Item = (Span, &'t str)>) -> (String, Vec<Span>) {
    let (mut text, mut spans, mut copied) = (String::new(), Vec::new(), file.base);
    for (span, replacement) in edits {
        text += file.slice(Span::new(copied, span.start));
        // In `not['P x]` and `if'True`, only the punctuation kept two words apart.
        if text.ends_with(char::is_alphanumeric) {
            text.push(' ');
        }
        let start = text.len() as u32;
        text += replacement;
        spans.push(Span::new(start, text.len() as u32));
        copied = span.end;
        if file.text[(copied - file.base) as usize..].starts_with(char::is_alphanumeric) {
            text.push(' ');
        }
    }
    (text + &file.text[(copied - file.base) as usize..], spans)
}
