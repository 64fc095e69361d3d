//! Processes, inputs, and the tasks that are bound to other programs. Nothing here looks outside:
//! whether a program exists, and what it offers, is found out by the run.

use std::rc::Rc;

use crate::check::Checker;
use crate::check::declare::Declared;
use crate::check::effects::Context;
use crate::check::expressions::expr::pair_up;
use crate::check::scope::Definition;
use crate::ir::*;
use crate::library::{Native, Operation};
use crate::source::{Code, Span, enumerate_names};
use crate::syntax::ast::{self, Declaration, FunctionKind, Name};
use crate::types::*;

const TRANSPORTS: [(&str, Transport); 4] =
    [("run", Transport::Run), ("tcp", Transport::Tcp), ("http", Transport::Http), ("mcp", Transport::Mcp)];
const OUTPUTS: [(&str, Output); 3] =
    [("json", Output::Json), ("text", Output::Text), ("lines", Output::Lines)];
const METHODS: [(&str, &str); 5] =
    [("get", "GET"), ("post", "POST"), ("put", "PUT"), ("patch", "PATCH"), ("delete", "DELETE")];

fn transport_named(name: &Name) -> Option<Transport> {
    TRANSPORTS.iter().find(|(word, _)| **word == *name.text).map(|(_, transport)| *transport)
}

impl Checker {
    pub(in crate::check) fn declare_process(
        &mut self,
        name: &Name,
        binding: &ast::Binding,
    ) -> Option<ProcessId> {
        let Some(transport) = transport_named(&binding.via) else {
            self.unknown_way(&binding.via, "a process", &TRANSPORTS.map(|(word, _)| word));
            self.lose_names(name.span);
            return None;
        };
        let id = self.program.outside.processes.push(Process {
            name: name.text.clone(),
            span: name.span,
            owner: self.body.owner,
            transport,
            settings: None,
            is_kept: false,
            shows_stderr: false,
        });
        self.add_definition(name, Definition::Process(id));
        Some(id)
    }

    pub(in crate::check) fn define_outside(&mut self, declared: &Declared) {
        for (id, declaration) in &declared.processes {
            if let Declaration::Process(_, binding) = &**declaration {
                let owner = self.program.outside.processes[*id].owner;
                self.in_body(owner, false, |this| this.define_process(*id, binding));
            }
        }
        for (owner, declaration) in &declared.inputs {
            if let Declaration::Input { fact, source } = &**declaration {
                let input = self.in_body(*owner, false, |this| this.checked_input(fact, source));
                self.program.outside.inputs.extend(input);
            }
        }
    }

    fn define_process(&mut self, id: ProcessId, binding: &ast::Binding) {
        let Process { name, span, transport, .. } = self.program.outside.processes[id].clone();
        self.allow_options(
            binding,
            match transport {
                Transport::Run | Transport::Mcp => &["directory", "env", "stderr", "abandoned"],
                Transport::Http => &["headers"],
                Transport::Tcp | Transport::Lines(_) => &[],
            },
        );
        let settings = self.settings(transport, binding, false);
        let body = pair_up(settings, span);
        self.demand(Context::Init(None), Node::Expr(&body));
        let settings = Some(self.add_function(&name, span, Vec::new(), body));
        let is_kept = self.choice(binding, "abandoned", &[("restart", false), ("keep", true)]) == Some(true);
        let shows_stderr = self.shows_stderr(binding);
        let process = &mut self.program.outside.processes[id];
        (process.settings, process.is_kept, process.shows_stderr) = (settings, is_kept, shows_stderr);
    }

    fn checked_input(&mut self, name: &Name, source: &ast::Binding) -> Option<Input> {
        let (fact, kind) = (self.fact_named(name), self.body.owner.unwrap_or(KindId::MAIN));
        let Some(process) = self.process_in(source) else {
            let (process, transfer) = self.input_of_lines(fact?, source)?;
            return Some(Input { kind, fact: fact?, process, span: name.span, transfer: Some(transfer) });
        };
        let (span, process) = (process.span, self.process_named(process)?);
        if !matches!(self.program.outside.processes[process].transport, Transport::Run | Transport::Tcp) {
            self.bad_binding(span, "only a process with `run` or `tcp` pushes facts".into());
        }
        self.allow_options(source, &[]);
        Some(Input { kind, fact: fact?, process, span: name.span, transfer: None })
    }

    pub(super) fn fact_named(&mut self, name: &Name) -> Option<ShapeId> {
        let fact = self.shape_named(name).filter(|&shape| self.program.schema.shapes[shape].table.is_some());
        match (fact, self.definition_of(name)) {
            (Some(_), _) => {}
            (_, Some(_)) => self.bad_binding(name.span, format!("`{}` is no concept or relation", name.text)),
            (_, None) => drop(self.unknown_entity(name, "concept or relation")),
        }
        fact
    }

    /// The body of a bound task. Its parameters are in scope.
    pub(in crate::check) fn bound_task(
        &mut self,
        id: FunctionId,
        task: &ast::Function,
        binding: &ast::Binding,
    ) -> Expr {
        let (span, result) = (task.name.span, self.program.functions[id].result.clone());
        if !self.signatures[id].type_parameters.is_empty() {
            self.bad_binding(span, "a bound task cannot be generic: its type says what to check".into());
            return Expr::error(span);
        }
        let Some((via, mut arguments)) = self.way(task, binding) else { return Expr::error(span) };
        let output = self.choice(binding, "output", &OUTPUTS);
        if output == Some(Output::Lines) && !matches!(result.head(), Head::List | Head::Set | Head::Error) {
            self.bad_binding(span, "with `output: lines`, the task must give a list or a set".into());
        }
        self.require_data(&result, span, "the answer of another program", false);
        // What a URL or a header holds is not sent again.
        let placed: Vec<LocalId> = match via {
            Via::Http { .. } => arguments.iter().flat_map(|it| Node::Expr(it).free_locals()).collect(),
            _ => Vec::new(),
        };
        let sends = match binding.option("send") {
            Some(value) => {
                let value = self.infer(value, None);
                self.require_data(&value.ty, value.span, "a call to another program", false);
                let ty = value.ty.clone();
                arguments.push(value);
                Sends::Value(ty)
            }
            None => {
                let mut slots = Vec::new();
                for local in self.program.functions[id].parameters.clone() {
                    let Local { name, ty, span } = self.program.locals[local].clone();
                    if !placed.contains(&local) {
                        self.require_data(&ty, span, "a call to another program", false);
                        arguments.push(self.read(local, span));
                        slots.push(Slot { name, ty, key: false, span });
                    }
                }
                Sends::Parameters(slots)
            }
        };
        let via = match (via, &sends) {
            (Via::Http { process, method: "" }, Sends::Parameters(slots)) if slots.is_empty() => {
                Via::Http { process, method: "GET" }
            }
            (Via::Http { process, method: "" }, _) => Via::Http { process, method: "POST" },
            (Via::Http { method: "GET", .. }, Sends::Value(_)) => {
                self.bad_binding(span, "`get` has no body, so it takes no `send`".into());
                return Expr::error(span);
            }
            (via, _) => via,
        };
        arguments.iter().for_each(|argument| self.demand(Context::Fn, Node::Expr(argument)));
        let name = task.name.text.clone();
        let bound = Binding { name, span, via, sends, result: result.clone(), output };
        let bound = self.program.outside.bindings.push(bound);
        Expr::operation(Operation::Call(bound), arguments, result, binding.span)
    }

    /// How a task reaches its program, and the three settings of a call. An HTTP method may still be empty.
    fn way(&mut self, task: &ast::Function, binding: &ast::Binding) -> Option<(Via, Vec<Expr>)> {
        let span = binding.span;
        let none = || vec![Expr::none(span); 3];
        let process = if binding.names_process { Some(self.process_named(&binding.via)?) } else { None };
        let transport = process.map(|id| self.program.outside.processes[id].transport);
        match (process, transport.or(transport_named(&binding.via))) {
            (_, Some(Transport::Http)) => {
                self.allow_options(binding, &["method", "headers", "send", "output"]);
                let method = self.choice(binding, "method", &METHODS).unwrap_or_default();
                Some((
                    Via::Http { process, method },
                    self.settings(Transport::Http, binding, process.is_some()),
                ))
            }
            (Some(process), _) => {
                let is_mcp = transport == Some(Transport::Mcp);
                self.allow_options(binding, if is_mcp { &["send", "output"] } else { &["send"] });
                Some((Via::Method(process, self.method_name(task, binding)?), none()))
            }
            (None, Some(Transport::Run)) => {
                self.allow_options(binding, &["directory", "env", "stderr", "send", "output"]);
                let via = Via::Command { shows_stderr: self.shows_stderr(binding) };
                Some((via, self.settings(Transport::Run, binding, false)))
            }
            (None, Some(_)) => {
                let word = &binding.via.text;
                self.error(
                    Code::BadBinding,
                    binding.via.span,
                    format!("`{word}` is for a long-lived process"),
                )
                .help(format!("declare `process Name = {word} …`, and end the task with `= Name`"));
                None
            }
            (None, None) if &*binding.via.text == "host" => {
                self.refuse_operand(binding);
                self.allow_options(binding, &[]);
                Some((Via::Host, none()))
            }
            (None, None) => {
                self.unknown_way(&binding.via, "a task", &["run", "http", "host"]);
                None
            }
        }
    }

    fn method_name(&mut self, task: &ast::Function, binding: &ast::Binding) -> Option<Rc<str>> {
        match binding.operand.as_ref().map(|operand| (&operand.kind, operand.span)) {
            None => Some(task.name.text.clone()),
            Some((ast::ExprKind::Text(name), _)) => Some(name.clone()),
            Some((_, span)) => {
                self.bad_binding(span, "a method or a tool is named by a plain text".into());
                None
            }
        }
    }

    /// The command or the address, the directory, and the environment or the headers.
    fn settings(&mut self, transport: Transport, binding: &ast::Binding, has_base: bool) -> Vec<Expr> {
        let span = binding.span;
        let target = match (&binding.operand, transport) {
            (None, _) if has_base => Expr::text("", span),
            (Some(command), Transport::Run | Transport::Mcp) => self.command_line(command),
            (Some(url), Transport::Http) => self.url(url, has_base),
            (Some(address), _) => self.expect(address, &Type::TEXT, None),
            (None, _) => {
                let example = match transport {
                    Transport::Run | Transport::Mcp => "[\"python3\", \"program.py\"]",
                    Transport::Http => "\"http://localhost:8080/path\"",
                    _ => "\"localhost:7000\"",
                };
                let word = &binding.via.text;
                self.bad_binding(span, format!("`{word}` needs more, as in `{word} {example}`"));
                Expr::error(span)
            }
        };
        let texts = Type::apply(Head::Map, [Type::TEXT, Type::TEXT]);
        let table = if transport == Transport::Http { "headers" } else { "env" };
        let [directory, table] = [("directory", Type::TEXT), (table, texts)].map(|(option, ty)| {
            binding.option(option).map_or(Expr::none(span), |value| self.expect(value, &ty, None))
        });
        vec![target, directory, table]
    }

    fn command_line(&mut self, command: &ast::Expr) -> Expr {
        match &command.kind {
            ast::ExprKind::Text(_) | ast::ExprKind::Interpolation(_) => {
                self.error(Code::BadBinding, command.span, "a command is a list, since no shell splits it")
                    .help("give the program and each argument apart, as in `[\"wc\", \"-l\", file]`");
            }
            ast::ExprKind::List(words) if words.is_empty() => {
                self.bad_binding(command.span, "this command names no program".into())
            }
            _ => return self.expect(command, &Type::list(Type::TEXT), None),
        }
        Expr::error(command.span)
    }

    /// Escapes what the holes put into a URL, except in the address, where only parameters are escaped.
    fn url(&mut self, url: &ast::Expr, has_base: bool) -> Expr {
        let mut checked = self.expect(url, &Type::TEXT, None);
        let uses_parameter = |part: &Expr| !Node::Expr(part).free_locals().is_empty();
        let (ast::ExprKind::Interpolation(written), ExprKind::Interpolation(parts)) =
            (&url.kind, &mut checked.kind)
        else {
            if uses_parameter(&checked) && (has_base || url.variable().is_none()) {
                self.error(
                    Code::BadBinding,
                    url.span,
                    "a parameter goes into a URL through a hole, which escapes it",
                )
                .help("write the URL as one text, as in \"/items/{id}\"");
            }
            return checked;
        };
        let (mut is_past_address, mut is_past_path) = (has_base, false);
        let text_at = |position: usize| match &written.get(position)?.kind {
            ast::ExprKind::Text(text) => Some(&**text),
            _ => None,
        };
        let is_whole_step = |position: usize| {
            let starts =
                position.checked_sub(1).is_none_or(|it| text_at(it).is_some_and(|it| it.ends_with('/')));
            starts
                && (position + 1 == written.len()
                    || text_at(position + 1).is_some_and(|it| it.starts_with(['/', '?', '#'])))
        };
        for (position, (written, part)) in written.iter().zip(parts).enumerate() {
            if let ast::ExprKind::Text(text) = &written.kind {
                is_past_address |= text.replacen("://", "", 1).contains(['/', '?', '#']);
                is_past_path |= text.contains(['?', '#']);
            } else if is_past_address || position > 0 && uses_parameter(part) {
                let text = ExprKind::Interpolation(vec![part.clone()]).typed(Type::TEXT, part.span);
                *part = Expr::native(
                    Native::EscapeForUrl,
                    vec![
                        text,
                        Expr::bool(!is_past_path, part.span),
                        Expr::bool(is_whole_step(position), part.span),
                    ],
                    Type::TEXT,
                    part.span,
                );
            }
        }
        checked
    }

    fn process_named(&mut self, name: &Name) -> Option<ProcessId> {
        match self.definition_of(name) {
            Some(Definition::Process(id)) => return Some(id),
            Some(_) => self.bad_binding(name.span, format!("`{}` is not a process", name.text)),
            None => drop(self.unknown_entity(name, "process")),
        }
        None
    }

    fn shows_stderr(&mut self, binding: &ast::Binding) -> bool {
        self.choice(binding, "stderr", &[("keep", false), ("show", true)]) == Some(true)
    }

    /// The value of an option that is one of a few words.
    pub(super) fn choice<T: Copy>(
        &mut self,
        binding: &ast::Binding,
        option: &str,
        words: &[(&str, T)],
    ) -> Option<T> {
        let value = binding.option(option)?;
        let written = self.sources.text(value.span).trim_matches('"');
        let found = words.iter().find(|(word, _)| word.eq_ignore_ascii_case(written)).map(|(_, it)| *it);
        if found.is_none() {
            self.bad_binding(
                value.span,
                format!("`{option}` is {}", enumerate_names(words.iter().map(|it| it.0), "or")),
            );
        }
        found
    }

    pub(super) fn allow_options(&mut self, binding: &ast::Binding, known: &[&str]) {
        for (position, (name, _)) in binding.options.iter().enumerate() {
            if let Some((first, _)) = binding.options[..position].iter().find(|(it, _)| it.text == name.text)
            {
                self.duplicate(name, first.span);
            } else if !known.contains(&&*name.text) {
                let diagnostic = self.error(
                    Code::BadBinding,
                    name.span,
                    format!("there is no option `{}` here", name.text),
                );
                if !known.is_empty() {
                    diagnostic.help(format!("an option here is {}", enumerate_names(known, "or")));
                }
                diagnostic.suggest(&name.text, known.iter().copied());
            }
        }
    }

    fn refuse_operand(&mut self, binding: &ast::Binding) {
        if let Some(operand) = &binding.operand {
            self.bad_binding(operand.span, format!("nothing goes after `{}` here", binding.via.text));
        }
    }

    fn unknown_way(&mut self, word: &Name, what: &str, known: &[&str]) {
        self.error(
            Code::BadBinding,
            word.span,
            format!("`{}` is no way to reach another program", word.text),
        )
        .help(format!(
            "{what} is bound with {}; a body in Tila goes in braces, without `=`",
            enumerate_names(known, "or")
        ));
    }

    fn bad_binding(&mut self, span: Span, message: String) {
        self.error(Code::BadBinding, span, message);
    }

    /// Whether `= …` binds a task to another program, rather than a function of the library to Rust.
    pub(in crate::check) fn is_bound_outside(&self, function: &ast::Function) -> bool {
        function.kind == FunctionKind::Task && !self.body.in_library
    }
}
