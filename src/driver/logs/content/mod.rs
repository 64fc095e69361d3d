//! Checks the content of messages against an ontology, without running anything but its constraints.
//!
//! Content is read into syntax trees, which the checker of programs judges. Its answer is kept for the
//! content's *outline*, the text without its literals, so a later message with that outline only has
//! its literals held to their ranges and constraints.

mod cache;
mod constraints;
mod fit;
mod json;
mod workshop;

use std::ops::Range;

use crate::compile;
use crate::driver::{Checked, check_imports, with_stack};
use crate::formats::content::{self, Language, Lexicon, Ontology, Outline, Reading};
use crate::runtime::{Detached, Host};
use crate::source::{Code, Diagnostic, Span};
use crate::types::Type;
use crate::value::{Names, Notation, Value};
use cache::{Cache, Judgement};
use workshop::Workshop;

/// The most bytes of content in a language other than JSON.
const MAX_CONTENT: usize = 4 << 20;

/// What a message says of its content.
#[derive(Clone, Copy, Debug)]
pub struct Content<'a> {
    /// FIPA's or KQML's, in lower case.
    pub performative: &'a str,
    pub language: Option<&'a str>,
    pub ontology: Option<&'a str>,
    /// The type that its protocol gives it.
    pub declared: Option<&'a Type>,
    pub text: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Checked,
    /// Its language or its ontology is not known.
    Unchecked,
    Malformed,
    /// It does not fit the ontology, or its performative.
    IllTyped,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub verdict: Verdict,
    /// Warnings may come with any verdict.
    pub diagnostics: Vec<Remark>,
}

#[derive(Clone, Debug)]
pub struct Remark {
    /// Bytes of the content's text. The diagnostic's first label is to be put there, and its others
    /// point into the ontology.
    pub range: Range<usize>,
    pub diagnostic: Diagnostic,
}

pub struct Contents<'h> {
    has_ontology: bool,
    program: Detached<'h>,
    workshop: Workshop,
    lexicon: Lexicon,
    outline: Outline,
    cache: Cache,
}

impl Finding {
    const UNCHECKED: Finding = Finding { verdict: Verdict::Unchecked, diagnostics: Vec::new() };

    fn of(diagnostics: Vec<Remark>) -> Finding {
        let verdict = match diagnostics.iter().map(|it| &it.diagnostic).find(|it| it.is_error()) {
            Some(fault) if fault.code == Code::MalformedContent => Verdict::Malformed,
            Some(_) => Verdict::IllTyped,
            None => Verdict::Checked,
        };
        Finding { verdict, diagnostics }
    }

    /// For content of which only the syntax could be looked at.
    fn untyped(self) -> Finding {
        Finding {
            verdict: if self.verdict == Verdict::Checked { Verdict::Unchecked } else { self.verdict },
            ..self
        }
    }
}

impl Remark {
    fn new(code: Code, range: Range<usize>, message: impl Into<String>) -> Remark {
        Remark { range, diagnostic: Diagnostic::new(code, Span::default(), message) }
    }
}

/// What the name of a message's ontology says.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Terms {
    /// None were given.
    Unknown,
    Given,
    Management,
    /// Another of FIPA's or JADE's, which those that were given may not cover.
    Platform,
}

impl<'h> Contents<'h> {
    /// An ontology with errors counts as none. The host serves the defaults that read the clock.
    pub fn new(ontology: Option<&mut Checked>, host: &'h mut dyn Host) -> Contents<'h> {
        let open = |checked: &mut Checked| {
            let program = checked.compile(compile::Options { optimise: true })?;
            Some((program, with_stack(|| Workshop::new(&checked.checker.borrow()))))
        };
        let given = ontology.and_then(open);
        let has_ontology = given.is_some();
        let (program, workshop) =
            given.or_else(|| open(&mut check_imports(&[]))).expect("an empty program compiles");
        let (lexicon, program) = (Lexicon::of(&workshop.pristine), Detached::new(program, host));
        Contents {
            has_ontology,
            program,
            workshop,
            lexicon,
            outline: Outline::default(),
            cache: Cache::default(),
        }
    }

    /// How many times the checker has been called on.
    pub fn checks(&self) -> usize {
        self.workshop.checks
    }

    fn terms(&self, content: &Content) -> Terms {
        let name = content.ontology.unwrap_or_default();
        let starts_with = |prefix: &&str| name.get(..5).is_some_and(|it| it.eq_ignore_ascii_case(prefix));
        match self.has_ontology {
            _ if name.eq_ignore_ascii_case("fipa-agent-management") => Terms::Management,
            false => Terms::Unknown,
            true if ["fipa-", "jade-"].iter().any(starts_with) => Terms::Platform,
            true => Terms::Given,
        }
    }

    pub fn check(&mut self, content: Content) -> Finding {
        let language =
            Language::of(content.language, content.text).filter(|_| !content.text.trim_start().is_empty());
        let (Some(language), terms) = (language, self.terms(&content)) else { return Finding::UNCHECKED };
        if matches!(language, Language::Json | Language::TilaJson) {
            return self.check_json(content, language).0;
        }
        if content.text.len() > MAX_CONTENT {
            let message = format!("content has at most {} MiB", MAX_CONTENT >> 20);
            return Finding::of(vec![Remark::new(Code::MalformedContent, 0..0, message)]);
        }
        self.outline.key.clear();
        self.outline.key.extend_from_slice(content.performative.as_bytes());
        if let Some(declared) = content.declared {
            self.outline.key.extend(format!(" {:?}", declared.head()).bytes());
        }
        self.outline.key.extend([0xFE, terms as u8, language.number()]);
        self.outline.add(language, content.text, &self.lexicon);
        let judgement = self.cache.get(&self.outline, content.text).unwrap_or_else(|| {
            let judgement = with_stack(|| self.judge(content, language, terms));
            self.cache.keep(&self.outline, content.text, judgement)
        });
        let mut finding = judgement.finding(&self.outline.literals);
        if !judgement.tests.is_empty() {
            let broken = self.run_tests(&judgement.tests, content.text);
            finding.verdict = if broken.is_empty() { finding.verdict } else { Verdict::IllTyped };
            finding.diagnostics.extend(broken);
        }
        finding
    }

    /// The constructions that well-typed content is, in TIL-Script's notation, one on each line.
    pub fn meaning(&mut self, content: Content) -> Option<String> {
        let language = Language::of(content.language, content.text)?;
        let constructions = match language {
            _ if self.check(content).verdict != Verdict::Checked => return None,
            Language::Json | Language::TilaJson => vec![self.check_json(content, language).1?],
            _ => with_stack(|| {
                let Reading { parts, free } = self.read(content.text, language, self.terms(&content)).0;
                parts
                    .iter()
                    .map(|part| self.workshop.checker.construction(&part.expr, &free))
                    .collect::<Option<Vec<Value>>>()
            })?,
        };
        let names = Names { schema: &self.workshop.pristine.program.schema, ..self.program.names() };
        let write = |construction| {
            let mut text = String::new();
            names.write_construction(&mut text, construction, Notation::Til).map(|()| text).ok()
        };
        Some(constructions.iter().map(write).collect::<Option<Vec<_>>>()?.join("\n"))
    }

    /// Also gives the place of the whole text.
    fn read(&mut self, text: &str, language: Language, terms: Terms) -> (Reading, Span) {
        let file = self.workshop.begin(text);
        let ontology = (terms != Terms::Unknown).then_some(Ontology {
            schema: &self.workshop.pristine.program.schema,
            lexicon: &self.lexicon,
            prefers_built_in: terms == Terms::Management,
        });
        let reading = content::read(language, &file, ontology, &mut self.workshop.checker.diagnostics);
        (reading, file.whole())
    }

    fn judge(&mut self, content: Content, language: Language, terms: Terms) -> Judgement {
        let (Reading { parts, free }, whole) = self.read(content.text, language, terms);
        let checker = &mut self.workshop.checker;
        let (mut sorts, mut records) = (Vec::new(), crate::check::Records::new());
        let is_script = matches!(language, Language::TilScript | Language::Tila);
        for part in parts.iter().filter(|_| terms != Terms::Unknown) {
            let free: Vec<_> = free.iter().map(|(name, _)| (name.clone(), Type::unknown())).collect();
            let (ty, written) = checker.check_content(&part.expr, &free, fit::asserts(content.performative));
            // SL has only what a construction can hold, but the plain notation has more.
            if is_script && checker.diagnostics.is_empty() {
                checker.construction(&part.expr, &free);
            }
            let sort = if part.is_reference {
                fit::Sort::Reference
            } else {
                fit::Sort::of(&ty, &checker.program.schema)
            };
            sorts.push((sort, part.expr.span));
            records.extend(written);
        }
        // The tests find these too, and in every message alike.
        checker.diagnostics.retain(|fault| fault.code != Code::OutOfRange);
        if !is_script {
            // Advice on Tila's functions is of no use in another language, whose variables have no declared types.
            checker.diagnostics.retain(|fault| fault.code != Code::UnknownType);
            checker
                .diagnostics
                .iter_mut()
                .filter(|it| it.code == Code::Mismatch)
                .for_each(|it| it.help = None);
        }
        let is_foreign =
            terms == Terms::Platform && checker.diagnostics.iter().any(|it| it.code == Code::UnknownName);
        if language != Language::Zeus && !checker.diagnostics.iter().any(Diagnostic::is_error) {
            let shapes = records.values().map(|(shape, _)| *shape);
            let other =
                content.declared.and_then(|it| fit::other_record(it, shapes, &checker.program.schema, whole));
            checker.diagnostics.extend(other.or_else(|| fit::misfit(content.performative, &sorts)));
        }
        let finding = match Finding::of(self.workshop.remarks(whole)) {
            _ if is_foreign => Finding::UNCHECKED,
            finding if sorts.is_empty() => finding.untyped(),
            finding => finding,
        };
        let tests =
            if finding.verdict == Verdict::Checked { self.tests(&records, whole.start) } else { Vec::new() };
        Judgement::new(finding, tests, &self.outline.literals)
    }
}
