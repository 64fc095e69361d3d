//! The names and types under which the parts of a program's state are kept.

use foldhash::HashMap;

use crate::bytecode::{self, Program};
use crate::ir::{self, Edge};
use crate::source::one_line;
use crate::types::*;
use crate::value::json::LIBRARY;

#[derive(Default)]
pub struct Layout {
    /// The vars that are kept, which are those that can change and hold data.
    pub(super) vars: IdVec<KindId, Vec<ir::Var>>,
    pub(super) triggers: HashMap<TriggerId, Trigger>,
    pub(super) places: HashMap<TableId, Place>,
    /// The concepts and relations whose facts are kept.
    pub(super) names: HashMap<ShapeId, String>,
    pub(super) interests: IdVec<InterestId, Interest>,
}

pub struct Trigger {
    /// Its recipe's name, or else its cause as written.
    pub name: String,
    /// The sort of its cause, with the variables of a condition.
    pub form: String,
    /// The type of a match, as a tuple.
    pub columns: Type,
}

/// What a kept table holds.
#[derive(Clone, Copy)]
pub enum Place {
    Own(ShapeId),
    Mirror(ShapeId),
    History(ShapeId),
}

pub struct Interest {
    pub source: String,
    pub is_statement: bool,
    /// The code of what no index answers.
    pub filter: Option<CodeId>,
}

/// Functions and handles belong to one run.
pub fn is_keepable(ty: &Type) -> bool {
    ty.is_construction()
        || !matches!(ty.head(), Head::Function | Head::Handle | Head::World)
            && ty.arguments().iter().all(is_keepable)
}

impl Layout {
    pub fn new(source: &ir::Program, program: &Program) -> Layout {
        let mut layout = Layout::default();
        for agent in source.agents.values() {
            let vars = agent.vars.iter().map(|&var| &source.vars[var]);
            layout
                .vars
                .push(vars.filter(|var| var.table.is_some() && is_keepable(&var.ty)).cloned().collect());
            layout.add_triggers(source, program, &agent.triggers);
        }
        layout.add_tables(program);
        let closures: HashMap<_, _> = program.functions.iter().map(|(code, it)| (it.span, code)).collect();
        for interest in source.interests.values() {
            let owner = interest.owner.map_or("", |kind| &program.schema.kinds[kind].name);
            layout.interests.push(Interest {
                source: format!("{owner}: {}", one_line(program.sources.text(interest.span))),
                is_statement: interest.is_statement,
                filter: closures.get(&interest.span).copied(),
            });
        }
        layout
    }

    fn add_triggers(&mut self, source: &ir::Program, program: &Program, triggers: &[TriggerId]) {
        let mut namesakes = HashMap::<_, usize>::default();
        for &id in triggers {
            let (form, columns) = match (&source.triggers[id].cause, &program.triggers[id].cause) {
                (ir::Cause::Timer { repeats: true }, _) => ("every".into(), Vec::new()),
                (ir::Cause::Timer { repeats: false }, _) => ("after".into(), Vec::new()),
                (ir::Cause::Condition { condition, .. }, bytecode::Cause::Condition(firing)) => {
                    let edge = if firing.edge == Edge::WhenNoLonger { "when no longer" } else { "when" };
                    let mut types: Vec<_> =
                        condition.variables.iter().map(|&local| source.locals[local].ty.clone()).collect();
                    // The holders of mirrored facts follow the variables.
                    types.resize(firing.watch.projection.outputs, Type::AGENT);
                    (format!("{edge}({})", firing.variables.join(", ")), types)
                }
                _ => continue,
            };
            let title = &source.functions[source.triggers[id].body].name;
            let name = match *namesakes.entry(title).and_modify(|count| *count += 1).or_insert(1) {
                1 => title.to_string(),
                count => format!("{title} #{count}"),
            };
            self.triggers.insert(id, Trigger { name, form, columns: Type::apply(Head::Tuple, columns) });
        }
    }

    fn add_tables(&mut self, program: &Program) {
        for (id, shape) in program.schema.shapes.iter() {
            let Some(table) = shape.table else { continue };
            let is_library = program.sources.file(shape.span).library;
            // These describe the program, its running recipes and its peers, so each run makes its own.
            if is_library && matches!(&*shape.name, "Can" | "Doing" | "Unreachable") {
                continue;
            }
            // Plans end with their recipes. Only the goods that they had in hand outlast them.
            let is_planners = program.sources.file(shape.span).name.starts_with("stdlib/planning");
            if is_library && is_planners && !matches!(&*shape.name, "Places" | "Obtained") {
                continue;
            }
            // A program's names may shadow the library's.
            self.names.insert(id, format!("{}{}", if is_library { LIBRARY } else { "" }, shape.name));
            self.places.insert(table, Place::Own(id));
            self.places.extend(shape.mirror.map(|mirror| (mirror, Place::Mirror(id))));
            self.places.extend(program.schema.tables[table].history.map(|it| (it.table, Place::History(id))));
        }
    }
}
