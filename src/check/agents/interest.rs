//! Interests, declared by the holder of the facts or by the agent that wants them.

use crate::check::Checker;
use crate::check::effects::Context;
use crate::check::knowledge::condition::Position;
use crate::ir::*;
use crate::library::Operation;
use crate::source::{Code, Span};
use crate::syntax::ast;
use crate::types::*;

/// One end of a range, if it has that end, and whether it is excluded.
type End = Option<(Expr, bool)>;

/// An interest's condition, taken apart.
struct Parts {
    shape: ShapeId,
    /// The condition, with one variable for each cell of the fact at the start.
    whole: Condition,
    cells: Vec<LocalId>,
    equalities: Vec<(usize, Expr)>,
    /// The slot, then its low and its high end.
    range: Option<(usize, [End; 2])>,
    /// What no index can answer.
    rest: Vec<Goal>,
}

impl Checker {
    /// `interested in …` under `acquaintance receiver`.
    pub(super) fn offer(
        &mut self,
        receiver: Expr,
        subject: &ast::Expr,
        filter: &[ast::Expr],
        span: Span,
    ) -> Expr {
        if let ast::ExprKind::From(_, holder) = &subject.kind {
            self.error(
                Code::Misplaced,
                holder.span,
                "under `acquaintance`, an interest is in this agent's own facts",
            )
            .help(
                "to be told of another agent's facts, write `interested in … from …` directly in this agent",
            );
            return Expr::error(span);
        }
        let Some(parts) = self.scoped(|this| this.interest_parts(subject, filter)) else {
            return Expr::error(span);
        };
        let watch = (!parts.rest.is_empty()).then(|| (self.body.owner, parts.whole.clone()));
        let holder = self.self_agent(span);
        self.register(parts, [holder, receiver], watch, false, span)
    }

    /// `interested in … from holder`, or from anyone.
    pub(in crate::check) fn wish(
        &mut self,
        subject: &ast::Expr,
        filter: &[ast::Expr],
        span: Span,
        in_init: bool,
    ) -> Expr {
        let (subject, holder) = match &subject.kind {
            ast::ExprKind::From(subject, holder) => (&**subject, self.expect(holder, &Type::AGENT, None)),
            _ => (subject, Expr::none(span)),
        };
        if in_init {
            self.demand(Context::Init(None), Node::Expr(&holder));
        }
        let mut steps = Vec::new();
        let Some(parts) = self.travelling(&mut steps, |this| this.interest_parts(subject, filter)) else {
            return Expr::error(span);
        };
        parts.rest.iter().for_each(|goal| self.demand(Context::Wish, Node::Goal(goal)));
        let receiver = self.self_agent(span);
        self.register(parts, [holder, receiver], None, !in_init, span).after(steps)
    }

    fn interest_parts(&mut self, subject: &ast::Expr, filter: &[ast::Expr]) -> Option<Parts> {
        let errors = self.diagnostics.len();
        let items: Vec<ast::Expr> = std::iter::once(subject).chain(filter).cloned().collect();
        let mut goals = self.condition(&items, Position::Standing).goals.into_iter();
        let Some(Goal::Atom(mut atom)) = goals.next() else {
            let is_lost = subject.entity().is_some_and(|name| self.lost_names.contains(&name.text));
            if self.diagnostics.len() == errors && !is_lost {
                self.error(Code::Misplaced, subject.span, "an interest is in a concept or a relation")
                    .help("write `interested in x: Concept` or `interested in Relation(a, b)`");
            }
            return None;
        };
        let table = self.program.schema.tables[atom.table].clone();
        let shape = atom.concept.or(table.shape)?;
        let mut tests = Vec::new();
        for (index, argument) in atom.arguments.iter_mut().enumerate() {
            if let Argument::Given(value) = argument {
                let cell = self
                    .temporary(self.program.schema.shapes[shape].slots.get(index)?.ty.clone(), value.span);
                tests.push(Goal::Test(self.read(cell, value.span).compare(Comparison::Equal, value.clone())));
                *argument = Argument::New(cell);
            }
        }
        tests.extend(goals);
        let cells: Vec<LocalId> = atom.new_locals().collect();
        let whole = Condition {
            goals: std::iter::once(Goal::Atom(atom)).chain(tests.clone()).collect(),
            variables: cells.clone(),
        };
        let outside = Node::Condition(&whole).free_locals();
        let mut parts = Parts { shape, whole, cells, equalities: Vec::new(), range: None, rest: Vec::new() };
        for goal in tests {
            if !self.index_goal(&goal, table.holds_records, &outside, &mut parts) {
                parts.rest.push(goal);
            }
        }
        Some(parts)
    }

    /// Takes a comparison of a slot with a value that is fixed when the interest is declared.
    fn index_goal(&self, goal: &Goal, is_record: bool, outside: &[LocalId], parts: &mut Parts) -> bool {
        let Goal::Test(Expr { kind: ExprKind::Compare(comparison, operands), .. }) = goal else {
            return false;
        };
        let slot_of = |expr: &Expr| match &expr.kind {
            ExprKind::Slot(record, slot)
                if is_record && matches!(record.kind, ExprKind::Local(local) if local == parts.cells[0]) =>
            {
                Some(*slot)
            }
            ExprKind::Local(local) if !is_record => parts.cells.iter().position(|cell| cell == local),
            _ => None,
        };
        let is_fixed = |expr: &Expr| {
            let unchanging = |(_, found): &(Span, Use)| matches!(found, Use::Effect(_, _, None));
            Node::Expr(expr).free_locals().iter().all(|local| outside.contains(local))
                && self.program.uses(Node::Expr(expr)).iter().all(unchanging)
        };
        let [left, right] = &**operands;
        let (slot, comparison, value) = match (slot_of(left), slot_of(right)) {
            (Some(slot), _) if is_fixed(right) => (slot, *comparison, right.clone()),
            (_, Some(slot)) if is_fixed(left) => (slot, comparison.flipped(), left.clone()),
            _ => return false,
        };
        let end = match comparison {
            Comparison::Equal => {
                parts.equalities.push((slot, value));
                return true;
            }
            _ if self.program.schema.repr(&value.ty, &[]) == Repr::Boxed => return false,
            Comparison::NotEqual => return false,
            Comparison::Greater | Comparison::GreaterEqual => 0,
            Comparison::Less | Comparison::LessEqual => 1,
        };
        let (ranged, ends) = parts.range.get_or_insert((slot, [None, None]));
        let is_free = *ranged == slot && ends[end].is_none();
        if is_free {
            ends[end] = Some((value, matches!(comparison, Comparison::Less | Comparison::Greater)));
        }
        is_free
    }

    fn register(
        &mut self,
        parts: Parts,
        agents: [Expr; 2],
        watch: Option<(Option<KindId>, Condition)>,
        is_statement: bool,
        span: Span,
    ) -> Expr {
        let Parts { shape, cells, equalities, range, rest, .. } = parts;
        let mut arguments = Vec::from(agents);
        arguments.push(if rest.is_empty() {
            Expr::none(span)
        } else {
            self.residual_filter(shape, &cells, rest, span)
        });
        let excluded = |end: &End| end.as_ref().is_some_and(|end| end.1);
        let (slots, values): (Vec<usize>, Vec<Expr>) = equalities.into_iter().unzip();
        let filter = InterestFilter {
            shape,
            equalities: slots,
            range: range.as_ref().map(|(slot, ends)| (*slot, ends.each_ref().map(excluded))),
        };
        arguments.extend(
            range.map_or([None, None], |(_, ends)| ends).map(|end| end.map_or(Expr::none(span), |end| end.0)),
        );
        arguments.extend(values);
        let interest = Interest { span, owner: self.body.owner, is_statement, filter, watch };
        Expr::perform(Operation::Interest(self.program.interests.push(interest)), arguments, span)
    }

    /// A closure from a fact to whether it passes the goals.
    fn residual_filter(&mut self, shape: ShapeId, cells: &[LocalId], goals: Vec<Goal>, span: Span) -> Expr {
        let parameter = self.temporary(Type::record(shape), span);
        let fact = self.read(parameter, span);
        let cell = |(index, &local): (usize, &LocalId)| match self.program.schema.shapes[shape].is_relation()
        {
            true => fact.clone().slot(index, self.program.locals[local].ty.clone()).bind(local),
            false => fact.clone().bind(local),
        };
        let body =
            Condition { goals, variables: Vec::new() }.exists(span).after(cells.iter().enumerate().map(cell));
        let ty = Type::function(Type::BOOL, [fact.ty]);
        body.wrap(ty, |body| ExprKind::Closure { parameters: vec![parameter], body, detached: true })
    }
}
