//! Warnings about conditions that are well formed, but probably do not say what was meant.

use crate::check::Checker;
use crate::ir::{Condition, Expr, ExprKind, Goal, Node};
use crate::source::{Code, Diagnostic, closest};
use crate::types::KindId;

impl Checker {
    pub(in crate::check) fn release_lints(&mut self) {
        let lints = std::mem::take(&mut self.lints);
        if !self.diagnostics.iter().any(Diagnostic::is_error) {
            self.diagnostics.extend(lints);
        }
    }

    pub(in crate::check) fn under_not<T>(&mut self, negates: bool, check: impl FnOnce(&mut Self) -> T) -> T {
        self.body.negations += u32::from(negates);
        let checked = check(self);
        self.body.negations -= u32::from(negates);
        checked
    }

    /// A misspelt name in an atom is a new variable, and matches anything. Of the bindings from `floor`
    /// up, this marks those that look like one. A use clears the mark.
    pub(super) fn suspect_strays(&mut self, floor: usize) {
        /// Bounds the search for a similar name, which runs for every variable of every atom.
        const NEAREST: usize = 200;
        let Some((outer, new)) = self.body.bindings.split_at_checked(floor) else { return };
        let vars = self.body.owner.into_iter().flat_map(|kind| self.members[kind].vars.keys());
        let visible = outer.iter().rev().map(|it| &self.program.locals[it.local].name).chain(vars);
        for binding in new {
            let local = &self.program.locals[binding.local];
            let name = &*local.name;
            // `node1` and `node2` are meant to differ.
            let is_other_word = |other: &&str| {
                other.trim_end_matches(char::is_numeric) != name.trim_end_matches(char::is_numeric)
            };
            let similar = closest(name, visible.clone().take(NEAREST).map(|it| &**it).filter(is_other_word));
            let is_scripts = self.body.owner != Some(KindId::MAIN)
                && self.members[KindId::MAIN].script_names.contains(name);
            let help = match similar {
                _ if name.starts_with('_') => continue,
                Some(similar) => format!("did you mean `{similar}`? To match anything, write `_`"),
                None if is_scripts => format!(
                    "the main script's `{name}` is its own; share it as a `const`, or write `_` to match anything"
                ),
                None if self.body.negations > 0 => "if that is meant, write `_`".into(),
                None => continue,
            };
            let message = format!("`{name}` is a new variable, and nothing uses it");
            let mut warning = Diagnostic::new(Code::StrayVariable, local.span, message);
            warning.here("this matches anything").help(help).rewrite(
                local.span,
                name,
                similar.unwrap_or("_"),
            );
            self.body.strays.insert(binding.local, warning);
        }
    }

    /// A `for` finds all its matches first, so a filter never sees what the body assigns.
    pub(in crate::check) fn lint_stale_filter(&mut self, condition: &Condition, body: &Expr) {
        let mut reads = Vec::new();
        for filter in condition.goals.iter().filter(|goal| matches!(goal, Goal::Test(_))) {
            Node::Goal(filter).walk(&mut |node| {
                if let Node::Expr(read @ Expr { kind: ExprKind::Local(_) | ExprKind::Var(_), .. }) = node {
                    reads.push(read);
                }
                true
            });
        }
        let mut found = None;
        Node::Expr(body).walk(&mut |node| {
            if let Node::Expr(write @ Expr { kind: ExprKind::SetLocal(..) | ExprKind::SetVar(..), .. }) = node
            {
                let is_same = |read: &&&Expr| match (&read.kind, &write.kind) {
                    (ExprKind::Local(read), ExprKind::SetLocal(written, _)) => read == written,
                    (ExprKind::Var(read), ExprKind::SetVar(written, _)) => read == written,
                    _ => false,
                };
                found = found.or(reads.iter().find(is_same).map(|read| (read.span, write.span)));
            }
            found.is_none() && !reads.is_empty()
        });
        if let Some((read, write)) = found {
            let message = format!("this filter sees `{}` as it was before the loop", self.sources.text(read));
            let mut warning = Diagnostic::new(Code::StaleFilter, read, message);
            warning.label(write, "the body changes it here").help("test it with `if` in the body");
            self.lints.push(warning);
        }
    }
}
