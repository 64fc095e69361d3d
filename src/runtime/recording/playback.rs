//! Plays a recording one step at a time, in place of the scheduler. Going back is starting again.

use std::rc::Rc;

use foldhash::HashMap;

use super::port::Mode;
use super::{Chore, Entry, Point, Port, Tally};
use crate::bytecode::Program;
use crate::runtime::exchange::Contents;
use crate::runtime::instance::Running;
use crate::runtime::nodes::Node;
use crate::runtime::rows::Rows;
use crate::runtime::{Host, Instant, Layout, Options, Runtime};
use crate::source::{Diagnostic, count};
use crate::types::{AgentId, CodeId, KindId};
use crate::value::Failure;

/// All that a replay needs besides the compiled program.
pub struct Tape {
    pub entries: Entries,
    pub arguments: Vec<String>,
    pub until: Option<i64>,
    /// If the run kept its state: what it started from, and how that is laid out in a program.
    pub state: Option<(Rows, LayOut)>,
}

type LayOut = Box<dyn Fn(&Program) -> Layout>;

/// Decodes entries as they are needed, and stops at the first that it cannot.
#[derive(Clone)]
pub struct Entries {
    bytes: Rc<Vec<u8>>,
    offset: usize,
    at: Point,
}

/// What came of playing on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Played {
    Step(AgentId),
    /// With the run's exit status.
    Ended(u8),
    /// The recording stops here, though the run had not ended.
    CutShort,
    /// The replay has done something that the run did not.
    Diverged(String),
}

pub(super) struct Playback {
    pub tape: Rc<Tape>,
    entries: Entries,
    next: Option<(Point, Entry)>,
    clock: Instant,
    pub output: crc32fast::Hasher,
    /// Those that have been read so far, for a prompt to read too.
    variables: HashMap<String, Option<String>>,
    pub is_playing: bool,
    is_seeking: bool,
    /// The agent whose turn it is. It is not in the queue.
    turn: Option<AgentId>,
    exit: Option<u8>,
    /// Once there is no step left to play.
    end: Option<Played>,
    /// What a prompt's questions must leave as it was.
    left: Footprint,
    /// The addresses of the functions that are looked out for, and those that the last step has begun.
    watched: Vec<(u32, CodeId)>,
    entered: Vec<CodeId>,
}

#[derive(Clone, Copy, Default)]
struct Footprint {
    at: Point,
    names: usize,
    groups: u64,
    errors: u64,
    is_spoilt: bool,
}

/// Holds a port's place while its host moves to a new run.
struct Nobody;

impl Host for Nobody {
    fn now(&mut self) -> Instant {
        0
    }
    fn sleep_until(&mut self, _: Instant) {}
    fn random(&mut self) -> u64 {
        0
    }
    fn arguments(&self) -> &[String] {
        &[]
    }
    fn print(&mut self, _: &str) -> bool {
        true
    }
    fn report(&mut self, _: Diagnostic) {}
    fn trace(&mut self, _: &str) {}
}

impl Entries {
    pub fn new(bytes: Vec<u8>) -> Entries {
        Entries { bytes: bytes.into(), offset: 0, at: Point::default() }
    }

    pub fn is_at_end(&self) -> bool {
        self.offset == self.bytes.len()
    }
}

impl Iterator for Entries {
    type Item = (Point, Entry);

    fn next(&mut self) -> Option<(Point, Entry)> {
        let ((steps, acts, entry), rest) = postcard::take_from_bytes(&self.bytes[self.offset..]).ok()?;
        self.at = Point { steps: self.at.steps.checked_add(steps)?, acts: self.at.acts.checked_add(acts)? };
        self.offset = self.bytes.len() - rest.len();
        Some((self.at, entry))
    }
}

impl Entry {
    /// How far it moves the clock.
    pub fn time_passed(&self) -> i64 {
        if let Entry::Clock(passed) | Entry::Chore(_, Chore::Look(passed)) = self { *passed } else { 0 }
    }
}

impl Playback {
    fn new(tape: Rc<Tape>, is_seeking: bool) -> Playback {
        let mut entries = tape.entries.clone();
        let (clock, output, variables, turn, exit, end, left, watched, entered) = Default::default();
        Playback {
            tape,
            next: entries.next(),
            entries,
            clock,
            output,
            variables,
            is_playing: true,
            is_seeking,
            turn,
            exit,
            end,
            left,
            watched,
            entered,
        }
    }

    /// What happens after a divergence never happened in the run.
    pub fn is_silent(&self) -> bool {
        self.is_playing && (self.is_seeking || matches!(self.end, Some(Played::Diverged(_))))
    }

    /// As in a run, the end of the output is the end.
    pub fn lose_reader(&mut self) {
        self.end.get_or_insert(Played::Ended(0));
    }

    fn diverge(&mut self, why: impl Into<String>) {
        self.end.get_or_insert(Played::Diverged(why.into()));
    }

    fn advance(&mut self) -> Option<Entry> {
        let (_, entry) = std::mem::replace(&mut self.next, self.entries.next())?;
        self.clock = self.clock.wrapping_add(entry.time_passed());
        Some(entry)
    }

    /// Takes the next entry, if it is for this point and is wanted.
    fn take(&mut self, at: Point, is_wanted: fn(&Entry) -> bool) -> Option<Entry> {
        self.catch_up(at);
        self.next.as_ref().filter(|(point, entry)| *point == at && is_wanted(entry))?;
        self.advance()
    }

    /// The clock and the variables are taken up as soon as their point is reached, whether or not they
    /// are read there: how often a condition reads them depends on its plan.
    fn catch_up(&mut self, at: Point) {
        while self.is_playing
            && matches!(self.next, Some((point, Entry::Clock(_) | Entry::Variable(..))) if point <= at)
        {
            if let Some(Entry::Variable(name, value)) = self.advance() {
                self.variables.insert(name, value);
            }
        }
    }

    pub fn now(&mut self, at: Point) -> Instant {
        self.catch_up(at);
        self.clock
    }

    pub fn node(&mut self, at: Point) -> Option<Node> {
        match self.take(at, |entry| matches!(entry, Entry::Node(_))) {
            Some(Entry::Node(node)) => Some(*node),
            _ => None,
        }
    }

    pub fn random(&mut self, at: Point) -> u64 {
        let Some(Entry::Random(number)) = self.take(at, |entry| matches!(entry, Entry::Random(_))) else {
            self.diverge("the replay draws a random number where the run did not");
            return 0;
        };
        number
    }

    pub fn variable(&mut self, at: Point, name: &str) -> Option<String> {
        self.catch_up(at);
        if self.is_playing && !self.variables.contains_key(name) {
            self.diverge(format!("the replay reads the variable {name}, and the run had not"));
        }
        self.variables.get(name).cloned().flatten()
    }

    pub fn read(&mut self, at: Point) -> Result<Contents, String> {
        let Some(Entry::Load(contents)) = self.take(at, |entry| matches!(entry, Entry::Load(_))) else {
            self.diverge("the replay loads data where the run did not");
            return Err("the recording does not hold it".into());
        };
        *contents
    }

    /// Diverges if the replay has gone past an entry.
    fn check_not_past(&mut self, at: Point) {
        self.catch_up(at);
        if self.next.as_ref().is_some_and(|(point, _)| point.steps < at.steps || point.acts < at.acts) {
            self.diverge("the agents do more than they did in the run");
        }
    }
}

/// The means to move through a recording. They are only for a runtime that `replaying` has made.
impl<'h> Runtime<'h> {
    /// At the start of a recording: the single agents have run their declarations.
    pub fn replaying(
        program: Rc<Program>,
        host: &'h mut dyn Host,
        options: Options,
        tape: Tape,
    ) -> Result<Runtime<'h>, String> {
        Runtime::at_start(program, host, options, Playback::new(tape.into(), false))
    }

    fn at_start(
        program: Rc<Program>,
        host: &'h mut dyn Host,
        options: Options,
        playback: Playback,
    ) -> Result<Runtime<'h>, String> {
        let tape = playback.tape.clone();
        let port = Port { host, at: Point::default(), mode: Mode::Replaying(playback.into()), window: None };
        let mut runtime = if let Some((rows, layout)) = &tape.state {
            let layout = layout(&program);
            Runtime::restored(program, port, options, layout, rows.clone(), false).map_err(|it| it.message)?.0
        } else {
            let mut runtime = Runtime::new(program, port, options);
            runtime.start_singles(KindId::MAIN);
            runtime
        };
        runtime.pause();
        Ok(runtime)
    }

    /// How many steps have been played.
    pub fn position(&self) -> u64 {
        self.machine.host.at.steps
    }

    /// Plays the next step, with all that the scheduler did before it.
    pub fn play_next(&mut self) -> Played {
        if self.is_spoilt() {
            self.seek(self.position());
        }
        self.unpause();
        let played = self.play_on();
        self.pause();
        played
    }

    /// Goes to the end of a step, and shows the host nothing on the way. If it does not get there, the
    /// recording is shorter, the replay has diverged, or the host has interrupted. Tells whose the
    /// last step was, if it has played any.
    pub fn seek(&mut self, step: u64) -> Option<AgentId> {
        if step < self.position() || self.is_spoilt() {
            self.rewind();
        }
        let was_tracing = self.set_trace(false);
        self.unpause();
        self.playback().is_seeking = true;
        let mut last = None;
        while self.position() < step && !self.machine.host.is_interrupted() {
            let Played::Step(agent) = self.play_on() else { break };
            last = Some(agent);
        }
        self.playback().is_seeking = false;
        self.pause();
        self.set_trace(was_tracing);
        last
    }

    /// Has `play_next` look out for calls of these functions.
    pub fn watch_for(&mut self, functions: impl Iterator<Item = CodeId>) {
        let watched = functions.map(|code| (self.machine.program.functions[code].entry, code)).collect();
        self.playback().watched = watched;
    }

    /// Whether the last step has begun one of them.
    pub fn has_entered(&mut self, code: CodeId) -> bool {
        self.playback().entered.contains(&code)
    }

    /// Notes that the community is no longer as the recording left it, so that the next move starts again.
    pub fn spoil_replay(&mut self) {
        if let Mode::Replaying(playback) = &mut self.machine.host.mode {
            playback.left.is_spoilt = true;
        }
    }

    /// A question can name an agent that the run had yet to, which would change the order of agents.
    fn is_spoilt(&mut self) -> bool {
        let left = self.playback().left;
        left.is_spoilt || left.names != self.machine.names.values().len()
    }

    fn rewind(&mut self) {
        let playback = Playback {
            watched: self.playback().watched.clone(),
            ..Playback::new(self.playback().tape.clone(), true)
        };
        let host = std::mem::replace(&mut self.machine.host.host, Box::leak(Box::new(Nobody)));
        let fresh = Runtime::at_start(self.machine.program.clone(), host, self.machine.options, playback);
        *self = fresh.expect("it has started from this state before");
    }

    fn playback(&mut self) -> &mut Playback {
        let Mode::Replaying(playback) = &mut self.machine.host.mode else {
            unreachable!("this is no replay")
        };
        playback
    }

    fn pause(&mut self) {
        let machine = &self.machine;
        let (at, names) = (machine.host.at, machine.names.values().len());
        let left = Footprint { at, names, groups: machine.groups, errors: machine.errors, is_spoilt: false };
        (self.playback().left, self.playback().is_playing) = (left, false);
    }

    fn unpause(&mut self) {
        let Footprint { at, groups, errors, .. } = self.playback().left;
        (self.machine.host.at, self.machine.groups, self.machine.errors) = (at, groups, errors);
        self.playback().is_playing = true;
    }
}

/// Following the entries.
impl Runtime<'_> {
    fn play_on(&mut self) -> Played {
        loop {
            let at = self.machine.host.at;
            let playback = self.playback();
            playback.check_not_past(at);
            if let Some(end) = &playback.end {
                return end.clone();
            }
            let stepped = match playback.next {
                None => return playback.end.insert(Played::CutShort).clone(),
                Some((point, Entry::Chore(ready, _))) if point == at => self.do_chore(ready as usize),
                _ => self.take_turn(),
            };
            if let Some(agent) = stepped.filter(|_| self.playback().end.is_none()) {
                return Played::Step(agent);
            }
        }
    }

    /// Gives a step to the agent whose turn it is, or ends its turn if it has none.
    fn take_turn(&mut self) -> Option<AgentId> {
        let Some(agent) = self.playback().turn.take().or_else(|| self.ready.pop_front()) else {
            self.playback().diverge("every agent waits, where the run went on");
            return None;
        };
        if !self.step_as_recorded(agent) {
            self.agents[agent].is_scheduled = false;
            return None;
        }
        let at = self.machine.host.at;
        match self.playback().take(at, |entry| matches!(entry, Entry::Requeue)) {
            Some(_) => self.ready.push_back(agent),
            None => self.playback().turn = Some(agent),
        }
        Some(agent)
    }

    fn step_as_recorded(&mut self, agent: AgentId) -> bool {
        self.playback().entered.clear();
        self.machine.vm.fuel = self.machine.options.limits.fuel;
        let has_stepped = if self.keeping.is_some() { self.kept_step(agent) } else { self.next_step(agent) };
        self.machine.host.at.steps += u64::from(has_stepped);
        self.outside.orders.clear();
        self.peers.iter_mut().for_each(|peers| drop(peers.take_parcels()));
        let state = &mut self.agents[agent];
        state.settle(self.machine.program.agents[state.kind].has_priorities);
        // The agents can still be asked after an `exit`, so the VM must be free.
        if let Some(status) = self.exit.take() {
            self.playback().exit.get_or_insert(status);
            if self.keeping.is_none() {
                self.machine.vm.abandon(&self.machine.program, Failure::stop());
                self.running = Running::idle(agent);
            }
        }
        has_stepped
    }

    /// Gives the agent that has taken a step, if one has.
    fn do_chore(&mut self, ready: usize) -> Option<AgentId> {
        // The turns before it must have nothing left to do.
        while self.playback().turn.is_some() || self.ready.len() > ready {
            if self.take_turn().is_some() {
                self.playback().diverge("an agent takes a step that it did not take in the run");
                return None;
            }
        }
        if self.ready.len() < ready {
            self.playback().diverge("fewer agents have work than in the run");
            return None;
        }
        let Some(Entry::Chore(_, chore)) = self.playback().advance() else { return None };
        match chore {
            Chore::Look(_) => {
                let end = self.playback().tape.until.map(|until| self.machine.began.saturating_add(until));
                let now = self.playback().clock;
                self.fire_timers(end.map_or(now, |end| now.min(end)));
            }
            Chore::Events(events) => {
                self.take_events(events);
                let status = self.exit.take();
                self.playback().exit = self.playback().exit.or(status);
            }
            Chore::Continue(place) => {
                return self.ready.get(place as usize).copied().filter(|&agent| self.step_as_recorded(agent));
            }
            Chore::Commit if self.keeping.is_some() => _ = self.keep(0),
            Chore::Commit => {}
            Chore::Check(tally) => self.check(tally),
            Chore::End { ran_dry, status } => self.play_end(ran_dry, status),
        }
        None
    }

    fn check(&mut self, recorded: Tally) {
        if !self.machine.host.breathe() {
            self.playback().lose_reader();
        }
        let (errors, playback) = (self.machine.errors, self.playback());
        if playback.output.clone().finalize() != recorded.output {
            playback.diverge("the output is not that of the run");
        } else if errors != recorded.errors {
            let errors = count(errors as usize, "error");
            playback.diverge(format!("the replay has had {errors}, where the run had {}", recorded.errors));
        }
    }

    fn play_end(&mut self, ran_dry: bool, recorded: u8) {
        let Some(Entry::Chore(_, Chore::Check(tally))) = self.playback().advance() else { return };
        // First the output, or a replay that has gone astray would report deadlocks of its own.
        self.check(Tally { errors: self.machine.errors, ..tally });
        self.exit = self.playback().exit;
        let status = self.finish(ran_dry).status;
        self.exit = None;
        self.check(tally);
        if status != recorded {
            self.playback()
                .diverge(format!("the exit status is {status}, and that of the run was {recorded}"));
        }
        self.playback().end.get_or_insert(Played::Ended(status));
    }

    /// Asked at the start of a step that is played, after each request, and when its fuel is gone.
    #[inline(never)]
    pub(in crate::runtime) fn is_cut_here(&mut self) -> bool {
        let (at, address) = (self.machine.host.at, self.machine.vm.next_address());
        let (fuel, playback) = (self.machine.options.limits.fuel, self.playback());
        playback.check_not_past(at);
        if playback.take(at, |entry| matches!(entry, Entry::Preempt)).is_some() || playback.end.is_some() {
            return true;
        }
        let entered = playback.watched.iter().find(|(entry, _)| *entry == address).map(|&(_, code)| code);
        playback.entered.extend(entered.filter(|code| !playback.entered.contains(code)));
        // Without fuel, the VM comes back at each call.
        self.machine.vm.fuel = if playback.watched.is_empty() { fuel } else { 0 };
        false
    }

    /// Whether a recipe that yields to nobody may go straight on.
    pub(in crate::runtime) fn has_fuel_to_go_on(&mut self) -> bool {
        let at = self.machine.host.at;
        if self.machine.host.is_playing() {
            return self.playback().take(at, |entry| matches!(entry, Entry::Yield)).is_none();
        }
        if self.machine.vm.fuel <= 0 {
            self.machine.host.record(|| Entry::Yield);
        }
        self.machine.vm.fuel > 0
    }
}
