//! What `stdlib/society.agent` cannot say itself: each agent's entry in the directories, the standing
//! of an acquaintance, and the forms of `Find` and `Delegates` that take a role or a condition.

use crate::check::Checker;
use crate::check::expressions::call::hidden_variable;
use crate::check::scope::{Definition, Introduced, bare_name, library_name};
use crate::ir::{Expr, ExprKind};
use crate::source::{Code, Span};
use crate::syntax::ast::{self, Name, Operator};
use crate::syntax::build;
use crate::types::*;
use crate::value::Value;

const STANDINGS: [&str; 4] = ["Subordinate", "Coworker", "Peer", "Superior"];

impl Checker {
    /// Tells the runtime where the directories are, once the library has declared them.
    pub(super) fn locate_directory(&mut self) -> Option<Directory> {
        let single = |name| match self.library.definitions.get(name)?.0 {
            Definition::Kind(kind) => self.members[kind].single,
            _ => None,
        };
        self.program.schema.directory = Some(Directory {
            name_server: single("NameServer")?,
            facilitator: single("Facilitator")?,
            departure: self.library_shape("AgentLeft")?,
        });
        self.program.schema.directory
    }

    fn call_society(&mut self, name: &str, arguments: Vec<Expr>, span: Span) -> Expr {
        let Some(Definition::Functions(functions)) = self.definition(&library_name(name)) else {
            return Expr::error(span);
        };
        let function = functions[0];
        self.unchecked.push(function);
        let result = self.program.functions[function].result.clone();
        ExprKind::Call { function, types: Vec::new(), arguments }.typed(result, span)
    }

    /// The step that lists an agent, if the program has directories.
    pub(super) fn enrolment(&mut self, kind: KindId) -> Option<Expr> {
        let directory = self.locate_directory().filter(|_| !self.body.in_library)?;
        let Kind { name, span, roles, is_federation, .. } = self.program.schema.kinds[kind].clone();
        let list = |items: Vec<Expr>, ty| ExprKind::List(items).typed(Type::list(ty), span);
        let roles = roles.iter().map(|&role| &self.program.schema.roles[role].name);
        let roles = roles.chain([&name]).map(|name| Expr::text(name, span)).collect();
        let abilities = self.abilities(&Type::Base(Head::Kind(kind))).into_iter();
        let abilities = abilities.map(|it| Expr::constant(Value::symbol(it), Type::TASK, span)).collect();
        let public = Expr::constant(Value::agent(directory.facilitator), Type::AGENT, span);
        let circles = match self.own_facilitator(span) {
            Some(itself) if is_federation => vec![public, itself],
            Some(facilitator) => vec![facilitator],
            None => vec![public],
        };
        let entry = vec![list(roles, Type::TEXT), list(abilities, Type::TASK), list(circles, Type::AGENT)];
        Some(self.call_society("Enrol", entry, span))
    }

    /// The step for `acquaintance other: Subordinate`.
    pub(super) fn regard(&mut self, other: Expr, standing: &Name) -> Expr {
        let span = standing.span;
        if !STANDINGS.contains(&&*standing.text) {
            self.error(Code::UnknownName, span, format!("unknown standing `{}`", standing.text))
                .help("an acquaintance is a `Subordinate`, a `Coworker`, a `Peer` or a `Superior`")
                .suggest(&standing.text, STANDINGS);
            return Expr::error(span);
        }
        if self.program.schema.directory.is_none() {
            return Expr::unit(span);
        }

        let variant =
            ast::ExprKind::Slot(build::entity(&library_name("Standing"), span).into(), standing.clone());
        let standing = self.infer(&ast::Expr { kind: variant, span }, None);
        self.call_society("Regard", vec![other, standing], span)
    }

    /// A call of the library's `Find` or `Delegates`, whose result has the type of what is sought.
    pub(in crate::check) fn search(
        &mut self,
        callee: &ast::Expr,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Option<Expr> {
        let name = &callee.entity()?.text;
        let is_ours = self.program.schema.directory.is_some() && self.is_from_library(name);
        let (sought, condition) = arguments.split_first().filter(|_| is_ours)?;
        let found = match bare_name(name) {
            "Find" => return Some(self.find(sought, condition, span)),
            "Delegates" if condition.is_empty() && self.agent_type(sought).is_none() => {
                match self.infer(sought, sought.entity().map(|_| Type::TASK).as_ref()) {
                    ability if ability.ty.head() == Head::Task => {
                        self.call_society("Find", vec![ability], span)
                    }
                    agents if agents.ty.head() == Head::List && agents.ty.argument(0).is_agent() => agents,
                    other => self.conform(other, &Type::list(Type::AGENT), None),
                }
            }
            "Delegates" => self.find(sought, condition, span),
            _ => return None,
        };
        let tiers = Type::list(found.ty.clone());
        Some(self.call_society("Delegates", vec![found], span).cast(tiers))
    }

    /// `Find([candidate:] sought, condition…)`.
    fn find(&mut self, sought: &ast::Expr, condition: &[ast::Expr], span: Span) -> Expr {
        let (candidate, sought) = match &sought.kind {
            ast::ExprKind::Labelled(name, sought) => (name.clone(), &**sought),
            _ => (hidden_variable("candidate", span).0, sought),
        };
        let candidates = match self.agent_type(sought) {
            Some(ty) => {
                let role = Expr::text(&self.show(&ty), span);
                self.call_society("FindPlayers", vec![role], span).cast(Type::list(ty))
            }
            None => {
                let errors = self.diagnostics.len();
                let ability = self.expect(sought, &Type::TASK, None);
                if ability.ty.is_error() && condition.first().is_some_and(ast::Expr::is_closure) {
                    self.help_since(
                        errors,
                        "`Find` finds agents; for an item of a list, write `First(items, test)`",
                    );
                    return ability;
                }
                self.help_since(errors, "agents are found by a role, a kind of agent, a task or an action");
                self.call_society("Find", vec![ability], span)
            }
        };
        if condition.is_empty() { candidates } else { self.poll(candidates, candidate, condition, span) }
    }

    /// The kind or the role that this names, which may be a protocol's, as in `Haggle.Seller`.
    fn agent_type(&self, sought: &ast::Expr) -> Option<Type> {
        let name = match &sought.kind {
            ast::ExprKind::Slot(protocol, role) => protocol.entity()?.qualify(role),
            _ => sought.entity()?.clone(),
        };
        self.note_lookup(&name);
        let (head, _) = self.type_head(&name.text)?;
        matches!(head, Head::Role(_) | Head::Kind(_)).then_some(Type::Base(head))
    }

    /// `ThoseWhoAgree(candidates, [start c.query(exists (condition)) for c in candidates])`.
    fn poll(&mut self, candidates: Expr, candidate: Name, condition: &[ast::Expr], span: Span) -> Expr {
        use ast::ExprKind::*;
        let node = |kind| ast::Expr { kind, span };
        let (name, list) = hidden_variable("candidates", span);
        let question = node(Exists(node(Tuple(condition.to_vec())).into()));
        let query = Slot(node(Variable(candidate.clone())).into(), Name { text: "query".into(), span });
        let polls = node(Comprehension {
            key: None,
            item: node(Start(node(Call(node(query).into(), vec![question])).into())).into(),
            condition: vec![ast::Expr::binary(Operator::In, node(Variable(candidate)), list)],
        });
        self.scoped(|this| {
            let ty = candidates.ty.clone();
            let local = this.introduce(&name, ty.clone(), Introduced::Fixed);
            let arguments = vec![this.read(local, span), this.infer(&polls, None)];
            this.call_society("ThoseWhoAgree", arguments, span).cast(ty).after([candidates.bind(local)])
        })
    }
}
