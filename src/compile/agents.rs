//! What each kind of agent needs at run time: its handlers, and the network of its standing conditions.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::Compiler;
use super::builder::Context;
use super::lower::Lowering;
use crate::bytecode::{Agent, Cause, Firing, KeyedFact, Priority, Trigger};
use crate::ir::{self, Condition, ExprKind, Goal, Handler, Node};
use crate::library::{Operation, Performative, TestOperation};
use crate::plan::{Network, RulePlan, Sink, Watch};
use crate::types::*;

/// Things that belong to one kind of agent, or under `None` to all.
type ByOwner<T> = HashMap<Option<KindId>, Vec<T>>;

fn of_kind<T>(items: &ByOwner<T>, kind: KindId) -> impl Iterator<Item = &T> {
    [None, Some(kind)].into_iter().filter_map(|owner| items.get(&owner)).flatten()
}

impl<'p> Compiler<'p> {
    pub(super) fn agents(&mut self) {
        let source = self.source;
        let standing = standing_code(source);
        self.session.watched = standing.iter().flat_map(|&(_, code)| source.reads(code)).collect();
        self.session
            .watched
            .extend(source.vars.values().iter().filter_map(|var| var.table).filter(|_| source.is_live));
        let relations = || {
            source
                .schema
                .shapes
                .values()
                .iter()
                .filter(|shape| shape.is_relation())
                .filter_map(|shape| shape.table)
        };
        self.session.derived.extend(
            relations().filter(|_| source.has_constructions || source.is_live).map(|table| (table, false)),
        );
        for rule in &source.rules {
            *self.session.derived.entry(rule.table).or_default() |= rule.owner.is_none();
        }
        let mut constraints: Vec<_> = source.constraints.iter().collect();
        constraints.sort();
        self.out.constraints =
            constraints.into_iter().map(|(&shape, &function)| (shape, self.code(function))).collect();

        (self.out.outside, self.out.process_settings) = (source.outside.clone().into(), Default::default());
        for settings in source.outside.processes.values().iter().filter_map(|process| process.settings) {
            let code = self.reading_code(settings);
            self.out.process_settings.push(code);
        }

        let mut rules = ByOwner::default();
        let mut at_place = foldhash::HashMap::<_, usize>::default();
        for rule in &source.rules {
            let number = at_place.entry((rule.span, rule.table)).or_default();
            *number += 1;
            rules.entry(rule.owner).or_default().push(self.declared_rule(rule, *number));
        }
        let mut watches = ByOwner::default();
        for wait in source.waits.values() {
            self.out.waits.push(wait.table);
            watches.entry(wait.owner).or_default().push(self.watch(&wait.condition, Sink::Wait, false).0);
        }
        // A history must see every change, and so must an interest.
        let mut offered: Vec<TableId> =
            relations().filter(|&table| source.schema.tables[table].history.is_some()).collect();
        offered.extend(source.testing.observed.iter().map(|(table, _)| table));
        for (number, invariant) in source.testing.invariants.iter().enumerate() {
            let (watch, _) = self.watch(&invariant.breach, Sink::Invariant(number), false);
            watches.entry(Some(invariant.owner)).or_default().push(watch);
        }
        for interest in source.interests.values() {
            self.out.interests.push(interest.filter.clone());
            self.out.portable.interests.push(interest.span);
            let Some(table) = source.schema.shapes[interest.filter.shape].table else { continue };
            offered.push(table);
            if let Some((owner, condition)) =
                interest.watch.as_ref().filter(|(_, condition)| reads_beyond_its_fact(source, condition))
            {
                watches
                    .entry(*owner)
                    .or_default()
                    .push(self.watch(condition, Sink::Interest(table), false).0);
            }
        }
        let mut shapes = source.schema.shapes.iter();
        let unreachable = shapes.find(|(_, it)| &*it.name == "Unreachable" && self.is_library(it.span));
        self.out.portable.unreachable = unreachable.map(|(id, _)| id);
        let mirrors = mirrors_read(source, standing, unreachable.and_then(|(_, shape)| shape.table));
        let network_of = |rules: Vec<Rc<RulePlan>>| {
            let mut network = Network::of_rules(&rules).expect("the checker has refused negation cycles");
            offered.iter().for_each(|&table| network.keep_up_to_date(table));
            Rc::new(network)
        };
        let common = network_of(rules.get(&None).cloned().unwrap_or_default());
        // Under a prompt these are all the mirrors, so a copy for each kind would grow with the square.
        let common_mirrors =
            Rc::new(mirrors.get(&None).into_iter().flatten().copied().collect::<HashSet<_>>());
        for (kind, agent) in source.agents.iter() {
            let mut read = common_mirrors.clone();
            mirrors.get(&Some(kind)).into_iter().for_each(|own| Rc::make_mut(&mut read).extend(own));
            let mut network = if rules.contains_key(&Some(kind)) {
                network_of(of_kind(&rules, kind).cloned().collect())
            } else {
                common.clone()
            };
            of_kind(&watches, kind).for_each(|watch| Rc::make_mut(&mut network).add_watch(watch.clone()));
            let compiled = self.agent(agent, network, read);
            self.out.agents.push(compiled);
        }
    }

    fn agent(
        &mut self,
        agent: &'p ir::Agent,
        mut network: Rc<Network>,
        mirrors: Rc<HashSet<TableId>>,
    ) -> Agent {
        let mut handlers = Vec::new();
        for (position, &id) in agent.triggers.iter().enumerate() {
            let ir::Trigger { name, span, cause, body, limit } = &self.source.triggers[id];
            let cause = match cause {
                ir::Cause::Timer { repeats } => Cause::Timer { repeats: *repeats },
                ir::Cause::Message(Handler { performative, content, guard, priority, joins }) => {
                    let guard = guard.map(|guard| self.reading_code(guard));
                    let conversation = self.source.functions[*body].parameters.get(2);
                    let ty = conversation.map(|&local| (id, self.source.locals[local].ty.clone()));
                    self.out.portable.conversations.extend(ty);
                    handlers.push((
                        id,
                        Handler {
                            performative: *performative,
                            content: content.clone(),
                            guard,
                            priority: *priority,
                            joins: *joins,
                        },
                    ));
                    Cause::Message
                }
                ir::Cause::Condition { edge, condition, priority, held_for, newest_first } => {
                    let (priority, held_for) =
                        (self.priority(*priority), held_for.map(|function| self.reading_code(function)));
                    let is_plain = *edge == ir::Edge::When
                        && held_for.is_none()
                        && matches!(priority, Priority::Fixed(_));
                    let (watch, keyed) =
                        self.watch(condition, Sink::Trigger(id), is_plain && self.session.options.optimise);
                    Rc::make_mut(&mut network).add_watch(watch.clone());
                    let variables = condition
                        .variables
                        .iter()
                        .map(|&local| self.source.locals[local].name.clone())
                        .collect();
                    // These run in the middle of a commit, when it is too late to wake a stratum.
                    for code in held_for.into_iter().chain(if let Priority::Computed(code) = priority {
                        Some(code)
                    } else {
                        None
                    }) {
                        self.out.functions[code]
                            .reads
                            .iter()
                            .flatten()
                            .for_each(|&table| Rc::make_mut(&mut network).keep_up_to_date(table));
                    }
                    Cause::Condition(Firing {
                        edge: *edge,
                        watch,
                        variables,
                        keyed,
                        priority,
                        held_for,
                        newest_first: *newest_first,
                    })
                }
            };
            let trigger = Trigger {
                name: name.clone(),
                span: *span,
                body: self.code(*body),
                limit: *limit,
                position,
                cause,
            };
            // One that was added at a prompt comes out of order. Those that it skips are still to come.
            while self.out.triggers.next_id() <= id {
                self.out.triggers.push(trigger.clone());
            }
            self.out.triggers[id] = trigger;
        }
        Agent {
            vars: agent.vars.len(),
            init: agent.init.map(|function| self.code(function)),
            start: agent.start.map(|function| self.code(function)),
            triggers: agent.triggers.clone(),
            has_priorities: handlers.iter().any(|(_, handler)| handler.priority != 0),
            handlers,
            plain_handlers: Vec::new(),
            acts_on_nothing: network.acts_on_nothing(),
            network,
            mirrors,
        }
    }

    fn priority(&mut self, function: Option<FunctionId>) -> Priority {
        let Some(function) = function else { return Priority::Fixed(0) };
        match self.source.functions[function].body().and_then(ir::Expr::as_constant) {
            Some(number) => Priority::Fixed(number.as_int()),
            None => Priority::Computed(self.reading_code(function)),
        }
    }

    fn declared_rule(&mut self, rule: &'p ir::Rule, number: usize) -> Rc<RulePlan> {
        let key = (rule.span, rule.table, number);
        let plan = self.session.rules.get(&key).cloned().unwrap_or_else(|| self.rule(rule).into());
        self.session.rules.extend(self.source.is_live.then(|| (key, plan.clone())));
        plan
    }

    pub(super) fn rule(&mut self, rule: &'p ir::Rule) -> RulePlan {
        let source = self.source;
        let mut lowering = Lowering::new(self, Context::default(), &rule.condition, true);
        let head = lowering.results(&rule.head);
        RulePlan::new(&source.schema, rule, lowering.finish(), head, source.dependencies(rule))
    }

    /// The watch, and the columns of its matches that hold keyed facts.
    fn watch(
        &mut self,
        condition: &'p Condition,
        sink: Sink,
        has_gates: bool,
    ) -> (Rc<Watch>, Vec<KeyedFact>) {
        let source = self.source;
        let mut lowering = Lowering::new(self, Context::default(), condition, true);
        let mut columns = lowering.terms(&condition.variables);
        let (mut identity, mut keyed) = (Vec::new(), Vec::new());
        let is_trigger = matches!(sink, Sink::Trigger(_));
        for (column, local) in condition.variables.iter().enumerate() {
            if is_trigger && is_ignored_value(source, condition, *local) {
                continue;
            }
            let fact = lowering.facts.iter().find(|fact| fact.0 == *local);
            let is_either = condition
                .goals
                .iter()
                .any(|goal| matches!(goal, Goal::Or(shared, _) if shared.contains(local)));
            let keys: Vec<usize> = match source.locals[*local].ty.head() {
                Head::Record(shape) if fact.is_some() || is_either => {
                    source.schema.shapes[shape].keys().collect()
                }
                _ => Vec::new(),
            };
            if let Some((_, table, sender)) = fact.filter(|_| !keys.is_empty()) {
                columns.extend(sender.clone());
                keyed.push(KeyedFact {
                    column,
                    table: *table,
                    sender: sender.as_ref().map(|_| columns.len() - 1),
                });
            }
            identity.extend(
                keys.iter()
                    .map(|&slot| (column, Some(slot)))
                    .chain(keys.is_empty().then_some((column, None))),
            );
        }
        let projection = lowering.projection(columns);
        let formula = lowering.finish();
        let mut watch = Watch::new(&source.schema, formula.clone(), projection, identity, sink);
        if has_gates {
            watch =
                watch.with_gates(&source.schema, &formula, |table| self.session.derived.contains_key(&table));
        }
        (watch.into(), keyed)
    }
}

/// Whether a variable is a `_` outside the key of a relation's fact, so that the fact counts by its key.
fn is_ignored_value(source: &ir::Program, condition: &Condition, local: LocalId) -> bool {
    let is_outside_key = |goal: &Goal| {
        let Goal::Atom(atom) = goal else { return false };
        let table = &source.schema.tables[atom.table];
        let cell = atom.arguments.iter().position(|it| matches!(it, ir::Argument::New(new) if *new == local));
        !table.holds_records && cell.is_some_and(|cell| table.key >> cell & 1 == 0)
    };
    &*source.locals[local].name == "_" && condition.goals.iter().any(is_outside_key)
}

/// The conditions that are kept up to date, and the heads of rules, each with the kind that has it.
fn standing_code(source: &ir::Program) -> Vec<(Option<KindId>, Node<'_>)> {
    let mut code = Vec::new();
    for (kind, agent) in source.agents.iter() {
        for &trigger in &agent.triggers {
            if let ir::Cause::Condition { condition, .. } = &source.triggers[trigger].cause {
                code.push((Some(kind), Node::Condition(condition)));
            }
        }
    }
    for rule in &source.rules {
        code.extend(
            rule.head
                .iter()
                .map(Node::Expr)
                .chain([Node::Condition(&rule.condition)])
                .map(|node| (rule.owner, node)),
        );
    }
    code.extend(source.testing.invariants.iter().map(|it| (Some(it.owner), Node::Condition(&it.breach))));
    code.extend(source.waits.values().iter().map(|wait| (wait.owner, Node::Condition(&wait.condition))));
    code.extend(
        source
            .interests
            .values()
            .iter()
            .filter_map(|it| it.watch.as_ref())
            .map(|(owner, condition)| (*owner, Node::Condition(condition))),
    );
    code
}

fn reads_beyond_its_fact(source: &ir::Program, interest: &Condition) -> bool {
    interest.goals[1..].iter().any(|goal| !source.reads(Node::Goal(goal)).is_empty())
}

fn mirrors_read(
    source: &ir::Program,
    standing: Vec<(Option<KindId>, Node)>,
    also: Option<TableId>,
) -> ByOwner<TableId> {
    let all: HashSet<TableId> =
        source.schema.shapes.values().iter().filter_map(|shape| shape.mirror).chain(also).collect();
    // A construction can read any mirror, and so can a prompt.
    if source.has_constructions || source.is_live {
        return [(None, all.into_iter().collect())].into_iter().collect();
    }
    let bodies = source
        .functions
        .values()
        .iter()
        .filter_map(|function| Some((function.owner, Node::Expr(function.body()?))));
    let (mut pending, mut mirrors): (Vec<_>, _) = (bodies.chain(standing).collect(), ByOwner::default());
    while let Some((owner, code)) = pending.pop() {
        code.walk(&mut |node| {
            match (node, node.kind()) {
                (Node::Goal(Goal::Atom(atom)), _) if all.contains(&atom.table) => {
                    mirrors.entry(owner).or_default().push(atom.table)
                }
                // A query runs in whichever agent it is sent to.
                (
                    _,
                    Some(ExprKind::Operation(
                        Operation::Send(Performative::Query) | Operation::Test(TestOperation::Look),
                        arguments,
                    )),
                ) if owner.is_some() => {
                    pending.push((None, Node::Expr(&arguments[1])));
                }
                _ => {}
            }
            true
        });
    }
    mirrors
}
