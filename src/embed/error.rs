//! The one error of the API.

use std::fmt::{self, Display};

use crate::source::{Report, suggestion};

/// What went wrong, as a [`miette::Diagnostic`].
///
/// A fault in Tila code has its code, such as `E0301`, and its labelled source; further faults are its
/// `related` ones. A wrong call has the code `tila::file`, `tila::name`, `tila::data` or `tila::call`.
///
/// ```
/// use miette::Diagnostic;
///
/// let error = tila::Program::compile("main.agent", "let rating = 1\nPrintln(ratng)").unwrap_err();
/// assert!(error.to_string().starts_with("main.agent:2:9: "));
/// assert_eq!(error.code().unwrap().to_string(), "E0201");
/// assert_eq!(error.help().unwrap().to_string(), "did you mean `rating`?");
/// ```
pub struct Error(Box<Cause>);

enum Cause {
    /// The first, and the others.
    Reports(Report, Vec<Report>),
    Call {
        code: &'static str,
        message: String,
        help: Option<String>,
    },
}

impl Error {
    /// `Ok` if there are none.
    pub(super) fn of(reports: impl IntoIterator<Item = Report>) -> Result<(), Error> {
        let mut reports = reports.into_iter();
        reports.next().map_or(Ok(()), |first| Err(Error(Cause::Reports(first, reports.collect()).into())))
    }

    pub(super) fn report(report: Report) -> Error {
        Error(Cause::Reports(report, Vec::new()).into())
    }

    fn plain(code: &'static str, message: impl Display, help: Option<String>) -> Error {
        Error(Cause::Call { code, message: message.to_string(), help }.into())
    }

    pub(super) fn file(message: impl Display) -> Error {
        Error::plain("tila::file", message, None)
    }

    pub(super) fn data(message: impl Display) -> Error {
        Error::plain("tila::data", message, None)
    }

    pub(super) fn call(message: impl Display) -> Error {
        Error::plain("tila::call", message, None)
    }

    pub(super) fn unknown<'a>(what: &str, name: &str, among: impl IntoIterator<Item = &'a str>) -> Error {
        let help = suggestion(name, among);
        Error::plain("tila::name", format!("there is no {what} `{name}`"), help)
    }

    fn first(&self) -> Option<&Report> {
        if let Cause::Reports(first, _) = &*self.0 { Some(first) } else { None }
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &*self.0 {
            Cause::Reports(first, _) => first.fmt(out),
            Cause::Call { message, .. } => out.write_str(message),
        }
    }
}

/// As the command would show it, since this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &*self.0 {
            Cause::Reports(first, others) => {
                std::iter::once(first).chain(others).try_for_each(|report| out.write_str(&report.draw(false)))
            }
            Cause::Call { message, help: Some(help), .. } => write!(out, "{message}; {help}"),
            Cause::Call { message, .. } => out.write_str(message),
        }
    }
}

impl std::error::Error for Error {}

impl miette::Diagnostic for Error {
    fn code(&self) -> Option<Box<dyn Display + '_>> {
        match &*self.0 {
            Cause::Reports(first, _) => first.code(),
            Cause::Call { code, .. } => Some(Box::new(code)),
        }
    }

    fn severity(&self) -> Option<miette::Severity> {
        self.first()?.severity()
    }

    fn help(&self) -> Option<Box<dyn Display + '_>> {
        match &*self.0 {
            Cause::Reports(first, _) => first.help(),
            Cause::Call { help, .. } => help.as_ref().map(|help| Box::new(help) as _),
        }
    }

    fn source_code(&self) -> Option<&dyn miette::SourceCode> {
        self.first()?.source_code()
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = miette::LabeledSpan> + '_>> {
        self.first()?.labels()
    }

    fn related(&self) -> Option<Box<dyn Iterator<Item = &dyn miette::Diagnostic> + '_>> {
        let Cause::Reports(_, others) = &*self.0 else { return None };
        Some(Box::new(others.iter().map(|report| report as _)))
    }
}
