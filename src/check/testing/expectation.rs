//! `expect`, and the other statements with which a test reaches into agents.
//!
//! An expectation becomes code that gives `None` if it is met, and otherwise its *evidence*: the values
//! that it compared, and for each of its atoms the facts of that table with how well each fits.

use super::testing;
use crate::check::Checker;
use crate::check::effects::Context;
use crate::check::knowledge::condition::Position;
use crate::check::prompt::interactive::tuple;
use crate::check::scope::Definition;
use crate::ir::*;
use crate::library::{Operation, TestOperation};
use crate::source::{Code, Span};
use crate::syntax::ast;
use crate::types::*;
use crate::value::Value;

impl Checker {
    pub(in crate::check) fn expectation(&mut self, written: &ast::Expectation, span: Span) -> Expr {
        self.require_test(span);
        let (mut steps, is_patient) = (Vec::new(), written.within.is_some());
        let (verdict, reads_facts) = match &written.agent {
            Some(agent) => (self.verdict_in(agent, written, span), true),
            None => self.evidence_against(&written.condition, is_patient, span),
        };
        if is_patient {
            self.demand(Context::Condition, Node::Expr(&verdict));
        }
        let deadline = written.within.as_ref().map_or(Expr::none(span), |limit| {
            let limit = self.expect(limit, &Type::DURATION, None);
            self.hold(testing(TestOperation::Deadline, vec![limit], Type::TIME, span), &mut steps)
        });
        let rest =
            (reads_facts || is_patient).then(|| testing(TestOperation::Rest, Vec::new(), Type::UNIT, span));
        let is_met =
            testing(TestOperation::Judge, vec![verdict, deadline.clone()], Type::BOOL, span).after(rest);
        if !is_patient {
            return Expr::unit(span).after([is_met]);
        }
        let done = self.label();
        let round =
            testing(TestOperation::Linger, vec![deadline], Type::UNIT, span)
                .after([Expr::unit(span).exit(done).only_if(is_met)]);
        round.wrap(Type::NEVER, ExprKind::Loop).labelled(done, Type::UNIT).after(steps)
    }

    /// `assert in agent: fact`, or `retract in`.
    pub(in crate::check) fn giving(
        &mut self,
        agent: &ast::Expr,
        fact: &ast::Expr,
        is_retracted: bool,
        span: Span,
    ) -> Expr {
        self.require_test(span);
        let (agents, fact) = (self.agents_meant(agent).0, self.content(fact, None));
        if !matches!(fact.ty.head(), Head::Record(shape) if self.program.schema.shapes[shape].table.is_some())
        {
            return self.unsuitable(&fact, "a fact of a concept or a relation");
        }
        testing(TestOperation::Give, vec![agents, fact, Expr::bool(is_retracted, span)], Type::UNIT, span)
    }

    fn require_test(&mut self, span: Span) {
        if !self.body.is_test && self.body.owner.is_some() {
            self.error(
                Code::Misplaced,
                span,
                "this belongs in a test, a stub, or a recipe outside the agents",
            );
        }
    }

    /// One agent or, by its bare name, a kind's number; and the kind, if that is known.
    fn agents_meant(&mut self, written: &ast::Expr) -> (Expr, Option<KindId>) {
        if let Some(Definition::Kind(kind)) = written.entity().and_then(|name| self.definition_of(name))
            && !self.program.schema.kinds[kind].single
        {
            return (Expr::int(kind.0.into(), written.span), Some(kind));
        }
        let agent = self.infer(written, None);
        match agent.ty.head() {
            Head::Kind(kind) => (agent, Some(kind)),
            _ if agent.ty.is_agent() => (agent, None),
            _ => (self.unsuitable(&agent, "an agent"), None),
        }
    }

    /// The condition sees that agent's names, and the variables of the test.
    fn verdict_in(&mut self, agent: &ast::Expr, written: &ast::Expectation, span: Span) -> Expr {
        let (agents, kind) = self.agents_meant(agent);
        let owner = std::mem::replace(&mut self.body.owner, kind);
        let (verdict, _) = self.enclosed(self.body.bindings.len(), |this| {
            this.evidence_against(&written.condition, written.within.is_some(), span)
        });
        self.body.owner = owner;
        self.demand(Context::Condition, Node::Expr(&verdict));
        testing(TestOperation::Look, vec![agents, verdict.detached()], Type::DYNAMIC, span)
    }

    /// Also tells whether it reads facts. Mere tests run once and in order, as in an `if`, so they may ask other agents.
    fn evidence_against(&mut self, items: &[ast::Expr], is_patient: bool, span: Span) -> (Expr, bool) {
        let condition = self.scoped(|this| this.condition(items, Position::Branch));
        let outer = Node::Condition(&condition).free_locals();
        let tests: Vec<&Expr> = condition
            .goals
            .iter()
            .filter_map(|goal| if let Goal::Test(test) = goal { Some(test) } else { None })
            .collect();
        let reads_facts = !atoms_in(Node::Condition(&condition)).is_empty();
        let met = Expr::none(span).cast(Type::DYNAMIC);
        if tests.len() == condition.goals.len() && !is_patient {
            let verdict = tests.into_iter().rev().fold(met, |rest, test| self.plain_test(test, rest, &outer));
            return (verdict, reads_facts);
        }
        self.demand(Context::Condition, Node::Condition(&condition));
        let operands =
            tests.into_iter().flat_map(operands_of).filter(|it| uses_only(it, &outer)).map(|operand| {
                let nothing = Expr::none(operand.span).cast(Type::DYNAMIC);
                operand.clone().cast(Type::DYNAMIC).catch(Catches::Failures, None, nothing, Type::DYNAMIC)
            });
        let evidence = self.evidence(Node::Condition(&condition), operands.collect(), &outer, span);
        (Expr::branch(condition.exists(span), met, evidence, Type::DYNAMIC), reads_facts)
    }

    fn plain_test(&mut self, written: &Expr, rest: Expr, outer: &[LocalId]) -> Expr {
        let (mut test, mut steps) = (written.clone(), Vec::new());
        if let ExprKind::Compare(_, operands) = &mut test.kind {
            **operands = (**operands).clone().map(|operand| self.hold(operand, &mut steps));
        }
        let evidence =
            self.evidence(Node::Expr(written), operands_of(&test).cloned().collect(), outer, test.span);
        Expr::branch(test, rest, evidence, Type::DYNAMIC).after(steps)
    }

    /// A pair: texts with their values, and names of tables with their facts.
    fn evidence(&mut self, code: Node, mut values: Vec<Expr>, outer: &[LocalId], span: Span) -> Expr {
        code.walk(&mut |node| {
            match node {
                Node::Expr(read @ Expr { kind: ExprKind::Var(_), .. }) => values.push(read.clone()),
                Node::Expr(read @ Expr { kind: ExprKind::Local(local), .. })
                    if outer.contains(local)
                        && *self.program.locals[*local].name == *self.sources.text(read.span) =>
                {
                    values.push(read.clone())
                }
                _ => {}
            }
            true
        });
        let list = |items| ExprKind::List(items).typed(Type::list(Type::DYNAMIC), span);
        let shown = |value: Expr| tuple(vec![Expr::text(self.sources.text(value.span), span), value], span);
        let values = list(values.into_iter().map(shown).collect());
        let facts =
            atoms_in(code).into_iter().filter_map(|(atom, goals)| self.scored_facts(atom, goals, outer));
        tuple(vec![values, list(facts.collect())], span)
    }

    /// The name of an atom's table, and for each of its facts how many of the demands on it are met,
    /// the fact, and who has told it.
    fn scored_facts(&mut self, atom: &Atom, goals: &[Goal], outer: &[LocalId]) -> Option<Expr> {
        let (schema, span) = (&self.program.schema, atom.span);
        let id = atom.concept.or(schema.tables[atom.table].shape)?;
        let (shape, holds_records) = (schema.shapes[id].clone(), schema.tables[atom.table].holds_records);
        let mut types: Vec<Type> = if holds_records {
            vec![Type::record(id)]
        } else {
            shape.slots.iter().map(|it| it.ty.clone()).collect()
        };
        let is_told = shape.mirror == Some(atom.table);
        if is_told {
            types.push(Type::AGENT);
        } else if shape.table != Some(atom.table) {
            return None;
        }
        let (mut cells, mut demands) = (Vec::new(), Vec::new());
        for (argument, ty) in atom.arguments.iter().zip(types) {
            cells.push(match argument {
                Argument::New(local) => *local,
                Argument::Given(value) => {
                    let cell = self.temporary(ty, span);
                    demands.push(self.read(cell, span).compare(Comparison::Equal, value.clone()));
                    cell
                }
            });
        }
        demands.extend(
            goals.iter().filter_map(|goal| if let Goal::Test(it) = goal { Some(it.clone()) } else { None }),
        );
        let known = [&cells, outer].concat();
        let score =
            demands.into_iter().filter(|it| uses_only(it, &known)).fold(Expr::int(0, span), |sum, demand| {
                let is_met = demand.catch(Catches::Failures, None, Expr::bool(false, span), Type::BOOL);
                let point = Expr::branch(is_met, Expr::int(1, span), Expr::int(0, span), Type::INT);
                sum.arithmetic(Arithmetic::Add, point, Type::INT)
            });
        let mut values: Vec<Expr> = cells.iter().map(|&cell| self.read(cell, span)).collect();
        let sender = values.pop_if(|_| is_told).unwrap_or(Expr::none(span));
        let fact = values
            .pop_if(|_| holds_records)
            .unwrap_or_else(|| ExprKind::Record(id, values).typed(Type::record(id), span));
        let any = Atom { arguments: cells.iter().copied().map(Argument::New).collect(), ..atom.clone() };
        let every = Condition { goals: vec![Goal::Atom(any)], variables: cells };
        let facts = self.gather(every, tuple(vec![score, fact, sender], span), Vec::new(), span);
        Some(tuple(vec![Expr::text(&shape.name, span), facts], span))
    }
}

fn uses_only(expr: &Expr, known: &[LocalId]) -> bool {
    Node::Expr(expr).free_locals().iter().all(|local| known.contains(local))
}

/// The two sides of a comparison, but for constants.
fn operands_of(test: &Expr) -> impl Iterator<Item = &Expr> {
    let operands = if let ExprKind::Compare(_, operands) = &test.kind { &operands[..] } else { &[] };
    // The report shows where two texts of several lines differ.
    let has_lines = |value: &Value| matches!(value, Value::Text(_)) && value.as_text().contains('\n');
    operands.iter().filter(move |operand| operand.as_constant().is_none_or(has_lines))
}

/// The atoms that some code asks of its own agent, each with the goals beside it.
fn atoms_in(code: Node<'_>) -> Vec<(&Atom, &[Goal])> {
    let mut atoms = Vec::new();
    code.walk(&mut |node| {
        if let Node::Condition(Condition { goals, .. }) = node {
            for goal in goals {
                if let Goal::Atom(atom) = goal {
                    atoms.push((atom, &goals[..]));
                }
            }
        }
        !matches!(node.kind(), Some(ExprKind::Operation(Operation::Send(_), _)))
    });
    atoms
}
