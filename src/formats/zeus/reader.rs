//! From the text of a `.ont` file to its items, as written. It stops at the first fault.

use logos::Logos;

use crate::source::{Code, Diagnostic, File, Span, java};
use crate::syntax::ast::Name;

#[derive(Debug, Default)]
pub struct Ontology {
    pub restrictions: Vec<Restriction>,
    pub facts: Vec<Fact>,
}

/// A type with a name of its own, and fewer values than the type that it builds on.
#[derive(Debug)]
pub struct Restriction {
    pub name: Name,
    pub ty: Name,
    pub value: Name,
}

#[derive(Debug)]
pub struct Fact {
    pub name: Name,
    pub parent: Name,
    pub attributes: Vec<Attribute>,
}

#[derive(Debug)]
pub struct Attribute {
    pub name: Name,
    pub ty: Name,
    pub restriction: Option<Name>,
    pub default: Option<Name>,
}

#[derive(Logos, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"[\p{White_Space}\u{FEFF}\u{1A}]+")]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
enum Token {
    #[regex(r":?[\p{XID_Start}_][\p{XID_Continue}$-]*")]
    Word,
    #[regex(r#""([^"\\\n]|\\[^\n])*""#)]
    Text,
}

type Read<T> = Result<T, Box<Diagnostic>>;

pub fn read(file: &File) -> Read<Ontology> {
    let mut lexer = Token::lexer(&file.text);
    let mut reader = Reader { file, next: lexer.next(), lexer, passed: Vec::new() };
    reader.expect("BEGIN_ONTOLOGY")?;
    reader.expect("BEGIN_PREAMBLE")?;
    reader.name(":system")?;
    reader.text(":version")?;
    reader.expect("END_PREAMBLE")?;
    let restrictions = reader.block("RESTRICTIONS", "RESTRICTION", |reader| {
        Ok(Restriction {
            name: reader.name(":name")?,
            ty: reader.name(":type")?,
            value: reader.text(":value")?,
        })
    })?;
    let facts = reader.block("FACTS", "FACT", Reader::fact)?;
    reader.expect("END_ONTOLOGY")?;
    match reader.next {
        Some(_) => Err(reader.unexpected("the end of the file")),
        None => Ok(Ontology { restrictions, facts }),
    }
}

struct Reader<'a> {
    file: &'a File,
    lexer: logos::Lexer<'a, Token>,
    next: Option<Result<Token, ()>>,
    /// The words that could also have stood at the next token.
    passed: Vec<String>,
}

impl Reader<'_> {
    fn fact(&mut self) -> Read<Fact> {
        let (name, parent) = (self.name(":name")?, self.name(":parent")?);
        let attributes = self.block("ATTRIBUTE_LIST", "ATTRIBUTE", |reader| {
            let given = |text: Name| (!text.text.trim().is_empty()).then_some(text);
            Ok(Attribute {
                name: reader.name(":name")?,
                ty: reader.name(":type")?,
                restriction: given(reader.text(":restriction")?),
                default: given(reader.text(":default")?),
            })
        })?;
        Ok(Fact { name, parent, attributes })
    }

    /// A block of items, which may be left out.
    fn block<T>(&mut self, block: &str, item: &str, read: impl Fn(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        let mut items = Vec::new();
        if self.accept(&format!("BEGIN_{block}")) {
            while self.accept(&format!("BEGIN_{item}_ITEM")) {
                items.push(read(self)?);
                self.expect(&format!("END_{item}_ITEM"))?;
            }
            self.expect(&format!("END_{block}"))?;
        }
        Ok(items)
    }

    fn name(&mut self, key: &str) -> Read<Name> {
        self.expect(key)?;
        let text = self.lexer.slice();
        let is_mark = text.starts_with(':') || text.starts_with("BEGIN_") || text.starts_with("END_");
        if self.next != Some(Ok(Token::Word)) || is_mark {
            return Err(self.unexpected("a name"));
        }
        Ok(Name { text: text.into(), span: self.advance() })
    }

    /// The span leaves the quotes out.
    fn text(&mut self, key: &str) -> Read<Name> {
        self.expect(key)?;
        if self.next != Some(Ok(Token::Text)) {
            return Err(self.unexpected("a text in double quotes"));
        }
        let quoted = self.lexer.slice();
        let (units, span) = (java::decode(&quoted[1..quoted.len() - 1], b""), self.advance());
        let text = units.and_then(|units| String::from_utf16(&units).ok()).ok_or_else(|| {
            let mut fault = Diagnostic::new(Code::BadZeus, span, "this text has an unknown escape");
            fault.help("a backslash is written `\\\\`");
            fault
        })?;
        Ok(Name { text: text.into(), span: Span::new(span.start + 1, span.end - 1) })
    }

    fn accept(&mut self, word: &str) -> bool {
        let is_next = self.next.is_some() && self.lexer.slice() == word;
        if is_next {
            self.advance();
        } else {
            self.passed.push(format!("`{word}`"));
        }
        is_next
    }

    fn expect(&mut self, word: &str) -> Read<()> {
        if self.accept(word) {
            return Ok(());
        }
        let wanted = crate::source::enumerate(std::mem::take(&mut self.passed), "or");
        Err(self.unexpected(&wanted))
    }

    fn advance(&mut self) -> Span {
        let span = self.file.span(self.lexer.span());
        self.passed.clear();
        self.next = self.lexer.next();
        span
    }

    fn unexpected(&self, wanted: &str) -> Box<Diagnostic> {
        let (text, start) = (&self.file.text, self.lexer.span().start);
        let (found, bytes) = match (self.next, &text[start..]) {
            (None, _) => ("the end of the file".into(), text.trim_end().len()..text.trim_end().len()),
            (Some(Ok(_)), _) => (format!("`{}`", self.lexer.slice()), self.lexer.span()),
            (_, rest) if rest.starts_with('"') => {
                ("a text that its line does not close".into(), start..start + 1)
            }
            (_, rest) if rest.starts_with("/*") => {
                ("a comment that is never closed".into(), start..start + 2)
            }
            (_, rest) => {
                let first = rest.chars().next().unwrap_or_default();
                (format!("`{}`", first.escape_debug()), start..start + first.len_utf8())
            }
        };
        Diagnostic::new(Code::BadZeus, self.file.span(bytes), format!("expected {wanted}, but found {found}"))
            .into()
    }
}
