//! Rules as values: learning them, and listing those that an agent has.

use super::Runtime;
use crate::bytecode::Program;
use crate::store::{Store, View};
use crate::types::{KindId, Schema, ShapeId};
use crate::value::{Fault, Form, Scope, Value, at_w_t};

impl Runtime<'_> {
    /// Changes nothing if it fails, or if the agent has the rule already under other names.
    pub(super) fn learn(&mut self, clause: &Value) -> Result<(), Fault> {
        if let Some((shape, mut cells)) = plain_fact(&self.machine.program.schema, clause) {
            let schema = self.machine.program.schema.clone();
            let (slots, names) = (&schema.shapes[shape].slots, self.machine.names());
            if let Some(table) = schema.shapes[shape].table.filter(|_| {
                slots.len() == cells.len()
                    && cells.iter().zip(slots).all(|(cell, slot)| names.conforms(cell, &slot.ty))
            }) {
                self.assert(table, &mut cells, None);
                return Ok(());
            }
        }
        let (kind, machine) = (self.agent().kind, &mut self.machine);
        let Some(toolchain) = machine.program.toolchain.clone() else { return Ok(()) };
        let rule = toolchain
            .borrow_mut()
            .rule(&mut machine.program, &machine.names, clause, kind)
            .map_err(|why| machine.refuse(clause, &why))?;
        let (store, mut reader) = self.world();
        if store.network.has_rule(&rule) {
            return Ok(());
        }
        // What the agent derives anyway is not charged to the new rule.
        let reads = [&rule.standing.reads[..], &[rule.table]].concat();
        store.prepare(Some(&reads), &mut reader).map_err(|it| reader.machine.runaway_fault(&it))?;
        store.settle(&mut reader);
        match reader.on_budget(|reader| (store.add_rule(rule.clone(), reader), reader.machine.vm.fuel >= 0)) {
            (Ok(()), true) => {}
            (Ok(()), false) => {
                store.withdraw_rule(&rule, &mut reader);
                return Err(reader.machine.refuse(clause, "what it derives goes past its budget"));
            }
            (Err(cycle), _) => {
                let name = &reader.machine.program.schema.tables[cycle[0].head].name;
                let why = format!("`{name}` would depend on itself through a negation or an aggregate");
                return Err(reader.machine.refuse(clause, &why));
            }
        }
        self.note_rule(clause);
        self.trace(|names| format!("learns {}", names.brief(clause)));
        Ok(())
    }
}

/// The relation and the arguments of a rule that has no condition, and only values in its head.
fn plain_fact(schema: &Schema, clause: &Value) -> Option<(ShapeId, Vec<Value>)> {
    let Form::Rule { parts: [head], .. } = Form::of(clause)? else { return None };
    let (relation, arguments) = match Form::of(head)? {
        Form::Composition([relation, arguments @ ..]) if at_w_t(head).is_none() => (relation, arguments),
        _ => (head, &[][..]),
    };
    let cell = |argument| {
        if let Form::Trivialization(value) = Form::of(argument)? { Some(value.clone()) } else { None }
    };
    Some((relation_of(schema, at_w_t(relation)?)?, arguments.iter().map(cell).collect::<Option<_>>()?))
}

fn relation_of(schema: &Schema, entity: &Value) -> Option<ShapeId> {
    let Form::Entity { name, scope } = Form::of(entity)? else { return None };
    // The library's relations come first, and a program's may shadow them.
    let mut named = schema
        .shapes
        .iter()
        .filter(|(_, shape)| shape.is_relation() && *shape.name == *name)
        .map(|(id, _)| id);
    if scope == Scope::Library { named.next() } else { named.last() }
}

/// The relations that a construction names, in order.
pub fn mentions(schema: &Schema, construction: &Value) -> Value {
    let mut relations = Vec::new();
    construction.any_part(&mut |part| {
        relations.extend(relation_of(schema, part).map(Value::symbol));
        false
    });
    Value::list(relations)
}

pub fn clauses(program: &Program, kind: KindId, store: Option<&Store>, relation: &Value) -> Value {
    let Some((shape, id)) = relation
        .shape()
        .map(|shape| &program.schema.shapes[shape])
        .and_then(|shape| Some((shape, shape.table?)))
    else {
        return Value::list([]);
    };
    let network = store.map_or(&program.agents[kind].network, |store| &store.network);
    let mut facts = Vec::new();
    if let Some(table) = store.and_then(|store| store.table(id)) {
        facts.extend(
            table
                .rows(View::Now)
                .filter(|&row| table.age(row) != 0)
                .map(|row| (table.age(row), table.cells(row))),
        );
        facts.sort_unstable_by_key(|(age, _)| *age);
    }
    let scope = if program.sources.file(shape.span).library { Scope::Library } else { Scope::Ontology };
    let at = |intension, name| Value::composition([intension, Value::variable(name, Value::None)]);
    let head = at(at(Value::entity(&shape.name, scope), "w"), "t");
    let as_rule = |(_, cells): (u64, &[Value])| {
        let parts = std::iter::once(head.clone()).chain(cells.iter().cloned().map(Value::trivialized));
        let fact = if cells.is_empty() { head.clone() } else { Value::composition(parts) };
        Value::record(ShapeId::RULE, [Value::list([]), fact])
    };
    Value::list(
        network.rules_for(id).filter_map(|rule| rule.clause.clone()).chain(facts.into_iter().map(as_rule)),
    )
}
