//! Tells the client what is wrong in the open documents, and in the other files of their programs.

use std::collections::{HashMap, HashSet};
use std::io;

use gen_lsp_types::{
    self as protocol, DiagnosticRelatedInformation, DiagnosticSeverity, Position, PublishDiagnosticsParams,
    Range, Uri,
};

use super::page::Page;
use super::program::Program;
use super::workspace::Workspace;
use crate::driver::Unreadable;
use crate::source::{Code, Diagnostic, Label};

/// The most diagnostics for one file.
const SHOWN: usize = 1000;

/// What the client has been told last of each file.
#[derive(Default)]
pub struct Published(HashMap<Uri, PublishDiagnosticsParams>);

type Send<'a> = &'a mut dyn FnMut(&PublishDiagnosticsParams) -> io::Result<()>;

impl Published {
    /// Sends what has changed, starting with the document that was edited last.
    pub fn update(&mut self, workspace: &mut Workspace, send: Send) -> io::Result<()> {
        let (mut programs, mut current) = (Vec::new(), HashSet::new());
        for (path, document) in workspace.documents.clone().into_iter().rev() {
            let diagnostics = match workspace.program_around(&path) {
                Ok(program) => {
                    let found = program.page_at(&path).map(|page| diagnostics_of(&program, page));
                    programs.push(program);
                    found.unwrap_or_default()
                }
                Err(why) => vec![unreadable(&why)],
            };
            current.insert(document.uri.clone());
            self.tell(
                PublishDiagnosticsParams { uri: document.uri, version: Some(document.version), diagnostics },
                send,
            )?;
        }
        for program in &programs {
            for page in program.pages.iter().filter(|page| !page.file.library && page.document.is_none()) {
                let diagnostics = diagnostics_of(program, page);
                if let Some(uri) =
                    page.uri().filter(|uri| !diagnostics.is_empty() && current.insert(uri.clone()))
                {
                    self.tell(PublishDiagnosticsParams { uri, version: None, diagnostics }, send)?;
                }
            }
        }
        workspace.keep_only(&programs);
        let mut gone = self.0.extract_if(|uri, _| !current.contains(uri));
        gone.try_for_each(|(uri, _)| {
            send(&PublishDiagnosticsParams { uri, version: None, diagnostics: Vec::new() })
        })
    }

    fn tell(&mut self, news: PublishDiagnosticsParams, send: Send) -> io::Result<()> {
        if self.0.get(&news.uri) != Some(&news) {
            send(&news)?;
            self.0.insert(news.uri.clone(), news);
        }
        Ok(())
    }
}

/// Those of one file. The main file also has any that lie in the library.
pub fn lying_in<'a>(program: &'a Program, page: &'a Page) -> impl Iterator<Item = &'a Diagnostic> {
    program.diagnostics().iter().filter(move |diagnostic| match program.page(diagnostic.span()) {
        home if home.file.library => page.path == program.main,
        home => home.path == page.path,
    })
}

fn diagnostics_of(program: &Program, page: &Page) -> Vec<protocol::Diagnostic> {
    lying_in(program, page).take(SHOWN).map(|diagnostic| convert(program, diagnostic)).collect()
}

pub fn convert(program: &Program, diagnostic: &Diagnostic) -> protocol::Diagnostic {
    let Diagnostic { code, message, labels, notes, help, .. } = diagnostic;
    let page = program.page(diagnostic.span());
    let related = |Label { span, text }: &Label| {
        let message = if text.is_empty() { "here".into() } else { text.clone() };
        Some(DiagnosticRelatedInformation { location: program.location(*span)?, message })
    };
    let related: Vec<_> = labels.iter().skip(usize::from(!page.file.library)).filter_map(related).collect();
    let notes = notes.iter().map(|note| format!("\nnote: {note}"));
    let message =
        message.clone() + &notes.chain(help.iter().map(|help| format!("\nhelp: {help}"))).collect::<String>();
    protocol::Diagnostic {
        severity: Some(if diagnostic.is_error() {
            DiagnosticSeverity::Error
        } else {
            DiagnosticSeverity::Warning
        }),
        related_information: (!related.is_empty()).then_some(related),
        ..plain(
            *code,
            if page.file.library { Range::default() } else { page.range(diagnostic.span()) },
            message,
        )
    }
}

fn unreadable(why: &Unreadable) -> protocol::Diagnostic {
    let [start, end] = [why.line - 1, why.line].map(|line| Position { line: line as u32, character: 0 });
    plain(Code::Unreadable, Range { start, end }, why.to_string())
}

fn plain(code: Code, range: Range, message: String) -> protocol::Diagnostic {
    protocol::Diagnostic {
        range,
        severity: Some(DiagnosticSeverity::Error),
        code: Some(protocol::Code::String(code.id().into())),
        source: Some("tila".into()),
        message: message.into(),
        ..Default::default()
    }
}
