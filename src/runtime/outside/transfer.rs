//! `load` and `save`, and the lines of an `input`.
//!
//! A load asks the host within its step, so no trigger ever sees half of a file or the gap before it. A save is
//! an order like any other, and so waits for the commit of the step that made it.

use std::path::{Path, PathBuf};

use crate::data::{self, Format, Line, Reader, Stream};
use crate::ir::{Place, Transfer};
use crate::runtime::Runtime;
use crate::runtime::agent::Item;
use crate::runtime::exchange::{Contents, LinkId, Request, Source, Sql};
use crate::runtime::step::{DONE, Next};
use crate::source::{Code, Diagnostic};
use crate::types::{ProcessId, TransferId};
use crate::value::{FailureKind, Fault, Value};

impl Runtime<'_> {
    /// The arguments are the path, then the values of the query's holes.
    pub(in crate::runtime) fn load(&mut self, id: TransferId, arguments: &[Value]) -> Result<Next, Fault> {
        let outside = self.machine.program.outside.clone();
        let (transfer, path) = (&outside.transfers[id], self.path(id, &arguments[0]));
        let why = match self.read_facts(transfer, path.clone(), &arguments[1..]) {
            Ok(facts) => {
                facts.into_iter().for_each(|fact| self.change_fact(fact, false));
                return DONE;
            }
            Err(why) => why,
        };
        let name = &self.machine.program.schema.shapes[transfer.fact].name;
        let source = path.map_or("stdin".into(), |path| format!("`{}`", path.display()));
        let reason = format!("cannot load `{name}` from {source}: {why}");
        if !transfer.is_member {
            return Err(FailureKind::Failed.because(reason));
        }
        // To stop the agent instead would drop the work that kept state owes it.
        let mut diagnostic = Diagnostic::new(Code::NotLoaded, transfer.span, reason);
        diagnostic.here("the run ends, since the agent cannot start without these facts");
        self.machine.report(diagnostic);
        self.commit();
        self.exit = Some(1);
        Ok(Next::Exit)
    }

    fn read_facts(
        &mut self,
        transfer: &Transfer,
        path: Option<PathBuf>,
        holes: &[Value],
    ) -> Result<Vec<Value>, String> {
        let format = transfer.format.or_else(|| Format::of_path(path.as_ref()?));
        let source = match (path, format) {
            (None, _) => Source::Stdin,
            (Some(path), Some(Format::Sqlite)) => Source::Database(self.sql(transfer, path, holes)),
            (Some(path), _) => Source::File(path),
        };
        let reader = self.reader(transfer);
        let facts = match self.machine.host.read(&source)? {
            Contents::Bytes(bytes) => reader.file(&bytes, format, &mut self.machine)?,
            Contents::Rows(table) => reader.table(&table, &mut self.machine)?,
        };
        let agent = self.running.agent;
        facts.iter().try_for_each(|fact| self.vet_foreign(agent, fact))?;
        Ok(facts)
    }

    /// The arguments are the facts, then as for `load`.
    pub(in crate::runtime) fn save(&mut self, id: TransferId, arguments: &[Value]) -> Result<Next, Fault> {
        let outside = self.machine.program.outside.clone();
        let (transfer, path) = (&outside.transfers[id], self.path(id, &arguments[1]));
        let Transfer { fact, dialect, .. } = transfer;
        let facts: Vec<Value> = match &arguments[0] {
            one @ Value::Record(_) => vec![one.clone()],
            many => many.items().iter().cloned().collect(),
        };
        crate::library::check_written_size(&facts)?;
        let target = path.as_ref().map_or("stdout".into(), |path| format!("`{}`", path.display()));
        let failed = |why: String| FailureKind::Failed.because(format!("cannot save to {target}: {why}"));
        let format = transfer.format.or_else(|| Format::of_path(path.as_ref()?)).ok_or_else(|| {
            failed("it has no format's extension; write `csv`, `json`, `jsonl` or `sqlite` before it".into())
        })?;
        let names = self.machine.names();
        let request = match path {
            Some(path) if format == Format::Sqlite => Request::Store(
                self.sql(transfer, path, &arguments[2..]).into(),
                data::to_table(names, &facts, *fact, dialect).into(),
            ),
            Some(path) => {
                let dialect = dialect.for_file(&path);
                Request::Write {
                    text: data::to_text(names, &facts, *fact, format, &dialect, true).map_err(failed)?,
                    path,
                }
            }
            None => {
                let header = Some(*fact).filter(|_| format == Format::Csv);
                let text =
                    data::to_text(names, &facts, *fact, format, dialect, self.outside.header != header)
                        .map_err(failed)?;
                self.outside.header = header;
                return self.print(Some(&Value::text(text)), false);
            }
        };
        Ok(self.order_call(None, request))
    }

    /// `None` for stdin and stdout.
    pub(super) fn path(&self, id: TransferId, written: &Value) -> Option<PathBuf> {
        let Transfer { place, span, .. } = &self.machine.program.outside.transfers[id];
        match place {
            Place::Standard => None,
            Place::AsGiven => Some(written.as_text().into()),
            Place::BesideProgram => Some(
                Path::new(&self.machine.program.sources.file(*span).name)
                    .with_file_name("")
                    .join(written.as_text()),
            ),
        }
    }

    fn sql(&self, transfer: &Transfer, path: PathBuf, holes: &[Value]) -> Sql {
        let cell = |(value, ty)| data::to_cell(self.machine.names(), value, ty);
        let parameters = holes.iter().zip(&transfer.holes).map(cell).collect();
        Sql {
            path,
            table: transfer.table.to_string(),
            query: transfer.query.as_deref().map(String::from),
            parameters,
        }
    }

    fn reader(&self, transfer: &Transfer) -> Reader {
        Reader::new(self.machine.program.schema.clone(), transfer.fact, transfer.dialect.clone())
    }

    /// One for each `input` of a process, with its position among all inputs.
    pub(super) fn streams(&self, process: ProcessId, path: Option<&Path>) -> Vec<(usize, Stream)> {
        let (outside, schema) = (&self.machine.program.outside, &self.machine.program.schema);
        let inputs = || outside.inputs.iter().enumerate().filter(|(_, input)| input.process == process);
        let streams = inputs().filter_map(|(position, input)| {
            let transfer = &outside.transfers[input.transfer?];
            let is_shared =
                inputs().any(|(_, other)| schema.shapes[other.fact].table != schema.shapes[input.fact].table);
            let format = transfer.format.or_else(|| Format::of_path(path?));
            Some((position, Stream::new(self.reader(transfer), format, is_shared)))
        });
        streams.collect()
    }

    /// Gives each line to the inputs that it fits, and reports one that fits none.
    pub(super) fn take_lines(&mut self, id: LinkId, bytes: &[u8]) {
        let Some(link) = self.outside.links.get_mut(&id) else { return };
        let (outside, listeners, mut lines) =
            (self.machine.program.outside.clone(), link.listeners.clone(), Vec::new());
        for (input, stream) in &mut link.streams {
            lines.extend(
                stream.read(bytes, &mut self.machine).into_iter().map(|line| (line, &outside.inputs[*input])),
            );
        }
        lines.sort_by_key(|(line, _)| (line.number, line.item));
        for readings in
            lines.chunk_by(|(one, _), (other, _)| (one.number, one.item) == (other.number, other.item))
        {
            let mut faults = Vec::new();
            for (Line { number, outcome, .. }, input) in readings {
                let mut give = |fact: &Value| {
                    for &agent in &listeners {
                        if self.agents[agent].kind == input.kind {
                            self.vet_foreign(agent, fact).map_err(|why| format!("line {number}: {why}"))?;
                            self.post(agent, Item::Input { fact: fact.clone(), is_retracted: false });
                        }
                    }
                    Ok(())
                };
                let given = outcome
                    .as_ref()
                    .map_err(String::clone)
                    .and_then(|fact| fact.iter().try_for_each(&mut give));
                faults.extend(given.err().map(|why| (why, input.span)));
            }
            // The input that the line names has the most to say.
            if faults.len() == readings.len()
                && let Some((why, span)) =
                    faults.into_iter().min_by_key(|(why, _)| why.contains("at `@type`"))
            {
                self.report_skipped(id, Some(span), why);
            }
        }
    }
}
