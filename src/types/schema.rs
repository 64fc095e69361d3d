//! What a program declares, as the checker, the compiler and the runtime all see it.

use std::rc::Rc;

use super::{
    AgentId, BUILT_IN, EnumId, Head, IdVec, KindId, Protocol, ProtocolId, Repr, RoleId, ShapeId, TableId,
    Type,
};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Schema {
    pub shapes: IdVec<ShapeId, Shape>,
    pub enums: IdVec<EnumId, Enum>,
    pub kinds: IdVec<KindId, Kind>,
    pub roles: IdVec<RoleId, Role>,
    pub protocols: IdVec<ProtocolId, Protocol>,
    pub tables: IdVec<TableId, Table>,
    /// `None` in a program that looks nobody up.
    pub directory: Option<Directory>,
    pub has_federations: bool,
}

/// Anything that names a value or builds one out of slots.
#[derive(Clone, Debug)]
pub struct Shape {
    pub name: Rc<str>,
    pub span: Span,
    pub kind: ShapeKind,
    pub parent: Option<ShapeId>,
    /// Inherited slots come first, so a slot has one position throughout a hierarchy.
    pub slots: Vec<Slot>,
    /// The table of an agent's own facts. A whole hierarchy shares one.
    pub table: Option<TableId>,
    /// The table of what other agents have told it.
    pub mirror: Option<TableId>,
    /// For a relation: whether its last slot is a value that the others, its key, determine.
    pub has_value: bool,
}

#[derive(Clone, Debug)]
pub enum ShapeKind {
    Tuple,
    Construction,
    Rule,
    Type,
    /// An object that only TIL-Script has.
    Script,
    Concept,
    Action {
        answer: Type,
    },
    Relation,
    Variant(EnumId),
    Individual,
    Task,
}

#[derive(Clone, Debug)]
pub struct Slot {
    pub name: Rc<str>,
    pub ty: Type,
    pub key: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Enum {
    pub name: Rc<str>,
    pub span: Span,
    pub parameters: usize,
    pub variants: Vec<ShapeId>,
    pub has_payloads: bool,
}

#[derive(Clone, Debug)]
pub struct Kind {
    pub name: Rc<str>,
    pub span: Span,
    /// Whether it is one agent that starts with the program.
    pub single: bool,
    pub parameters: Vec<Slot>,
    pub roles: Vec<RoleId>,
    /// Whether each agent of it is the facilitator of a federation.
    pub is_federation: bool,
    /// For a member, the kind of its facilitator, which is then its last parameter.
    pub federation: Option<KindId>,
}

/// The library's agents that list the others.
#[derive(Clone, Copy, Debug)]
pub struct Directory {
    pub name_server: AgentId,
    pub facilitator: AgentId,
    /// The message which tells them that an agent stops.
    pub departure: ShapeId,
}

/// The rule of borders, for two agents or two kinds. Each comes with its facilitator, if it is a member.
pub fn may_talk<T: Copy + Eq>((one, ones): (T, Option<T>), (other, others): (T, Option<T>)) -> bool {
    ones == others || ones == Some(other) || others == Some(one)
}

#[derive(Clone, Debug)]
pub struct Role {
    pub name: Rc<str>,
    pub span: Span,
}

/// The layout of a table of facts.
///
/// A row is `width` cells: a relation's arguments, or a concept's one record; a mirror adds the
/// sender. Columns past the cells name the slots of the record in the first cell.
#[derive(Clone, Debug)]
pub struct Table {
    pub name: Rc<str>,
    /// The relation, or the root concept. `None` for a table that the compiler made.
    pub shape: Option<ShapeId>,
    pub holds_records: bool,
    pub width: usize,
    /// One bit for each column that tells facts apart.
    pub key: u64,
    pub history: Option<History>,
}

#[derive(Clone, Copy, Debug)]
pub struct History {
    /// Its rows are a fact's cells, since when it held, and until when.
    pub table: TableId,
    /// How far back it reaches, in microseconds.
    pub span: i64,
}

impl Table {
    /// The most slots that a relation has, and the furthest slot that a key reaches.
    pub const MAX_WIDTH: usize = 60;

    /// A table that the compiler makes for its own ends.
    pub fn hidden(name: Rc<str>, width: usize, key: u64) -> Table {
        Table { name, shape: None, holds_records: false, width, key, history: None }
    }
}

impl Shape {
    pub fn new(name: Rc<str>, span: Span, kind: ShapeKind) -> Shape {
        Shape {
            name,
            span,
            kind,
            parent: None,
            slots: Vec::new(),
            table: None,
            mirror: None,
            has_value: false,
        }
    }

    pub fn slot(&self, name: &str) -> Option<usize> {
        self.slots.iter().position(|slot| &*slot.name == name)
    }

    pub fn keys(&self) -> impl Iterator<Item = usize> {
        self.slots.iter().enumerate().filter(|(_, slot)| slot.key).map(|(index, _)| index)
    }

    /// How many arguments a relation is applied to.
    pub fn arity(&self) -> usize {
        self.slots.len() - usize::from(self.has_value)
    }

    pub fn is_relation(&self) -> bool {
        matches!(self.kind, ShapeKind::Relation)
    }
}

impl Kind {
    /// The parameters that tell its agents apart.
    pub fn keys(&self) -> impl Iterator<Item = &Slot> {
        self.parameters.iter().filter(|parameter| parameter.key)
    }

    /// Whether a member can be named by its key, as in `Probe(1)`.
    pub fn is_keyed(&self) -> bool {
        self.parameters.iter().any(|parameter| parameter.key)
    }
}

impl Default for Schema {
    fn default() -> Schema {
        let mut shapes = IdVec::default();
        shapes.push(Shape::new("".into(), Span::default(), ShapeKind::Tuple));
        let constructions =
            ["Variable", "Entity", "Trivialization", "Composition", "Closure", "Execution", "Plain"]
                .map(|name| (name, ShapeKind::Construction));
        for (name, kind) in
            constructions.into_iter().chain([("Rule", ShapeKind::Rule), ("Type", ShapeKind::Type)])
        {
            shapes.push(Shape::new(name.into(), Span::default(), kind));
        }
        for name in ["Type", "Symbol", "Function", "EmptyList", "Struct", "Former"] {
            shapes.push(Shape::new(name.into(), Span::default(), ShapeKind::Script));
        }
        shapes.push(Shape::new("Bid".into(), Span::default(), ShapeKind::Tuple));
        let (enums, kinds, roles, protocols, tables) = Default::default();
        Schema { shapes, enums, kinds, roles, protocols, tables, directory: None, has_federations: false }
    }
}

impl Schema {
    pub fn is_directory(&self, agent: AgentId) -> bool {
        self.directory.is_some_and(|it| agent == it.name_server || agent == it.facilitator)
    }

    /// The shape, then its parent, and so on up to the root.
    pub fn lineage(&self, shape: ShapeId) -> impl Iterator<Item = ShapeId> {
        std::iter::successors(Some(shape), |&shape| self.shapes[shape].parent)
    }

    #[inline]
    pub fn descends(&self, shape: ShapeId, ancestor: ShapeId) -> bool {
        shape == ancestor || self.lineage(shape).any(|shape| shape == ancestor)
    }

    /// The protocol that messages call by this name. The program's own goes before the library's.
    pub fn protocol_named(&self, wire_name: &str) -> Option<ProtocolId> {
        let is_it = |protocol: &Protocol| protocol.wire_name.eq_ignore_ascii_case(wire_name);
        self.protocols.ids().rfind(|&id| is_it(&self.protocols[id]))
    }

    /// `parameters` tells how the enclosing generic function holds its type variables.
    pub fn repr(&self, ty: &Type, parameters: &[Repr]) -> Repr {
        match ty.head() {
            Head::Unit | Head::Never => Repr::Unit,
            Head::Bool => Repr::Bool,
            Head::Int | Head::Conversation(..) => Repr::Int,
            Head::Real => Repr::Real,
            Head::Duration => Repr::Duration,
            Head::Time => Repr::Time,
            Head::Task | Head::Relation => Repr::Symbol,
            Head::Enum(id) if !self.enums[id].has_payloads => Repr::Symbol,
            Head::Agent | Head::Kind(_) | Head::Role(_) => Repr::Agent,
            Head::Group => Repr::Group,
            Head::World => Repr::World,
            Head::Parameter(index) => parameters.get(index as usize).copied().unwrap_or(Repr::Boxed),
            _ => Repr::Boxed,
        }
    }

    /// A type as programs write it. `parameters` names the type variables.
    pub fn show(&self, ty: &Type, parameters: &[Rc<str>]) -> String {
        let all = |separator| {
            ty.arguments().iter().map(|it| self.show(it, parameters)).collect::<Vec<_>>().join(separator)
        };
        if let Some(extension) = ty.extension() {
            return format!("{}@tw", self.show(&extension, parameters));
        }
        let name: &str = match ty.head() {
            Head::Optional => return format!("{}?", self.show(&ty.required(), parameters)),
            Head::Function => return format!("({})", all(" ")),
            Head::Construction(_) if ty.argument(0).extension().is_some() => {
                return format!("*({})", all(""));
            }
            Head::Construction(_) if ty.argument(0).head() != Head::Dynamic => {
                return format!("*{}", all(""));
            }
            Head::Construction(0) => return "Construction".into(),
            Head::Construction(order) => return format!("*{order}"),
            Head::Conversation(id, side) => {
                let (protocol, arguments) = (&self.protocols[id], all(", "));
                let arguments = if arguments.is_empty() { arguments } else { format!("({arguments})") };
                return format!("Conversation({}.{}{arguments})", protocol.name, protocol.role(side));
            }
            Head::Bid => return all("").replacen("Conversation", "Bid", 1),
            Head::Kind(id) => &self.kinds[id].name,
            Head::Role(id) => &self.roles[id].name,
            Head::Record(id) => &self.shapes[id].name,
            Head::Enum(id) => &self.enums[id].name,
            Head::Parameter(index) => parameters.get(index as usize).map_or("_", |name| name),
            head => BUILT_IN.iter().find(|built_in| built_in.1 == head).map_or("_", |built_in| built_in.0),
        };
        if ty.arguments().is_empty() { name.into() } else { format!("{name}({})", all(", ")) }
    }
}
