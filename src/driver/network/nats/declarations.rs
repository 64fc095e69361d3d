//! What the nodes of a community must agree on: the declarations that give messages their types.

use std::collections::{BTreeMap, BTreeSet};

use crate::source::{Sources, Span};
use crate::types::{Schema, ShapeKind, Slot};

/// By their names, each as its parts. A part is a name, and how that part is declared.
pub type Declarations = BTreeMap<String, BTreeMap<String, String>>;

const SORT: &str = "sort";

/// The program's own.
pub fn of(schema: &Schema, sources: &Sources) -> Declarations {
    let is_own = |span: Span| !sources.file(span).library;
    let slot = |slot: &Slot| {
        format!("{}{}: {}", if slot.key { "key " } else { "" }, slot.name, schema.show(&slot.ty, &[]))
    };
    let slots = |slots: &[Slot]| format!("({})", slots.iter().map(slot).collect::<Vec<_>>().join(", "));
    let mut all = Declarations::new();
    let mut add = |name: &str, sort: &str, parts: Vec<(String, String)>| {
        all.insert(name.into(), parts.into_iter().chain([(SORT.into(), sort.into())]).collect());
    };
    for shape in schema.shapes.values().iter().filter(|shape| is_own(shape.span)) {
        let mut parts: Vec<_> =
            shape.slots.iter().map(|it| (format!("slot {}", it.name), slot(it))).collect();
        parts.extend(shape.parent.map(|id| ("parent".into(), schema.shapes[id].name.to_string())));
        match &shape.kind {
            ShapeKind::Concept => add(&shape.name, "concept", parts),
            ShapeKind::Relation => add(&shape.name, "relation", vec![("slots".into(), slots(&shape.slots))]),
            ShapeKind::Action { answer } => {
                parts.push(("answer".into(), schema.show(answer, &[])));
                add(&shape.name, "action", parts);
            }
            _ => {}
        }
    }
    for declared in schema.enums.values().iter().filter(|it| is_own(it.span)) {
        let variants = declared.variants.iter().map(|&id| &schema.shapes[id]).map(|variant| {
            let payload = if variant.slots.is_empty() { String::new() } else { slots(&variant.slots) };
            (format!("variant {}", variant.name), format!("{}{payload}", variant.name))
        });
        add(&declared.name, "enum", variants.collect());
    }
    for kind in schema.kinds.values().iter().filter(|kind| is_own(kind.span)) {
        add(&kind.name, "agent", vec![("parameters".into(), slots(&kind.parameters))]);
    }
    for protocol in schema.protocols.values().iter().filter(|it| is_own(it.span)) {
        let mut parts = vec![("name on the wire".into(), protocol.wire_name.to_string())];
        for state in &protocol.states {
            if state.is_final {
                parts.push((format!("finality of {}", state.name), format!("final {}", state.name)));
            }
            parts.extend(state.deadline.map(|it| (format!("deadline of {}", state.name), format!("{it}us"))));
            for it in &state.moves {
                let (role, act) = (protocol.role(it.side), it.performative.fipa_name());
                let (content, to) = (schema.show(&it.content, &[]), &protocol.states[it.to].name);
                parts.push((
                    format!("move {act} of {role} in {}", state.name),
                    format!("{act}({content}) -> {to}"),
                ));
            }
        }
        add(&protocol.name, "protocol", parts);
    }
    all
}

/// The first difference between two declarations of one name.
pub fn misfit(here: &Declarations, there: &Declarations) -> Option<String> {
    here.iter().find_map(|(name, ours)| {
        let theirs = there.get(name)?;
        let parts: BTreeSet<&str> = ours.keys().chain(theirs.keys()).map(String::as_str).collect();
        let part = [SORT].into_iter().chain(parts).find(|&part| ours.get(part) != theirs.get(part))?;
        let shown = |text: Option<&String>| text.map_or("nothing".into(), |text| format!("`{text}`"));
        let (sort, ours, theirs) = (&ours[SORT], shown(ours.get(part)), shown(theirs.get(part)));
        Some(format!("the {sort} `{name}` differs in its {part}: it has {ours} here, and {theirs} there"))
    })
}
