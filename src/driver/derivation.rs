//! Finds why a derived fact holds.
//!
//! A derivation is searched for backwards, breadth first, and accepted forwards: a fact counts as
//! proven only by a rule whose premises were all proven before it. So no fact rests on itself, however
//! cyclic the rules and the data are. Where the order in which facts were derived is known, there is
//! no need to search: any use of a rule with older premises leads to stored facts.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use crate::check::{Checker, Input, Premise, Probe};
use crate::runtime::Runtime;
use crate::source::{Diagnostic, Span};
use crate::types::{AgentId, CodeId, LocalId, TableId};
use crate::value::{Names, Value};

/// How many facts a query may look at for each match, and how many more in all, before its rule's matches are listed.
const WORK_PER_MATCH: u64 = 100;
const MAX_WASTE: u64 = 5_000_000;

/// A live program, and the agent in whose world facts are explained.
pub(crate) trait Prober<'h> {
    type Trouble: From<String> + From<Vec<Diagnostic>>;

    fn runtime(&self) -> &Runtime<'h>;
    fn checker(&self) -> &RefCell<Checker>;
    fn agent(&self) -> AgentId;
    fn compile(&mut self, input: &Input) -> Result<CodeId, Self::Trouble>;
    /// Gives the input's tuple.
    fn call(
        &mut self,
        input: &Input,
        code: CodeId,
        given: &[(LocalId, &Value)],
    ) -> Result<Value, Self::Trouble>;

    /// A fact's place in the order of derivation, if that was logged. It is 0 for a stored fact.
    fn birth(&self, _table: TableId, _cells: &[Value]) -> Option<usize> {
        None
    }

    fn ways(&mut self, probes: Vec<Probe>) -> Result<Vec<Way>, Self::Trouble> {
        probes
            .into_iter()
            .map(|probe| self.compile(&probe.input).map(|code| Rc::new((probe, code))))
            .collect()
    }

    fn matches(
        &mut self,
        ways: &[Way],
        given: &[(LocalId, &Value)],
    ) -> Result<Vec<(Way, Value)>, Self::Trouble> {
        let mut matches = Vec::new();
        for way in ways {
            let rows = self.call(&way.0.input, way.1, given)?.slot(0).items();
            matches.extend(rows.iter().map(|row| (way.clone(), row.clone())));
        }
        Ok(matches)
    }
}

/// A probe with its code.
pub type Way = Rc<(Probe, CodeId)>;

/// One match of a rule's condition, or of the question.
pub struct Inference {
    /// The rule and the fact that it derives.
    pub concludes: Option<(Span, usize)>,
    way: Way,
    row: Value,
    /// How many of its premises are facts not proven yet.
    missing: usize,
}

#[derive(Default)]
pub struct Fact {
    pub proof: Option<Proof>,
    /// The inferences that wait for it.
    wanted_by: Vec<usize>,
}

#[derive(Clone, Copy)]
pub enum Proof {
    Stored,
    By(usize),
}

#[derive(Default)]
pub struct Search {
    /// In the order they were met, which is the order they are looked into.
    pub facts: IndexMap<(TableId, Vec<Value>), Fact>,
    pub inferences: Vec<Inference>,
    rules: HashMap<(Span, TableId), Uses>,
}

/// How the matches of a rule that give a certain head are found.
enum Uses {
    /// By a query for each head, which takes its cells. `waste` is the work beyond what the answers account for.
    Aimed { ways: Vec<Way>, cells: Vec<LocalId>, waste: u64 },
    /// All at once. No index leads back from a head such as `N(x + 1)`, so each query would scan.
    Listed(HashMap<Vec<Value>, Vec<(Way, Value)>>),
}

/// A line of a derivation.
pub enum Line<'a> {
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

    /// That of its youngest premise.
    fn birth<'h>(&self, prober: &impl Prober<'h>) -> usize {
        let birth = |(premise, cells): (&Premise, _)| match premise {
            Premise::Fact(table) => prober.birth(*table, cells),
            Premise::Check { .. } => None,
        };
        self.premises(prober.runtime().names()).into_iter().filter_map(birth).max().unwrap_or(0)
    }
}

impl Search {
    fn add<'h>(&mut self, mut inference: Inference, prober: &impl Prober<'h>) {
        let (id, mut missing) = (self.inferences.len(), 0);
        for (premise, cells) in inference.premises(prober.runtime().names()) {
            let &Premise::Fact(table) = premise else { continue };
            let is_stored = || prober.runtime().is_stored(prober.agent(), table, cells);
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

    /// Proves a match of a question, holding at most `limit` uses of rules in memory. What was proven
    /// for earlier questions serves again, so the store must not have changed since.
    pub(crate) fn prove<'h, P: Prober<'h>>(
        &mut self,
        (way, row): (Way, Value),
        limit: usize,
        prober: &mut P,
    ) -> Result<(), P::Trouble> {
        let mut earlier: Vec<_> = self.inferences.drain(..).map(Some).collect();
        self.facts.retain(|_, fact| fact.proof.is_some());
        let mut next = self.facts.len();
        self.add(Inference { concludes: None, way, row, missing: 0 }, prober);
        for fact in self.facts.values_mut() {
            if let Some(Proof::By(id)) = &mut fact.proof {
                self.inferences.extend(earlier[*id].take());
                *id = self.inferences.len() - 1;
            }
        }
        while self.inferences[0].missing > 0 {
            let Some(((table, cells), fact)) =
                self.facts.get_index(next).filter(|_| self.inferences.len() < limit)
            else {
                return Err(format!(
                    "it holds, but no derivation was found among {} uses of rules",
                    self.inferences.len()
                )
                .into());
            };
            if fact.proof.is_none() {
                self.look_into(next, *table, cells.clone(), prober)?;
            }
            next += 1;
        }
        Ok(())
    }

    fn look_into<'h, P: Prober<'h>>(
        &mut self,
        fact: usize,
        table: TableId,
        cells: Vec<Value>,
        prober: &mut P,
    ) -> Result<(), P::Trouble> {
        let rules: indexmap::IndexSet<Span> =
            prober.runtime().network(prober.agent()).rules_for(table).map(|rule| rule.span).collect();
        let (birth, mut older) = (prober.birth(table, &cells), Vec::new());
        for rule in rules {
            for (way, row) in self.uses((rule, table), &cells, prober)? {
                let inference = Inference { concludes: Some((rule, fact)), way, row, missing: 0 };
                match birth {
                    Some(birth) => {
                        older.extend(Some((inference.birth(prober), inference)).filter(|it| it.0 < birth))
                    }
                    None => self.add(inference, prober),
                }
                if self.facts[fact].proof.is_some() {
                    return Ok(());
                }
            }
        }
        if let Some((_, earliest)) = older.into_iter().min_by_key(|(birth, _)| *birth) {
            self.add(earliest, prober);
        }
        Ok(())
    }

    /// The matches of a rule that give a head.
    fn uses<'h, P: Prober<'h>>(
        &mut self,
        rule: (Span, TableId),
        head: &[Value],
        prober: &mut P,
    ) -> Result<Vec<(Way, Value)>, P::Trouble> {
        let kind = prober.runtime().names().agents[prober.agent()].kind;
        let uses = match self.rules.entry(rule) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let (probes, cells) = prober.checker().borrow_mut().probe_rule(rule, kind, true)?;
                unknown.insert(Uses::Aimed { ways: prober.ways(probes)?, cells, waste: 0 })
            }
        };
        if matches!(uses, Uses::Aimed { waste: MAX_WASTE.., .. }) {
            let (probes, _) = prober.checker().borrow_mut().probe_rule(rule, kind, false)?;
            let (ways, mut listed) = (prober.ways(probes)?, HashMap::<_, Vec<_>>::default());
            for (way, row) in prober.matches(&ways, &[])? {
                listed
                    .entry(row.slots()[row.slots().len() - head.len()..].to_vec())
                    .or_default()
                    .push((way, row));
            }
            *uses = Uses::Listed(listed);
        }
        match uses {
            Uses::Listed(listed) => Ok(listed.get(head).cloned().unwrap_or_default()),
            Uses::Aimed { ways, cells, waste } => {
                let before = prober.runtime().work();
                let matches = prober.matches(ways, &cells.iter().copied().zip(head).collect::<Vec<_>>())?;
                *waste += (prober.runtime().work() - before)
                    .saturating_sub(WORK_PER_MATCH * (matches.len() as u64 + 1));
                Ok(matches)
            }
        }
    }

    /// The derivation from the top down, with depths. A fact's premises are listed only the first time.
    pub fn lines(&self, names: Names) -> (Vec<usize>, Vec<Line<'_>>) {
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
}
