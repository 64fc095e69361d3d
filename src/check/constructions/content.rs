//! Checks the content of a message as the construction that it is. Nothing of it is compiled or run.

use std::collections::HashMap;
use std::rc::Rc;

use crate::check::Checker;
use crate::check::effects::Context;
use crate::check::scope::{Definition, Introduced, Namespace, library_name};
use crate::ir::{Expr, Node};
use crate::source::Span;
use crate::syntax::ast::{self, Name};
use crate::types::*;
use crate::value::Value;

/// The records that some content writes, by their places: the shape, and what is given for each slot.
pub type Records = HashMap<Span, (ShapeId, Vec<Option<ast::Expr>>)>;

/// Something that content can name.
#[derive(Clone)]
pub struct Term {
    pub name: Rc<str>,
    pub sort: TermSort,
    /// Its slots or its parameters.
    pub slots: Vec<Slot>,
    /// The type of what it gives when it has them.
    pub ty: Type,
    pub is_built_in: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TermSort {
    Shape(ShapeId),
    /// A kind of agent.
    Kind(KindId),
    Function,
    Const,
}

impl Checker {
    /// Adds library declarations that refer to no others, and that hide any of the same names.
    pub fn add_vocabulary(&mut self, statements: &[ast::Statement]) {
        let mut definitions = std::mem::take(&mut self.library.definitions);
        self.extend_library(statements);
        definitions.extend(std::mem::take(&mut self.library.definitions));
        self.library.definitions = definitions;
    }

    /// All that the program declares, and then the library's shapes.
    pub fn terms(&self) -> Vec<Term> {
        let of = |namespace: &Namespace, is_built_in: bool| {
            let variants = namespace.variants.values().flatten().map(|&it| (None, Definition::Shape(it)));
            let definitions = namespace.definitions.iter().map(|(name, it)| (Some(name), it.0.clone()));
            let term = |(name, definition): (Option<&Rc<str>>, Definition)| {
                let (sort, slots, ty) = self.outline(&definition)?;
                let name = match sort {
                    TermSort::Shape(shape) => self.program.schema.shapes[shape].name.clone(),
                    _ => name.filter(|_| !is_built_in)?.clone(),
                };
                Some(Term { name, sort, slots, ty, is_built_in })
            };
            definitions.chain(variants).filter_map(term).collect::<Vec<_>>()
        };
        [of(&self.user, false), of(&self.library, true)].concat()
    }

    fn outline(&self, definition: &Definition) -> Option<(TermSort, Vec<Slot>, Type)> {
        let Self { program, .. } = self;
        Some(match definition {
            &Definition::Shape(id) => {
                let shape = &program.schema.shapes[id];
                let ty = match shape.kind {
                    ShapeKind::Individual => Type::INDIV,
                    ShapeKind::Relation => Type::BOOL,
                    ShapeKind::Variant(of) => Type::Base(Head::Enum(of)),
                    _ => Type::record(id),
                };
                (TermSort::Shape(id), shape.slots.clone(), ty)
            }
            &Definition::Kind(kind) => {
                let keys = program.schema.kinds[kind].keys().cloned();
                (TermSort::Kind(kind), keys.collect(), Type::Base(Head::Kind(kind)))
            }
            Definition::Functions(overloads) => {
                let function = &program.functions[overloads[0]];
                let slot = |&local: &LocalId| {
                    let local = &program.locals[local];
                    Slot { name: local.name.clone(), ty: local.ty.clone(), key: false, span: local.span }
                };
                (TermSort::Function, function.parameters.iter().map(slot).collect(), function.result.clone())
            }
            &Definition::Const(id) => (TermSort::Const, Vec::new(), program.functions[id].result.clone()),
            _ => return None,
        })
    }

    /// Gives the type of some content, and leaves its faults among the diagnostics. If it `is_asserted`,
    /// a fact must be one that could be stored, as in a program's `inform`.
    pub fn check_content(
        &mut self,
        expr: &ast::Expr,
        free: &[(Name, Type)],
        is_asserted: bool,
    ) -> (Type, Records) {
        let checked = self.in_content(free, |this| {
            let fact = without_situation(expr).filter(|_| is_asserted);
            let fact = fact.map(|fact| this.valuation(fact).unwrap_or_else(|| fact.clone()));
            let is_whole = |fact: &&ast::Expr| {
                this.relation_fact(fact).is_some_and(|it| !it.arguments.iter().any(ast::Expr::is_wildcard))
            };
            let checked = match fact.as_ref().filter(is_whole) {
                Some(fact) => this.content(fact, None),
                None => this.infer(expr, None),
            };
            this.demand(Context::Execution, Node::Expr(&checked));
            checked.ty
        });
        self.check_pending();
        self.lints.clear();
        checked
    }

    /// The construction that well-typed content is.
    pub fn construction(&mut self, expr: &ast::Expr, free: &[(Name, Type)]) -> Option<Value> {
        let quoted = self.in_content(free, |this| this.quote(expr, None, expr.span)).0;
        self.lints.clear();
        quoted.as_constant().cloned()
    }

    fn in_content<T>(&mut self, free: &[(Name, Type)], check: impl FnOnce(&mut Self) -> T) -> (T, Records) {
        self.records = Some(Records::new());
        let checked = self.in_body(Some(KindId::MAIN), false, |this| {
            this.body.is_executed = true;
            free.iter().for_each(|(name, ty)| _ = this.introduce(name, ty.clone(), Introduced::Fixed));
            check(this)
        });
        (checked, self.records.take().unwrap_or_default())
    }

    /// Content is not run, so its variables need no finite ranges, and it may name what is not here.
    pub(in crate::check) fn is_in_content(&self) -> bool {
        self.records.is_some()
    }

    /// `AgentOf(identifier)` is of whatever kind its place wants. `ResultOf(actor, deed)` is the deed's answer.
    pub(in crate::check) fn content_call(
        &mut self,
        name: &str,
        arguments: &[ast::Expr],
        wanted: Option<&Type>,
        span: Span,
    ) -> Option<Expr> {
        let ty = match (name, arguments) {
            _ if !self.is_in_content() => return None,
            ("AgentOf", [identifier]) => {
                let identifier = self.infer(identifier, None);
                let frame = self.shape_named(&Name { text: library_name("AgentIdentifier"), span })?;
                if identifier.ty.head() != Head::Text {
                    self.conform(identifier, &Type::record(frame), None);
                }
                wanted.filter(|ty| ty.is_agent()).cloned().unwrap_or(Type::AGENT)
            }
            ("ResultOf", [actor, deed]) => {
                self.expect(actor, &Type::AGENT, None);
                let action = Type::Base(Head::Action);
                match self.expect(deed, &action, None).ty.head() {
                    Head::Record(action) => self.answer_of(action)?,
                    _ => Type::unknown(),
                }
            }
            _ => return None,
        };
        let local = self.temporary(ty, span);
        Some(self.read(local, span))
    }

    /// Reports an individual that axioms keep out of a slot.
    pub fn check_member(&mut self, individual: ShapeId, holder: ShapeId, slot: usize, span: Span) {
        let value = Expr::constant(Value::symbol(individual), Type::INDIV, span);
        self.check_fit(&value, Some((holder, slot)), self.program.schema.shapes[holder].slots[slot].span);
    }
}

/// `C` for `\w\t C`, and anything else but a closure as it is.
fn without_situation(expr: &ast::Expr) -> Option<&ast::Expr> {
    fn under<'a>(expr: &'a ast::Expr, variable: &str) -> Option<&'a ast::Expr> {
        let ast::ExprKind::Closure { parameters, body, .. } = &expr.kind else { return None };
        matches!(&parameters[..], [(name, _)] if *name.text == *variable).then_some(body)
    }
    if expr.is_closure() { under(under(expr, "w")?, "t") } else { Some(expr) }
}
