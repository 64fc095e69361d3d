//! Gives each slot or parameter its argument, by position or by name, and checks it.

use super::operator::is_int_literal;
use crate::check::Checker;
use crate::check::foreign::{shortage_help, surplus_help};
use crate::ir::Expr;
use crate::source::{Code, Span, count, enumerate};
use crate::syntax::ast::{self, Name, Operator};
use crate::types::*;

impl Checker {
    /// Gives each slot its argument, by position or by name. If `complete`, each must have one.
    pub(super) fn arrange<'a>(
        &mut self,
        slots: &[Slot],
        arguments: &'a [ast::Expr],
        callee: &ast::Expr,
        span: Span,
        complete: bool,
    ) -> Vec<Option<&'a ast::Expr>> {
        let name = callee.entity().map_or("".into(), |name| name.text.clone());
        let declared = self
            .namespaces()
            .find_map(|namespace| namespace.definitions.get(&name))
            .map_or(span, |found| found.1);
        self.arrange_for(&name, declared, slots, arguments, span, |_| complete)
    }

    pub(in crate::check) fn arrange_for<'a>(
        &mut self,
        name: &str,
        declared: Span,
        slots: &[Slot],
        arguments: &'a [ast::Expr],
        span: Span,
        is_required: impl Fn(usize) -> bool,
    ) -> Vec<Option<&'a ast::Expr>> {
        let (mut written, errors) = (vec![None; slots.len()], self.diagnostics.len());
        for (position, argument) in arguments.iter().enumerate() {
            let (index, value) = match self.named_argument(argument, slots) {
                Some((label, value)) => match self.slot_named(slots, label) {
                    Some(index) => (index, value),
                    None => {
                        self.unknown_slot(name, label, slots, declared);
                        continue;
                    }
                },

                _ if position < slots.len() => (position, argument),
                _ => {
                    let message = format!(
                        "`{name}` takes {}, but is given {}",
                        count(slots.len(), "argument"),
                        arguments.len()
                    );
                    self.error(Code::WrongArguments, argument.span, message).here("one too many");
                    self.declared_at(declared, "declared here");
                    surplus_help(name).into_iter().for_each(|help| self.help_since(errors, help));
                    break;
                }
            };
            if written[index].replace(value).is_some() {
                self.error(
                    Code::WrongArguments,
                    argument.span,
                    format!("`{}` is given twice", slots[index].name),
                );
            }
        }
        let missing: Vec<&Slot> = (0..slots.len())
            .filter(|&index| written[index].is_none() && is_required(index))
            .map(|index| &slots[index])
            .collect();
        if let Some(first) = missing.first().filter(|_| self.diagnostics.len() == errors) {
            let names = enumerate(missing.iter().map(|slot| format!("`{}`", slot.name)), "and");
            self.error(
                Code::WrongArguments,
                span,
                format!("`{name}` {}needs {names}", if arguments.is_empty() { "" } else { "also " }),
            );
            self.declared_at(first.span, "declared here");
            shortage_help(name)
                .filter(|_| self.is_from_library(name))
                .into_iter()
                .for_each(|help| self.help_since(errors, help));
        }
        written
    }

    /// `slot: value`. The common slip `slot = value` is reported, and then taken as meant.
    fn named_argument<'a>(
        &mut self,
        argument: &'a ast::Expr,
        slots: &[Slot],
    ) -> Option<(&'a Name, &'a ast::Expr)> {
        match &argument.kind {
            ast::ExprKind::Labelled(label, value) => Some((label, value)),
            ast::ExprKind::Binary(Operator::Equal, label, value) => {
                let label = label
                    .variable()
                    .filter(|label| self.is_new(label) && slots.iter().any(|slot| slot.name == label.text))?;
                let between = Span::new(label.span.end, value.span.start);
                let sign = self.sources.text(between).to_owned();
                self.error(Code::WrongArguments, argument.span, "an argument is named with `:`, not `=`")
                    .rewrite(between, sign, ": ")
                    .help(format!("write `{}: …`", label.text));
                Some((label, value))
            }
            _ => None,
        }
    }

    pub(in crate::check) fn unknown_slot(
        &mut self,
        owner: &str,
        name: &Name,
        slots: &[Slot],
        declared: Span,
    ) {
        if self.lost_names.contains(&name.text) {
            return;
        }
        let known = enumerate(slots.iter().map(|slot| format!("`{}`", slot.name)), "and");
        self.error(Code::UnknownSlot, name.span, format!("`{owner}` has no slot `{}`", name.text))
            .here("unknown slot")
            .suggest(&name.text, slots.iter().map(|slot| &*slot.name));
        self.declared_at(
            declared,
            &format!("`{owner}` has {}", if slots.is_empty() { "no slots" } else { &known }),
        );
    }

    /// Checks arranged arguments. Where their written order differs, `steps` evaluates them in it.
    pub(in crate::check) fn check_arguments(
        &mut self,
        slots: &[Slot],
        written: &[Option<&ast::Expr>],
        mut first: Option<Expr>,
        origin: &str,
        steps: &mut Vec<Expr>,
    ) -> Vec<Option<Expr>> {
        let mut order: Vec<(usize, &ast::Expr)> =
            written.iter().enumerate().filter_map(|(index, it)| Some((index, (*it)?))).collect();
        let in_order = order.is_sorted_by_key(|(_, argument)| argument.span);
        // Closures go last, so that the other arguments have settled the types of their parameters.
        // An Int literal goes just before them, so that it adapts to a Real beside it.
        order.sort_by_key(|&(index, argument)| {
            (slots[index].ty.head() == Head::Function, is_int_literal(argument), argument.span)
        });
        let mut checked: Vec<Option<Expr>> = vec![None; slots.len()];
        for (index, argument) in order {
            let Slot { ty, span, .. } = &slots[index];
            let argument = first.take_if(|_| index == 0).unwrap_or_else(|| self.infer(argument, Some(ty)));
            let argument = self.conform(argument, ty, Some((*span, origin)));
            self.check_fit(&argument, None, *span);
            if argument.ty.is_error() {
                self.fits(&Type::ERROR, ty);
            }
            checked[index] = Some(if in_order { argument } else { self.hold(argument, steps) });
        }
        checked
    }
}
