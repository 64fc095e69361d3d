//! The style: where spaces go, and where a line may break.
//!
//! A line may break only where the language lets it, or at a
//! comment, where it was broken before. The gap before a tree is written by whoever writes that tree's parent.

use super::document::{Doc, Hug, Line};
use super::marks::Kind;
use super::tree::{Gap, Page, Tree, Word};
use crate::syntax::Token;

/// A list of at least this many items, none wider than `SHORT_ITEM`, fills its lines.
const MANY_ITEMS: usize = 8;
const SHORT_ITEM: usize = 16;

type Docs<'a> = Vec<Doc<'a>>;

pub fn page<'a>(page: &Page<'a>) -> Doc<'a> {
    let mut out = Vec::new();
    entries(&mut out, &page.statements, "; ", Line::hard(0));
    close(&mut out, &page.end, Line::hard(0), 0, !page.statements.is_empty());
    Doc::group(out)
}

pub fn tree<'a>(tree: &Tree<'a>) -> Doc<'a> {
    let (kind, parts) = match tree {
        Tree::Word(word) => return Doc::Text(word.text),
        Tree::Node(kind, parts) => (*kind, &parts[..]),
    };
    match kind {
        Kind::Statements | Kind::Entries => Doc::group(braces(kind, parts)),
        Kind::Arguments | Kind::Tuple | Kind::List => list(kind, parts),
        Kind::Comprehension => comprehension(parts),
        Kind::Composition => composition(parts),
        Kind::TypeBrackets => Doc::group(unbroken(parts)),
        Kind::Junction => junction(parts),
        Kind::Arithmetic => arithmetic(parts),
        Kind::Series => series(parts, 1),
        Kind::Tight | Kind::Type | Kind::Trivialization | Kind::TilClosure => Doc::group(spaced(kind, parts)),
        Kind::Plain
        | Kind::Listing
        | Kind::Rule
        | Kind::Clauses
        | Kind::If
        | Kind::Comparison
        | Kind::Closure => construct(kind, parts),
    }
}

// Gaps

/// The comments of a gap, on lines of this level. Blank lines count between entries, from the second on.
fn comments<'a>(out: &mut Docs<'a>, gap: &Gap<'a>, level: usize, follows_entry: bool) {
    let mut keeps_blank = follows_entry;
    for comment in &gap.comments {
        if comment.breaks == 0 {
            out.push(Doc::Comment(comment.text));
            continue;
        }
        out.push(Doc::Line(Line { is_blank: keeps_blank && comment.breaks > 1, ..Line::hard(level) }));
        out.push(Doc::Text(comment.text));
        keeps_blank = true;
    }
}

/// A gap where the line may break.
fn line<'a>(out: &mut Docs<'a>, gap: &Gap<'a>, line: Line) {
    comments(out, gap, line.level, false);
    out.push(Doc::Line(if gap.comments.is_empty() { line } else { Line::hard(line.level) }));
}

/// A gap where only a comment breaks the line.
fn join<'a>(out: &mut Docs<'a>, gap: &Gap<'a>, space: &'static str, level: usize) {
    if !gap.comments.is_empty() {
        line(out, gap, Line::hard(level));
    } else if !space.is_empty() {
        out.push(Doc::Text(space));
    }
}

/// The gap before an entry, which keeps a blank line if its line must break anyway.
pub fn entry_line<'a>(out: &mut Docs<'a>, gap: &Gap<'a>, line: Line, follows_entry: bool) {
    let line = if gap.comments.is_empty() { line } else { Line::hard(line.level) };
    let follows_text = follows_entry || gap.comments.iter().any(|comment| comment.breaks > 0);
    comments(out, gap, line.level, follows_entry);
    out.push(Doc::Line(Line { is_blank: line.flat.is_none() && follows_text && gap.breaks > 1, ..line }));
}

/// The gap before a closer. Its comments belong inside.
pub fn close<'a>(out: &mut Docs<'a>, gap: &Gap<'a>, line: Line, inner_level: usize, follows_entry: bool) {
    comments(out, gap, inner_level, follows_entry);
    out.push(Doc::Line(if gap.comments.is_empty() { line } else { Line::hard(line.level) }));
}

/// Whether a space parts two neighbours in a construct.
fn is_spaced(kind: Kind, left: &Tree, right: &Tree) -> bool {
    use Token::*;
    let next = right.first();
    match (left.token(), next.token) {
        // Glued, these would be a comment and other tokens.
        (Some(Minus), Minus) => true,
        (Some(At), _) => next.text.starts_with("wt") || next.text.starts_with("tw"),
        (Some(Backslash), FatArrow) => true,
        _ if kind == Kind::Tight => false,
        (Some(Dot | Tick | Dollar | Backslash | Range | RangeInclusive), _) => false,
        (_, Comma | Dot | Colon | Question | AtTw | Range | RangeInclusive | CallParen | IndexBracket) => {
            false
        }
        // `\w\t[…]`, as TIL writes a proposition.
        (Some(Lower), Backslash) => kind != Kind::TilClosure,
        (Some(Lower), OpenBracket) => kind != Kind::TilClosure || left.first().text != "t",
        _ => true,
    }
}

fn spaced<'a>(kind: Kind, parts: &[Tree<'a>]) -> Docs<'a> {
    let mut out = Vec::with_capacity(2 * parts.len());
    for (index, part) in parts.iter().enumerate() {
        if index > 0 {
            join(
                &mut out,
                &part.first().gap,
                if is_spaced(kind, &parts[index - 1], part) { " " } else { "" },
                1,
            );
        }
        out.push(tree(part));
    }
    out
}

// Statements, and expressions that are made like them

/// Headings and the braces after them. If it is too long, the braces open before a heading breaks.
fn construct<'a>(kind: Kind, parts: &[Tree<'a>]) -> Doc<'a> {
    let mut out = Vec::new();
    for (index, section) in parts.split_inclusive(is_braces).enumerate() {
        let (words, block) = match section {
            [words @ .., block] if is_braces(block) => (words, Some(block)),
            words => (words, None),
        };
        if index > 0 {
            join(&mut out, &section[0].first().gap, " ", 0);
        }
        let mut head = heading(kind, words);
        let Some(Tree::Node(block_kind, inside)) = block else {
            if index == 0 {
                return Doc::group(head);
            }
            out.push(Doc::group(head));
            continue;
        };
        let leads_on =
            |word: &Tree| matches!(word.token(), Some(Token::Else | Token::OnFailure | Token::FatArrow));
        let stands_apart = kind != Kind::If && words.iter().rev().take(2).any(leads_on);
        let gap = &inside[0].first().gap;
        match words.is_empty() {
            true => {}
            // Under a heading of several lines, a brace of its own shows where the body starts.
            false if !stands_apart && can_wrap(kind, words) => line(&mut head, gap, Line::soft(" ", 0)),
            false => join(&mut head, gap, " ", 0),
        }
        out.push(Doc::group(head));
        let block = braces(*block_kind, inside);
        if stands_apart { out.push(Doc::group(block)) } else { out.extend(block) }
    }
    Doc::group(out)
}

fn is_braces(tree: &Tree) -> bool {
    matches!(tree.kind(), Some(Kind::Statements | Kind::Entries))
}

/// Whether a heading that is too long goes on in indented lines, rather than in brackets.
fn can_wrap(kind: Kind, words: &[Tree]) -> bool {
    (1..words.len()).any(|index| starts_clause(kind, words, index))
        || words.iter().any(|word| match word.kind() {
            Some(Kind::Comparison) => word.parts().last().and_then(hug_of) != Some(Hug::Eager),
            kind => matches!(kind, Some(Kind::Series | Kind::Junction | Kind::Arithmetic)),
        })
}

/// Whether a line may start with this keyword of a heading.
fn starts_clause(kind: Kind, words: &[Tree], index: usize) -> bool {
    use Token::*;
    let next = words.get(index + 1).map(|next| next.first().token);
    let is_recipe = words[0].token() == Some(Recipe);
    let is_option = |word: &Tree| {
        word.token().is_some_and(|it| matches!(it, Priority | Limit | NewestFirst) || it == For && is_recipe)
    };
    match words[index].token() {
        // At the start of a line, `within -1` would be a subtraction.
        _ if next == Some(Minus) => false,
        Some(Else) => kind != Kind::If && next.is_some(),
        Some(Until) => words[index - 1].token() != Some(Wait),
        // The options of a trigger share a line. Only in a recipe's heading can one start with `for`.
        Some(Priority | Limit | NewestFirst) => !words[index.saturating_sub(2)..index].iter().any(is_option),
        Some(For) => is_recipe && !words[index.saturating_sub(2)..index].iter().any(is_option),
        Some(Within | Retry | Where | From | Default | History | By | To) => true,
        Some(Consumes | Produces | Cost | Takes | Via) => true,
        Some(When | While | On | Every | After) => is_recipe,
        _ => false,
    }
}

fn heading<'a>(kind: Kind, words: &[Tree<'a>]) -> Docs<'a> {
    let mut ends = (1..words.len()).filter(|&index| starts_clause(kind, words, index)).chain([words.len()]);
    let mut start = ends.next().unwrap_or(0);
    let mut out = clause(kind, &words[..start]);
    for end in ends {
        let words = &words[std::mem::replace(&mut start, end)..end];
        if kind == Kind::Clauses {
            line(&mut out, &words[0].first().gap, Line::soft(" ", 1));
            out.push(Doc::group(clause(kind, words)));
        } else {
            out.push(following(words, Doc::group(clause(kind, words)), Line::soft(" ", 1)));
        }
    }
    out
}

/// Words that stay together, except that a value may go under its `=` or `=>`, or a rule's `if`.
fn clause<'a>(kind: Kind, words: &[Tree<'a>]) -> Docs<'a> {
    let [.., binder, value] = words else { return spaced(kind, words) };
    let is_rule = kind == Kind::Rule && binder.token() == Some(Token::If);
    let binds = kind == Kind::Comparison
        || matches!(binder.token(), Some(Token::Equal | Token::Assign | Token::FatArrow));
    if !is_rule && !binds || value.token().is_some_and(|token| token != Token::TextStart) {
        return spaced(kind, words);
    }
    let (mut out, mut rest) = (spaced(kind, &words[..words.len() - 1]), Vec::new());
    line(&mut rest, &value.first().gap, Line::soft(" ", 1));
    let hug = match value.kind() {
        _ if is_rule => None,
        Some(Kind::List | Kind::Comprehension | Kind::Closure) => Some(Hug::Eager),
        _ => Some(Hug::Reluctant),
    };
    let hugged = hug.map(|hug| (rest.len(), hug));
    rest.push(if is_rule && value.kind() == Some(Kind::Series) {
        series(value.parts(), 0)
    } else {
        tree(value)
    });
    out.push(Doc::hugging(rest, hugged));
    out
}

/// Whether a value reads well if it starts on one line and its last brackets open there.
fn hug_of(value: &Tree) -> Option<Hug> {
    match value.kind()? {
        Kind::List | Kind::Comprehension | Kind::Statements | Kind::Entries => Some(Hug::Eager),
        Kind::Arguments | Kind::Tuple | Kind::Composition => Some(Hug::Reluctant),
        Kind::Plain | Kind::Listing | Kind::Trivialization | Kind::TilClosure => {
            hug_of(value.parts().last()?).filter(|_| !can_wrap(Kind::Plain, value.parts()))
        }
        Kind::Closure => hug_of(value.parts().last()?).filter(|_| value.last().token == Token::CloseBrace),
        _ => None,
    }
}

// Runs

/// `doc` goes on the next line if it does not fit on this one.
fn following<'a>(words: &[Tree<'a>], doc: Doc<'a>, before: Line) -> Doc<'a> {
    let mut out = Vec::new();
    line(&mut out, &words[0].first().gap, before);
    let is_eager = words.last().and_then(hug_of) == Some(Hug::Eager);
    let hugged = is_eager.then_some((out.len(), Hug::Reluctant));
    out.push(doc);
    Doc::hugging(out, hugged).continuing()
}

/// As many pieces on each line as fit.
fn filled<'a: 't, 't>(pieces: impl Iterator<Item = &'t [Tree<'a>]> + Clone, level: usize) -> Docs<'a> {
    // Comments speak of the lines as their author broke them.
    let has_comments = pieces.clone().skip(1).any(|piece| !piece[0].first().gap.comments.is_empty());
    let piece = |(index, piece): (usize, &[Tree<'a>])| {
        let doc = Doc::group(spaced(Kind::Plain, piece));
        if index == 0 {
            return doc;
        }
        let is_kept = has_comments && piece[0].first().gap.has_line_break();
        following(piece, doc, if is_kept { Line::hard(level) } else { Line::soft(" ", level) })
    };
    pieces.enumerate().map(piece).collect()
}

fn series<'a>(parts: &[Tree<'a>], level: usize) -> Doc<'a> {
    Doc::group(filled(parts.split_inclusive(|part| part.token() == Some(Token::Comma)), level))
}

/// Of the arithmetic operators only `+` can start a line. Where there are others, all end theirs.
fn arithmetic<'a>(parts: &[Tree<'a>]) -> Doc<'a> {
    Doc::group(if parts[1..].chunks(2).all(|pair| pair[0].token() == Some(Token::Plus)) {
        filled([&parts[..1]].into_iter().chain(parts[1..].chunks(2)), 1)
    } else {
        filled(parts.chunks(2), 1)
    })
}

fn junction<'a>(parts: &[Tree<'a>]) -> Doc<'a> {
    let mut out = vec![tree(&parts[0])];
    for pair in parts[1..].chunks(2) {
        line(&mut out, &pair[0].first().gap, Line::soft(" ", 1));
        out.push(Doc::group(spaced(Kind::Junction, pair)));
    }
    Doc::group(out)
}

// Brackets

fn inside<'a, 't>(parts: &'t [Tree<'a>]) -> (&'t Word<'a>, &'t [Tree<'a>], &'t Word<'a>) {
    (parts[0].first(), &parts[1..parts.len() - 1], parts[parts.len() - 1].first())
}

/// Braces that were written over several lines stay so.
fn braces<'a>(kind: Kind, parts: &[Tree<'a>]) -> Docs<'a> {
    let (opener, inner, closer) = inside(parts);
    let mut out = vec![Doc::Text(opener.text)];
    let is_open = parts[1..].iter().any(|part| part.first().gap.has_line_break());
    let line = |level| if is_open { Line::hard(level) } else { Line::soft(" ", level) };
    entries(&mut out, inner, if kind == Kind::Entries { ", " } else { "; " }, line(1));
    if !inner.is_empty() || !closer.gap.comments.is_empty() {
        close(&mut out, &closer.gap, line(0), 1, !inner.is_empty());
    }
    out.push(Doc::Text(closer.text));
    out
}

/// Entries that were written on one line stay there if they all fit. `before` is hard if the braces are open.
fn entries<'a>(out: &mut Docs<'a>, entries: &[Tree<'a>], separator: &'static str, before: Line) {
    let mut previous = None;
    for run in entries.chunk_by(|_, next| !next.first().gap.has_line_break()) {
        let mut docs = Vec::new();
        for (index, entry) in run.iter().enumerate() {
            let gap = &entry.first().gap;
            let kept = gap.separator.filter(|_| previous.is_some_and(|it| needs_separator(it, entry)));
            let target = if index == 0 { &mut *out } else { &mut docs };
            target.extend(kept.map(Doc::Text));
            let level = if before.flat.is_some() { before.level } else { 0 };
            let line = if index == 0 {
                before
            } else {
                Line::soft(if kept.is_some() { " " } else { separator }, level)
            };
            entry_line(target, gap, line, previous.is_some());
            docs.push(tree(entry));
            previous = Some(entry);
        }
        if before.flat.is_some() { out.extend(docs) } else { out.push(Doc::group(docs)) }
    }
}

/// Whether a line break, or the other separator, could turn a name into a keyword or join the two.
fn needs_separator(previous: &Tree, next: &Tree) -> bool {
    let mut words = Vec::new();
    first_words(next, &mut words);
    let is_open_ended = match previous.first().token {
        Token::Rule => words[0].token == Token::If,
        Token::Recipe => previous.last().token != Token::CloseBrace,
        _ => {
            previous.last().text == "exit"
                && previous.parts().iter().any(|it| it.token() == Some(Token::FatArrow))
        }
    };
    is_open_ended
        || matches!(words[..], [first, second] if match first.token {
            Token::Lower => matches!(second.token, Token::If | Token::Not),
            token => token == Token::On && second.text == "failure",
        })
}

fn first_words<'a, 't>(tree: &'t Tree<'a>, words: &mut Vec<&'t Word<'a>>) {
    match tree {
        _ if words.len() == 2 => {}
        Tree::Word(word) => words.push(word),
        Tree::Node(_, parts) => parts.iter().take(2).for_each(|part| first_words(part, words)),
    }
}

/// Brackets in which only a comment breaks the line.
fn unbroken<'a>(parts: &[Tree<'a>]) -> Docs<'a> {
    let (opener, inner, closer) = inside(parts);
    let mut out = vec![Doc::Text(opener.text)];
    for (index, entry) in inner.iter().enumerate() {
        out.extend((index > 0).then_some(Doc::Text(",")));
        join(&mut out, &entry.first().gap, if index > 0 { " " } else { "" }, 1);
        out.push(tree(entry));
    }
    if !closer.gap.comments.is_empty() {
        close(&mut out, &closer.gap, Line::hard(0), 1, false);
    }
    out.push(Doc::Text(closer.text));
    out
}

/// All on one line, or one item on each. A comma after the last asks for the second.
fn list<'a>(kind: Kind, parts: &[Tree<'a>]) -> Doc<'a> {
    let (opener, items, closer) = inside(parts);
    let has_last_comma = closer.gap.separator.is_some();
    let is_open = has_last_comma || parts[1..].iter().any(|part| !part.first().gap.comments.is_empty());
    let Some(last) = items.last().filter(|_| is_open || !matches!(items, [Tree::Word(_)])) else {
        return Doc::group(unbroken(parts));
    };
    let line = |flat, level| if is_open { Line::hard(level) } else { Line::soft(flat, level) };
    let docs: Docs = items.iter().map(tree).collect();
    let is_short = |(item, doc): (&Tree, &Doc)| {
        let gap = &item.first().gap;
        matches!(item.kind(), None | Some(Kind::Tight))
            && doc.width() <= SHORT_ITEM
            && gap.comments.is_empty()
    };
    let fills =
        items.len() >= MANY_ITEMS && items.iter().zip(&docs).all(is_short) && closer.gap.comments.is_empty();
    let mut out = vec![Doc::Text(opener.text)];
    for (index, (item, doc)) in items.iter().zip(docs).enumerate() {
        out.extend((index > 0).then_some(Doc::Text(",")));
        let gap = &item.first().gap;
        if fills && index > 0 && !(is_open && gap.breaks > 1) {
            out.push(Doc::group(vec![Doc::Line(Line::soft(" ", 1)), doc]).continuing());
        } else {
            entry_line(&mut out, gap, line(if index > 0 { " " } else { "" }, 1), index > 0);
            out.push(doc);
        }
    }
    let hug = match hug_of(last) {
        _ if kind != Kind::Arguments => None,
        hug if items.len() == 1 => {
            hug.map(|hug| if last.kind() == Some(Kind::Plain) { Hug::Reluctant } else { hug })
        }
        Some(Hug::Eager) if last.kind() != Some(Kind::Plain) => Some(Hug::Reluctant),
        _ => None,
    };
    let hugged = hug.map(|hug| (out.len() - 1, hug));
    out.extend((items.len() > 1 || has_last_comma).then_some(Doc::LastComma));
    close(&mut out, &closer.gap, line("", 0), 1, true);
    out.push(Doc::Text(closer.text));
    Doc::hugging(out, hugged)
}

fn comprehension<'a>(parts: &[Tree<'a>]) -> Doc<'a> {
    let (opener, inner, closer) = inside(parts);
    let words = inner[0].parts();
    let (item, condition) = words.split_at(words.len() - 2);
    let mut out = vec![Doc::Text(opener.text)];
    for (piece, flat) in [(item, ""), (condition, " ")] {
        line(&mut out, &piece[0].first().gap, Line::soft(flat, 1));
        out.push(Doc::group(spaced(Kind::Plain, piece)));
    }
    close(&mut out, &closer.gap, Line::soft("", 0), 1, false);
    out.push(Doc::Text(closer.text));
    Doc::group(out)
}

/// As in Lisp: the arguments go under the head, and the closer after the last.
fn composition<'a>(parts: &[Tree<'a>]) -> Doc<'a> {
    let (opener, inner, closer) = inside(parts);
    if inner[0].kind() != Some(Kind::Plain) {
        return Doc::group(unbroken(parts));
    }
    let mut out = vec![Doc::Text(opener.text)];
    for (index, operand) in inner[0].parts().iter().enumerate() {
        let gap = &operand.first().gap;
        if index == 0 {
            join(&mut out, gap, "", 1)
        } else {
            line(&mut out, gap, Line::soft(" ", 1))
        }
        out.push(tree(operand));
    }
    if !closer.gap.comments.is_empty() {
        close(&mut out, &closer.gap, Line::hard(0), 1, false);
    }
    out.push(Doc::Text(closer.text));
    Doc::group(out)
}
