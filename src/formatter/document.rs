//! Text with places where a line may break, and the choice of those that do.
//!
//! The groups are Wadler's ("A prettier printer", 1998), with one more way to be laid out: hugged.
//! Libraries offer that only by backtracking, which is exponential in the nesting. Here a group is
//! measured once, when it is made, so printing takes one pass.

use unicode_width::UnicodeWidthStr;

/// The columns that code may fill.
pub const WIDTH: usize = 110;
const INDENT: usize = 2;
/// Deeper code is not indented further, which keeps the text linear in the size of the program.
const MAX_INDENT: usize = 80;
/// Comments on neighbouring lines share a column if the lengths of their code differ by no more.
const MAX_PADDING: usize = 40;
/// The width of what cannot stand on one line.
const ENDLESS: usize = WIDTH + 1;

pub enum Doc<'a> {
    Text(&'a str),
    /// One after code, which takes no room from it. A hard line must follow.
    Comment(&'a str),
    Line(Line),
    /// A comma, if its group breaks.
    LastComma,
    Group(Box<Group<'a>>),
}

#[derive(Clone, Copy)]
pub struct Line {
    /// What stands here if the line does not break. `None` if it must.
    pub flat: Option<&'static str>,
    /// How much deeper the next line is than the group's margin.
    pub level: usize,
    pub is_blank: bool,
}

/// Its own lines all break, or none does. Its margin is the indentation of the line that it starts on.
pub struct Group<'a> {
    parts: Vec<Doc<'a>>,
    width: usize,
    head: Head,
    /// The part that may break while the group's own lines do not.
    hugged: Option<(usize, Hug)>,
    /// Whether it has its parent's margin instead.
    continues: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hug {
    Eager,
    /// Only if the part would not fit on a line of its own.
    Reluctant,
}

/// The width up to the first place where a line can break, and whether there is one.
#[derive(Clone, Copy, Default)]
struct Head {
    width: usize,
    breaks: bool,
}

impl Head {
    fn then(self, next: Head) -> Head {
        if self.breaks { self } else { Head { width: self.width + next.width, breaks: next.breaks } }
    }
}

impl Line {
    pub const fn soft(flat: &'static str, level: usize) -> Line {
        Line { flat: Some(flat), level, is_blank: false }
    }

    pub const fn hard(level: usize) -> Line {
        Line { flat: None, level, is_blank: false }
    }
}

impl<'a> Doc<'a> {
    pub fn group(parts: Vec<Doc<'a>>) -> Doc<'a> {
        Doc::hugging(parts, None)
    }

    /// A group that may hug the part at an index.
    pub fn hugging(parts: Vec<Doc<'a>>, hugged: Option<(usize, Hug)>) -> Doc<'a> {
        let width = width_of(&parts);
        let head = parts.iter().fold(Head::default(), |head, part| head.then(part.head(true)));
        Doc::Group(Group { parts, width, head, hugged, continues: false }.into())
    }

    /// Gives a group its parent's margin. Several such groups fill lines, as words do.
    pub fn continuing(mut self) -> Doc<'a> {
        if let Doc::Group(group) = &mut self {
            group.continues = true;
        }
        self
    }

    /// The width on one line.
    pub fn width(&self) -> usize {
        match self {
            Doc::Text(text) => columns(text),
            Doc::Comment(_) | Doc::LastComma => 0,
            Doc::Line(line) => line.flat.map_or(ENDLESS, str::len),
            Doc::Group(group) => group.width,
        }
    }

    fn head(&self, is_broken: bool) -> Head {
        match self {
            Doc::Line(_) if is_broken => Head { width: 0, breaks: true },
            Doc::LastComma => Head { width: is_broken.into(), breaks: false },
            Doc::Group(group) => group.head,
            _ => Head { width: self.width(), breaks: false },
        }
    }

    pub fn print(&self) -> String {
        let mut printer = Printer::default();
        printer.parts(std::slice::from_ref(self), true, 0, 0);
        printer.finish()
    }
}

fn columns(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.width() }
}

fn width_of(parts: &[Doc]) -> usize {
    parts.iter().map(Doc::width).sum::<usize>().min(ENDLESS)
}

fn indentation(margin: usize, level: usize) -> usize {
    (margin + level * INDENT).min(MAX_INDENT)
}

/// A comment after code.
struct Remark<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
    column: usize,
}

#[derive(Default)]
struct Printer<'a> {
    /// Without the remarks, whose column is known only at the end.
    out: String,
    remarks: Vec<Remark<'a>>,
    line: usize,
    column: usize,
    indentation: usize,
}

impl<'a> Printer<'a> {
    /// `after` is the width of what must follow on the last line.
    fn group(&mut self, group: &Group<'a>, outer_margin: usize, after: usize) {
        if self.column + group.width + after <= WIDTH {
            return self.flat(&group.parts);
        }
        let margin = if group.continues { outer_margin } else { self.indentation };
        let is_hugged = group.hugged.is_some_and(|(index, hug)| {
            let (before, part, rest) =
                (&group.parts[..index], &group.parts[index], &group.parts[index + 1..]);
            let head = part.head(true);
            let alone = indentation(margin, 1) + part.width() + if rest.is_empty() { after } else { 1 };
            head.breaks
                && self.column + width_of(before) + head.width <= WIDTH
                && width_of(rest) < ENDLESS
                && (hug == Hug::Eager || alone > WIDTH)
        });
        self.parts(&group.parts, !is_hugged, margin, after);
    }

    fn parts(&mut self, parts: &[Doc<'a>], is_broken: bool, margin: usize, after: usize) {
        let mut following = vec![Head { width: after, breaks: true }; parts.len()];
        for index in (1..parts.len()).rev() {
            following[index - 1] = parts[index].head(is_broken).then(following[index]);
        }
        for (part, following) in parts.iter().zip(following) {
            match part {
                Doc::Group(group) => self.group(group, margin, following.width),
                Doc::Line(line) if is_broken => self.break_line(*line, margin),
                Doc::LastComma if is_broken => self.put(","),
                _ => self.flat(std::slice::from_ref(part)),
            }
        }
    }

    fn flat(&mut self, parts: &[Doc<'a>]) {
        for part in parts {
            match part {
                Doc::Text(text) => self.put(text),
                Doc::Comment(text) => self.remarks.push(Remark {
                    text,
                    offset: self.out.len(),
                    line: self.line,
                    column: self.column,
                }),
                Doc::Line(line) => self.put(line.flat.unwrap_or_default()),
                Doc::LastComma => {}
                Doc::Group(group) => self.flat(&group.parts),
            }
        }
    }

    fn put(&mut self, text: &str) {
        self.out.push_str(text);
        self.column += columns(text);
    }

    fn break_line(&mut self, line: Line, margin: usize) {
        if self.out.is_empty() {
            return;
        }
        let breaks = 1 + usize::from(line.is_blank);
        self.indentation = indentation(margin, line.level);
        self.out.extend(std::iter::repeat_n('\n', breaks).chain(std::iter::repeat_n(' ', self.indentation)));
        (self.line, self.column) = (self.line + breaks, self.indentation);
    }

    /// Puts in the remarks, in columns.
    fn finish(self) -> String {
        let (mut text, mut copied, mut rest) = (String::with_capacity(self.out.len()), 0, &self.remarks[..]);
        while let Some(first) = rest.first() {
            let (mut length, mut shortest, mut longest) = (1, first.column, first.column);
            while let Some(next) = rest.get(length)
                && next.line == first.line + length
                && longest.max(next.column) - shortest.min(next.column) <= MAX_PADDING
            {
                (length, shortest, longest) =
                    (length + 1, shortest.min(next.column), longest.max(next.column));
            }
            for remark in &rest[..length] {
                text.push_str(&self.out[copied..remark.offset]);
                text.extend(std::iter::repeat_n(' ', longest - remark.column + 2));
                text.push_str(remark.text);
                copied = remark.offset;
            }
            rest = &rest[length..];
        }
        text + &self.out[copied..]
    }
}
