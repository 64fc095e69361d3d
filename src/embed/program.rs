//! A compiled program, and what a host settles before it starts.

use std::cell::RefCell;
use std::fmt::{self, Display};
use std::io::Write;
use std::path::Path;
use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::home::Home;
use super::{Community, Error};
use crate::driver::{self, Toolchain, World};
use crate::ir::Via;
use crate::source::{Code, Diagnostic, Report};
use crate::{bindings, bytecode, compile};

/// A compiled program that has not started.
pub struct Program {
    code: Rc<bytecode::Program>,
    toolchain: Rc<RefCell<Toolchain>>,
    warnings: Vec<Diagnostic>,
    tasks: Vec<(String, bindings::HostTask)>,
    /// The seed of a simulated run.
    simulated: Option<u64>,
    arguments: Vec<String>,
    on_output: Box<dyn FnMut(&str)>,
    on_warning: Box<dyn FnMut(Error)>,
}

/// The answer to one call of a host task. It may be sent later, from any thread. Dropping it fails the call.
pub struct Reply(bindings::Reply);

impl Reply {
    /// Answers, or fails the call with a reason. The answer is checked against the task's type.
    pub fn send(self, answer: Result<impl Serialize, impl Display>) {
        let answer = answer.map_err(|reason| reason.to_string());
        self.0.send(answer.and_then(|answer| serde_json::to_string(&answer).map_err(|it| it.to_string())));
    }
}

impl Program {
    /// Compiles a text as if it were the file `name`, which messages cite and imports are relative to.
    pub fn compile(name: impl AsRef<Path>, text: &str) -> Result<Program, Error> {
        let mut checked = driver::check_live(name.as_ref(), text.into());
        let compiled = checked.compile_open(compile::Options { optimise: true });
        Error::of(checked.reports().filter(|report| report.diagnostic.is_error()))?;
        let (code, toolchain) = compiled.expect("a program without errors compiles");
        Ok(Program {
            code,
            toolchain,
            // The host may assert the facts that nothing in the program does.
            warnings: checked
                .diagnostics()
                .iter()
                .filter(|it| it.code != Code::NeverMatches)
                .cloned()
                .collect(),
            tasks: Vec::new(),
            simulated: None,
            arguments: Vec::new(),
            // A closed stream is no reason to stop the host.
            on_output: Box::new(|text| _ = std::io::stdout().write_all(text.as_bytes())),
            on_warning: Box::new(|warning| _ = write!(std::io::stderr(), "{warning:?}")),
        })
    }

    /// Compiles a file, with what it imports.
    pub fn load(path: impl AsRef<Path>) -> Result<Program, Error> {
        Program::compile(&path, &driver::read_source(path.as_ref()).map_err(Error::file)?)
    }

    /// Gives `task Name(…) -> T = host` its work, which takes an object with a field for each parameter.
    ///
    /// It runs on the community's thread, so every agent waits for it. For slow work there is
    /// [`register_deferred`](Program::register_deferred).
    pub fn register<A: DeserializeOwned, T: Serialize>(
        self,
        name: &str,
        mut task: impl FnMut(A) -> Result<T, Box<dyn std::error::Error>> + 'static,
    ) -> Program {
        self.register_deferred(name, move |arguments, reply| reply.send(task(arguments)))
    }

    /// Like [`register`](Program::register), for work that answers later. Meanwhile the agents go on.
    ///
    /// ```
    /// # use serde_json::Value;
    /// let text = "task Slow(n: Int) -> Int = host
    ///             relation Got(n: Int)
    ///             assert Got(Slow(20) within 1m)";
    /// let mut community = tila::Program::compile("main.agent", text)?
    ///     .register_deferred("Slow", |arguments: Value, reply| {
    ///         std::thread::spawn(move || reply.send(arguments["n"].as_i64().map(|n| n + 1).ok_or("no n")));
    ///     })
    ///     .start()?;
    /// community.run()?;
    /// assert!(community.query::<bool>("Main", "Got(21)")?);
    /// # Ok::<(), tila::Error>(())
    /// ```
    pub fn register_deferred<A: DeserializeOwned>(
        mut self,
        name: &str,
        mut task: impl FnMut(A, Reply) + 'static,
    ) -> Program {
        let work = move |arguments: &str, reply: bindings::Reply| match serde_json::from_str(arguments) {
            Ok(arguments) => task(arguments, Reply(reply)),
            Err(error) => reply.send(Err(format!("the host cannot read the arguments: {error}"))),
        };
        self.tasks.push((name.into(), Box::new(work)));
        self
    }

    /// Uses the simulated clock and seeded random numbers, as `tila run --simulate --seed` does.
    pub fn simulate(self, seed: u64) -> Program {
        Program { simulated: Some(seed), ..self }
    }

    /// Sets what the program gets from `Args()`.
    pub fn arguments(self, arguments: impl IntoIterator<Item: Into<String>>) -> Program {
        Program { arguments: arguments.into_iter().map(Into::into).collect(), ..self }
    }

    /// Takes what the program prints, which otherwise goes to stdout.
    pub fn on_output(self, take: impl FnMut(&str) + 'static) -> Program {
        Program { on_output: Box::new(take), ..self }
    }

    /// Takes the warnings of the compiler and of the run, which otherwise go to stderr.
    pub fn on_warning(self, take: impl FnMut(Error) + 'static) -> Program {
        Program { on_warning: Box::new(take), ..self }
    }

    /// Makes the single agents, none of which has taken a step yet. Fails unless the tasks that are
    /// registered are just those that the program declares as `= host`.
    pub fn start(mut self) -> Result<Community, Error> {
        let bindings = self.code.outside.bindings.values().iter();
        let declared = || bindings.clone().filter(|it| matches!(it.via, Via::Host)).map(|it| &*it.name);
        if let Some((name, _)) = self.tasks.iter().find(|(name, _)| !declared().any(|it| it == name)) {
            return Err(Error::unknown("host task", name, declared()));
        }
        if let Some(name) = declared().find(|name| !self.tasks.iter().any(|(it, _)| it == name)) {
            return Err(Error::call(format!("the host task `{name}` has not been registered")));
        }
        let mut world = match self.simulated {
            Some(seed) => World::simulated(seed, self.arguments),
            None => World::real(None, self.arguments),
        };
        self.tasks.into_iter().for_each(|(name, task)| world.register(&name, task));
        let sources = self.code.sources.clone();
        for diagnostic in self.warnings {
            (self.on_warning)(Error::report(Report { diagnostic, sources: sources.clone() }));
        }
        let (on_output, on_warning) = (self.on_output, self.on_warning);
        Community::new(
            self.code,
            self.toolchain,
            Home { world, sources, on_output, on_warning, errors: Rc::default() },
        )
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Program").finish_non_exhaustive()
    }
}
