//! Reads off the syntax tree which stretches of text belong together, and as what.

use crate::source::Span;
use crate::syntax::ast::*;

/// What the style needs to know of a construct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// Written without spaces: `-x`, `*Int`, `f@w,t`.
    Tight,
    /// Its braces hold entries that commas part: a concept, an enum, a `match`, the options of a binding.
    Listing,
    Rule,
    /// If its heading breaks, each clause gets a line: a task that produces, a trigger with a condition.
    Clauses,
    If,
    /// A run of `and`s, or of `or`s.
    Junction,
    /// A run of operators of one precedence.
    Arithmetic,
    Comparison,
    /// Items with commas and no brackets, such as a condition.
    Series,
    /// `\x => e`.
    Closure,
    /// `\x C`.
    TilClosure,
    Trivialization,
    Type,

    // These are one pair of brackets each.
    Statements,
    Entries,
    /// `(…)` around arguments or parameters, and `[…]` around an index.
    Arguments,
    Tuple,
    List,
    Comprehension,
    Composition,
    TypeBrackets,
}

pub type Mark = (Span, Kind);

/// In the order of the text, and the outer before the inner.
pub fn marks(statements: &[Statement]) -> Vec<Mark> {
    let mut marker = Marker(Vec::new());
    statements.iter().for_each(|statement| marker.statement(statement));
    marker.0.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
    marker.0
}

struct Marker(Vec<Mark>);

impl Marker {
    fn statement(&mut self, statement: &Statement) {
        use StatementKind::*;
        let kind = match &statement.kind {
            Declaration(declaration) => return self.declaration(declaration, statement.span),
            Update { .. } => Kind::Listing,
            _ => Kind::Plain,
        };
        self.0.push((statement.span, kind));
        match &statement.kind {
            Declaration(_) | Error => {}
            Expr(value) | Retract(value) | Command(_, value) => self.expr(value),
            Let { pattern, ty, value } => self.exprs([pattern, value]).types(ty),
            Var { ty, value, .. } => self.exprs([value]).types(ty),
            Assign { target: one, value: other } | Give { agent: one, fact: other, .. } => {
                _ = self.exprs([one, other])
            }
            For { condition, body } => self.series(condition).block(body),
            While { condition, options, body } => self.series(condition).options(options).body(body),
            Loop { body, until } => self.exprs(until).block(body),
            Assert { fact, lifetime } => self.exprs(lifetime).expr(fact),
            Update { fact, patches } => self.exprs(patches.iter().map(|(_, value)| value)).expr(fact),
            Expect(it) => _ = self.exprs(&it.agent).series(&it.condition).exprs(&it.within),
            WaitUntil { condition, within, otherwise } => {
                self.series(condition).exprs(within);
                otherwise.iter().for_each(|block| self.block(block));
            }
            Defer(block) => self.block(block),
            Interest { subject, filter } => self.series(filter).expr(subject),
            Load { source, .. } => self.binding(source),
            Save { facts, target } => self.exprs([facts]).binding(target),
        }
    }

    fn declaration(&mut self, declaration: &Declaration, span: Span) {
        use Declaration::*;
        let kind = match declaration {
            Enum { .. } | Concept(_) => Kind::Listing,
            Rule(_) => Kind::Rule,
            Function(function) if function.production.is_some() => Kind::Clauses,
            Trigger(trigger) if matches!(trigger.cause, Cause::Condition(..)) => Kind::Clauses,
            _ => Kind::Plain,
        };
        self.0.push((span, kind));
        match declaration {
            Import(_) => {}
            Process(_, binding) | Input { source: binding, .. } => self.binding(binding),
            Ontology(_, block) | Test(_, block) => self.block(block),
            Enum { variants, .. } => variants.iter().for_each(|(_, slots)| _ = self.slots(slots)),
            Concept(concept) => {
                for member in &concept.members {
                    match member {
                        Member::Slot(slot) => _ = self.slots([&**slot]),
                        Member::Require(it) | Member::Restriction(_, it) | Member::Default(_, it) => {
                            self.expr(it)
                        }
                    }
                }
                self.types(&concept.answer);
            }
            Relation { slots, value, history, .. } => self.slots(slots).exprs(history).types(value),
            Individuals(names) => _ = self.names(names),
            Rule(rule) => self.series(&rule.condition).expr(&rule.head),
            Const { ty, value, .. } => self.exprs([value]).types(ty),
            Function(function) => self.function(function),
            Trigger(trigger) => self.cause(&trigger.cause).options(&trigger.options).body(&trigger.body),
            Agent(agent) => {
                self.slots(agent.parameters.iter().flatten()).names(&agent.roles).block(&agent.body)
            }
            Role { messages, .. } => {
                messages.iter().for_each(|it| self.terms(&it.terms).types([&it.content]))
            }
            Protocol(protocol) => {
                for part in &protocol.parts {
                    self.names(&part.names).exprs(&part.deadline);
                    for moves in part.moves.iter().flatten() {
                        self.0.push((moves.role.span.to(moves.to.span), Kind::Series));
                        self.types(moves.messages.iter().flat_map(|(_, content)| content));
                    }
                }
            }
            Stub(stub) => self.body(&stub.body),
            Invariant(invariant) => _ = self.series(&invariant.condition),
            Acquaintance { agent, body, .. } => {
                self.expr(agent);
                body.iter().for_each(|block| self.block(block));
            }
        }
    }

    fn function(&mut self, function: &Function) {
        match &function.production {
            // The types of what it consumes are not written as such.
            Some(production) => {
                self.commas(function.parameters.iter().map(|slot| slot.span)).series(&production.guard);
                self.exprs(production.terms.iter().map(|(_, value)| value));
            }
            None => _ = self.slots(&function.parameters),
        }
        self.types(&function.result);
        match &function.implementation {
            Implementation::Body(body) => self.body(body),
            Implementation::Summary(parts) => _ = self.names(parts),
            Implementation::Bound(binding) => self.binding(binding),
        }
    }

    fn cause(&mut self, cause: &Cause) -> &mut Marker {
        match cause {
            Cause::Condition(_, condition) => self.series(condition),
            Cause::On { content, sender, terms, guard, .. } => {
                self.exprs(content).exprs(sender).terms(terms).series(guard)
            }
            Cause::Every(time) | Cause::After(time) => self.exprs([time]),
        }
    }

    fn options(&mut self, options: &[TriggerOption]) -> &mut Marker {
        self.exprs(options.iter().filter_map(|option| match option {
            TriggerOption::For(it) | TriggerOption::Priority(it) | TriggerOption::Limit(it) => Some(it),
            TriggerOption::NewestFirst(_) => None,
        }))
    }

    fn terms(&mut self, terms: &Terms) -> &mut Marker {
        self.types(terms.protocol.iter().chain(&terms.reply));
        self
    }

    fn binding(&mut self, binding: &Binding) {
        self.0.push((binding.span, Kind::Listing));
        self.exprs(&binding.operand).exprs(binding.options.iter().map(|(_, value)| value));
    }

    fn slots<'t>(&mut self, slots: impl IntoIterator<Item = &'t Slot>) -> &mut Marker {
        slots.into_iter().for_each(|slot| self.exprs(&slot.range).exprs(&slot.default).types([&slot.ty]));
        self
    }

    fn body(&mut self, body: &Body) {
        self.block(&body.block);
        body.on_failure.iter().for_each(|handler| self.block(&handler.1));
    }

    fn block(&mut self, block: &Block) {
        block.statements.iter().for_each(|statement| self.statement(statement));
    }

    fn commas(&mut self, items: impl ExactSizeIterator<Item = Span>) -> &mut Marker {
        if items.len() > 1 {
            self.0.extend(items.reduce(Span::to).map(|span| (span, Kind::Series)));
        }
        self
    }

    fn names(&mut self, names: &[Name]) -> &mut Marker {
        self.commas(names.iter().map(|name| name.span))
    }

    fn series(&mut self, items: &[Expr]) -> &mut Marker {
        self.commas(items.iter().map(|item| item.span)).exprs(items)
    }

    fn types<'t>(&mut self, types: impl IntoIterator<Item = &'t Type>) {
        for ty in types {
            let is_starred = matches!(ty.kind, TypeKind::Construction(_) | TypeKind::Order(_));
            self.0.push((ty.span, if is_starred { Kind::Tight } else { Kind::Type }));
            let parts = match &ty.kind {
                TypeKind::Named(_, parts) | TypeKind::Function(parts) | TypeKind::Tuple(parts) => &parts[..],
                TypeKind::Optional(it) | TypeKind::Intension(it) | TypeKind::Construction(it) => {
                    std::slice::from_ref(&**it)
                }
                TypeKind::Variable(_) | TypeKind::Order(_) => &[],
            };
            self.types(parts);
        }
    }

    fn exprs<'t>(&mut self, exprs: impl IntoIterator<Item = &'t Expr>) -> &mut Marker {
        exprs.into_iter().for_each(|expr| self.expr(expr));
        self
    }

    fn expr(&mut self, expr: &Expr) {
        self.0.extend(kind_of(expr).map(|kind| (expr.span, kind)));
        self.parts(expr);
    }

    fn parts(&mut self, expr: &Expr) {
        use ExprKind::*;
        match &expr.kind {
            Int(_) | Real(_) | Duration(_) | Text(_) | Interpolation(_) | Variable(_) | Entity(_) => {}
            SelfAgent | Break | Continue | Error => {}
            Tuple(items) | List(items) => _ = self.exprs(items),
            Map(entries) => _ = self.exprs(entries.iter().flat_map(|(key, item)| [key, item])),
            Comprehension { key, item, condition } => self.exprs(key.as_deref()).series(condition).expr(item),
            Labelled(_, it)
            | Slot(it, _)
            | Negate(it)
            | Not(it)
            | Exists(it)
            | Trivialization(it)
            | Splice(it) => self.expr(it),
            Execution { operand: it, .. } | Propose(it) | Start(it) | Await(it) | Refuse(it) | Fail(it) => {
                self.expr(it)
            }
            Return(it) | Exit(it) => _ = self.exprs(it.as_deref()),
            Binary(operator, left, right) => match &left.kind {
                Binary(inner, ..) if precedence(*inner) == precedence(*operator) => {
                    self.exprs([&**right]).parts(left)
                }
                _ => _ = self.exprs([&**left, right]),
            },
            From(one, other)
            | Index(one, other)
            | Else(one, other)
            | Within(one, other)
            | Range { low: one, high: other, .. } => {
                self.exprs([&**one, other]);
            }
            Plan { goal: it, deadline: more } | Spawn { agent: it, group: more } => {
                self.exprs(more.as_deref()).expr(it)
            }
            Call(callee, arguments) => self.exprs(arguments).expr(callee),
            Closure { parameters, result, body, .. } => {
                // Unmarked, these commas would part the items of the brackets in `[\x, y C]`.
                if let [(first, _), .., (last, _)] = &parameters[..] {
                    self.0.push((first.span.to(last.span), Kind::Plain));
                }
                self.exprs([&**body])
                    .types(parameters.iter().flat_map(|(_, ty)| ty).chain(result.as_deref()));
            }
            Type(ty) => self.types([&**ty]),
            QuotedRule(rule) => self.series(&rule.condition).expr(&rule.head),
            At { intension, world, time } => _ = self.exprs([&**intension, world, time]),
            Block(block) | Atomic(block) => self.block(block),
            If { condition, then, otherwise } => {
                self.series(condition).block(then);
                otherwise.iter().for_each(|otherwise| self.parts(otherwise));
            }
            Match(subject, arms) => self.arms(arms).expr(subject),
            Receive(it) => self.arms(&it.arms).exprs(&it.within).exprs(&it.otherwise).expr(&it.conversation),
            OnFailure(value, handler) => self.exprs([&**value]).block(&handler.1),
            Retry { attempt, times, backoff } => {
                self.exprs(backoff.as_deref()).exprs([&**times]).expr(attempt)
            }
            Suppose(facts, block) => self.series(facts).block(block),
        }
    }

    fn arms(&mut self, arms: &[Arm]) -> &mut Marker {
        self.exprs(arms.iter().flat_map(|arm| [&arm.pattern, &arm.body].into_iter().chain(&arm.guard)))
    }
}

/// `None` for what is one word, or no more than a pair of braces.
fn kind_of(expr: &Expr) -> Option<Kind> {
    use ExprKind::*;
    Some(match &expr.kind {
        Int(_) | Real(_) | Duration(_) | Text(_) | Interpolation(_) | Variable(_) | Entity(_) | Block(_) => {
            return None;
        }
        Negate(_) | At { .. } => Kind::Tight,
        Match(..) | Receive(_) => Kind::Listing,
        If { .. } => Kind::If,
        Binary(Operator::And | Operator::Or, ..) => Kind::Junction,
        Binary(operator, ..) if precedence(*operator) == precedence(Operator::Equal) => Kind::Comparison,
        Binary(..) => Kind::Arithmetic,
        Closure { plain: true, .. } => Kind::Closure,
        Closure { .. } => Kind::TilClosure,
        Trivialization(_) => Kind::Trivialization,
        Tuple(_) => Kind::Tuple,
        QuotedRule(_) => Kind::Rule,
        List(_) | Map(_) => Kind::List,
        Comprehension { .. } => Kind::Comprehension,
        Call(callee, _) if callee.span.start > expr.span.start => Kind::Composition,
        _ => Kind::Plain,
    })
}

fn precedence(operator: Operator) -> u8 {
    match operator {
        Operator::Or => 0,
        Operator::And => 1,
        Operator::Add | Operator::Subtract => 3,
        Operator::Multiply | Operator::Divide | Operator::Remainder => 4,
        _ => 2,
    }
}
