//! Letters between processes, as messages of the wire form. `spec/nodes.md` lists their fields.
//!
//! Any program may have written one, so all of it is checked against the types that this program has.

use std::rc::Rc;

use compact_str::ToCompactString;

use super::letters::{Letter, Sort, Tag, Told};
use super::post::{Envelope, Parcel};
use super::talks::Move;
use crate::runtime::Runtime;
use crate::runtime::conversations::Seat;
use crate::runtime::instance::Running;
use crate::types::{
    AgentId, CodeId, Head, InterestId, Performative, Position, ProtocolId, ShapeId, ShapeKind, Side, Type,
};
use crate::value::json::{self, Json, UnknownFields};
use crate::value::{FailureKind, Record, Value};

/// The parameter that marks what is more than a message between two agents.
const ACT: &str = "tila-act";
const CODE: &str = "tila-code";
const FAILURE: &str = "tila-failure";
const CAUSES: &str = "tila-causes";
const STATE: &str = "tila-state";
const SEEN: &str = "tila-seen";

impl Envelope {
    fn set(&mut self, name: &str, value: impl ToCompactString) {
        self.parameters.push((name.into(), value.to_compact_string()));
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.parameters.iter().find(|(own, _)| own == name).map(|(_, value)| &**value)
    }

    fn act(&mut self, performative: Performative, act: &str) -> Performative {
        self.set(ACT, act);
        performative
    }

    fn set_failure(&mut self, told: Option<&Told>) {
        let Some(Told { kind, reason, causes }) = told else { return };
        self.content = Some(Json::from(&**reason).to_string());
        self.set(FAILURE, format!("{kind:?}"));
        if !causes.is_empty() {
            self.set(CAUSES, serde_json::json!(causes));
        }
    }

    /// `usual` is the kind if the message gives none. The reason is taken in any form.
    fn failure(&self, usual: Option<FailureKind>) -> Option<Told> {
        let kind = self.get(FAILURE).and_then(FailureKind::named).or(usual)?;
        let causes: Option<Vec<(FailureKind, _)>> =
            self.get(CAUSES).and_then(|it| serde_json::from_str(it).ok());
        let causes = causes.into_iter().flatten().filter(|(kind, _)| !kind.is_signal()).collect();
        Some(Told { kind, reason: self.reason(), causes })
    }

    fn reason(&self) -> String {
        let json = self.content.as_deref().unwrap_or("no reason was given");
        serde_json::from_str(json).unwrap_or_else(|_| json.into())
    }
}

/// A closure travels as its captures.
fn captures(closure: &Value) -> Value {
    if let Value::Closure(_) = closure { Value::list(closure.slots().iter().cloned()) } else { Value::None }
}

/// Writing.
impl Runtime<'_> {
    pub(super) fn envelope_of(&mut self, letter: &Letter) -> Envelope {
        let (sender, receiver) = (self.name_of(letter.sender), self.name_of(letter.receiver));
        let (mut out, mut content) =
            (Envelope { sender, receiver, ..Envelope::default() }, letter.content.clone());
        let performative = match &letter.sort {
            Sort::Event(performative) => *performative,
            Sort::Published => out.act(Performative::Inform, "publish"),
            Sort::News(performative) => out.act(*performative, "mirror"),
            Sort::Question(performative, tag) => {
                out.reply_with = Some(tag.clone());
                if let Value::Closure(question) = &letter.content {
                    out.set(CODE, self.closure_titles().title(CodeId(question.shape.0)));
                    content = captures(&content);
                }
                *performative
            }
            Sort::Answer(tag, failure) => {
                out.in_reply_to = Some(tag.clone());
                out.set_failure(failure.as_ref());
                failure.as_ref().map_or(Performative::Inform, |told| told.kind.performative())
            }
            Sort::Opening(performative, protocol, tag) => {
                out.protocol = Some((*self.machine.program.schema.protocols[*protocol].wire_name).into());
                out.conversation = Some(tag.clone());
                *performative
            }
            Sort::Move(it) => {
                out.conversation = Some(it.tag.clone());
                out.set(STATE, it.from);
                out.set(SEEN, it.seen);
                out.set_failure(it.failure.as_ref());
                it.performative
            }
            Sort::Left(tag) => {
                out.conversation = Some(tag.clone());
                out.act(Performative::Inform, "leave")
            }
            Sort::Recall { tag, is_talk } => {
                *(if *is_talk { &mut out.conversation } else { &mut out.reply_with }) = Some(tag.clone());
                out.act(Performative::QueryIf, "recall")
            }
            Sort::Spawn { tag, may_be_running } => {
                (out.reply_with, content) = (tag.clone(), Value::list(content.slots().iter().cloned()));
                out.act(Performative::Request, if *may_be_running { "respawn" } else { "spawn" })
            }
            Sort::Knock(_) => unreachable!("only threads knock"),
            Sort::Stop => out.act(Performative::Request, "stop"),
            Sort::StopGroup => out.act(Performative::Request, "stop-group"),
            Sort::Renew => out.act(Performative::Request, "renew"),
            Sort::Interest { site, of_anyone } => {
                out.set(CODE, self.interest_titles().title(*site));
                content =
                    Value::list(content.slots()[..3].iter().cloned().chain([captures(content.slot(3))]));
                out.act(Performative::Subscribe, if *of_anyone { "interest-in-any" } else { "interest" })
            }
            Sort::Listing => out.act(Performative::Inform, "listing"),
            Sort::Restarted { hosting, has_state } => {
                out.content = serde_json::to_string(&(hosting, has_state)).ok();
                out.act(Performative::Inform, "restart")
            }
        };
        out.performative = performative.fipa_name().into();
        if !matches!(content, Value::Unit) {
            out.content = Some(self.machine.names().json(&content, &Type::DYNAMIC));
        }
        out
    }
}

/// Reading.
impl Runtime<'_> {
    pub(super) fn take_envelope(&mut self, envelope: &Envelope) {
        let agents = self.agent_called(&envelope.sender).and_then(|sender| {
            let receiver = self.agent_called(&envelope.receiver)?;
            let is_for_all = matches!(envelope.get(ACT), Some("stop-group" | "restart"));
            match self.is_remote(receiver) && !is_for_all {
                true => Err(format!("this node does not host `{}`", envelope.receiver)),
                false => Ok((sender, receiver)),
            }
        });
        match agents.clone().and_then(|(sender, receiver)| self.letter_of(envelope, sender, receiver)) {
            Ok(letter) => letter.into_iter().for_each(|letter| self.take_letter(letter)),
            Err(why) => self.refuse(envelope, agents.ok(), why),
        }
    }

    /// Reports a message that does not fit, tells its sender why, and fails whoever waits for it.
    fn refuse(&mut self, envelope: &Envelope, agents: Option<(AgentId, AgentId)>, why: String) {
        let Envelope { performative, sender, receiver, .. } = envelope;
        let message = format!("`{performative}` from {sender} to {receiver} is refused: {why}");
        self.report_refused(agents.map(|(_, receiver)| receiver), message);
        let fault = FailureKind::Failed.because(format!("{sender} sent what does not fit: {why}"));
        match (agents, envelope.conversation.clone(), &envelope.in_reply_to) {
            (Some((partner, agent)), Some(tag), _)
                if self.peers().talks.seat(agent, partner, tag.clone()).is_some() =>
            {
                self.extend_agents(partner);
                self.running = Running::idle(partner);
                self.break_talk(agent, partner, tag, fault);
            }
            (.., Some(tag)) => self.take_answer_to(tag, Err(fault)),
            _ => {}
        }
        // A complaint is never answered, and one about a nameless sender has nowhere to go.
        let is_complaint = Performative::from_fipa(performative) == Some(Performative::NotUnderstood);
        let Some(address) = self.agent_called(sender).ok().filter(|_| !is_complaint && !sender.is_empty())
        else {
            return;
        };
        let mut reply = Envelope {
            performative: Performative::NotUnderstood.fipa_name().into(),
            sender: receiver.clone(),
            receiver: sender.clone(),
            conversation: envelope.conversation.clone(),
            in_reply_to: envelope.reply_with.clone(),
            ..Envelope::default()
        };
        reply.set_failure(Some(&Told::of(&FailureKind::NotUnderstood.because(why))));
        let address = self.machine.address_of(address);
        self.peers().parcels.push(Parcel::To(address, reply));
    }

    /// `None` for what comes too late to matter.
    pub(super) fn letter_of(
        &mut self,
        envelope: &Envelope,
        sender: AgentId,
        receiver: AgentId,
    ) -> Result<Option<Letter>, String> {
        let performative = Performative::from_fipa(&envelope.performative);
        let performative =
            performative.ok_or_else(|| format!("`{}` is no performative", envelope.performative))?;
        let seat =
            envelope.conversation.clone().and_then(|tag| self.peers().talks.seat(receiver, sender, tag));
        let (sort, content) = if let Some(act) = envelope.get(ACT) {
            self.read_act(envelope, act, performative, receiver)?
        } else if let (Some(seat), Some(tag)) = (seat, &envelope.conversation) {
            self.read_move(envelope, seat, tag, performative)?
        } else if let Some(tag) = &envelope.in_reply_to {
            let Some(answer) = self.read_answer_to(envelope, tag, performative)? else { return Ok(None) };
            answer
        } else if envelope.get(SEEN).is_some() || performative.is_reply() && envelope.conversation.is_some() {
            return Ok(None);
        } else {
            self.read_first(envelope, performative, receiver)?
        };
        Ok(Some(Letter { sender, receiver, sort, content }))
    }

    /// A message that replies to nothing.
    fn read_first(
        &mut self,
        envelope: &Envelope,
        performative: Performative,
        receiver: AgentId,
    ) -> Result<(Sort, Value), String> {
        let reply_with = || envelope.reply_with.clone().ok_or("a question needs a `reply_with`");
        if let Some(title) = envelope.get(CODE) {
            let (code, captures) =
                (self.closure_titles().find(title)?, self.content(envelope, &Type::DYNAMIC)?);
            return match self.machine.program.functions[code].parameters.len() {
                1 => Ok((Sort::Question(Performative::Query, reply_with()?), self.closure(code, &captures)?)),
                _ => Err(format!("`{title}` is no question")),
            };
        }
        let content = self.content(envelope, &Type::DYNAMIC)?;
        let handlers = &self.machine.program.agents[self.machine.names[receiver].kind].handlers;
        let is_taken = || handlers.iter().any(|(_, it)| self.machine.names().conforms(&content, &it.content));
        if matches!(content, Value::Map(_)) && performative != Performative::NotUnderstood && !is_taken() {
            return Err("its content needs the field `@type`, to say what it is".into());
        }
        let sort = match self.protocol_opened(envelope, performative, receiver) {
            Some(protocol) => {
                let tag = envelope.conversation.clone().ok_or("an opening move needs a `conversation`")?;
                Sort::Opening(performative, protocol, tag)
            }
            None if performative == Performative::Request => {
                let kind = content.shape().map(|shape| &self.machine.program.schema.shapes[shape].kind);
                if !matches!((&content, kind), (Value::Record(_), Some(ShapeKind::Action { .. }))) {
                    return Err("the content of a request is an action, with its name under `@type`".into());
                }
                Sort::Question(performative, reply_with()?)
            }
            None => Sort::Event(performative),
        };
        Ok((sort, content))
    }

    /// FIPA's platforms name the protocol of a plain request too, which needs no conversation here.
    fn protocol_opened(
        &self,
        envelope: &Envelope,
        performative: Performative,
        receiver: AgentId,
    ) -> Option<ProtocolId> {
        let program = &self.machine.program;
        let protocol = program.schema.protocol_named(envelope.protocol.as_deref()?)?;
        program.schema.protocols[protocol].step(Position::START, Side::Initiator, performative)?;
        let handlers = &program.agents[self.machine.names[receiver].kind].handlers;
        let is_joined =
            handlers.iter().any(|(_, it)| it.joins.is_some_and(|joins| joins.protocol == protocol));
        (is_joined || performative != Performative::Request).then_some(protocol)
    }

    fn read_answer_to(
        &mut self,
        envelope: &Envelope,
        tag: &Tag,
        performative: Performative,
    ) -> Result<Option<(Sort, Value)>, String> {
        let failure = match performative {
            Performative::Agree => return Ok(None),
            Performative::Refuse => Some(FailureKind::Refused),
            Performative::NotUnderstood => Some(FailureKind::NotUnderstood),
            Performative::Failure => Some(FailureKind::Failed),
            _ => None,
        };
        let failure = failure.and_then(|usual| envelope.failure(Some(usual)));
        let content = match self.peers().questions.put.get(tag).map(|put| put.answer.clone()) {
            Some(answer) if failure.is_none() => self.content(envelope, &answer)?,
            _ => Value::Unit,
        };
        Ok(Some((Sort::Answer(tag.clone(), failure), content)))
    }

    /// A sender that does not say where it stood is taken to have seen everything.
    fn read_move(
        &mut self,
        envelope: &Envelope,
        own: Seat,
        tag: &Tag,
        performative: Performative,
    ) -> Result<(Sort, Value), String> {
        let (sent, arguments) = self.peers().talks.progress(own);
        let (arguments, seat, protocol) = (arguments.to_vec(), own.other(), self.protocol(own));
        let from =
            envelope.get(STATE).map_or(Some(self.conversations[own].at.state), |state| state.parse().ok());
        let from =
            from.filter(|&from| usize::from(from) < protocol.states.len()).ok_or("there is no such state")?;
        let declared = protocol.state(Position::at(from.into())).find(seat.side(), performative);
        let is_undeclared = declared.is_none() && performative == Performative::Failure;
        let failure = envelope.failure(is_undeclared.then_some(FailureKind::Failed));
        let seen = envelope.get(SEEN).and_then(|seen| seen.parse().ok()).unwrap_or(sent);
        let it = Move { tag: tag.clone(), performative, from, seen, failure };
        if self.destination(seat, &it).is_none() && !self.conversations[own].at.is_over() {
            return Err(format!(
                "`{}` does not allow it: {}",
                protocol.name,
                protocol.describe(Position::at(from.into()))
            ));
        }
        let content = match declared.map(|declared| declared.content.substitute(&arguments)) {
            _ if it.failure.is_some() || performative.is_bad_news() => Value::text(envelope.reason()),
            Some(ty) if !declared.is_some_and(|it| it.is_default && envelope.content.is_none()) => {
                self.content(envelope, &ty)?
            }
            _ => Value::Unit,
        };
        Ok((Sort::Move(it), content))
    }

    fn read_act(
        &mut self,
        envelope: &Envelope,
        act: &str,
        performative: Performative,
        receiver: AgentId,
    ) -> Result<(Sort, Value), String> {
        let (conversation, reply_with) = (envelope.conversation.clone(), envelope.reply_with.clone());
        let (sort, ty) = match act {
            "publish" => (Sort::Published, Type::DYNAMIC),
            "mirror" => (Sort::News(performative), Type::DYNAMIC),
            "listing" => (Sort::Listing, Type::DYNAMIC),
            "leave" => (Sort::Left(conversation.unwrap_or_default()), Type::UNIT),
            "recall" => (
                Sort::Recall {
                    is_talk: conversation.is_some(),
                    tag: conversation.or(reply_with).unwrap_or_default(),
                },
                Type::UNIT,
            ),
            "stop" => (Sort::Stop, Type::UNIT),
            "stop-group" => (Sort::StopGroup, Type::GROUP),
            "renew" => (Sort::Renew, Type::UNIT),
            "spawn" | "respawn" => {
                let sort = Sort::Spawn { tag: reply_with, may_be_running: act == "respawn" };
                return Ok((sort, self.read_spawn(envelope, receiver)?));
            }
            "interest" | "interest-in-any" => {
                let site = self.interest_titles().find(envelope.get(CODE).unwrap_or_default())?;
                return Ok((
                    Sort::Interest { site, of_anyone: act != "interest" },
                    self.read_interest(envelope, site)?,
                ));
            }
            "restart" => {
                let read = serde_json::from_str(envelope.content.as_deref().unwrap_or_default());
                let (hosting, has_state) = read.map_err(|error| error.to_string())?;
                return Ok((Sort::Restarted { hosting, has_state }, Value::Unit));
            }
            _ => return Err(format!("there is no act `{act}`")),
        };
        match (self.content(envelope, &ty)?, &sort) {
            (content @ Value::Record(_), _)
            | (content, Sort::Left(_) | Sort::Recall { .. } | Sort::Stop | Sort::StopGroup | Sort::Renew) => {
                Ok((sort, content))
            }
            _ => Err("its content is no fact".into()),
        }
    }

    fn read_spawn(&mut self, envelope: &Envelope, agent: AgentId) -> Result<Value, String> {
        let (schema, kind) = (self.machine.program.schema.clone(), self.machine.names[agent].kind);
        let types =
            schema.kinds[kind].parameters.iter().map(|it| it.ty.clone()).chain([Type::GROUP.optional()]);
        let arguments = self.content(envelope, &Type::apply(Head::Tuple, types))?;
        match self.keyed_name(kind, arguments.slots()) {
            _ if schema.kinds[kind].single => Err("a single agent starts with its node".into()),
            Some(named) if named != agent => Err("its key is not that of the agent".into()),
            _ => Ok(arguments),
        }
    }

    fn read_interest(&mut self, envelope: &Envelope, site: InterestId) -> Result<Value, String> {
        let any = Type::list(Type::DYNAMIC);
        let terms = self.content(
            envelope,
            &Type::apply(Head::Tuple, [any.clone(), Type::INT, Type::INT, any.optional()]),
        )?;
        let program = self.machine.program.clone();
        let is_its = |code: &&CodeId| program.functions[**code].span == program.portable.interests[site];
        let filter = match (program.portable.closures.keys().filter(is_its).min(), terms.slot(3)) {
            (_, Value::None) => Value::None,
            (Some(&code), captures) => self.closure(code, captures)?,
            (None, _) => return Err("this interest has no filter here".into()),
        };
        Ok(Value::tuple(terms.slots()[..3].iter().cloned().chain([filter])))
    }

    fn closure(&self, code: CodeId, captures: &Value) -> Result<Value, String> {
        let (captures, types) = (captures.items(), &self.machine.program.portable.closures[&code].captures);
        let fits = |(value, ty)| self.machine.names().conforms(value, ty);
        if captures.len() != types.len() || !captures.iter().zip(types).all(fits) {
            return Err("the values that it captures do not fit this node's program".into());
        }
        Ok(Value::Closure(Rc::new(Record {
            shape: ShapeId(code.0),
            slots: captures.iter().cloned().collect(),
        })))
    }

    fn content(&mut self, envelope: &Envelope, ty: &Type) -> Result<Value, String> {
        // Generic code leaves open what its values are, so they must say it themselves.
        let is_open = ty
            .find(&|part| matches!(part.head(), Head::Parameter(_) | Head::Unknown | Head::Never))
            .is_some();
        let read_as = if is_open { &Type::DYNAMIC } else { ty };
        let json = match &envelope.content {
            None if matches!(read_as.head(), Head::Dynamic) => return Ok(Value::Unit),
            None => Json::Null,
            Some(text) => json::parse(text).map_err(|error| format!("its content is not JSON: {error}"))?,
        };
        let value =
            self.machine.read_json(&json, read_as, UnknownFields::Refuse).map_err(|it| it.to_string())?;
        match is_open && ty.head() != Head::Never && !self.machine.names().conforms(&value, ty) {
            true => Err(format!("expected `{}`", self.machine.program.schema.show(ty, &[]))),
            false => Ok(value),
        }
    }
}
