//! Holds the members of a federation to talking among themselves and with their facilitator.
//!
//! This goes by types, so it cannot tell two federations of one kind apart, nor see behind an `Agent`
//! that came in a message. The runtime refuses those.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use crate::check::Checker;
use crate::ir::{Collection, Expr, ExprKind, Goal, Node};
use crate::library::Operation;
use crate::source::{Code, Diagnostic, Span};
use crate::types::*;

/// Where one kind of agent deals with facts without saying whose they are, or for whom.
#[derive(Default)]
struct Dealings {
    makes: HashSet<TableId>,
    /// For which it has declared an acquaintance's interest.
    offers: HashSet<TableId>,
    wants: HashSet<TableId>,
    wants_from_anyone: Vec<(TableId, Span)>,
    publishes: Vec<(TableId, Span)>,
}

/// A walk over all the code that one kind of agent can run.
struct Patrol<'a> {
    checker: &'a Checker,
    kind: KindId,
    functions: IndexSet<FunctionId>,
    /// The expression that each unchanging local has its value, or its item, from.
    origins: HashMap<LocalId, &'a Expr>,
    /// The agents that it addresses, and the words for how.
    addressed: Vec<(&'a Expr, &'static str)>,
    dealings: Dealings,
}

impl<'a> Patrol<'a> {
    fn of(checker: &'a Checker, kind: KindId) -> Patrol<'a> {
        let program = &checker.program;
        let own = program.functions.iter().filter(|(_, function)| function.owner == Some(kind));
        let functions = own.map(|(id, _)| id).collect();
        let (origins, addressed, dealings) = Default::default();
        let mut patrol = Patrol { checker, kind, functions, origins, addressed, dealings };
        let rules = program.rules.iter().filter(|rule| rule.owner.is_none_or(|owner| owner == kind));
        patrol.dealings.makes.extend(rules.map(|rule| rule.table));
        for next in 0.. {
            let Some(&function) = patrol.functions.get_index(next) else { break };
            if let Some(body) = program.functions[function].body() {
                Node::Expr(body).walk(&mut |node| {
                    patrol.visit(node);
                    true
                });
            }
        }
        patrol
    }

    fn visit(&mut self, node: Node<'a>) {
        if let Node::Goal(Goal::Bind(local, origin) | Goal::Member(local, Collection::Items(origin))) = node {
            self.origins.insert(*local, origin);
        }
        let Node::Expr(expr) = node else { return };
        match &expr.kind {
            ExprKind::Let(local, Some(origin)) => _ = self.origins.insert(*local, origin),
            ExprKind::SetLocal(local, _) => _ = self.origins.remove(local),
            ExprKind::Call { function, .. } if !self.checker.signatures[*function].in_library => {
                self.functions.insert(*function);
            }
            ExprKind::Operation(operation, arguments) => self.operate(*operation, arguments, expr),
            _ => {}
        }
    }

    fn operate(&mut self, operation: Operation, arguments: &'a [Expr], whole: &'a Expr) {
        let program = &self.checker.program;
        let table_of = |shape: ShapeId| program.schema.shapes[shape].table;
        match operation {
            Operation::Send(_) | Operation::Open(..) => self.addressed.push((&arguments[0], "send to")),
            Operation::Stop => self.addressed.push((&arguments[0], "stop")),
            Operation::Spawn(_) => self.addressed.push((whole, "spawn")),
            Operation::Assert(table) | Operation::AssertFor(table) => _ = self.dealings.makes.insert(table),
            Operation::Publish => {
                if let Head::Record(shape) = arguments[0].ty.head() {
                    self.dealings.publishes.extend(table_of(shape).map(|table| (table, whole.span)));
                }
            }
            Operation::Interest(site) => {
                let (holder, receiver) = (&arguments[0], &arguments[1]);
                self.addressed.extend([(holder, "watch the facts of"), (receiver, "tell its facts to")]);
                let Some(table) = table_of(program.interests[site].filter.shape) else { return };
                match holder.kind {
                    ExprKind::SelfAgent => self.dealings.offers.insert(table),
                    _ => self.dealings.wants.insert(table),
                };
                if holder.ty.head() == Head::Optional {
                    self.dealings.wants_from_anyone.push((table, whole.span));
                }
            }
            _ => {}
        }
    }

    /// A kind across the border that an agent, or one of a collection, is known to have.
    fn stranger(&self, agents: &Expr) -> Option<KindId> {
        self.stranger_of_type(&agents.ty).or_else(|| match &agents.kind {
            ExprKind::Local(local) => self.stranger(self.origins.get(local)?),
            ExprKind::Cast(inner) => self.stranger(inner),
            ExprKind::Block(steps) => self.stranger(steps.last()?),
            ExprKind::If(parts) => parts[1..].iter().find_map(|branch| self.stranger(branch)),
            ExprKind::List(items) => items.iter().find_map(|item| self.stranger(item)),
            _ => None,
        })
    }

    fn stranger_of_type(&self, ty: &Type) -> Option<KindId> {
        let kinds = self.checker.program.schema.kinds.iter();
        match ty.head() {
            Head::Kind(kind) => self.checker.all_across(self.kind, [kind]),
            Head::Role(role) => {
                let players = kinds.filter(|(_, kind)| kind.roles.contains(&role));
                self.checker.all_across(self.kind, players.map(|(id, _)| id))
            }
            Head::List | Head::Set | Head::Optional => self.stranger_of_type(&ty.argument(0)),
            _ => None,
        }
    }
}

impl Checker {
    pub(in crate::check) fn check_borders(&mut self) {
        if !self.program.schema.has_federations {
            return;
        }
        let patrols: Vec<Patrol> = self.members.ids().map(|kind| Patrol::of(self, kind)).collect();
        let those = |test: &dyn Fn(&Dealings) -> bool| -> Vec<KindId> {
            patrols.iter().filter(|it| test(&it.dealings)).map(|it| it.kind).collect()
        };
        let mut errors = Vec::new();
        for patrol @ Patrol { kind, dealings, .. } in &patrols {
            let mut report = |stranger: Option<KindId>, verb, span| {
                errors.extend(stranger.map(|stranger| self.crossing(*kind, verb, stranger, span)));
            };
            for &(agents, verb) in &patrol.addressed {
                report(patrol.stranger(agents), verb, agents.span);
            }
            for (table, span) in dealings.publishes.iter().filter(|it| !dealings.offers.contains(&it.0)) {
                report(self.all_across(*kind, those(&|it| it.wants.contains(table))), "publish to", *span);
            }
            for (table, span) in &dealings.wants_from_anyone {
                // What is only published is reported where that is done.
                let publishers = those(&|it| it.publishes.iter().any(|(published, _)| published == table));
                let makers = those(&|it| it.makes.contains(table));
                let stranger = self.all_across(*kind, makers.iter().chain(&publishers).copied());
                report(stranger.filter(|_| !makers.is_empty()), "watch the facts of", *span);
            }
        }
        self.diagnostics.extend(errors);
    }

    /// The first of some kinds, if a border lies between `kind` and every one of them.
    fn all_across(&self, kind: KindId, others: impl IntoIterator<Item = KindId>) -> Option<KindId> {
        let schema = &self.program.schema;
        let is_directory = |kind: KindId| self.members[kind].single.is_some_and(|it| schema.is_directory(it));
        let side = |kind: KindId| (kind, schema.kinds[kind].federation);
        let mut first = None;
        for other in others {
            if may_talk(side(kind), side(other)) || is_directory(kind) || is_directory(other) {
                return None;
            }
            first = first.or(Some(other));
        }
        first
    }

    fn crossing(&self, kind: KindId, verb: &str, stranger: KindId, span: Span) -> Diagnostic {
        let kinds = &self.program.schema.kinds;
        let member = &kinds[if kinds[kind].federation.is_some() { kind } else { stranger }];
        let federation = &kinds[member.federation.unwrap_or(kind)].name;
        let message = format!(
            "`{}` cannot {verb} `{}`, across the border of the federation `{federation}`",
            kinds[kind].name, kinds[stranger].name
        );
        let mut error = Diagnostic::new(Code::CrossesBorder, span, message);
        error.here("this goes past the facilitator").label(member.span, "declared as a member here").help(
            if kinds[kind].federation.is_some() {
                format!("send to `facilitator`, and let `{federation}` deal with the outside")
            } else {
                format!("send to the `{federation}`, and let it deal with its members")
            },
        );
        error
    }
}
