//! Enums, concepts, actions, relations, their constraints, and rules.

use std::collections::HashMap;
use std::rc::Rc;

use super::condition::Position;
use super::satisfiable::Constraint;
use crate::check::Checker;
use crate::check::effects::Context;
use crate::check::foreign::is_aggregate_of_variable;
use crate::check::scope::{Definition, Introduced};
use crate::ir::{Comparison, Expr, ExprKind, Implementation, Node, Rule};
use crate::library::Native;
use crate::source::{Code, Span};
use crate::syntax::ast::{self, Declaration, Member, Name};
use crate::types::*;
use crate::value::Value;

/// What a concept says of a slot beyond its type.
#[derive(Clone, Default)]
pub struct SlotRules {
    pub default: Option<FunctionId>,
    pub range: Option<ast::Expr>,
}

impl Checker {
    pub(in crate::check) fn declare_shape(&mut self, name: &Name, kind: ShapeKind) -> ShapeId {
        let shape = self.program.schema.shapes.push(Shape::new(name.text.clone(), name.span, kind));
        self.add_definition(name, Definition::Shape(shape));
        shape
    }

    pub(in crate::check) fn declare_enum(
        &mut self,
        name: &Name,
        parameters: usize,
        variants: &[(Name, Vec<ast::Slot>)],
    ) -> EnumId {
        let has_payloads = variants.iter().any(|(_, slots)| !slots.is_empty());
        let declared =
            Enum { name: name.text.clone(), span: name.span, parameters, variants: Vec::new(), has_payloads };
        let id = self.program.schema.enums.push(declared);
        self.add_definition(name, Definition::Enum(id));
        self.report_duplicates(variants.iter().map(|(name, _)| name));
        for (name, _) in variants {
            let shape = self.program.schema.shapes.push(Shape::new(
                name.text.clone(),
                name.span,
                ShapeKind::Variant(id),
            ));
            self.program.schema.enums[id].variants.push(shape);
            self.namespace_mut().variants.entry(name.text.clone()).or_default().push(shape);
        }
        id
    }

    pub(in crate::check) fn report_duplicates<'a>(&mut self, names: impl IntoIterator<Item = &'a Name>) {
        let mut seen = HashMap::new();
        for name in names.into_iter().filter(|name| &*name.text != "_") {
            if let Some(first) = seen.insert(&name.text, name.span) {
                self.duplicate(name, first);
            }
        }
    }

    pub(in crate::check) fn define_enum(&mut self, id: EnumId, declaration: &Declaration) {
        let Declaration::Enum { parameters, variants, .. } = declaration else { return };
        self.body.type_parameters = parameters.iter().map(|name| name.text.clone()).collect();
        self.note_type_parameters(self.program.schema.enums[id].span);
        for (index, (_, slots)) in variants.iter().enumerate() {
            let shape = self.program.schema.enums[id].variants[index];
            self.program.schema.shapes[shape].slots = self.plain_slots(slots, "a variant", false);
        }
        self.body.type_parameters.clear();
    }

    /// Slots that have no default and no range.
    pub(in crate::check) fn plain_slots(
        &mut self,
        slots: &[ast::Slot],
        holder: &str,
        keys_allowed: bool,
    ) -> Vec<Slot> {
        self.check_plain(slots, holder, keys_allowed);
        slots.iter().map(|slot| self.resolve_slot(slot, holder)).collect()
    }

    pub(in crate::check) fn check_plain(&mut self, slots: &[ast::Slot], holder: &str, keys_allowed: bool) {
        self.report_duplicates(slots.iter().map(|slot| &slot.name));
        for slot in slots {
            if let Some(extra) = slot.default.as_ref().or(slot.range.as_ref()) {
                self.error(
                    Code::BadDeclaration,
                    extra.span,
                    "only the slots of concepts and actions have defaults and ranges",
                );
            } else if slot.key && !keys_allowed {
                self.error(Code::BadDeclaration, slot.span, format!("{holder} has no key"));
            }
        }
    }

    fn resolve_slot(&mut self, slot: &ast::Slot, holder: &str) -> Slot {
        Slot {
            name: slot.name.text.clone(),
            ty: self.class_type(&slot.ty, slot.span).unwrap_or_else(|| self.data_type(&slot.ty, holder)),
            key: slot.key,
            span: slot.span,
        }
    }

    /// Defines each parent before its children.
    pub(in crate::check) fn define_shapes(&mut self, shapes: &[(ShapeId, Rc<Declaration>)]) {
        for (shape, declaration) in shapes {
            if let Declaration::Concept(concept) = &**declaration {
                self.program.schema.shapes[*shape].parent = self.parent_of(*shape, concept);
            }
        }
        let mut by_depth: Vec<_> = shapes.iter().collect();
        by_depth.sort_by_cached_key(|(shape, _)| self.program.schema.lineage(*shape).count());
        for (shape, declaration) in by_depth {
            match &**declaration {
                Declaration::Concept(concept) => self.define_concept(*shape, concept),
                Declaration::Relation { slots, value, history, .. } => {
                    self.define_relation(*shape, slots, value.as_ref(), history.as_ref())
                }
                _ => {}
            }
        }
    }

    fn define_relation(
        &mut self,
        id: ShapeId,
        slots: &[ast::Slot],
        value: Option<&ast::Type>,
        history: Option<&ast::Expr>,
    ) {
        let mut slots = self.plain_slots(slots, "a relation", true);
        if let Some(value) = value {
            slots.iter_mut().for_each(|slot| slot.key = true);
            slots.push(Slot {
                name: "value".into(),
                ty: self.class_type(value, value.span).unwrap_or_else(|| self.data_type(value, "a relation")),
                key: false,
                span: value.span,
            });
        }
        let shape = &mut self.program.schema.shapes[id];
        (shape.slots, shape.has_value) = (slots, value.is_some());
        self.add_tables(id);
        let (Some(history), Some(table)) = (history, self.program.schema.shapes[id].table) else { return };
        let ast::ExprKind::Duration(span) = history.kind else {
            self.error(Code::BadDeclaration, history.span, "a history has a fixed length, such as `1h`");
            return;
        };
        let tables = &mut self.program.schema.tables;
        // All but the start of a period tells it from the others.
        let cells = tables[table].width.min(Table::MAX_WIDTH);
        let past = tables.push(Table::hidden(
            format!("history of {}", tables[table].name).into(),
            cells + 2,
            ((1 << cells) - 1) | 1 << (cells + 1),
        ));
        tables[table].history = Some(History { table: past, span });
    }

    fn parent_of(&mut self, shape: ShapeId, concept: &ast::Concept) -> Option<ShapeId> {
        const MAX_DEPTH: usize = 200;
        let name = concept.parent.as_ref()?;
        let what = if concept.is_action { "action" } else { "concept" };
        if self.definition_of(name).is_none() {
            self.unknown_entity(name, what);
            return None;
        }
        let schema = &self.program.schema;
        let alike = |parent: &ShapeId| {
            std::mem::discriminant(&schema.shapes[*parent].kind)
                == std::mem::discriminant(&schema.shapes[shape].kind)
        };
        let message = match self.shape_named(name).filter(alike) {
            None => format!("`{}` can inherit only from another {what}", concept.name.text),
            Some(parent) if schema.lineage(parent).nth(MAX_DEPTH).is_some() => {
                format!("this hierarchy is more than {MAX_DEPTH} levels deep")
            }
            Some(parent) if schema.descends(parent, shape) => {
                format!("`{}` inherits from itself", concept.name.text)
            }
            parent => return parent,
        };
        self.error(Code::BadDeclaration, name.span, message);
        None
    }

    fn define_concept(&mut self, id: ShapeId, concept: &ast::Concept) {
        const MAX_SLOTS: usize = 10_000;
        let parent = self.program.schema.shapes[id].parent;
        let inherited = parent.map(|parent| self.program.schema.shapes[parent].clone());
        let mut slots = inherited.as_ref().map(|parent| parent.slots.clone()).unwrap_or_default();
        let mut rules = parent.and_then(|parent| self.slot_rules.get(&parent).cloned()).unwrap_or_default();
        for slot in own_slots(concept) {
            if slots.len() == MAX_SLOTS {
                self.error(Code::TooLarge, slot.span, format!("a record has at most {MAX_SLOTS} slots"));
                break;
            }
            if let Some(first) = slots.iter().find(|first| first.name == slot.name.text) {
                self.duplicate(&slot.name, first.span);
                continue;
            }
            let mut resolved = self.resolve_slot(slot, "a slot");
            if let Some(parent) = inherited.as_ref().filter(|_| slot.key) {
                resolved.key = false;
                self.error(Code::BadDeclaration, slot.span, "only the root of a hierarchy declares its key")
                    .label(parent.span, "this is the parent");
            }
            let default = slot.default.as_ref().map(|default| self.declare_default(default, &resolved));
            if let Some(default) = &slot.default {
                self.check_literal_range(default, slot.range.as_ref(), &resolved);
            }
            rules.push(SlotRules { default, range: slot.range.clone() });
            slots.push(resolved);
        }
        for member in &concept.members {
            if let Member::Default(name, default) = member
                && let Some(index) = slots.iter().position(|slot| slot.name == name.text)
            {
                rules[index].default = Some(self.declare_default(default, &slots[index]));
            }
        }
        self.slot_rules.insert(id, rules);
        let answer = concept.answer.as_ref().map(|answer| (self.data_type(answer, "an answer"), answer.span));
        let shape = &mut self.program.schema.shapes[id];
        shape.slots = slots;
        match (inherited, answer) {
            (Some(parent), answer) => {
                (shape.kind, shape.table, shape.mirror) = (parent.kind, parent.table, parent.mirror);
                if let Some((_, span)) = answer {
                    self.error(Code::BadDeclaration, span, "an action has the answer of its parent")
                        .label(parent.span, "this is the parent");
                }
            }
            (None, Some((answer, _))) => shape.kind = ShapeKind::Action { answer },
            (None, None) if concept.is_action => {}
            (None, None) => self.add_tables(id),
        }
        let constrained = concept.members.iter().any(|member| match member {
            Member::Slot(slot) => slot.range.is_some(),
            Member::Require(_) | Member::Restriction(..) => true,
            Member::Default(..) => false,
        });
        if constrained || parent.is_some_and(|parent| self.program.constraints.contains_key(&parent)) {
            self.constrained.extend(self.program.schema.lineage(id));
        }
        let constraint = match constrained {
            true => Some(self.add_function(
                &concept.name.text,
                concept.name.span,
                Vec::new(),
                Expr::unit(concept.name.span),
            )),
            false => parent.and_then(|parent| self.program.constraints.get(&parent).copied()),
        };
        self.program.constraints.extend(constraint.map(|function| (id, function)));
    }

    fn add_tables(&mut self, id: ShapeId) {
        let shape = self.program.schema.shapes[id].clone();
        let holds_records = !shape.is_relation();
        let reach =
            if holds_records { shape.keys().last().map_or(0, |last| last + 1) } else { shape.slots.len() };
        if reach > Table::MAX_WIDTH {
            let what =
                if holds_records { "a key must lie within the first" } else { "a relation has at most" };
            self.error(Code::TooLarge, shape.span, format!("{what} {} slots", Table::MAX_WIDTH));
        }
        let cells = if holds_records { 1 } else { shape.slots.len() };
        let [own, mirror] = [cells, cells + 1].map(|width| {
            let first_slot = if holds_records { width } else { 0 };
            let mut key: Vec<usize> = shape.keys().map(|slot| first_slot + slot).collect();
            key.extend(if key.is_empty() && !shape.has_value { 0..width } else { cells..width });
            let key = key.into_iter().fold(0, |mask, column| mask | 1 << column.min(63));
            self.program.schema.tables.push(Table {
                name: shape.name.clone(),
                shape: Some(id),
                holds_records,
                width,
                key,
                history: None,
            })
        });
        let shape = &mut self.program.schema.shapes[id];
        (shape.table, shape.mirror) = (Some(own), Some(mirror));
    }

    /// Fills in the function that fails on a record that breaks a range or a `require`.
    pub(in crate::check) fn check_constraints(&mut self, id: ShapeId, declaration: &Declaration) {
        let Declaration::Concept(concept) = declaration else { return };
        let shape = self.program.schema.shapes[id].clone();
        let inherited = shape.parent.and_then(|parent| self.program.constraints.get(&parent).copied());
        let Some(function) = self.program.constraints.get(&id).copied().filter(|&own| Some(own) != inherited)
        else {
            return;
        };
        self.in_body(None, self.body.in_library, |this| {
            let parameter = this.temporary(Type::record(id), shape.span);
            let record = this.read(parameter, shape.span);
            let call =
                |function| ExprKind::Call { function, types: Vec::new(), arguments: vec![record.clone()] };
            let mut steps: Vec<Expr> =
                inherited.map(|function| call(function).typed(Type::UNIT, shape.span)).into_iter().collect();
            let checks = this.with_slots(&record, &mut steps, |this| {
                concept
                    .members
                    .iter()
                    .filter_map(|member| this.constraint(id, member, &record))
                    .collect::<Vec<_>>()
            });
            steps.extend(checks);
            let function = &mut this.program.functions[function];
            function.parameters = vec![parameter];
            function.implementation = Implementation::Body(Expr::unit(shape.span).after(steps));
        });
    }

    /// Checks code in which the names of a record's slots stand for their values.
    pub(super) fn with_slots(
        &mut self,
        record: &Expr,
        steps: &mut Vec<Expr>,
        check: impl FnOnce(&mut Self) -> Vec<Expr>,
    ) -> Vec<Expr> {
        let Head::Record(shape) = record.ty.head() else { return check(self) };
        self.scoped(|this| {
            let slots = this.program.schema.shapes[shape].slots.clone();
            let name = |slot: &Slot| Name { text: slot.name.clone(), span: slot.span };
            let locals: Vec<_> = slots
                .iter()
                .map(|slot| this.introduce(&name(slot), slot.ty.clone(), Introduced::Fixed))
                .collect();
            let checked = check(this);
            let used: Vec<_> = checked.iter().flat_map(|expr| Node::Expr(expr).free_locals()).collect();
            for (index, local) in locals.into_iter().enumerate().filter(|(_, local)| used.contains(local)) {
                steps.push(record.clone().slot(index, slots[index].ty.clone()).bind(local));
            }
            checked
        })
    }

    fn constraint(&mut self, id: ShapeId, member: &Member, record: &Expr) -> Option<Expr> {
        let mut restriction = None;
        let (holds, wording, span): (Expr, String, Span) = match member {
            Member::Require(test) => {
                (self.expect(test, &Type::BOOL, None), self.sources.text(test.span).into(), test.span)
            }
            Member::Slot(slot) => {
                let range = slot.range.as_ref()?;
                let value = self.variable(&slot.name);
                let mut holds = self.membership(value.clone().cast(value.ty.required()), range);
                if value.ty.head() == Head::Optional {
                    holds = value.compare(Comparison::Equal, Expr::none(range.span)).or(holds);
                }
                (holds, format!("{} in {}", slot.name.text, self.sources.text(range.span)), range.span)
            }
            Member::Restriction(slot, test) => {
                let value = self.variable(slot);
                let (present, holds) = self.scoped(|this| {
                    let present = this.introduce(slot, value.ty.required(), Introduced::Fixed);
                    (present, this.expect(test, &Type::BOOL, None))
                });
                let is_absent = |value: Expr| value.compare(Comparison::Equal, Expr::none(test.span));
                restriction = Some(is_absent(self.read(present, test.span)).or(holds.clone()));
                let mut holds = holds.after([value.clone().cast(value.ty.required()).bind(present)]);
                if value.ty.head() == Head::Optional {
                    holds = is_absent(value).or(holds);
                }
                (holds, format!("{}: {}", slot.text, self.sources.text(test.span)), test.span)
            }
            Member::Default(..) => return None,
        };
        let (is_restriction, test) = (restriction.is_some(), restriction.unwrap_or_else(|| holds.clone()));
        self.constraints.entry(id).or_default().push(Constraint { test, span, is_restriction });
        self.demand(Context::Constraint, Node::Expr(&holds));
        let reason = vec![
            record.clone(),
            Expr::constant(Value::text(format!(" breaks `{wording}`")), Type::TEXT, span),
        ];
        let reason = ExprKind::Interpolation(reason).typed(Type::TEXT, span);
        Some(Expr::native(Native::Violate, vec![reason], Type::NEVER, span).only_if(holds.negated()))
    }

    pub(in crate::check) fn rule(&mut self, rule: &ast::Rule) -> Option<Rule> {
        let checked = self.clause(rule)?;
        let relation = self.program.schema.shapes[self.program.schema.tables[checked.table].shape?].clone();
        self.refuse_keyed_head(&relation, rule.head.span);
        Some(checked)
    }

    fn refuse_keyed_head(&mut self, relation: &Shape, span: Span) {
        if relation.keys().next().is_some() || relation.has_value {
            self.error(
                Code::BadDeclaration,
                span,
                format!("rules cannot derive `{}`, which has a key", relation.name),
            )
            .label(relation.span, "declared here")
            .note("two derived facts could claim one key, and neither would be the newer");
        }
    }

    /// A rule as a value may also be a plain fact of a relation with a key.
    pub(in crate::check) fn clause(&mut self, rule: &ast::Rule) -> Option<Rule> {
        let condition = self.condition(&rule.condition, Position::Standing);
        let Some(fact) = self.relation_fact(&rule.head) else {
            match &rule.head.kind {
                ast::ExprKind::Call(callee, _)
                    if callee.entity().is_some_and(|name| self.definition_of(name).is_none()) =>
                {
                    self.unknown_entity(callee.entity()?, "relation");
                }
                _ => {
                    _ = self.error(
                        Code::BadDeclaration,
                        rule.head.span,
                        "the head of a rule is a relation with its arguments",
                    )
                }
            }
            self.unbind(0);
            return None;
        };
        let relation = self.program.schema.shapes[fact.shape].clone();
        if !rule.condition.is_empty() {
            self.refuse_keyed_head(&relation, rule.head.span);
        }
        let unbound = fact.arguments.iter().filter_map(ast::Expr::variable);
        for name in unbound.filter(|name| self.is_new(name)).cloned().collect::<Vec<_>>() {
            self.error(Code::NoRange, name.span, format!("nothing gives `{}` its values", name.text))
                .help("a variable of the head must also occur in the condition, outside any `not`");
            self.introduce(&name, Type::ERROR, Introduced::Fixed);
        }
        let (mut steps, errors) = (Vec::new(), self.diagnostics.len());
        let was_standing = std::mem::replace(&mut self.body.is_standing, true);
        let head = self.record_slots(fact.shape, fact.arguments, rule.head.span, &[], &mut steps);
        self.body.is_standing = was_standing;
        if fact.arguments.iter().any(is_aggregate_of_variable) {
            self.help_since(
                errors,
                "an aggregate takes a list: `rule Total(p, Sum([n for Sale(p, n)])) if Sale(p, _)`",
            );
        }
        let head: Vec<_> = head.into_iter().map(|argument| argument.after(steps.clone())).collect();
        head.iter().for_each(|argument| self.demand(Context::Standing, Node::Expr(argument)));
        Some(Rule {
            span: rule.head.span,
            owner: self.body.owner,
            table: relation.table?,
            head,
            clause: None,
            aggregate: None,
            condition,
        })
    }
}

fn own_slots(concept: &ast::Concept) -> impl Iterator<Item = &ast::Slot> {
    concept
        .members
        .iter()
        .filter_map(|member| if let Member::Slot(slot) = member { Some(&**slot) } else { None })
}
