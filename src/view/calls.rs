//! What the page may ask. `page/types.d.ts` describes the answers.

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::control::State;
use super::journal::NEVER;
use super::{Answer, PAGE, Scope, Viewer, reports, society, statistics};
use crate::types::{AgentId, Id, TableId};

/// One JSON object, such as `{"tool": "messages", "at": 40, "agent": 2}`.
#[derive(Deserialize)]
pub struct Call {
    #[serde(flatten)]
    pub tool: Tool,
    /// The step of a recording. The default is its last.
    at: Option<u64>,
    agent: Option<u32>,
    /// Whether the name server and the facilitator are shown.
    #[serde(default)]
    directories: bool,
    /// How many rows come before the page.
    #[serde(default)]
    skip: usize,
}

#[derive(Deserialize)]
#[serde(tag = "tool", rename_all = "lowercase")]
pub enum Tool {
    Status,
    Society,
    Agents {
        #[serde(default)]
        text: String,
    },
    Messages {
        conversation: Option<u64>,
    },
    Conversations,
    Schedule,
    Statistics,
    Output,
    Agent,
    Facts {
        table: u32,
    },
    Why {
        table: u32,
        row: u32,
        text: String,
    },
    Input {
        text: String,
    },
    /// From `Main` to the agent. The text is such as `inform(Ping)`.
    Send {
        text: String,
    },
    Run,
    Pause,
    Step,
    Speed {
        speed: Option<f64>,
    },
    Suspend,
    Resume,
    Stop,
    /// Cuts the call at hand short. The server sees to that.
    Interrupt,
}

impl Viewer {
    pub fn answer(&mut self, Call { tool, at, agent, directories, skip }: Call) -> Answer {
        let at = self.playback.as_ref().map_or(NEVER - 1, |it| at.unwrap_or(NEVER).min(it.steps));
        let (agent, notebook) = (agent.map(AgentId), self.notebook.clone());
        if agent.is_some_and(|agent| agent.index() >= notebook.journal.borrow().agents.len()) {
            return Err("there is no such agent".into());
        }
        let (scope, journal) = (Scope { at, agent, directories }, || notebook.journal.borrow());
        let agent = agent.unwrap_or(AgentId::MAIN);
        if matches!(tool, Tool::Agent | Tool::Facts { .. } | Tool::Why { .. } | Tool::Input { .. }) {
            self.go_to(at)?;
        }
        match tool {
            Tool::Status => Ok(self.status(at)),
            Tool::Society => Ok(society::graph(&journal(), scope)),
            Tool::Agents { text } => Ok(society::agents(&journal(), scope, &text, skip)),
            Tool::Messages { conversation } => {
                Ok(reports::messages(&journal(), scope, conversation, skip, PAGE))
            }
            Tool::Conversations => Ok(reports::conversations(&journal(), scope, skip, PAGE)),
            Tool::Schedule => Ok(reports::schedule(&journal(), scope, skip)),
            Tool::Statistics => Ok(statistics::statistics(&journal(), scope, self.time_at(at))),
            Tool::Output => Ok(reports::output(&notebook.output.borrow(), at, skip)),
            Tool::Agent => Ok(self.agent(agent)),
            Tool::Facts { table } => self.facts(agent, TableId(table), skip),
            Tool::Why { table, row, text } => self.why(agent, TableId(table), row, &text),
            Tool::Input { text } => self.require_alive(agent).and_then(|()| self.input(agent, &text)),
            Tool::Send { text } => self.send(agent, &text),
            Tool::Run => self.set_state(State::Running),
            Tool::Pause => self.set_state(State::Paused),
            Tool::Step => self.step(),
            Tool::Speed { speed } => self.set_speed(speed),
            Tool::Suspend => self.suspend(agent, true),
            Tool::Resume => self.suspend(agent, false),
            Tool::Stop => self.stop(agent),
            Tool::Interrupt => Ok(Json::Null),
        }
    }

    fn go_to(&mut self, at: u64) -> Result<(), String> {
        let is_elsewhere = self.playback.is_some() && self.repl.runtime().position() != at;
        if is_elsewhere { self.quietly(|repl| repl.travel(at)) } else { Ok(()) }
    }

    fn time_at(&mut self, at: u64) -> i64 {
        match &self.playback {
            Some(playback) => playback.time_at(at),
            None => self.repl.runtime_mut().elapsed(),
        }
    }

    fn status(&mut self, at: u64) -> Json {
        let time = self.time_at(at);
        let journal = self.notebook.journal.borrow();
        json!({
            "program": self.title,
            "revision": self.revision,
            "time": time,
            "agents": journal.born(at).filter(|(_, agent)| agent.is_alive(at)).count(),
            "messages": journal.forgotten + journal.sent(at).len(),
            "forgotten": journal.forgotten,
            "errors": self.notebook.errors.get(),
            "hasDirectories": self.repl.runtime().names().schema.directory.is_some(),
            "state": self.control.state,
            "speed": self.control.speed,
            "realClock": self.has_real_clock,
            "recording": self.playback.as_ref().map(|playback| playback.show(&journal)),
        })
    }
}
