//! A recording as one file: the page, with the answers that the server would give at some of its steps.

use std::io;

use indexmap::IndexSet;
use serde_json::{Map, Value as Json, json};

use super::{Scope, Viewer, page, reports};

/// The most steps that a file can show, besides the start.
const FRAMES: u64 = 200;
/// About the bytes of all their answers. Steps are left out to stay within it.
const BUDGET: usize = 16 << 20;
/// The latest messages and conversations, which the page itself filters.
const MESSAGES: usize = 20_000;
const CONVERSATIONS: usize = 5000;
/// The busiest agents, whose insides are kept.
const AGENTS: usize = 50;
/// The derived facts that are newly explained at each step, and at the last.
const EXPLAINED: (usize, usize) = (5, 300);

#[derive(Default)]
struct Archive {
    /// As JSON text. Most answers stay the same from step to step.
    answers: IndexSet<String>,
    bytes: usize,
    /// For the step at hand: the position of the answer to each call.
    frame: Map<String, Json>,
    /// The same for the step before.
    before: Map<String, Json>,
    /// The facts and vars of each agent at the step before.
    worlds: foldhash::HashMap<u32, Vec<Json>>,
}

impl Viewer {
    pub fn export(&mut self) -> io::Result<String> {
        let steps = self.playback.as_ref().ok_or(io::Error::other("only a recording can be exported"))?.steps;
        let (mut archive, mut frames, count) = (Archive::default(), Vec::new(), FRAMES.min(steps));
        let agents = self.busiest(steps);
        for frame in 0..=count {
            let (at, is_last) = (frame * steps / count.max(1), frame == count);
            if is_last || archive.bytes as u64 * count <= BUDGET as u64 * frame {
                self.keep_frame(&mut archive, at, &agents, if is_last { EXPLAINED.1 } else { EXPLAINED.0 });
                archive.before = std::mem::take(&mut archive.frame);
                frames.push(json!({ "step": at, "calls": archive.before }));
            }
        }
        let (journal, scope) =
            (self.notebook.journal.borrow(), Scope { at: steps, agent: None, directories: true });
        page::html(Some(&json!({
            "frames": frames,
            "answers": Json::from_iter(archive.answers),
            "messages": reports::messages(&journal, scope, None, 0, MESSAGES),
            "conversations": reports::conversations(&journal, scope, 0, CONVERSATIONS),
            "agents": Json::from_iter(agents.iter().map(|&agent| journal.show_agent(crate::types::AgentId(agent)))),
        })))
    }

    fn busiest(&self, at: u64) -> Vec<u32> {
        let journal = self.notebook.journal.borrow();
        let (mut agents, traffic) =
            (Vec::from_iter(journal.born(at).map(|(id, _)| id.0)), journal.traffic(at));
        agents.sort_by_key(|&agent| {
            (agent != 0, std::cmp::Reverse(traffic[agent as usize].iter().sum::<usize>()))
        });
        agents.truncate(AGENTS);
        agents.sort();
        agents
    }

    fn keep_frame(&mut self, archive: &mut Archive, at: u64, agents: &[u32], mut explained: usize) {
        for tool in ["status", "schedule", "output", "agents"] {
            self.keep(archive, at, json!({ "tool": tool }));
        }
        let has_directories = self.repl.runtime().names().schema.directory.is_some();
        for directories in [false, true].into_iter().filter(|&shown| !shown || has_directories) {
            for tool in ["society", "statistics"] {
                self.keep(archive, at, json!({ "tool": tool, "directories": directories }));
            }
        }
        for &agent in agents {
            let shown = self.keep(archive, at, json!({ "tool": "agent", "agent": agent }));
            let (mut world, mut questions) = (Vec::new(), Vec::new());
            for table in items(&shown["inside"]["tables"]).map(|table| &table["id"]) {
                let facts =
                    self.keep(archive, at, json!({ "tool": "facts", "agent": agent, "table": table }));
                questions.extend(items(&facts["rows"]).filter(|fact| fact["derived"] == true).map(|fact| {
                    json!({ "tool": "why", "agent": agent, "table": table, "row": fact["row"], "text": fact["text"] })
                }));
                world.push(facts);
            }
            // Each explanation is compiled, so those of an agent that has not changed are used again.
            let is_whole = world.iter().all(|facts| facts["total"] == items(&facts["rows"]).count());
            world.push(shown["inside"]["vars"].clone());
            let is_same = archive.worlds.get(&agent) == Some(&world) && is_whole;
            archive.worlds.insert(agent, world);
            for question in questions {
                let key = key_of(&question);
                if let Some(position) = archive.before.get(&key).filter(|_| is_same) {
                    archive.bytes += key.len();
                    archive.frame.insert(key, position.clone());
                } else if explained > 0 {
                    explained -= 1;
                    self.keep(archive, at, question);
                }
            }
        }
    }

    /// A call that is refused is left out, and gives null.
    fn keep(&mut self, archive: &mut Archive, at: u64, mut call: Json) -> Json {
        let key = key_of(&call);
        call["at"] = at.into();
        let Ok(Ok(answer)) = serde_json::from_value(call).map(|call| self.answer(call)) else {
            return Json::Null;
        };
        let (position, is_new) = archive.answers.insert_full(answer.to_string());
        archive.bytes += key.len() + if is_new { archive.answers[position].len() } else { 0 };
        archive.frame.insert(key, position.into());
        answer
    }
}

/// As `source.js` makes it.
fn key_of(call: &Json) -> String {
    Json::from_iter(["tool", "directories", "agent", "table", "row"].map(|field| call[field].clone()))
        .to_string()
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}
