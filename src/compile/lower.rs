//! A checked condition to the logical form that the planner takes.
//!
//! Variables, constants, slots of matched facts and comparisons between them stay visible to the
//! planner. Every other expression becomes a function.

use foldhash::{HashMap, HashSet};

use super::Compiler;
use super::builder::{Builder, Context, Dest};
use crate::bytecode::Instruction;
use crate::ir::{self, Argument, Collection, Comparison, Condition, Expr, ExprKind, Node, Use};
use crate::library::{Effects, Native};
use crate::plan::*;
use crate::source::{Code, Diagnostic, Span};
use crate::types::{LocalId, QueryId, Repr, TableId};
use crate::value::Value;

/// What the code around a query evaluates for it.
pub enum Input<'p> {
    Local(LocalId),
    Expr(&'p Expr),
}

pub struct Lowering<'c, 'p> {
    compiler: &'c mut Compiler<'p>,
    context: Context,
    is_standing: bool,
    formula: Formula,
    inputs: Vec<Input<'p>>,
    variables: HashMap<LocalId, Variable>,
    /// The variables that an atom binds to a record.
    records: HashSet<Variable>,
    /// The variables for the slots of those that are used, which the atom binds too.
    slots: indexmap::IndexMap<(Variable, usize), Variable>,
    /// The variables that put matches in order.
    order: Vec<Variable>,
    /// For each atom of the top level that binds a record: its local, its table, and its sender.
    pub facts: Vec<(LocalId, TableId, Option<Term>)>,
}

impl<'c, 'p> Lowering<'c, 'p> {
    pub fn new(
        compiler: &'c mut Compiler<'p>,
        context: Context,
        condition: &'p Condition,
        is_standing: bool,
    ) -> Self {
        let (formula, inputs, variables, records, slots, order, facts) = Default::default();
        let mut lowering = Lowering {
            compiler,
            context,
            is_standing,
            formula,
            inputs,
            variables,
            records,
            slots,
            order,
            facts,
        };
        lowering.formula.goals = lowering.conjunction(condition, true);
        lowering
    }

    /// Without `outputs`, the query only tells whether there is a match.
    pub fn query(
        compiler: &'c mut Compiler<'p>,
        context: Context,
        condition: &'p Condition,
        outputs: Option<&[LocalId]>,
        first_only: bool,
    ) -> (QueryId, Vec<Input<'p>>) {
        let source = compiler.source;
        let reads = source.needs(Node::Condition(condition));
        let mut lowering = Lowering::new(compiler, context, condition, false);
        let projection = match outputs {
            Some([]) => lowering.projection(vec![Term::Constant(Value::Unit)]),
            Some(outputs) => lowering.projection(lowering.terms(outputs)),
            None => Projection::default(),
        };
        let is_whole = |local: &LocalId| {
            !matches!(
                source.schema.repr(&source.locals[*local].ty, &lowering.context.reprs),
                Repr::Boxed | Repr::Real
            )
        };
        let is_column =
            |(_, variable): &(&LocalId, &Variable)| projection.columns.contains(&Term::Variable(**variable));
        let is_whole_numbers = lowering.variables.iter().filter(is_column).all(|(local, _)| is_whole(local));
        let mut query = Query::new(&source.schema, lowering.finish(), projection, reads, first_only);
        query.is_whole_numbers = is_whole_numbers;
        (lowering.compiler.out.queries.push(query), lowering.inputs)
    }

    pub fn terms(&self, locals: &[LocalId]) -> Vec<Term> {
        locals.iter().map(|local| Term::Variable(self.variables[local])).collect()
    }

    /// Terms for expressions that are evaluated after all the goals.
    pub fn results(&mut self, exprs: &'p [Expr]) -> Vec<Term> {
        let mut goals = std::mem::take(&mut self.formula.goals);
        let terms = exprs.iter().map(|expr| self.term(expr, &mut goals)).collect();
        self.formula.goals = goals;
        terms
    }

    pub fn projection(&self, mut columns: Vec<Term>) -> Projection {
        let outputs = columns.len();
        let mut column = |&variable| {
            let term = Term::Variable(variable);
            columns.iter().position(|known| *known == term).unwrap_or_else(|| {
                columns.push(term);
                columns.len() - 1
            })
        };
        let order = self.order.iter().map(&mut column).collect();
        if columns.is_empty() {
            columns.push(Term::Constant(Value::Unit));
        }
        Projection { columns, outputs, order }
    }

    pub fn finish(&mut self) -> Formula {
        let mut formula = std::mem::take(&mut self.formula);
        let tables = &self.compiler.source.schema.tables;
        for goal in &mut formula.goals {
            goal.each_atom(&mut |atom| {
                let record = atom
                    .columns
                    .first()
                    .filter(|_| tables[atom.table].holds_records)
                    .and_then(|(_, term)| term.variable());
                let used = self.slots.iter().filter(|((owner, _), _)| Some(*owner) == record);
                atom.columns.extend(used.map(|((_, slot), variable)| {
                    ((tables[atom.table].width + slot) as u16, Term::Variable(*variable))
                }));
            });
        }
        formula
    }

    fn fresh(&mut self) -> Variable {
        /// Leaves room for the variables that the planner adds.
        const MAX_VARIABLES: usize = 60_000;
        if self.formula.variables == MAX_VARIABLES {
            let span = self
                .variables
                .keys()
                .map(|&local| self.compiler.source.locals[local].span)
                .max()
                .unwrap_or_default();
            self.compiler.too_large =
                Some(Diagnostic::new(Code::TooLarge, span, "this condition is too large"));
            return 0;
        }
        self.formula.variables += 1;
        self.formula.variables as Variable - 1
    }

    /// The branches of an `or` each bind the same local.
    fn introduce(&mut self, local: LocalId) -> Variable {
        let variable = self.variables.get(&local).copied().unwrap_or_else(|| self.fresh());
        self.variables.insert(local, variable);
        variable
    }

    fn input(&mut self, input: Input<'p>) -> Variable {
        let variable = self.fresh();
        self.formula.inputs.push(variable);
        self.inputs.push(input);
        variable
    }

    /// A local from outside the condition is an input.
    fn variable(&mut self, local: LocalId) -> Variable {
        let variable = self.variables.get(&local).copied().unwrap_or_else(|| self.input(Input::Local(local)));
        self.variables.insert(local, variable);
        variable
    }

    fn conjunction(&mut self, condition: &'p Condition, is_top: bool) -> Vec<Goal> {
        let mut goals = Vec::new();
        for goal in &condition.goals {
            let lowered = match goal {
                ir::Goal::Atom(atom) => {
                    self.atom(atom, is_top, &mut goals);
                    continue;
                }
                ir::Goal::Member(local, collection) => self.member(*local, collection, is_top, &mut goals),
                ir::Goal::Bind(local, value) => {
                    let value = self.term(value, &mut goals);
                    Goal::Compare(Comparison::Equal, Term::Variable(self.introduce(*local)), value)
                }
                ir::Goal::Test(test) => self.test(test, &mut goals),
                ir::Goal::Not(inner) => Goal::Not(self.conjunction(inner, false)),
                ir::Goal::Exists(inner) => Goal::Exists(self.conjunction(inner, false)),
                ir::Goal::Or(shared, branches) => {
                    let shared: Vec<Variable> = shared.iter().map(|&local| self.introduce(local)).collect();
                    self.order.extend(shared.iter().filter(|_| is_top));
                    Goal::Or(shared, branches.iter().map(|branch| self.conjunction(branch, false)).collect())
                }
            };
            goals.push(lowered);
        }
        goals
    }

    fn atom(&mut self, atom: &'p ir::Atom, is_top: bool, goals: &mut Vec<Goal>) {
        let own: Vec<LocalId> = atom.new_locals().collect();
        let new: Vec<Variable> = own.iter().map(|&local| self.introduce(local)).collect();
        let (mut terms, mut after) = (Vec::new(), Vec::new());
        for argument in &atom.arguments {
            terms.push(match argument {
                Argument::New(local) => Term::Variable(self.variables[local]),
                // In `Edge(x, x + 1)` the second argument can only be checked once the fact is found.
                Argument::Given(value)
                    if self.simple(value).is_none()
                        && Node::Expr(value).free_locals().iter().any(|it| own.contains(it)) =>
                {
                    let (cell, value) = (Term::Variable(self.fresh()), self.term(value, &mut after));
                    after.push(Goal::Compare(Comparison::Equal, cell.clone(), value));
                    cell
                }
                Argument::Given(value) => self.term(value, goals),
            });
        }
        // Stored facts go by age and derived ones by value. Some relations are derived only in some agents.
        let derived = self.compiler.session.derived.get(&atom.table).copied();
        let age = (is_top && derived != Some(true) && !new.is_empty()).then(|| self.fresh());
        self.order.extend(age.into_iter().chain(new.iter().copied().filter(|_| is_top && derived.is_some())));
        if let (true, Some(Argument::New(local))) =
            (self.compiler.source.schema.tables[atom.table].holds_records, atom.arguments.first())
        {
            self.records.insert(new[0]);
            self.facts.extend(is_top.then(|| (*local, atom.table, terms.get(1).cloned())));
        }
        goals.push(Goal::Atom(Atom {
            table: atom.table,
            concept: atom.concept,
            columns: (0..).zip(terms).collect(),
            age,
        }));
        goals.append(&mut after);
    }

    fn member(
        &mut self,
        local: LocalId,
        collection: &'p Collection,
        is_top: bool,
        goals: &mut Vec<Goal>,
    ) -> Goal {
        let items = match collection {
            Collection::Items(items) => self.term(items, goals),
            Collection::Range(ends) => {
                let list = self.fresh();
                let mut compute = self.compute(&ends[..], Some(list), Repr::Boxed, |builder| {
                    builder.produce_value(Dest::Return, |builder, to| Instruction::Native {
                        native: Native::Range,
                        to,
                        arguments: builder.window(&ends[..]),
                    });
                });
                compute.cheap = false;
                goals.push(Goal::Compute(compute));
                Term::Variable(list)
            }
        };
        let item = self.introduce(local);
        let position = is_top.then(|| self.fresh());
        self.order.extend(position);
        // A standing match is the item itself, however often the collection holds it.
        Goal::Member { item, items, position, distinct: is_top && self.is_standing }
    }

    fn test(&mut self, test: &'p Expr, goals: &mut Vec<Goal>) -> Goal {
        match &test.kind {
            ExprKind::Compare(comparison, operands)
                if operands.iter().any(|operand| self.is_plain(operand)) =>
            {
                Goal::Compare(*comparison, self.term(&operands[0], goals), self.term(&operands[1], goals))
            }
            ExprKind::Not(inner) if self.is_plain(inner) => {
                Goal::Compare(Comparison::Equal, self.term(inner, goals), Term::Constant(Value::bool(false)))
            }
            _ if self.is_plain(test) => {
                Goal::Compare(Comparison::Equal, self.term(test, goals), Term::Constant(Value::bool(true)))
            }
            _ => Goal::Compute(self.function_of(test, None)),
        }
    }

    /// Whether this is a variable of the condition, or a slot of one, that the matcher has at hand.
    fn is_plain(&mut self, expr: &Expr) -> bool {
        matches!(self.simple(expr), Some(Term::Variable(_)))
    }

    /// The term for an expression that needs no code.
    fn simple(&mut self, expr: &Expr) -> Option<Term> {
        let repr = |ty| self.compiler.source.schema.repr(ty, &self.context.reprs);
        match &expr.kind {
            ExprKind::Constant(value) => Some(Term::Constant(value.clone())),
            ExprKind::Local(local) => self.variables.get(local).copied().map(Term::Variable),
            ExprKind::Cast(inner)
                if repr(&inner.ty) == repr(&expr.ty)
                    || [repr(&inner.ty), repr(&expr.ty)].contains(&Repr::Boxed) =>
            {
                self.simple(inner)
            }
            ExprKind::Slot(record, slot) => {
                let record =
                    self.simple(record)?.variable().filter(|record| self.records.contains(record))?;
                let variable = self.slots.get(&(record, *slot)).copied().unwrap_or_else(|| self.fresh());
                self.slots.insert((record, *slot), variable);
                Some(Term::Variable(variable))
            }
            _ => None,
        }
    }

    fn term(&mut self, expr: &'p Expr, goals: &mut Vec<Goal>) -> Term {
        if let Some(term) = self.simple(expr) {
            return term;
        }
        let is_outer = |local: &LocalId| {
            self.variables.get(local).is_none_or(|variable| self.formula.inputs.contains(variable))
        };
        Term::Variable(match &expr.kind {
            ExprKind::Local(local) => self.variable(*local),
            _ if !self.is_standing
                && !self.compiler.source.can_fail(expr)
                && Node::Expr(expr).free_locals().iter().all(is_outer) =>
            {
                self.input(Input::Expr(expr))
            }
            _ => {
                let result = self.fresh();
                goals.push(Goal::Compute(self.function_of(expr, Some(result))));
                result
            }
        })
    }

    fn function_of(&mut self, expr: &'p Expr, into: Option<Variable>) -> Compute {
        let result = self.compiler.source.schema.repr(&expr.ty, &self.context.reprs);
        self.compute(std::slice::from_ref(expr), into, result, |builder| builder.expr(expr, Dest::Return))
    }

    /// Compiles a function of the locals in some expressions.
    fn compute(
        &mut self,
        parts: &'p [Expr],
        into: Option<Variable>,
        result: Repr,
        body: impl FnOnce(&mut Builder<'_, 'p>),
    ) -> Compute {
        let source = self.compiler.source;
        let locals: indexmap::IndexSet<LocalId> =
            parts.iter().flat_map(|part| Node::Expr(part).free_locals()).collect();
        let locals: Vec<LocalId> = locals.into_iter().collect();
        let reprs = locals
            .iter()
            .map(|&local| source.schema.repr(&source.locals[local].ty, &self.context.reprs))
            .collect();
        let code = self.compiler.reserve("filter", parts[0].span, reprs, result);
        Builder::build(self.compiler, code, self.context.clone(), |builder| {
            builder.parameters(&locals);
            body(builder);
        });
        let arguments = locals.iter().map(|&local| self.variable(local)).collect();
        let steady = !parts.iter().any(|part| source.may(Node::Expr(part), Effects::VARIES));
        let cheap = !parts.iter().any(|part| Node::Expr(part).any(is_costly));
        let mut compute =
            Compute { code, arguments, into, cheap, steady, queries: Vec::new(), opaque: Vec::new() };
        for part in if self.is_standing { parts } else { &[] } {
            let is_written_here = |(_, found): &(Span, Use)| matches!(found, Use::Effect(effects, ..) if *effects == Effects::READS);
            compute.opaque.extend(source.reads_of(
                source.uses(Node::Expr(part)).into_iter().filter(|it| !is_written_here(it)).collect(),
            ));
            Node::Expr(part).walk(&mut |node| {
                if let Node::Condition(inner) = node {
                    compute.queries.push(self.outline(inner));
                }
                true
            });
        }
        compute
    }

    /// The atoms and plain comparisons of a condition that lies within an expression.
    fn outline(&mut self, condition: &Condition) -> Vec<Goal> {
        let mut goals = Vec::new();
        for goal in &condition.goals {
            match goal {
                ir::Goal::Atom(atom) => {
                    let new: Vec<Variable> = atom.new_locals().map(|local| self.introduce(local)).collect();
                    if self.compiler.source.schema.tables[atom.table].holds_records
                        && matches!(atom.arguments[0], Argument::New(_))
                    {
                        self.records.insert(new[0]);
                    }
                    let column = |(index, argument): (u16, &Argument)| match argument {
                        Argument::New(local) => Some((index, Term::Variable(self.variables[local]))),
                        Argument::Given(value) => Some((index, self.simple(value)?)),
                    };
                    goals.push(Goal::Atom(Atom {
                        table: atom.table,
                        concept: atom.concept,
                        columns: (0..).zip(&atom.arguments).filter_map(column).collect(),
                        age: None,
                    }));
                }
                ir::Goal::Test(Expr { kind: ExprKind::Compare(comparison, operands), .. }) => {
                    goals.extend(
                        self.simple(&operands[0])
                            .zip(self.simple(&operands[1]))
                            .map(|(left, right)| Goal::Compare(*comparison, left, right)),
                    );
                }
                _ => {}
            }
        }
        goals
    }
}

/// Whether this could take more than constant time, or be seen to run.
fn is_costly(node: Node) -> bool {
    use ExprKind::*;
    let Some(kind) = node.kind() else { return true };
    match kind {
        Operation(operation, _) => operation.effects().0 != Effects::PURE,
        Native(native, _) => {
            !matches!(native, self::Native::Count | self::Native::Item | self::Native::IntToReal)
        }
        Call { .. } | CallValue(..) | Loop(_) | Validate(_) => true,
        _ => false,
    }
}
