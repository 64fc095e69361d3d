//! A running program under the control of a host.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use foldhash::HashMap;
use indexmap::IndexMap;
use self_cell::{MutBorrow, self_cell};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Error;
use super::home::Home;
use super::inputs::{Given, Inputs};
use crate::bytecode;
use crate::check::Shows;
use crate::driver::{Toolchain, with_stack};
use crate::runtime::{Halt, Options, Runtime};
use crate::source::{Diagnostic, Report, Sources};
use crate::types::{AgentId, Head, ShapeId, ShapeKind, Type};
use crate::value::json::{self, Json};
use crate::value::{Names, Value};

/// The sender of the host's messages.
const MAIN: &str = "Main";

self_cell! {
    /// A runtime borrows its host.
    struct Run {
        owner: MutBorrow<Home>,
        #[not_covariant]
        dependent: Runtime,
    }
}

/// The agents of a program. They run only during calls of its methods, on the caller's thread.
///
/// An agent is named as it prints: `Main`, `Monitor`, `Probe(1)` or `Worker#2`. A call that lets agents
/// run gives the failures that no recipe handled meanwhile as its error, and the community can go on
/// after it. Dropping it ends the programs that it has started.
pub struct Community {
    run: Run,
    inputs: Inputs,
    sources: Sources,
    errors: Rc<RefCell<Vec<Report>>>,
    /// The concepts, relations and actions by name, and whether each is an action.
    records: IndexMap<Rc<str>, (ShapeId, bool)>,
    /// The agents by name, as far as the first `named` go.
    agents: HashMap<String, AgentId>,
    named: usize,
    exit_status: Option<u8>,
}

/// Giving facts and messages.
impl Community {
    /// Adds a fact of a concept or relation to an agent's world, as one step. Triggers fire when it next runs.
    ///
    /// The fact is an object with a field for each slot that has no default.
    pub fn assert(&mut self, agent: &str, name: &str, fact: impl Serialize) -> Result<(), Error> {
        self.batch(|this| this.change(agent, name, fact, false))
    }

    /// Takes a fact away. One of a concept with a key stands for the fact with that key.
    pub fn retract(&mut self, agent: &str, name: &str, fact: impl Serialize) -> Result<(), Error> {
        self.batch(|this| this.change(agent, name, fact, true))
    }

    /// Sends an `inform` from `Main`, which the agent handles when it next runs. Fails if it has no such handler.
    pub fn send(&mut self, agent: &str, name: &str, content: impl Serialize) -> Result<(), Error> {
        self.batch(|this| this.message("receiver.inform(content)", agent, name, content).map(drop))
    }

    /// Sends a `request` from `Main`, and runs the community until the answer comes.
    ///
    /// ```
    /// # use serde_json::json;
    /// let text = r#"action Take { part: Text } -> Int
    ///               agent Depot { on request(Take(part)) { if part = "valve" { 3 } else { refuse "none left" } } }"#;
    /// let mut community = tila::Program::compile("depot.agent", text)?.start()?;
    /// assert_eq!(community.request::<i64>("Depot", "Take", json!({"part": "valve"}))?, 3);
    /// let refusal = community.request::<i64>("Depot", "Take", json!({"part": "pump"})).unwrap_err();
    /// assert!(refusal.to_string().contains("none left"));
    /// # Ok::<(), tila::Error>(())
    /// ```
    pub fn request<T: DeserializeOwned>(
        &mut self,
        agent: &str,
        name: &str,
        action: impl Serialize,
    ) -> Result<T, Error> {
        self.batch(|this| from_json(&this.message("receiver.request(content)", agent, name, action)?))
    }

    fn change(
        &mut self,
        agent: &str,
        name: &str,
        fact: impl Serialize,
        is_retracted: bool,
    ) -> Result<(), Error> {
        let (agent, fact) = (self.agent(agent)?, self.record(name, fact, true)?.value);
        self.drive(|runtime| runtime.give_fact(agent, fact, is_retracted)).map(drop)
    }

    fn message(
        &mut self,
        text: &str,
        agent: &str,
        name: &str,
        content: impl Serialize,
    ) -> Result<String, Error> {
        let (sender, agent) = (self.agent(MAIN)?, self.agent(agent)?);
        let kind = self.with(|runtime| runtime.names().agents[agent].kind);
        let receiver =
            Given { name: "receiver", ty: Type::Base(Head::Kind(kind)), value: Value::agent(agent) };
        let given = [receiver, self.record(name, content, false)?];
        self.evaluate(sender, text, &given, true)
    }

    /// A value of the concept, relation or action with that name, as the variable `content`.
    fn record(&mut self, name: &str, data: impl Serialize, is_fact: bool) -> Result<Given<'static>, Error> {
        let json = serde_json::to_value(data).map_err(Error::data)?;
        let fits = |&(_, is_action): &(ShapeId, bool)| !(is_fact && is_action);
        let (shape, _) = self.records.get(name).copied().filter(fits).ok_or_else(|| {
            let what = if is_fact { "concept or relation" } else { "concept, relation or action" };
            Error::unknown(
                what,
                name,
                self.records.iter().filter(|(_, it)| fits(it)).map(|(name, _)| &**name),
            )
        })?;
        let (ty, json) = (Type::record(shape), if json.is_null() { serde_json::json!({}) } else { json });
        let value = self
            .with(|runtime| runtime.read_json(&json, &ty))
            .map_err(|why| Error::data(format!("this is no `{name}`: {why}")))?;
        Ok(Given { name: "content", ty, value })
    }
}

/// Running.
impl Community {
    /// Runs one step of one agent. If all of them wait, it first waits for the next timer or answer.
    /// False if nothing more can happen.
    ///
    /// ```
    /// let text = "agent Clock { var ticks = 0; every 1h { ticks := ticks + 1; if ticks = 3 { exit 7 } } }";
    /// let mut community = tila::Program::compile("clock.agent", text)?.simulate(0).start()?;
    /// while community.step()? {}
    /// assert_eq!((community.query("Clock", "ticks")?, community.exit_status()), (3, Some(7)));
    /// # Ok::<(), tila::Error>(())
    /// ```
    pub fn step(&mut self) -> Result<bool, Error> {
        Ok(self.drive(|runtime| runtime.step())?.flatten().is_some())
    }

    /// Runs until every agent waits for a timer or a message. Calls that are under way get ten seconds.
    pub fn settle(&mut self) -> Result<(), Error> {
        self.drive(|runtime| runtime.settle()).map(drop)
    }

    /// Runs for that long on the community's clock.
    pub fn advance(&mut self, duration: Duration) -> Result<(), Error> {
        self.drive(|runtime| runtime.advance(duration.as_micros().try_into().unwrap_or(i64::MAX))).map(drop)
    }

    /// Runs until nothing more can happen. A recipe that still waits then is a deadlock, and an error.
    pub fn run(&mut self) -> Result<(), Error> {
        self.drive(|runtime| runtime.run_out()).map(drop)
    }

    /// Makes many calls at a lower cost, and with the same results.
    ///
    /// A call maps a stack that is deep enough for any program, which takes longer than a small call's own
    /// work. The calls within a batch share one.
    ///
    /// ```
    /// # use serde_json::json;
    /// let mut community = tila::Program::compile("log.agent", "relation Seen(id: Int)")?.start()?;
    /// community.batch(|community| {
    ///     (0..1000).try_for_each(|id| community.assert("Main", "Seen", json!({"id": id})))
    /// })?;
    /// assert_eq!(community.query::<i64>("Main", "Count([id for Seen(id)])")?, 1000);
    /// # Ok::<(), tila::Error>(())
    /// ```
    pub fn batch<T>(&mut self, calls: impl FnOnce(&mut Community) -> T) -> T {
        with_stack(|| calls(self))
    }

    /// The status of the `exit` that has ended the run. Its agents take no more steps, but still answer queries.
    pub fn exit_status(&self) -> Option<u8> {
        self.exit_status
    }

    /// `None` if the program has exited.
    fn drive<T>(&mut self, act: impl FnOnce(&mut Runtime) -> Result<T, Halt>) -> Result<Option<T>, Error> {
        if self.exit_status.is_some() {
            return Ok(None);
        }
        let outcome = self.with(act);
        self.conclude(outcome)
    }

    fn conclude<T>(&mut self, outcome: Result<T, Halt>) -> Result<Option<T>, Error> {
        let is_stuck = matches!(outcome, Err(Halt::Stuck));
        match &outcome {
            Err(Halt::Exited(status) | Halt::Quit(status)) => self.exit_status = Some(*status),
            Err(Halt::Failed(failure)) => self.errors.borrow_mut().push(self.report((**failure).clone())),
            _ => {}
        }
        Error::of(self.errors.take())?;
        if is_stuck {
            Err(Error::call("nothing more can happen, so no answer will come"))
        } else {
            Ok(outcome.ok())
        }
    }
}

/// Asking.
impl Community {
    /// Asks in an agent's world, which stays as it is.
    ///
    /// An expression gives its value. A condition gives a list with an object for each match, whose fields
    /// are its variables, or if it has none a `bool`.
    pub fn query<T: DeserializeOwned>(&mut self, agent: &str, query: &str) -> Result<T, Error> {
        self.query_with(agent, query, ())
    }

    /// Like [`query`](Community::query), with a variable for each field of an object.
    ///
    /// Use it rather than writing values into the text. They stay data, and the text is compiled only once.
    ///
    /// ```
    /// # use serde_json::json;
    /// let text = r#"relation Stock(part: Text, count: Int); assert Stock("3\" pipe", 12)"#;
    /// let mut community = tila::Program::compile("depot.agent", text)?.start()?;
    /// community.settle()?;
    /// let counts: Vec<i64> = community.query_with("Main", "[n for Stock(part, n)]", json!({"part": "3\" pipe"}))?;
    /// assert_eq!(counts, [12]);
    /// # Ok::<(), tila::Error>(())
    /// ```
    pub fn query_with<T: DeserializeOwned>(
        &mut self,
        agent: &str,
        query: &str,
        variables: impl Serialize,
    ) -> Result<T, Error> {
        self.batch(|this| from_json(&this.ask(agent, query, variables)?))
    }

    fn ask(&mut self, agent: &str, query: &str, variables: impl Serialize) -> Result<String, Error> {
        let fields = match serde_json::to_value(variables).map_err(Error::data)? {
            Json::Object(fields) => fields,
            Json::Null => Default::default(),
            _ => return Err(Error::data("the variables of a query are the fields of an object")),
        };
        let given: Result<Vec<_>, Error> = self.with(|runtime| {
            let read = fields.iter().map(|(name, json)| {
                let value = runtime
                    .read_json(json, &Type::DYNAMIC)
                    .map_err(|why| Error::data(format!("in `{name}`, {why}")))?;
                Ok(Given { name, ty: runtime.names().type_of(&value), value })
            });
            read.collect()
        });
        let agent = self.agent(agent)?;
        self.evaluate(agent, query, &given?, false)
    }

    /// The names of the agents that are running.
    pub fn agents(&mut self) -> Vec<String> {
        self.with(|runtime| runtime.living().map(|agent| runtime.names().agent(agent)).collect())
    }

    /// Gives the JSON of the answer.
    fn evaluate(
        &mut self,
        agent: AgentId,
        text: &str,
        given: &[Given],
        may_act: bool,
    ) -> Result<String, Error> {
        let has_exited = || Error::call("the program has exited");
        if may_act && self.exit_status.is_some() {
            return Err(has_exited());
        }
        let Community { run, inputs, .. } = self;
        let prepared =
            run.with_dependent_mut(|_, runtime| inputs.prepare(runtime, agent, text, given, may_act));
        let prepared = prepared.or_else(|errors| {
            Error::of(errors.into_iter().map(|error| self.report(error)))?;
            Err(Error::call("this does not compile"))
        })?;
        let answer = self.with(|runtime| {
            // No query sees the middle of a step.
            runtime.finish_steps()?;
            let value = prepared.run(runtime, agent, given)?;
            Ok(answer_json(runtime.names(), &prepared.input.shows, &value))
        });
        self.conclude(answer)?.ok_or_else(has_exited)
    }
}

impl Community {
    pub(super) fn new(
        code: Rc<bytecode::Program>,
        toolchain: Rc<RefCell<Toolchain>>,
        home: Home,
    ) -> Result<Community, Error> {
        let (sources, errors, inputs) = (home.sources.clone(), home.errors.clone(), Inputs::new(toolchain));
        // The library's come first, and a program's may shadow them.
        let records = code.schema.shapes.iter().filter_map(|(id, shape)| {
            let is_action = matches!(shape.kind, ShapeKind::Action { .. });
            (is_action || shape.table.is_some()).then(|| (shape.name.clone(), (id, is_action)))
        });
        let records = records.collect();
        let run = with_stack(|| {
            Run::new(MutBorrow::new(home), |home| {
                Runtime::paused(code, home.borrow_mut(), Options::default())
            })
        });
        Error::of(errors.take())?;
        Ok(Community {
            run,
            inputs,
            sources,
            errors,
            records,
            agents: HashMap::default(),
            named: 0,
            exit_status: None,
        })
    }

    fn with<T>(&mut self, act: impl FnOnce(&mut Runtime) -> T) -> T {
        with_stack(|| self.run.with_dependent_mut(|_, runtime| act(runtime)))
    }

    fn report(&self, diagnostic: Diagnostic) -> Report {
        Report { diagnostic, sources: self.sources.clone() }
    }

    fn agent(&mut self, name: &str) -> Result<AgentId, Error> {
        let Community { run, agents, named, .. } = self;
        run.with_dependent(|_, runtime| {
            let names = runtime.names();
            agents.extend(names.agents.ids().skip(*named).map(|agent| (names.agent(agent), agent)));
            *named = names.agents.values().len();
            let running =
                agents.iter().filter(|(_, agent)| runtime.is_alive(**agent)).map(|(name, _)| &**name);
            let found = agents.get(name).copied().filter(|&agent| runtime.is_alive(agent));
            found.ok_or_else(|| Error::unknown("running agent", name, running))
        })
    }
}

impl fmt::Debug for Community {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Community").field("exit_status", &self.exit_status).finish_non_exhaustive()
    }
}

fn answer_json(names: Names, shows: &Shows, value: &Value) -> String {
    match shows {
        Shows::Value(ty) if ty.head() == Head::Unit => "null".into(),
        Shows::Value(ty) => names.json(value, ty),
        Shows::Rows(variables) => {
            let object = |row: &Value| {
                let fields = variables.iter().zip(row.slots());
                names.json_object(fields.map(|((name, ty), value)| (&**name, value, ty)))
            };
            format!("[{}]", value.items().iter().map(object).collect::<Vec<_>>().join(","))
        }
    }
}

fn from_json<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let wanted = std::any::type_name::<T>();
    let read = json::parse(text).and_then(serde_json::from_value);
    read.map_err(|why| Error::data(format!("the answer is no `{wanted}`: {why}")))
}
