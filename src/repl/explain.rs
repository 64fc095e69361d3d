//! `:why` and `:whynot`.
//!
//! A derivation is searched for backwards, breadth first, and accepted forwards: a fact counts as
//! proven only by a rule whose premises were all proven before it. So no fact rests on itself, however
//! cyclic the rules and the data are.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::community::Community;
use super::{Repl, Tried, table};
use crate::check::{Premise, Probe, Shows};
use crate::ir::{Cause, Edge};
use crate::runtime::TriggerState;
use crate::source::{Span, closest, count};
use crate::syntax::input;
use crate::types::{AgentId, CodeId, LocalId, TableId, TriggerId};
use crate::value::{Form, Names, Notation, Value, show_duration};

/// The most uses of rules that one search holds in memory.
const MAX_INFERENCES: usize = 5_000_000;

/// How many facts a query may look at for each match, and how many more in all, before its rule's matches are listed.
const WORK_PER_MATCH: u64 = 100;
const MAX_WASTE: u64 = 5_000_000;

/// A probe with its code.
type Way = Rc<(Probe, CodeId)>;

/// One match of a rule's condition, or of the question.
struct Inference {
    /// The rule and the fact that it derives.
    concludes: Option<(Span, usize)>,
    way: Way,
    row: Value,
    /// How many of its premises are facts not proven yet.
    missing: usize,
}

#[derive(Default)]
struct Fact {
    proof: Option<Proof>,
    /// The inferences that wait for it.
    wanted_by: Vec<usize>,
}

#[derive(Clone, Copy)]
enum Proof {
    Stored,
    By(usize),
}

#[derive(Default)]
struct Search {
    /// In the order they were met, which is the order they are looked into.
    facts: IndexMap<(TableId, Vec<Value>), Fact>,
    inferences: Vec<Inference>,
    rules: HashMap<Span, Uses>,
}

/// How the matches of a rule that give a certain head are found.
enum Uses {
    /// By a query for each head, which takes its cells. `waste` is the work beyond what the answers account for.
    Aimed { ways: Vec<Way>, cells: Vec<LocalId>, waste: u64 },
    /// All at once. No index leads back from a head such as `N(x + 1)`, so each query would scan.
    Listed(HashMap<Vec<Value>, Vec<(Way, Value)>>),
}

/// A line of a derivation.
enum Line<'a> {
    Fact {
        index: usize,
        is_repeat: bool,
    },
    /// With the inference that it is a premise of.
    Check(&'a Premise, &'a [Value], usize),
}

impl Inference {
    /// Each premise with its values.
    fn premises<'a>(&'a self, names: Names) -> Vec<(&'a Premise, &'a [Value])> {
        let mut rest = self.row.slots();
        let take = |premise: &'a Premise| {
            let values;
            (values, rest) = rest.split_at(match premise {
                Premise::Fact(table) => names.schema.tables[*table].width,
                Premise::Check { variables, .. } => variables.len(),
            });
            (premise, values)
        };
        self.way.0.premises.iter().map(take).collect()
    }
}

impl Search {
    fn add(&mut self, mut inference: Inference, community: &Community) {
        let (id, mut missing) = (self.inferences.len(), 0);
        for (premise, cells) in inference.premises(community.runtime.names()) {
            let &Premise::Fact(table) = premise else { continue };
            let is_stored = || community.runtime.is_stored(community.agent, table, cells);
            let fact = self
                .facts
                .entry((table, cells.to_vec()))
                .or_insert_with(|| Fact { proof: is_stored().then_some(Proof::Stored), ..Fact::default() });
            if fact.proof.is_none() {
                fact.wanted_by.push(id);
                missing += 1;
            }
        }
        inference.missing = missing;
        self.inferences.push(inference);
        let mut complete = VecDeque::from_iter((missing == 0).then_some(id));
        while let Some(id) = complete.pop_front() {
            let Some((_, fact)) =
                self.inferences[id].concludes.filter(|(_, fact)| self.facts[*fact].proof.is_none())
            else {
                continue;
            };
            self.facts[fact].proof = Some(Proof::By(id));
            for waiting in std::mem::take(&mut self.facts[fact].wanted_by) {
                self.inferences[waiting].missing -= 1;
                complete.extend((self.inferences[waiting].missing == 0).then_some(waiting));
            }
        }
    }

    /// Goes on until the first inference, which is the question's, is proven.
    fn run(&mut self, community: &mut Community) -> Tried {
        let mut next = 0;
        while self.inferences[0].missing > 0 {
            let Some(((table, cells), fact)) =
                self.facts.get_index(next).filter(|_| self.inferences.len() < MAX_INFERENCES)
            else {
                return Err(format!(
                    "it holds, but no derivation was found among {} uses of rules",
                    self.inferences.len()
                )
                .into());
            };
            if fact.proof.is_none() {
                self.look_into(next, *table, cells.clone(), community)?;
            }
            next += 1;
        }
        Ok(())
    }

    fn look_into(
        &mut self,
        fact: usize,
        table: TableId,
        cells: Vec<Value>,
        community: &mut Community,
    ) -> Tried {
        let rules: Vec<Span> =
            community.runtime.network(community.agent).rules_for(table).map(|rule| rule.span).collect();
        for rule in rules {
            for (way, row) in self.uses(rule, &cells, community)? {
                self.add(Inference { concludes: Some((rule, fact)), way, row, missing: 0 }, community);
                if self.facts[fact].proof.is_some() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// The matches of a rule that give a head.
    fn uses(&mut self, rule: Span, head: &[Value], community: &mut Community) -> Tried<Vec<(Way, Value)>> {
        let uses = match self.rules.entry(rule) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let (probes, cells) =
                    community.checker.borrow_mut().probe_rule(rule, community.kind(), true)?;
                unknown.insert(Uses::Aimed { ways: community.ways(probes)?, cells, waste: 0 })
            }
        };
        if matches!(uses, Uses::Aimed { waste: MAX_WASTE.., .. }) {
            let (probes, _) = community.checker.borrow_mut().probe_rule(rule, community.kind(), false)?;
            let (ways, mut listed) = (community.ways(probes)?, HashMap::<_, Vec<_>>::default());
            for (way, row) in community.matches(&ways, &[])? {
                listed
                    .entry(row.slots()[row.slots().len() - head.len()..].to_vec())
                    .or_default()
                    .push((way, row));
            }
            *uses = Uses::Listed(listed);
        }
        match uses {
            Uses::Listed(listed) => Ok(listed.remove(head).unwrap_or_default()),
            Uses::Aimed { ways, cells, waste } => {
                let before = community.runtime.work();
                let matches =
                    community.matches(ways, &cells.iter().copied().zip(head).collect::<Vec<_>>())?;
                *waste += (community.runtime.work() - before)
                    .saturating_sub(WORK_PER_MATCH * (matches.len() as u64 + 1));
                Ok(matches)
            }
        }
    }

    /// The derivation from the top down, with depths. A fact's premises are listed only the first time.
    fn lines(&self, names: Names) -> (Vec<usize>, Vec<Line<'_>>) {
        let below = |inference: usize, depth: usize| {
            self.inferences[inference]
                .premises(names)
                .into_iter()
                .rev()
                .map(move |premise| (depth, inference, premise))
        };
        let (mut pending, mut seen) = (below(0, 0).collect::<Vec<_>>(), HashSet::default());
        let (mut depths, mut lines) = (Vec::new(), Vec::new());
        while let Some((depth, owner, (premise, values))) = pending.pop() {
            let fact = if let Premise::Fact(table) = premise {
                self.facts.get_full(&(*table, values.to_vec()))
            } else {
                None
            };
            depths.push(depth);
            lines.push(fact.map_or(Line::Check(premise, values, owner), |(index, _, fact)| {
                let is_repeat = !seen.insert(index);
                if let (Some(Proof::By(inference)), false) = (fact.proof, is_repeat) {
                    pending.extend(below(inference, depth + 1));
                }
                Line::Fact { index, is_repeat }
            }));
        }
        (depths, lines)
    }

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
        let table = &names.schema.tables[*id];
        let Some(shape) = table.shape else { return String::new() };
        let (cells, sender) =
            cells.split_at(cells.len() - usize::from(names.schema.shapes[shape].mirror == Some(*id)));
        let stated =
            if table.holds_records { cells[0].clone() } else { Value::record(shape, cells.iter().cloned()) };
        let ground = match (fact.proof, sender) {
            (_, [sender]) => format!("told by {}", names.brief(sender)),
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
    fn ways(&mut self, probes: Vec<Probe>) -> Tried<Vec<Way>> {
        probes
            .into_iter()
            .map(|probe| self.compile(&probe.input).map(|code| Rc::new((probe, code))))
            .collect()
    }

    fn matches(&mut self, ways: &[Way], given: &[(LocalId, &Value)]) -> Tried<Vec<(Way, Value)>> {
        let mut matches = Vec::new();
        for way in ways {
            let rows = self.call(&way.0.input, way.1, given)?.slot(0).items();
            matches.extend(rows.iter().map(|row| (way.clone(), row.clone())));
        }
        Ok(matches)
    }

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
                let hint = closest(title, titles)
                    .map_or("give its name, or its heading if it has none".into(), |near| {
                        format!("did you mean `{near}`?")
                    });
                Err(format!("no running agent has a trigger `{title}`; {hint}").into())
            }
        }
    }
}

impl Repl {
    /// Any condition will do: its first match is explained.
    pub(super) fn why(&mut self, code: &str) -> Tried {
        let community = &mut self.community;
        let items = input::parse_condition(&community.source(code))?;
        let probes = community.checker.borrow_mut().probe_condition(
            &items,
            community.kind(),
            &community.variables(),
        )?;
        let ways = community.ways(probes)?;
        let (mut search, matches) = (Search::default(), community.matches(&ways, &[])?);
        let Some((way, row)) = matches.first().cloned() else {
            self.say(&format!("This does not hold in {}.", self.community.agent_name()));
            return Ok(());
        };
        search.add(Inference { concludes: None, way, row, missing: 0 }, community);
        search.run(community)?;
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
