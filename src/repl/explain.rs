//! `:why` and `:whynot`.

use super::community::Community;
use super::{Repl, Tried, table};
use crate::check::{Premise, Shows};
use crate::driver::derivation::{Line, Prober, Proof, Search};
use crate::ir::{Cause, Edge};
use crate::runtime::TriggerState;
use crate::runtime::inside::stated;
use crate::source::{Span, count, suggestion};
use crate::syntax::input;
use crate::types::{AgentId, TriggerId};
use crate::value::{Form, Notation, Value, show_duration};

/// The most uses of rules that one search holds in memory.
const MAX_INFERENCES: usize = 5_000_000;

impl Search {
    fn word(&self, line: &Line, community: &Community) -> String {
        let names = community.runtime.names();
        let (index, is_repeat) = match *line {
            Line::Fact { index, is_repeat } => (index, is_repeat),
            Line::Check(Premise::Check { place, text, is_negation, variables }, values, inference) => {
                let rule = self.inferences[inference].concludes.map(|(rule, _)| rule);
                let text = rule.and_then(|rule| community.learnt_item(rule, *place)).unwrap_or(text.clone());
                let bindings: String = variables
                    .iter()
                    .zip(values)
                    .map(|(name, value)| format!(", {name} = {}", names.brief(value)))
                    .collect();
                let verdict = if *is_negation { "negation, nothing matches" } else { "filter" };
                return format!("{text}  -- {verdict}{}", bindings.replacen(',', " with", 1));
            }
            Line::Check(..) => return String::new(),
        };
        let Some(((id, cells), fact)) = self.facts.get_index(index) else { return String::new() };
        let Some((stated, sender)) = stated(names, *id, cells) else { return String::new() };
        let ground = match (fact.proof, sender) {
            (_, Some(sender)) => format!("told by {}", names.brief(sender)),
            (Some(Proof::By(_)), _) if is_repeat => "derived above".into(),
            (Some(Proof::By(inference)), _) => {
                let (rule, checker) =
                    (self.inferences[inference].concludes.unwrap_or_default().0, community.checker.borrow());
                if checker.learnt_items(rule).is_some() {
                    "by a learnt rule".into()
                } else {
                    format!("by the rule at {}", checker.sources.place(rule))
                }
            }
            _ => "asserted".into(),
        };
        format!("{}  -- {ground}", names.brief(&stated))
    }
}

impl Community {
    /// The text that a learnt rule was checked as is not for people, so this writes the item from the rule as a value.
    fn learnt_item(&self, rule: Span, place: Span) -> Option<String> {
        let position =
            self.checker.borrow().learnt_items(rule)?.iter().position(|item| item.contains(place))?;
        let plan = self.runtime.network(self.agent).rules.iter().find(|plan| plan.span == rule)?;
        let Form::Rule { parts: [_, items @ ..], .. } = Form::of(plan.clause.as_ref()?)? else { return None };
        let item = items.get(position)?;
        Some(table::bounded(2, |out| self.runtime.names().write_construction(out, item, Notation::Plain)))
    }

    /// The current agent's trigger with a title, or else that of the one running agent that has it.
    fn trigger_named(&self, title: &str) -> Tried<(AgentId, TriggerId)> {
        let (checker, names) = (self.checker.borrow(), self.runtime.names());
        let by_kind: Vec<_> =
            names.schema.kinds.ids().map(|kind| checker.trigger_named(kind, title)).collect();
        let of = |agent: AgentId| Some((agent, by_kind[names.agents[agent].kind.0 as usize]?));
        let others: Vec<_> = self.runtime.living().filter_map(of).take(2).collect();
        match (of(self.agent), &others[..]) {
            (Some(found), _) | (_, &[found]) => Ok(found),
            (_, [first, _]) => Err(format!(
                "several agents have `{title}`; go into one first, as with `:in {}`",
                names.agent(first.0)
            )
            .into()),
            _ => {
                let titles = checker
                    .program
                    .triggers
                    .values()
                    .iter()
                    .map(|trigger| &*checker.program.functions[trigger.body].name);
                let hint = suggestion(title, titles)
                    .unwrap_or("give its name, or its heading if it has none".into());
                Err(format!("no running agent has a trigger `{title}`; {hint}").into())
            }
        }
    }
}

impl Repl {
    /// Any condition will do: its first match is explained.
    pub(super) fn why(&mut self, code: &str) -> Tried {
        self.explain(code, &[])
    }

    /// Only the matches count whose first fact starts with these cells.
    pub(super) fn explain(&mut self, code: &str, cells: &[Value]) -> Tried {
        let community = &mut self.community;
        let items = input::parse_condition(&community.source(code))?;
        let probes = community.checker.borrow_mut().probe_condition(
            &items,
            community.kind(),
            &community.variables(),
        )?;
        let ways = community.ways(probes)?;
        let (mut search, mut matches) = (Search::default(), community.matches(&ways, &[])?);
        matches.retain(|(_, row)| row.slots().starts_with(cells));
        let Some(first) = matches.first().cloned() else {
            self.say(&format!("This does not hold in {}.", self.community.agent_name()));
            return Ok(());
        };
        search.prove(first, MAX_INFERENCES, community)?;
        let (depths, lines) = search.lines(community.runtime.names());
        community.screen.answer(&table::tree(
            &depths,
            |index| search.word(&lines[index], community),
            self.limit,
        ));
        if matches.len() > 1 {
            self.say(&format!("(the first of {} matches)", matches.len()));
        }
        Ok(())
    }

    pub(super) fn why_not(&mut self, title: &str) -> Tried {
        let (agent, trigger) = self.community.trigger_named(title)?;
        let home = std::mem::replace(&mut self.community.agent, agent);
        let explained = self.explain_trigger(title, trigger);
        self.community.agent = home;
        explained
    }

    fn explain_trigger(&mut self, title: &str, id: TriggerId) -> Tried {
        let community = &mut self.community;
        let subject = format!("`{title}` in {}", community.agent_name());
        let trigger = community.checker.borrow().program.triggers[id].clone();
        let conjuncts = community.checker.borrow_mut().probe_trigger(id, community.kind())?;
        let mut passed = 0;
        while passed < conjuncts.len() && community.answer(&conjuncts[passed].1)?.value.word() != 0 {
            passed += 1;
        }
        let last = conjuncts[..passed].last().filter(|(.., matches)| matches!(matches.shows, Shows::Rows(_)));
        let matches = last.map(|(.., matches)| community.answer(matches)).transpose()?;

        let state = community.runtime.trigger_state(community.agent, id);
        let due = state.due.map(|due| show_duration(community.runtime.since_start(due)).to_string());
        let delay = delay(&state, trigger.limit, due.as_deref());
        let verdict = match (&trigger.cause, conjuncts.get(passed)) {
            (Cause::Timer { .. }, _) if !state.is_pending => due
                .map_or("has fired, and its timer is not set again".into(), |due| {
                    format!("waits for its timer, which is due at {due}")
                }),
            (Cause::Condition { edge: Edge::WhenNoLonger, .. }, failing) => {
                delay.unwrap_or_else(|| match failing {
                    Some((text, ..)) => format!("has no match to lose: nothing gets past `{text}`"),
                    None => "fires when a match is lost, and its condition still holds".into(),
                })
            }
            (_, Some((text, ..))) => format!("has no match: nothing gets past `{text}`"),
            (Cause::Condition { .. }, None) => format!(
                "holds, {}",
                delay.map_or("and has fired for every match".into(), |delay| format!("and {delay}"))
            ),
            _ => {
                delay.unwrap_or("runs when a message comes that it takes, and none is waiting for it".into())
            }
        };
        let running = if state.running > 0 {
            format!(" It has {} under way.", count(state.running, "run"))
        } else {
            String::new()
        };
        self.say(&format!("{subject} {verdict}.{running}"));
        if let Some(matches) = matches {
            let texts: Vec<&str> = conjuncts[..passed].iter().map(|(text, ..)| &**text).collect();
            self.say(&if passed < conjuncts.len() {
                format!("These get that far, by `{}`:", texts.join(", "))
            } else {
                "Its matches:".into()
            });
            self.community.screen.answer(&table::render(
                &matches,
                self.community.runtime.names(),
                self.limit,
            ));
        }
        Ok(())
    }
}

/// What a firing that is on its way waits for.
fn delay(state: &TriggerState, limit: Option<u32>, due: Option<&str>) -> Option<String> {
    Some(match (limit, due) {
        (Some(limit), _) if state.is_pending && state.running >= limit as usize => {
            format!("waits on its limit of {limit}")
        }
        _ if state.is_pending => "fires as soon as the community runs".into(),
        (_, Some(due)) => format!("fires at {due} if nothing changes"),
        _ if state.is_mid_step => "sees the latest changes when the agent's step ends".into(),
        _ => return None,
    })
}
