//! Checks the declarations typed at a prompt, which may replace those of the live program.
//!
//! These leave the checker half changed when they fail, so the caller keeps a copy.

use std::rc::Rc;

use super::interactive::{Checked, INPUT};
use crate::check::Checker;
use crate::check::declare::declarations;
use crate::check::scope::Definition;
use crate::ir::{Cause, Expr, ExprKind, Implementation, Node};
use crate::library::Operation;
use crate::source::{Code, Span, count, one_line};
use crate::syntax::ast::{self, Declaration, FunctionKind, Name, Statement};
use crate::types::*;

/// What the running agents must be told of a change to their program.
#[derive(Default)]
pub struct Revision {
    /// Whether a function has a new body, so that all that may have inlined it is compiled again.
    pub replaces_code: bool,
    pub added: Vec<TriggerId>,
    pub retired: Vec<TriggerId>,
    /// The declarations that the running agents of the kind have missed.
    pub catch_up: Option<FunctionId>,
    /// What has been done, in words.
    pub summary: Vec<String>,
}

/// In the main script's world, functions and rules are everyone's, as at the top of a file.
fn owner_of(declaration: &Declaration, kind: KindId) -> Option<KindId> {
    match declaration {
        Declaration::Trigger(_) => Some(kind),
        Declaration::Function(_) | Declaration::Const { .. } | Declaration::Rule(_)
            if kind != KindId::MAIN =>
        {
            Some(kind)
        }
        _ => None,
    }
}

impl Checker {
    /// `next_agent` is the number that the run will give the next agent it names.
    pub fn add_declarations(
        &mut self,
        statements: &[Statement],
        kind: KindId,
        replaces_rules: bool,
        next_agent: AgentId,
    ) -> Checked<Revision> {
        self.lost_names.clear();
        // A revision can give the run new tables, so aggregates get theirs.
        self.has_finished = false;
        let mut revision = Revision::default();
        let replaced = self.make_way(statements, kind, &mut revision);
        self.verdict(())?;
        let (rules, triggers) = (self.program.rules.len(), self.program.agents[kind].triggers.len());
        let inits: Vec<usize> =
            self.members.ids().map(|kind| self.init_steps(kind).map_or(0, |steps| steps.len())).collect();

        let is_own = |statement: &Statement| {
            declarations(std::slice::from_ref(statement)).any(|(it, _)| owner_of(it, kind).is_some())
        };
        let (own, shared): (Vec<_>, Vec<_>) = statements.iter().cloned().partition(is_own);
        let mut declared = self.declare(&shared);
        self.in_body(Some(kind), false, |this| this.declare_members(kind, &own, &mut declared));
        let singles = declared.agents.iter().filter(|(kind, _)| self.program.schema.kinds[*kind].single);
        singles
            .zip(next_agent.0..)
            .for_each(|((kind, _), id)| self.members[*kind].single = Some(AgentId(id)));
        let Kind { name, span, .. } = self.program.schema.kinds[kind].clone();
        let agent = ast::Agent {
            name: Name { text: name, span },
            parameters: None,
            roles: Vec::new(),
            is_federation: false,
            federation: None,
            body: ast::Block { statements: own, span },
        };
        self.define_handlers(kind, &agent);
        self.define(declared);
        self.check_participants(kind, &agent);
        self.check_triggers(kind, &agent);
        self.check_bodies();
        self.verdict(())?;

        self.place_triggers(kind, triggers, &mut revision);
        self.place_rules(rules, replaces_rules, &mut revision);
        replaced.into_iter().for_each(|(name, old)| self.supersede(&name, old));
        // The task planner's functions are written again for a new task.
        revision.replaces_code |= self.planning.has_changed;
        if revision.replaces_code {
            self.demands =
                [std::mem::take(&mut self.live().demands), std::mem::take(&mut self.demands)].concat();
            self.uninferred = self.program.functions.ids().collect();
            self.uninferred.iter().for_each(|&function| self.program.functions[function].effects = None);
        }
        self.finish();
        // Every kind has been given its `Can` facts again, which only this one needs.
        for (other, before) in self.members.ids().zip(inits) {
            let Some(steps) = self.init_steps(other) else { continue };
            let missed = steps[before..].to_vec();
            steps.truncate(if other == kind { usize::MAX } else { before });
            if other == kind && !missed.is_empty() {
                revision.catch_up =
                    Some(self.add_function("declarations", span, Vec::new(), Expr::unit(span).after(missed)));
            }
        }
        self.check_pending();
        revision.retired.iter().for_each(|&trigger| self.unschedule(kind, trigger));
        self.verdict(revision)
    }

    /// Frees the names of what is being replaced, and gives the functions that had them.
    fn make_way(
        &mut self,
        statements: &[Statement],
        kind: KindId,
        revision: &mut Revision,
    ) -> Vec<(Name, FunctionId)> {
        let mut replaced = Vec::new();
        for (declaration, span) in declarations(statements) {
            let owner = owner_of(declaration, kind);
            let definitions =
                &mut owner.map_or(&mut self.user, |kind| &mut self.members[kind].namespace).definitions;
            let (mut verb, mut names) = ("Defined", Vec::new());
            match declaration {
                Declaration::Function(ast::Function { name, kind, .. }) => {
                    if let Some((Definition::Functions(old), _)) = definitions.get(&name.text) {
                        replaced.push((name.clone(), old[0]));
                        definitions.shift_remove(&name.text);
                        (verb, revision.replaces_code) = ("Replaced", true);
                    }
                    let word = match kind {
                        FunctionKind::Fn => "fn",
                        FunctionKind::Task => "task",
                        FunctionKind::Recipe => "recipe",
                    };
                    names.push((word, name));
                }
                Declaration::Trigger(ast::Trigger { cause: ast::Cause::On { event, .. }, .. })
                    if &*event.text == "start" =>
                {
                    self.misplaced(span, "the agent has started already; type the statements themselves")
                }
                Declaration::Trigger(ast::Trigger { name: Some(name), .. }) => {
                    if matches!(definitions.get(&name.text), Some((Definition::Triggered, _))) {
                        definitions.shift_remove(&name.text);
                    }
                }
                Declaration::Import(_) => {
                    self.misplaced(span, "only a file can import; add this to it and `:reload`")
                }
                Declaration::Input { .. } => {
                    self.misplaced(span, "only a file has inputs; add this to it and `:reload`")
                }
                Declaration::Process(name, _) => names.push(("process", name)),
                Declaration::Test(..) | Declaration::Stub(_) | Declaration::Invariant(_) => {
                    self.misplaced(span, "this is for `tila test`, and belongs in a file")
                }
                Declaration::Acquaintance { .. } => self.misplaced(
                    span,
                    "at the prompt, the agent that wants the facts says `interested in … from …`",
                ),
                Declaration::Concept(concept) => {
                    names.push((if concept.is_action { "action" } else { "concept" }, &concept.name))
                }
                Declaration::Individuals(individuals) => {
                    names.extend(individuals.iter().map(|name| ("individual", name)))
                }
                Declaration::Agent(agent) => names.push(("agent", &agent.name)),
                Declaration::Ontology(name, _) => names.push(("ontology", name)),
                Declaration::Enum { name, .. } => names.push(("enum", name)),
                Declaration::Relation { name, .. } => names.push(("relation", name)),
                Declaration::Const { name, .. } => names.push(("const", name)),
                Declaration::Protocol(protocol) => names.push(("protocol", &protocol.name)),
                Declaration::Role { name, .. } => names.push(("role", name)),
                Declaration::Trigger(_) | Declaration::Rule(_) => {}
            }
            revision.summary.extend(
                names
                    .into_iter()
                    .map(|(word, name)| format!("{verb} {word} {}{}.", name.text, self.within_kind(owner))),
            );
        }
        replaced
    }

    fn within_kind(&self, owner: Option<KindId>) -> String {
        owner.map_or(String::new(), |kind| format!(" in {}", self.program.schema.kinds[kind].name))
    }

    fn init_steps(&mut self, kind: KindId) -> Option<&mut Vec<Expr>> {
        match &mut self.program.functions[self.program.agents[kind].init?].implementation {
            Implementation::Body(Expr { kind: ExprKind::Block(steps), .. }) => Some(steps),
            _ => None,
        }
    }

    fn unschedule(&mut self, kind: KindId, trigger: TriggerId) {
        let schedules = |step: &Expr| matches!(step.kind, ExprKind::Operation(Operation::Schedule(own), _) if own == trigger);
        self.init_steps(kind).into_iter().for_each(|steps| steps.retain(|step| !schedules(step)));
    }

    /// A trigger goes by its name, or else by its heading.
    fn title(&self, trigger: TriggerId) -> Rc<str> {
        self.program.functions[self.program.triggers[trigger].body].name.clone()
    }

    pub fn trigger_named(&self, kind: KindId, title: &str) -> Option<TriggerId> {
        let title = one_line(title);
        self.program.agents[kind].triggers.iter().copied().find(|&trigger| *self.title(trigger) == title)
    }

    /// Each trigger after the first `old` takes the place of the one with its title, if there is one.
    fn place_triggers(&mut self, kind: KindId, old: usize, revision: &mut Revision) {
        for new in self.program.agents[kind].triggers.split_off(old) {
            let title = self.title(new);
            let earlier =
                self.trigger_named(kind, &title).filter(|earlier| !revision.added.contains(earlier));
            let triggers = &mut self.program.agents[kind].triggers;
            match triggers.iter_mut().find(|known| Some(**known) == earlier) {
                Some(known) => *known = new,
                None => triggers.push(new),
            }
            earlier.into_iter().for_each(|earlier| self.discard(self.program.triggers[earlier].body));
            let verb = if earlier.is_some() { "Replaced" } else { "Defined" };
            let what = if self.program.triggers[new].name.is_some() {
                format!("recipe {title}")
            } else {
                format!("`{title}`")
            };
            revision.summary.push(format!("{verb} {what}{}.", self.within_kind(Some(kind))));
            revision.added.push(new);
            revision.retired.extend(earlier);
        }
    }

    fn place_rules(&mut self, old: usize, replaces: bool, revision: &mut Revision) {
        let new = self.program.rules.split_off(old);
        let heads: indexmap::IndexSet<_> = new
            .iter()
            .filter(|rule| self.program.schema.tables[rule.table].shape.is_some())
            .map(|rule| (rule.table, rule.owner))
            .collect();
        for (table, owner) in heads {
            let dropped = if replaces { self.drop_rules(table, owner) } else { 0 };
            let added = new.iter().filter(|rule| (rule.table, rule.owner) == (table, owner)).count();
            let instead = if replaces { format!(", in place of {dropped}") } else { String::new() };
            let name = &self.program.schema.tables[table].name;
            revision.summary.push(format!(
                "Added {} for {name}{}{instead}.",
                count(added, "rule"),
                self.within_kind(owner)
            ));
        }
        self.program.rules.extend(new);
    }

    fn drop_rules(&mut self, table: TableId, owner: Option<KindId>) -> usize {
        let before = self.program.rules.len();
        self.program.rules.retain(|rule| (rule.table, rule.owner) != (table, owner));
        before - self.program.rules.len()
    }

    /// Makes a function call the one that now has its name, so that its callers need not change.
    fn supersede(&mut self, name: &Name, old: FunctionId) {
        let owner = self.program.functions[old].owner;
        let definitions =
            &mut owner.map_or(&mut self.user, |kind| &mut self.members[kind].namespace).definitions;
        let Some((Definition::Functions(new), _)) = definitions.get(&name.text) else { return };
        let (new, declared) = (new[0], self.program.functions[old].span);
        if self.ontologies.iter().any(|ontology| ontology.contains(declared)) {
            self.ontologies.push(name.span);
        }
        let [before, after] = [old, new].map(|function| self.heading(function));
        if before != after {
            if let Some(call) = self.call_of(old) {
                self.error(
                    Code::Mismatch,
                    name.span,
                    format!("`{}` is in use, so it must stay `{before}`", name.text),
                )
                .here(format!("this is `{after}`"))
                .label(call, "it is called here")
                .help("to change both, edit the file and `:reload`");
            }
            return;
        }
        let function = &self.program.functions[old];
        let types = (0..self.signatures[old].type_parameters.len())
            .map(|index| Type::Base(Head::Parameter(index as u16)))
            .collect();
        let arguments = function.parameters.iter().map(|&local| self.read(local, name.span)).collect();
        let call =
            ExprKind::Call { function: new, types, arguments }.typed(function.result.clone(), name.span);
        self.program.functions[old].implementation = Implementation::Body(call);
    }

    /// Such as `fn(Int, Text) -> Bool`.
    fn heading(&self, id: FunctionId) -> String {
        let (function, signature) = (&self.program.functions[id], &self.signatures[id]);
        let show = |ty| self.program.schema.show(ty, &signature.type_parameters);
        let parameters: Vec<_> =
            function.parameters.iter().map(|&local| show(&self.program.locals[local].ty)).collect();
        let word = signature.kind.map_or(String::new(), |kind| format!("{kind:?}").to_lowercase());
        format!("{word}({}) -> {}", parameters.join(", "), show(&function.result))
    }

    /// Where other code calls a function, or one that it has replaced.
    fn call_of(&self, function: FunctionId) -> Option<Span> {
        let program = &self.program;
        let identity = |id: FunctionId| {
            (&program.functions[id].name, program.functions[id].owner, self.signatures[id].in_library)
        };
        let others = program
            .functions
            .iter()
            .filter(|(id, other)| identity(*id) != identity(function) && &*other.name != INPUT);
        let bodies = others.filter_map(|(_, other)| other.body()).map(Node::Expr);
        let rules = self.declared_and_learnt();
        let rules =
            rules.flat_map(|rule| rule.head.iter().map(Node::Expr).chain([Node::Condition(&rule.condition)]));
        let triggers =
            program.agents.values().iter().flat_map(|agent| &agent.triggers).filter_map(|&id| match &program
                .triggers[id]
                .cause
            {
                Cause::Condition { condition, .. } => Some(Node::Condition(condition)),
                _ => None,
            });
        let mut found = None;
        for code in bodies.chain(rules).chain(triggers) {
            code.walk(&mut |node| {
                if let Node::Expr(Expr { kind: ExprKind::Call { function: callee, .. }, span, .. }) = node {
                    found = found.or((identity(*callee) == identity(function)).then_some(*span));
                }
                found.is_none()
            });
        }
        found
    }

    /// Takes away a trigger of a kind, or the rules that it has declared for a relation.
    pub fn forget(&mut self, name: &str, kind: KindId) -> Option<Revision> {
        if let Some(id) = self.trigger_named(kind, name) {
            // It keeps its place, by which agendas know the others, as a timer that nothing sets.
            let trigger = &mut self.program.triggers[id];
            (trigger.cause, trigger.name) = (Cause::Timer { repeats: false }, None);
            let body = &mut self.program.functions[trigger.body];
            (body.name, body.implementation) = ("".into(), Implementation::Body(Expr::unit(body.span)));
            body.result = Type::UNIT;
            self.members[kind].namespace.definitions.shift_remove(name);
            self.unschedule(kind, id);
            let summary = vec![format!("Forgot {name}{}.", self.within_kind(Some(kind)))];
            return Some(Revision { retired: vec![id], summary, ..Revision::default() });
        }
        let owner = (kind != KindId::MAIN).then_some(kind);
        let dropped = self.drop_rules(self.relation_table(name)?, owner);
        let summary =
            vec![format!("Forgot {} for {name}{}.", count(dropped, "rule"), self.within_kind(owner))];
        (dropped > 0).then(|| Revision { summary, ..Revision::default() })
    }

    pub fn relation_table(&self, name: &str) -> Option<TableId> {
        let Definition::Shape(shape) = self.definition(name)? else { return None };
        Some(&self.program.schema.shapes[shape]).filter(|shape| shape.is_relation())?.table
    }
}
