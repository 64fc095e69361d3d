//! What names mean: the namespaces of declarations, and the locals of the body being checked.

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexMap;

use super::Checker;
use super::foreign::familiar_name;
use crate::ir::{Expr, ExprKind, Local};
use crate::source::{Code, Diagnostic, File, Span};
use crate::syntax::ast::{self, Name};
use crate::types::*;
use crate::value::{Scope, Value};

const OF_LIBRARY: &str = " of the library";
const OF_PROGRAM: &str = " of the program";

/// A name without the words that say where it is from.
pub fn bare_name(name: &str) -> &str {
    name.strip_suffix(OF_LIBRARY).or(name.strip_suffix(OF_PROGRAM)).unwrap_or(name)
}

/// A way to write a name of the library that no declaration hides.
pub fn library_name(name: &str) -> Rc<str> {
    format!("{name}{OF_LIBRARY}").into()
}

/// The built-in type, even if an ontology has a term of the same name.
pub fn library_type(name: &str, arguments: Vec<ast::Type>, span: Span) -> ast::Type {
    ast::Type { kind: ast::TypeKind::Named(Name { text: library_name(name), span }, arguments), span }
}

#[derive(Clone, Debug)]
pub enum Definition {
    /// Only the library overloads a name.
    Functions(Vec<FunctionId>),
    Const(FunctionId),
    /// A concept, an action, a relation or an individual.
    Shape(ShapeId),
    Enum(EnumId),
    Kind(KindId),
    Role(RoleId),
    Protocol(ProtocolId),
    Process(ProcessId),
    /// A recipe that its trigger starts.
    Triggered,
}

#[derive(Clone, Default)]
pub struct Namespace {
    pub definitions: IndexMap<Rc<str>, (Definition, Span)>,
    /// Variants are apart, since two enums may share one and a concept may have its name.
    pub variants: IndexMap<Rc<str>, Vec<ShapeId>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Introduced {
    Fixed,
    Mutable,
    /// By `=` or `in` in a condition. If nothing uses it, it is a misspelt name.
    OnTrial,
    /// A fixed, optional variable once more, where a test has shown that its value is there.
    Present,
}

#[derive(Clone)]
pub struct Binding {
    pub local: LocalId,
    pub introduced: Introduced,
    shadowed: Option<usize>,
}

/// Where `return` goes.
#[derive(Clone)]
pub struct Return {
    pub label: LabelId,
    pub ty: Type,
    /// The declaration that sets the type.
    pub origin: Option<Span>,
}

/// The state of the body being checked.
#[derive(Clone, Default)]
pub struct Body {
    pub in_library: bool,
    pub owner: Option<KindId>,
    pub type_parameters: Vec<Rc<str>>,
    pub bindings: Vec<Binding>,
    by_name: HashMap<Rc<str>, usize>,
    pub flow: Flow,
    /// In code that runs in another agent: the agent's own values that it needs, and their copies.
    pub copies: Option<Vec<(LocalId, Expr)>>,
    /// The failure that the enclosing `on failure` has taken.
    pub handling: Option<LocalId>,
    /// How many deferred blocks enclose this code.
    pub cleanups: u32,
    /// In a request's handler, the action that it answers.
    pub answers: Option<ShapeId>,
    /// In the handler of a message that opens a conversation.
    pub handles: Option<super::protocols::participant::Handling>,
    /// The labels of code that runs only after one of these moves in a conversation.
    pub hearings: HashMap<LabelId, (LocalId, Performatives)>,
    /// Whether this is an `fn` that declares no result.
    pub lacks_result: bool,
    /// The latest `if` whose first branch never reaches its end.
    pub last_exit: Option<Span>,
    /// The `Int` literals that count as `Real`s, while the calls around them are checked a second time.
    pub real_seeds: Vec<Span>,
    /// Whether this is a test or a stub.
    pub is_test: bool,
    /// How many `not`s enclose this code.
    pub negations: u32,
    /// The warning for each variable that looks like a slip unless something uses it.
    pub strays: HashMap<LocalId, Diagnostic>,
    /// Kept while checking code that also becomes a value, and whether that is under a `'`.
    pub quoting: Option<super::constructions::quote::Quoting>,
    pub is_quoted: bool,
    /// Within a condition that is kept up to date, or the head of a rule.
    pub is_standing: bool,
    /// In a construction that is being executed.
    pub is_executed: bool,
    /// There, the only vars of the agent that a name can mean.
    pub exposed_vars: Vec<String>,
    /// There, the number of bindings from around the `^2`, unless one is a world `w`. Without such a
    /// world, a `t` among them has nothing to do with `@wt`.
    pub incidental: Option<usize>,
    /// In a rule that is being learnt, the values that its text calls by number.
    pub embedded: Vec<(Value, Type)>,
    /// The variables of quantifiers that a goal is to introduce, each with the number of bindings outside it.
    pub awaited: Vec<(Rc<str>, usize)>,
    /// Directly under a quantifier, where only those can be introduced.
    pub is_quantified: bool,
}

/// What control can reach from here. A closure and a deferred block each start afresh.
#[derive(Clone, Default)]
pub struct Flow {
    pub returns: Option<Return>,
    /// The labels for `break` and `continue`, and whether a `break` was seen.
    pub loops: Vec<(LabelId, LabelId, bool)>,
    /// Bindings below this one belong to code outside the enclosing closure.
    pub closure_floor: usize,
}

impl Checker {
    /// The namespaces that the current body sees, innermost first.
    pub(super) fn namespaces(&self) -> impl Iterator<Item = &Namespace> {
        let members = self.body.owner.map(|kind| &self.members[kind].namespace);
        let user = (!self.body.in_library).then_some(&self.user);
        members
            .into_iter()
            .chain(user)
            .chain([&self.library])
            .chain(self.body.in_library.then_some(&self.internal))
    }

    /// Hides the names that a file of the library declares from all but the library.
    pub fn conceal(&mut self, file: &File) {
        let is_own = |span: Span| (file.base..file.base + file.text.len() as u32).contains(&span.start);
        let Namespace { definitions, variants } = &mut self.library;
        self.internal.definitions.extend(definitions.extract_if(.., |_, (_, span)| is_own(*span)));
        for (name, shapes) in variants.iter_mut() {
            for own in shapes.extract_if(.., |shape| is_own(self.program.schema.shapes[*shape].span)) {
                self.internal.variants.entry(name.clone()).or_default().push(own);
            }
        }
        variants.retain(|_, shapes| !shapes.is_empty());
    }

    pub(super) fn definition(&self, name: &str) -> Option<Definition> {
        self.namespaces_for(name)
            .find_map(|namespace| namespace.definitions.get(bare_name(name)))
            .map(|(found, _)| found.clone())
    }

    /// The namespaces to look a name up in. In the text of a construction, a name says where it is from.
    pub(super) fn namespaces_for(&self, name: &str) -> impl Iterator<Item = &Namespace> {
        let outermost = if name.ends_with(OF_LIBRARY) {
            1
        } else if name.ends_with(OF_PROGRAM) {
            2
        } else {
            3
        };
        let all = usize::from(self.body.owner.is_some()) + usize::from(!self.body.in_library) + 1;
        self.namespaces().skip(all.saturating_sub(outermost))
    }

    pub(super) fn home_of(&self, name: &str) -> Option<&Namespace> {
        self.namespaces_for(name).find(|it| {
            it.definitions.contains_key(bare_name(name)) || it.variants.contains_key(bare_name(name))
        })
    }

    pub(super) fn is_from_library(&self, name: &str) -> bool {
        self.home_of(name).is_none_or(|home| std::ptr::eq(home, &self.library))
    }

    /// The trivialization of a name.
    pub(super) fn entity_value(&self, name: &str) -> Value {
        let home = self.home_of(name).filter(|_| !self.is_from_library(name));
        let scope =
            match home.map(|home| (std::ptr::eq(home, &self.user), home.definitions.get(bare_name(name)))) {
                None => Scope::Library,
                Some((false, _)) => Scope::Agent,
                Some((_, Some((Definition::Functions(_) | Definition::Const(_), span))))
                    if !self.ontologies.iter().any(|it| it.contains(*span)) =>
                {
                    Scope::Program
                }
                Some(_) => Scope::Ontology,
            };
        Value::entity(bare_name(name), scope)
    }

    /// The locals that a name can reach, innermost first.
    pub(super) fn visible_locals(&self) -> impl Iterator<Item = LocalId> {
        let bindings = self.body.bindings.iter().enumerate().rev();
        bindings
            .filter(|(at, binding)| self.binding(&self.program.locals[binding.local].name) == Some(*at))
            .map(|(_, binding)| binding.local)
    }

    pub(super) fn shape_named(&self, name: &Name) -> Option<ShapeId> {
        if let Some(Definition::Shape(shape)) = self.definition_of(name) { Some(shape) } else { None }
    }

    pub(super) fn library_shape(&self, name: &str) -> Option<ShapeId> {
        if let Some((Definition::Shape(shape), _)) = self.library.definitions.get(name) {
            Some(*shape)
        } else {
            None
        }
    }

    pub(super) fn namespace_mut(&mut self) -> &mut Namespace {
        match self.body.owner {
            Some(kind) => &mut self.members[kind].namespace,
            None if self.body.in_library => &mut self.library,
            None => &mut self.user,
        }
    }

    pub(super) fn add_definition(&mut self, name: &Name, definition: Definition) {
        let in_library = self.body.in_library;
        let definitions = &mut self.namespace_mut().definitions;
        match (definitions.get_mut(&name.text), definition) {
            (Some((Definition::Functions(overloads), _)), Definition::Functions(more)) if in_library => {
                overloads.extend(more)
            }
            (Some(&mut (_, first)), _) => self.duplicate(name, first),
            (None, definition) => drop(definitions.insert(name.text.clone(), (definition, name.span))),
        }
    }

    pub(super) fn duplicate(&mut self, name: &Name, first: Span) {
        self.error(Code::Duplicate, name.span, format!("`{}` is declared twice", name.text))
            .here("declared again here")
            .label(first, "first declared here");
    }

    /// Checks something in a body of its own, and comes back to the current one.
    pub(super) fn in_body<T>(
        &mut self,
        owner: Option<KindId>,
        in_library: bool,
        check: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.body, Body { owner, in_library, ..Body::default() });
        let checked = self.scoped(check);
        self.body = outer;
        checked
    }

    /// Checks something that control cannot jump out of.
    pub(super) fn enclosed<T>(&mut self, closure_floor: usize, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.body.flow, Flow { closure_floor, ..Flow::default() });
        let checked = self.scoped(check);
        self.body.flow = outer;
        checked
    }

    pub(super) fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let floor = self.body.bindings.len();
        let checked = check(self);
        for (local, introduced) in self.unbind(floor) {
            self.lints.extend(self.body.strays.remove(&local));
            if introduced == Introduced::OnTrial {
                let Local { name, span, .. } = self.program.locals[local].clone();
                self.unknown_variable(&Name { text: name, span });
            }
        }
        checked
    }

    /// Takes the bindings from `floor` up out of scope, and gives them in their order.
    pub(super) fn unbind(&mut self, floor: usize) -> Vec<(LocalId, Introduced)> {
        let bindings = self.body.bindings.split_off(floor);
        for binding in bindings.iter().rev() {
            let name = &self.program.locals[binding.local].name;
            match binding.shadowed {
                Some(outer) => self.body.by_name.insert(name.clone(), outer),
                None => self.body.by_name.remove(name),
            };
        }
        bindings.into_iter().map(|binding| (binding.local, binding.introduced)).collect()
    }

    /// A local that no name refers to.
    pub(super) fn temporary(&mut self, ty: Type, span: Span) -> LocalId {
        self.program.locals.push(Local { name: "_".into(), ty, span })
    }

    /// Evaluates an expression once, as one of `steps`, and gives a cheap way to read its value.
    pub(super) fn hold(&mut self, value: Expr, steps: &mut Vec<Expr>) -> Expr {
        if value.as_constant().is_some() {
            return value;
        }
        let (local, span) = (self.temporary(value.ty.clone(), value.span), value.span);
        steps.push(value.bind(local));
        self.read(local, span)
    }

    pub(super) fn introduce(&mut self, name: &Name, ty: Type, introduced: Introduced) -> LocalId {
        let local = self.program.locals.push(Local { name: name.text.clone(), ty, span: name.span });
        self.bind(local, introduced);
        local
    }

    pub(super) fn bind(&mut self, local: LocalId, introduced: Introduced) {
        let name = self.program.locals[local].name.clone();
        self.note_type_parameters(self.program.locals[local].span);
        if &*name != "_" {
            let shadowed = self.body.by_name.insert(name, self.body.bindings.len());
            self.body.bindings.push(Binding { local, introduced, shadowed });
        }
    }

    /// The position of a local among the bindings.
    pub(super) fn binding(&self, name: &str) -> Option<usize> {
        self.body.by_name.get(name).copied()
    }

    pub(super) fn read(&self, local: LocalId, span: Span) -> Expr {
        ExprKind::Local(local).typed(self.program.locals[local].ty.clone(), span)
    }

    pub(super) fn label(&mut self) -> LabelId {
        self.labels += 1;
        LabelId(self.labels)
    }

    pub(super) fn agent_var(&self, name: &str) -> Option<VarId> {
        let is_hidden = self.body.is_executed && !self.body.exposed_vars.iter().any(|it| it == name);
        self.members[self.body.owner?].vars.get(name).copied().filter(|_| !is_hidden)
    }

    pub(super) fn unknown_variable(&mut self, name: &Name) -> Expr {
        let known = |this: &Checker| {
            let vars = this.body.owner.into_iter().flat_map(|kind| this.members[kind].vars.keys());
            let same_but_for_case =
                this.entity_names().filter(|entity| entity.eq_ignore_ascii_case(&name.text));
            this.body.by_name.keys().chain(vars).chain(same_but_for_case).cloned().collect()
        };
        let in_script = self.members[KindId::MAIN].script_names.contains(&name.text)
            && self.body.owner != Some(KindId::MAIN);
        let help = match &*name.text {
            _ if in_script => {
                Some("a `let` of the main script is its own; declare a `const` to share a value".into())
            }
            command @ ("help" | "quit") if self.live.is_some() => {
                Some(format!("at the prompt, write `:{command}`"))
            }
            _ => None,
        };
        self.unknown(name, "variable", &known, help)
    }

    pub(super) fn unknown_entity(&mut self, name: &Name, what: &str) -> Expr {
        let known = |this: &Checker| {
            this.entity_names().cloned().chain(BUILT_IN.iter().map(|built_in| built_in.0.into())).collect()
        };
        let owner =
            self.members.iter().find(|(_, members)| members.namespace.definitions.contains_key(&name.text));
        let help = owner.map(|(kind, _)| {
            format!(
                "it belongs to `{}`, and only that agent can use it",
                self.program.schema.kinds[kind].name
            )
        });
        let is_variant = what == "type" && self.namespaces().any(|it| it.variants.contains_key(&name.text));
        let help = help.or(is_variant.then(|| {
            format!(
                "`{0}` is a variant, whose type is its enum; as a pattern, write `{0}(x)` or `{0}`",
                name.text
            )
        }));
        self.unknown(name, what, &known, help)
    }

    fn entity_names(&self) -> impl Iterator<Item = &Rc<str>> {
        self.namespaces().flat_map(|namespace| namespace.definitions.keys().chain(namespace.variants.keys()))
    }

    fn unknown(
        &mut self,
        name: &Name,
        what: &str,
        known: &dyn Fn(&Checker) -> Vec<Rc<str>>,
        help: Option<String>,
    ) -> Expr {
        /// A suggestion compares a name with every other, so only the first errors get one.
        const MAX_SUGGESTIONS: usize = 100;
        let may_be_imported = self.lacks_import && name.text.starts_with(char::is_uppercase);
        if !self.lost_names.contains(&name.text) && !may_be_imported {
            let mut known = if self.diagnostics.len() < MAX_SUGGESTIONS { known(self) } else { Vec::new() };
            known.extend(["True", "False", "None"].map(Rc::from));
            let diagnostic =
                self.error(Code::UnknownName, name.span, format!("unknown {what} `{}`", name.text));
            diagnostic.here("not declared").suggest(&name.text, known.iter().map(|name| &**name));
            if let Some(better) = help.or(familiar_name(&name.text).map(String::from)) {
                diagnostic.help(better).fix = None;
            }
        }
        Expr::error(name.span)
    }
}
