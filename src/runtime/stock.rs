//! An agent's facts as the task planner sees them: resources, whose concept is known only in the run.

use crate::store::{Store, View};
use crate::types::{Schema, TableId};
use crate::value::{FailureKind, Names, Outcome, Value};

/// The table for a resource, or for the name of a concept.
pub fn table_of(schema: &Schema, value: &Value) -> Option<TableId> {
    schema.shapes[value.shape()?].table
}

pub fn lineage(schema: &Schema, concept: &Value) -> Value {
    Value::list(concept.shape().into_iter().flat_map(|concept| schema.lineage(concept)).map(Value::symbol))
}

/// The stored facts of a concept and its descendants, oldest first.
pub fn stock(schema: &Schema, store: Option<&Store>, concept: &Value, view: View) -> Value {
    let table = table_of(schema, concept).and_then(|table| store?.table(table));
    let (Some(table), Some(concept)) = (table, concept.shape()) else { return Value::list([]) };
    let is_wanted =
        |&row: &_| table.cells(row)[0].shape().is_some_and(|shape| schema.descends(shape, concept));
    let mut rows: Vec<_> = table.rows(view).filter(is_wanted).collect();
    rows.sort_by_key(|&row| table.age(row));
    Value::list(rows.into_iter().map(|row| table.cells(row)[0].clone()))
}

/// The stored fact that has the key of a resource.
pub fn stocked(names: Names, store: Option<&Store>, resource: &Value, view: View) -> Outcome {
    table_of(names.schema, resource)
        .and_then(|table| store?.current(table, std::slice::from_ref(resource), view))
        .map(|cells| cells[0].clone())
        .ok_or_else(|| FailureKind::Missing.because(format!("{} is not in the store", names.brief(resource))))
}
