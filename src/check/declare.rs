//! The passes over declarations: first every name, then every signature, then every body.

use std::rc::Rc;

use super::scope::Definition;
use super::{Checker, Meaning};
use crate::source::{Code, Span};
use crate::syntax::ast::{Declaration, Statement, StatementKind};
use crate::types::*;

/// The declarations of some files, with the ids that their names were given.
#[derive(Default)]
pub struct Declared {
    pub enums: Vec<(EnumId, Rc<Declaration>)>,
    /// Concepts, actions and relations.
    pub shapes: Vec<(ShapeId, Rc<Declaration>)>,
    pub roles: Vec<(RoleId, Rc<Declaration>)>,
    pub protocols: Vec<(ProtocolId, Rc<Declaration>)>,
    pub agents: Vec<(KindId, Rc<Declaration>)>,
    pub functions: Vec<FunctionId>,
    pub processes: Vec<(ProcessId, Rc<Declaration>)>,
    pub inputs: Vec<(Option<KindId>, Rc<Declaration>)>,
    pub rules: Vec<(Option<KindId>, Rc<Declaration>)>,
}

impl Checker {
    pub(super) fn declare(&mut self, statements: &[Statement]) -> Declared {
        let mut declared = Declared::default();
        for statement in statements {
            match &statement.kind {
                StatementKind::Declaration(declaration) => {
                    self.declare_one(declaration, statement.span, &mut declared)
                }
                StatementKind::Error => self.lose_names(statement.span),
                StatementKind::Let { pattern, .. } => {
                    self.members[KindId::MAIN]
                        .script_names
                        .extend(pattern.variable().map(|name| name.text.clone()));
                }
                _ => {}
            }
        }
        declared
    }

    fn declare_one(&mut self, declaration: &Rc<Declaration>, span: Span, declared: &mut Declared) {
        match &**declaration {
            // The driver has put the imported statements before these.
            Declaration::Import(_) => {}
            Declaration::Process(name, binding) => declared
                .processes
                .extend(self.declare_process(name, binding).map(|id| (id, declaration.clone()))),
            Declaration::Input { .. } => declared.inputs.push((self.body.owner, declaration.clone())),
            Declaration::Test(..) | Declaration::Stub(_) | Declaration::Invariant(_) => {}
            Declaration::Ontology(name, block) => {
                self.note(name, Meaning::Other("ontology", name.span));
                self.ontologies.push(span);
                for statement in &block.statements {
                    match &statement.kind {
                        StatementKind::Declaration(inner) if belongs_in_ontology(inner) => {
                            self.declare_one(inner, statement.span, declared);
                        }
                        StatementKind::Error => self.lose_names(statement.span),
                        _ => self.misplaced(
                            statement.span,
                            "an ontology holds only declarations of terms and rules",
                        ),
                    }
                }
            }
            Declaration::Enum { name, parameters, variants } => {
                let id = self.declare_enum(name, parameters.len(), variants);
                declared.enums.push((id, declaration.clone()));
            }
            Declaration::Concept(concept) => {
                let kind = if concept.is_action {
                    ShapeKind::Action { answer: Type::UNIT }
                } else {
                    ShapeKind::Concept
                };
                declared.shapes.push((self.declare_shape(&concept.name, kind), declaration.clone()));
            }
            Declaration::Relation { name, .. } => {
                declared.shapes.push((self.declare_shape(name, ShapeKind::Relation), declaration.clone()));
            }
            Declaration::Individuals(names) => {
                for name in names {
                    self.declare_shape(name, ShapeKind::Individual);
                }
            }
            Declaration::Rule(_) => declared.rules.push((self.body.owner, declaration.clone())),
            Declaration::Const { .. } | Declaration::Function(_) => {
                declared.functions.push(self.declare_function(declaration))
            }
            Declaration::Role { name, .. } => {
                declared.roles.push((self.declare_role(name), declaration.clone()))
            }
            Declaration::Protocol(protocol) => {
                declared.protocols.push((self.declare_protocol(protocol), declaration.clone()))
            }
            Declaration::Agent(agent) => {
                let single = agent.parameters.is_none() && agent.federation.is_none();
                let kind = self.declare_kind(&agent.name.text, agent.name.span, single);
                self.program.schema.kinds[kind].is_federation = agent.is_federation;
                self.program.schema.has_federations |= agent.is_federation;
                self.add_definition(&agent.name, Definition::Kind(kind));
                declared.agents.push((kind, declaration.clone()));
                self.in_body(Some(kind), self.body.in_library, |this| {
                    this.declare_members(kind, &agent.body.statements, declared)
                });
            }
            Declaration::Trigger(_) | Declaration::Acquaintance { .. } => {
                self.misplaced(span, "this belongs inside an agent")
            }
        }
    }

    pub(super) fn declare_members(
        &mut self,
        kind: KindId,
        statements: &[Statement],
        declared: &mut Declared,
    ) {
        for statement in statements {
            self.note_scope(statement.span, None);
            match &statement.kind {
                StatementKind::Declaration(declaration) => match &**declaration {
                    Declaration::Function(_) | Declaration::Const { .. } | Declaration::Rule(_) => {
                        self.declare_one(declaration, statement.span, declared);
                    }
                    Declaration::Trigger(trigger) => {
                        if let Some(name) = &trigger.name {
                            self.add_definition(name, Definition::Triggered);
                            self.declare_task(name);
                        }
                    }
                    Declaration::Process(..) | Declaration::Input { .. } => {
                        self.declare_one(declaration, statement.span, declared)
                    }
                    Declaration::Acquaintance { .. } | Declaration::Invariant(_) => {}
                    _ => {
                        self.misplaced(statement.span, "this declaration belongs outside the agent");
                        self.help_since(
                            self.diagnostics.len() - 1,
                            "all agents share their terms; facts and rules can still be this agent's own",
                        );
                    }
                },
                StatementKind::Error => {
                    self.members[kind].incomplete = true;
                    self.lose_names(statement.span);
                }
                _ => {}
            }
        }
    }

    pub(super) fn define(&mut self, declared: Declared) {
        for (id, declaration) in &declared.enums {
            self.define_enum(*id, declaration);
        }
        self.define_shapes(&declared.shapes);
        for (protocol, declaration) in &declared.protocols {
            self.define_protocol(*protocol, declaration);
        }
        for (role, declaration) in &declared.roles {
            self.define_role(*role, declaration);
        }
        let agents = || {
            declared.agents.iter().filter_map(|(kind, declaration)| match &**declaration {
                Declaration::Agent(agent) => Some((*kind, agent)),
                _ => None,
            })
        };
        agents().for_each(|(kind, agent)| self.define_kind(kind, agent));
        declared.functions.iter().for_each(|&function| self.define_signature(function));
        self.define_productions(&declared.functions);
        agents().for_each(|(kind, agent)| self.define_handlers(kind, agent));
        // Vars come before bodies, which need their inferred types.
        agents().for_each(|(kind, agent)| self.check_init(kind, agent));
        agents().for_each(|(kind, agent)| self.check_participants(kind, agent));
        self.define_outside(&declared);
        self.check_productions(&declared.functions);
        agents().for_each(|(kind, agent)| self.check_triggers(kind, agent));
        agents().for_each(|(kind, agent)| self.check_loads(kind, agent));
        for (shape, declaration) in &declared.shapes {
            self.check_constraints(*shape, declaration);
        }
        for (owner, declaration) in &declared.rules {
            if let Declaration::Rule(rule) = &**declaration {
                let checked = self.in_body(*owner, self.body.in_library, |this| this.checked_rule(rule));
                self.program.rules.extend(checked);
            }
        }
        if !self.body.in_library {
            self.unchecked.extend(declared.functions);
        }
    }

    /// Reports a statement that cannot stand where it does.
    pub(super) fn misplaced(&mut self, span: Span, message: &str) {
        self.error(Code::Misplaced, span, message);
        self.lose_names(span);
    }

    pub(super) fn lose_names(&mut self, span: Span) {
        let words =
            self.sources.text(span).split(|character: char| !character.is_alphanumeric() && character != '_');
        self.lost_names.extend(words.map(Rc::from));
    }
}

fn belongs_in_ontology(declaration: &Declaration) -> bool {
    use Declaration::*;
    matches!(
        declaration,
        Enum { .. }
            | Concept(_)
            | Relation { .. }
            | Individuals(_)
            | Rule(_)
            | Const { .. }
            | Function(_)
            | Role { .. }
            | Protocol(_)
    )
}

pub(super) fn declarations(statements: &[Statement]) -> impl Iterator<Item = (&Declaration, Span)> {
    statements.iter().filter_map(|statement| Some((declaration(statement)?, statement.span)))
}

pub(super) fn declaration(statement: &Statement) -> Option<&Declaration> {
    if let StatementKind::Declaration(declaration) = &statement.kind { Some(declaration) } else { None }
}
