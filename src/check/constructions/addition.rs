//! Checks what a running program adds to itself: constructions to execute, and rules to learn.
//!
//! Each comes as the text of a template, so it goes through the same parser and checker as a file.

use crate::check::Checker;
use crate::check::effects::Context;
use crate::check::scope::Introduced;
use crate::ir::{Expr, Local, Node, Rule};
use crate::source::{Code, Diagnostic, Span};
use crate::syntax::{self, ast};
use crate::types::*;
use crate::value::Value;

impl Checker {
    /// A function of the variables that the `^2` sees and then of the template's values. Without a
    /// site, the construction must be closed and may construct anything. It sees only the variables
    /// named in `free`, so that none captures one that a condition in it introduces.
    pub fn add_execution(
        &mut self,
        text: &str,
        free: &[String],
        embedded: &[Type],
        site: Option<ExecutionId>,
        kind: KindId,
    ) -> Result<FunctionId, Box<Diagnostic>> {
        self.add_text("<construction>", format!("({text})"), kind, |this, statement| {
            let ast::StatementKind::Expr(expr) = &statement.kind else { return None };
            let site = site.map(|site| this.program.executions[site].clone());
            let mut parameters = site.as_ref().map(|site| site.visible.clone()).unwrap_or_default();
            let mut has_world = false;
            for &local in &parameters {
                let Local { name, ty, .. } = &this.program.locals[local];
                if free.iter().any(|free| **free == **name) {
                    has_world |= &**name == "w" && ty.head() == Head::World;
                    this.bind(local, Introduced::Fixed);
                }
            }
            this.body.incidental = (!has_world).then_some(this.body.bindings.len());
            if site.as_ref().is_some_and(|site| site.sees_vars) {
                this.body.exposed_vars = free.to_vec();
            }
            parameters.extend(this.introduce_embedded(embedded, expr.span));
            this.body.is_executed = true;
            let expected = site.map(|site| site.expected).filter(Type::is_settled).unwrap_or(Type::DYNAMIC);
            let body = this.expect(expr, &expected, None).cast(Type::DYNAMIC);
            this.demand(Context::Execution, Node::Expr(&body));
            Some(this.add_function("construction", expr.span, parameters, body))
        })
    }

    /// `embedded` are the template's values, with their types.
    pub fn add_rule(
        &mut self,
        text: &str,
        embedded: Vec<(Value, Type)>,
        kind: KindId,
    ) -> Result<Rule, Box<Diagnostic>> {
        self.add_text("<learnt rule>", text.into(), kind, |this, statement| {
            let ast::StatementKind::Declaration(declaration) = &statement.kind else { return None };
            let ast::Declaration::Rule(rule) = &**declaration else { return None };
            this.body.embedded = embedded;
            let items: Vec<Span> = rule.condition.iter().map(|item| item.span).collect();
            let rule = this.rule(rule)?;
            // Which vars live in the store was settled when the program was compiled.
            rule.head
                .iter()
                .map(Node::Expr)
                .chain([Node::Condition(&rule.condition)])
                .for_each(|code| this.demand(Context::Learnt, code));
            this.live.iter_mut().for_each(|live| live.learnt.push((rule.clone(), items.clone())));
            Some(rule)
        })
    }

    /// The value that a learnt rule's text calls by this name.
    pub(in crate::check) fn embedded(&self, name: &ast::Name) -> Option<Expr> {
        let (value, ty) = self.body.embedded.get(name.text.strip_prefix('#')?.parse::<usize>().ok()?)?;
        Some(Expr::constant(value.clone(), ty.clone(), name.span))
    }

    /// Fails with the first error, and leaves none behind.
    fn add_text<T>(
        &mut self,
        name: &str,
        text: String,
        kind: KindId,
        check: impl FnOnce(&mut Self, &ast::Statement) -> Option<T>,
    ) -> Result<T, Box<Diagnostic>> {
        let earlier = std::mem::take(&mut self.diagnostics);
        // No author has seen this text, so reports pass over it as they do over the library.
        let file = self.sources.add(name, text, true);
        let statements = syntax::parse(&file, &mut self.diagnostics);
        let checked = match (&statements[..], self.diagnostics.is_empty()) {
            ([only], true) => self.in_body(Some(kind), false, |this| check(this, only)),
            _ => None,
        };
        self.check_pending();
        self.lints.clear();
        let error = std::mem::replace(&mut self.diagnostics, earlier).into_iter().find(Diagnostic::is_error);
        match (error, checked) {
            (None, Some(checked)) => Ok(checked),
            (error, _) => Err(error
                .unwrap_or_else(|| {
                    Diagnostic::new(
                        Code::Misplaced,
                        Span::new(file.base, file.base),
                        "this is not well formed",
                    )
                })
                .into()),
        }
    }
}
