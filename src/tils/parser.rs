//! Drives the generated parser, reads literals, and writes abbreviations out.

use std::cell::RefCell;

use lalrpop_util::{ParseError, lalrpop_mod};
use logos::Logos;

use super::lexer::Token;
use super::tree::{Construction, Form, MAX_DEPTH, Sentence, Type, TypeForm};
use crate::source::{Code, Diagnostic, File, Span, enumerate, java};
use crate::syntax::ast::Name;
use crate::value::Value;

lalrpop_mod!(
    #[allow(clippy::all, reason = "generated code")]
    tils
);

/// What the grammar's actions work with.
pub struct Reader<'a> {
    file: &'a File,
    diagnostics: RefCell<Vec<Diagnostic>>,
}

/// A full stop ends a sentence wherever it stands, so an error never reaches past one.
pub fn parse(file: &File, diagnostics: &mut Vec<Diagnostic>) -> Vec<Sentence> {
    let reader = Reader { file, diagnostics: RefCell::default() };
    let lexemes: Vec<_> = Token::lexer(&file.text)
        .spanned()
        .map(|(token, range)| (file.base + range.start as u32, token, file.base + range.end as u32))
        .collect();
    let mut sentences = Vec::new();
    for chunk in lexemes.split_inclusive(|(_, token, _)| *token == Ok(Token::Stop)) {
        let mut last = Span::default();
        let tokens = chunk.iter().map(|&(start, token, end)| {
            last = Span::new(start, end);
            token.map(|token| (start, token, end))
        });
        match tils::ScriptParser::new().parse(&reader, tokens) {
            Ok(parsed) => sentences.extend(parsed),
            Err(error) => reader.unexpected(error, last),
        }
        if crate::syntax::give_up(&mut reader.diagnostics.borrow_mut()) {
            break;
        }
    }
    diagnostics.extend(reader.diagnostics.into_inner());
    sentences
}

/// The tokens of a script that parses.
pub fn tokens(file: &File) -> Result<Vec<(Token, Span)>, Vec<Diagnostic>> {
    let mut diagnostics = Vec::new();
    parse(file, &mut diagnostics);
    if !diagnostics.is_empty() {
        return Err(diagnostics);
    }
    Ok(Token::lexer(&file.text)
        .spanned()
        .filter_map(|(token, range)| Some((token.ok()?, file.span(range))))
        .collect())
}

impl Reader<'_> {
    fn spelling(&self, span: Span) -> &str {
        &self.file.text[(span.start - self.file.base) as usize..(span.end - self.file.base) as usize]
    }

    fn error(&self, code: Code, span: Span, message: impl Into<String>) {
        self.diagnostics.borrow_mut().push(Diagnostic::new(code, span, message));
    }

    fn unexpected(&self, error: ParseError<u32, Token, ()>, span: Span) {
        let found = self.spelling(span);
        let diagnostic = match error {
            ParseError::UnrecognizedToken { token: (_, token, _), expected } => {
                let message = format!("expected {}, found `{found}`", describe(&expected));
                let mut diagnostic = Diagnostic::new(Code::UnexpectedToken, span, message);
                let is_trivializable = matches!(
                    token,
                    Token::Upper | Token::Operator | Token::Star | Token::Int | Token::Real | Token::Text
                );
                if let Some(help) = self.habit_of_other_languages(token, span) {
                    diagnostic.help(help);
                } else if is_trivializable && expected.iter().any(|terminal| terminal == "\"'\"") {
                    diagnostic.help(format!("names and literals are trivialized: `'{found}`"));
                }
                diagnostic
            }
            ParseError::UnrecognizedEof { expected, .. } => {
                let message = format!("expected {} after `{found}`", describe(&expected));
                Diagnostic::new(Code::UnexpectedToken, span, message)
            }
            _ if found.starts_with('"') => {
                Diagnostic::new(Code::BadToken, span, "this text is not closed on its line")
            }
            _ => Diagnostic::new(Code::BadToken, span, format!("`{found}` means nothing in TIL-Script")),
        };
        self.diagnostics.borrow_mut().push(diagnostic);
    }

    fn habit_of_other_languages(&self, token: Token, span: Span) -> Option<&'static str> {
        let before = &self.file.text[..(span.start - self.file.base) as usize];
        let line = before.rsplit('\n').next().unwrap_or_default().trim();
        Some(match (before.chars().next_back(), token, self.spelling(span)) {
            _ if line.starts_with("//") => "a comment starts with `--`",
            _ if line.ends_with(" =") && line.contains("->") => "a value is given with `:=`",
            (Some('-'), Token::Int | Token::Real, _) => "a literal has no sign: subtract it from `'0`",
            (Some('<' | '>'), _, "=") => "the comparisons are `'<`, `'>` and `'=`: use `'Not` for the others",
            _ => return None,
        })
    }

    pub fn name(&self, span: Span) -> Name {
        Name { text: self.spelling(span).trim_matches('`').into(), span }
    }

    pub fn order(&self, span: Span) -> u8 {
        self.spelling(span).as_bytes()[1] - b'0'
    }

    pub fn int(&self, span: Span) -> Value {
        Value::int(self.spelling(span).parse().unwrap_or_else(|_| {
            self.error(Code::OutOfRange, span, "this number is too large for an Int");
            0
        }))
    }

    pub fn real(&self, span: Span) -> Value {
        Value::real(self.spelling(span).parse().unwrap_or(f64::INFINITY))
    }

    pub fn text(&self, span: Span) -> String {
        let spelling = self.spelling(span);
        let units = java::decode(&spelling[1..spelling.len() - 1], b"av?xU");
        units.map(|units| String::from_utf16_lossy(&units)).unwrap_or_else(|| {
            self.error(Code::BadToken, span, "this text has a `\\` that starts no escape");
            String::new()
        })
    }

    /// What is too deep is cut off as it is built, so no later pass meets it.
    pub fn node(&self, form: Form, span: Span) -> Construction {
        let node = form.at(span);
        if node.depth > MAX_DEPTH { self.too_deep(span, Form::Nil).at(span) } else { node }
    }

    pub fn ty(&self, form: TypeForm, span: Span) -> Type {
        let ty = form.at(span);
        if ty.depth > MAX_DEPTH { self.too_deep(span, Type::constructions(span)) } else { ty }
    }

    fn too_deep<T>(&self, span: Span, instead: T) -> T {
        if !self.diagnostics.borrow().iter().any(|diagnostic| diagnostic.code == Code::TooLarge) {
            self.error(Code::TooLarge, span, format!("this is nested more than {MAX_DEPTH} deep"));
        }
        instead
    }

    pub fn quotation(&self, quoted: Construction, span: Span) -> Construction {
        if self.spelling(quoted.span) == "Nil" {
            self.error(Code::UnexpectedToken, span, "`Nil` is no object, so it has no trivialization");
        }
        self.node(Form::Quotation(quoted.into()), span)
    }

    /// `C@wt` is `[[C w] t]`.
    pub fn extension(&self, intension: Construction, at: Span) -> Construction {
        let (world, time) = self.spelling(at)[1..].split_once(',').unwrap_or(("w", "t"));
        let span = intension.span.to(at);
        [world, time].into_iter().fold(intension, |head, variable| {
            self.node(Form::Composition(head.into(), vec![Form::Variable(variable.into()).at(at)]), span)
        })
    }

    pub fn composition(
        &self,
        head: Construction,
        mut arguments: Vec<Construction>,
        span: Span,
    ) -> Construction {
        let call = |name: &str, arguments| {
            self.node(Form::Composition(Form::Entity(name.into()).at(head.span).into(), arguments), span)
        };
        let (link, last) = match (head.entity().map(|name| &**name), arguments.len()) {
            // The later notations put a closure in brackets of its own.
            (None, 0) if matches!(head.form, Form::Closure(..)) => return Construction { span, ..head },
            (Some("ListOf"), count @ 1..) => ("Cons", call("ListOfOne", arguments.split_off(count - 1))),
            (Some("MkTuple"), count @ 1..) => ("MkTuple", call("OneTuple", arguments.split_off(count - 1))),
            (Some("Progn"), count @ 2..) => ("Progn", arguments.remove(count - 1)),
            (Some("Cond"), count @ 2..) if count % 2 == 0 => ("If", Form::Nil.at(span)),
            (Some(name @ ("Progn" | "Cond")), _) => {
                let wanted =
                    if name == "Cond" { "conditions and results in pairs" } else { "two or more arguments" };
                self.error(Code::WrongArguments, span, format!("`{name}` takes {wanted}"));
                return Form::Nil.at(span);
            }
            _ => return self.node(Form::Composition(head.into(), arguments), span),
        };
        let (mut whole, width) = (last, if link == "If" { 2 } else { 1 });
        while let Some(start) = arguments.len().checked_sub(width) {
            let mut operands = arguments.split_off(start);
            operands.push(whole);
            whole = call(link, operands);
        }
        whole
    }
}

/// What could have come next, in an author's terms.
fn describe(expected: &[String]) -> String {
    let expected: Vec<&str> = expected.iter().map(|terminal| &terminal[1..terminal.len() - 1]).collect();
    let wants = |terminal| expected.contains(&terminal);
    let closers =
        ["]", "}", ")"].into_iter().filter(|closer| wants(closer)).map(|closer| format!("`{closer}`"));
    match () {
        _ if wants("Defn") => "a sentence".into(),
        _ if wants("int") => "a name, a literal, a type or a construction".into(),
        _ if wants("[") => enumerate(["a construction".into()].into_iter().chain(closers), "or"),
        _ if wants("List") => enumerate(["a type".into()].into_iter().chain(closers), "or"),
        _ => {
            let names = expected.iter().filter(|it| !it.starts_with('@')).map(|&terminal| match terminal {
                "lower" => "a lower-case name".into(),
                "upper" => "a capitalised name".into(),
                "operator" => "an operator".into(),
                "text" => "a text".into(),
                terminal => format!("`{terminal}`"),
            });
            enumerate(names, "or")
        }
    }
}
