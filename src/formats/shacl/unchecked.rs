//! What a shapes graph asks for and does not get: SHACL-SPARQL and other extensions, and slips.

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::compile::{REPEATABLE, SINGLE, TARGETS};
use super::data::Data;
use super::parameters::{all, is_set, shacl_name, shacl_term};
use super::shape::{Comparison, Kind, ShapeId, Shapes, Test};
use crate::formats::rdf::vocabulary::rdf;
use crate::formats::rdf::{Graph, Node, Triple, split_iri};
use crate::source::{Code, Diagnostic, Span, is_slip_for};

/// Parameters of a shape that the extensions of SHACL define.
const EXTENSIONS: [&str; 6] = ["sparql", "target", "rule", "expression", "js", "values"];

/// The other properties of SHACL and its extensions.
const OTHERS: &str = "path alternativePath inversePath zeroOrMorePath oneOrMorePath zeroOrOnePath flags \
    ignoredProperties qualifiedValueShape qualifiedValueShapesDisjoint deactivated message severity name \
    description order group defaultValue entailment shapesGraph suggestedShapesGraph conforms result \
    focusNode resultPath resultMessage resultSeverity value detail sourceShape sourceConstraint \
    sourceConstraintComponent shapesGraphWellFormed select ask construct update prefixes declare prefix \
    namespace parameter optional labelTemplate validator nodeValidator propertyValidator returnType \
    resultAnnotation annotationProperty annotationValue annotationVarName condition subject predicate \
    object filterShape nodes intersection union jsFunctionName jsLibrary jsLibraryURL";

/// A warning for each property in the SHACL namespace that SHACL does not have.
pub fn misspellings(graph: &Graph) -> Vec<Diagnostic> {
    let mut known = [&TARGETS[..], &REPEATABLE, &SINGLE, &EXTENSIONS].concat();
    known.extend(OTHERS.split(' '));
    let prefixed: Vec<_> = known.iter().map(|name| format!("sh:{name}")).collect();
    let mut seen = HashSet::default();
    let firsts = graph.triples().iter().filter(|triple| seen.insert(triple.predicate));
    let warnings = firsts.filter_map(|triple| {
        let name = shacl_name(graph, triple.predicate).filter(|name| !known.contains(name))?;
        let message = format!("SHACL has no property `sh:{name}`, so it constrains nothing");
        let mut warning = Diagnostic::new(Code::IdleShape, triple.span, message);
        warning.suggest(&format!("sh:{name}"), prefixed.iter().map(String::as_str));
        Some(warning)
    });
    warnings.collect()
}

fn first_target(graph: &Graph) -> Option<&Triple> {
    graph
        .triples()
        .iter()
        .find(|it| shacl_name(graph, it.predicate).is_some_and(|name| TARGETS.contains(&name)))
}

/// The error for data that has targets where the shapes have none.
pub fn swapped(data: &Data) -> Option<Diagnostic> {
    let target = first_target(data.graph).filter(|_| first_target(data.shapes).is_none())?;
    let mut error = Diagnostic::new(Code::IllFormedShape, target.span, "the data and the shapes are swapped");
    error
        .here("the data has this target, and the shapes have none")
        .help("write `tila check DATA --shapes SHAPES`");
    Some(error)
}

/// The warning for shapes that have no focus node. It is all too easy to take that for valid data.
pub fn nothing_targeted(graph: &Graph) -> Diagnostic {
    let target = first_target(graph);
    // The shapes are read first, so even an empty file of them is at the default span.
    let span = target.or(graph.triples().first()).map(|triple| triple.span).unwrap_or_default();
    let mut warning = Diagnostic::new(Code::IdleShape, span, "no shape targets any node of the data");
    match target {
        Some(target) => warning
            .here(format!("this looks for {}", graph.term(target.object)))
            .help("see whether both files give their prefixes the same IRIs"),
        None => warning.help("the shapes follow `--shapes`, and need a target such as `sh:targetClass`"),
    };
    warning
}

/// A warning for each target that the data lacks, while it has a term spelt nearly so that no shape names.
pub fn near_misses(data: &Data) -> Vec<Diagnostic> {
    let (graph, shapes) = (data.graph, data.shapes);
    let targets = TARGETS[1..].iter().filter_map(|name| shacl_term(shapes, name));
    let targets = targets.flat_map(|it| shapes.with_predicate(it));
    let absent: Vec<_> = targets.filter(|it| graph.find(shapes.term(it.object)).is_none()).collect();
    if absent.is_empty() {
        return Vec::new();
    }
    let term = |it: &Triple| if it.predicate == rdf::TYPE { it.object } else { it.predicate };
    let mut terms: IndexSet<Node> = graph.triples().iter().map(term).collect();
    terms.retain(|&term| shapes.find(graph.term(term)).is_none());
    let warning = |target: &Triple| {
        let wanted = split_iri(shapes.text(target.object)).1;
        let is_near = |it: &&Node| is_slip_for(split_iri(graph.text(**it)).1, wanted);
        let near = graph.term(*terms.iter().find(is_near)?);
        let message = format!("the target {} is nowhere in the data", shapes.term(target.object));
        let mut warning = Diagnostic::new(Code::IdleShape, target.span, message);
        warning.help(format!("the data has {near}"));
        Some(warning)
    };
    absent.into_iter().filter_map(warning).collect()
}

/// A warning for each use of a named shape of which nothing is said, and which everything conforms to.
pub fn undescribed(graph: &Graph, shapes: &Shapes) -> Vec<Diagnostic> {
    let constraints = shapes.iter().flat_map(|(_, shape)| &shape.constraints);
    let uses = constraints.flat_map(|it| it.kind.shapes().map(|used| (it.span, shapes[used].node)));
    let warnings =
        uses.filter(|&(_, used)| graph.is_iri(used) && graph.about(used).len() == 0).map(|(span, used)| {
            let message = format!(
                "the shape `{}` is described nowhere, so everything conforms to it",
                graph.short(used)
            );
            Diagnostic::new(Code::IdleShape, span, message)
        });
    warnings.collect()
}

/// A warning for each constraint that is not checked. A shape with such a constraint may seem to hold
/// when it does not, so the constraints that this could wrongly break are taken out too.
pub fn beyond_core(data: &Data, shapes: &mut Shapes) -> Vec<Diagnostic> {
    let graph = data.shapes;
    let components = component_parameters(data);
    let is_active = |node| !matches!(is_set(data, node, "deactivated"), Ok(true));
    let regimes = shacl_term(graph, "entailment").into_iter().flat_map(|it| graph.with_predicate(it));
    let mut warnings: Vec<_> = regimes
        .map(|it| not_checked(it.span, "`sh:entailment` is not applied: nothing is inferred"))
        .collect();
    let mut partial = Vec::new();
    let mut users: HashMap<ShapeId, Vec<ShapeId>> = HashMap::default();
    for (id, shape) in shapes.iter().filter(|(_, shape)| is_active(shape.node)) {
        for used in shape.constraints.iter().flat_map(|constraint| constraint.kind.shapes()) {
            users.entry(used).or_default().push(id);
        }
        for triple in graph.about(shape.node) {
            let name = shacl_name(graph, triple.predicate);
            let is_beyond = match name {
                Some(name) => EXTENSIONS.contains(&name) && is_active(triple.object),
                None => components.contains(&triple.predicate),
            };
            if is_beyond {
                let parameter = graph.short(triple.predicate);
                warnings.push(not_checked(triple.span, &format!("`{parameter}` is beyond SHACL Core")));
                partial.extend((!matches!(name, Some("target" | "rule"))).then_some(id));
            }
        }
    }
    let mut doubtful: HashSet<ShapeId> = partial.iter().copied().collect();
    while let Some(id) = partial.pop() {
        partial.extend(users.remove(&id).into_iter().flatten().filter(|&user| doubtful.insert(user)));
    }
    for shape in &mut shapes.0 {
        shape.constraints.retain(|constraint| {
            let is_doubtful = match &constraint.kind {
                Kind::Qualified { siblings, comparison: Comparison::AtLeast, .. } => {
                    siblings.iter().any(|sibling| doubtful.contains(sibling))
                }
                kind @ (Kind::Qualified { .. } | Kind::Each(Test::Not(_) | Test::Xone(_))) => {
                    kind.shapes().any(|shape| doubtful.contains(&shape))
                }
                _ => false,
            };
            let reason = || format!("`sh:{}` rests on a shape beyond SHACL Core", constraint.parameter);
            warnings.extend(is_doubtful.then(|| not_checked(constraint.span, &reason())));
            !is_doubtful
        });
    }
    warnings
}

/// The mandatory parameters of the constraint components that the shapes graph declares.
fn component_parameters(data: &Data) -> HashSet<Node> {
    let own = Data::new(data.shapes, data.shapes);
    let kinds =
        shacl_term(data.shapes, "ConstraintComponent").map(|it| own.subclasses(it)).unwrap_or_default();
    let declared =
        shacl_term(data.shapes, "parameter").into_iter().flat_map(|it| own.graph.with_predicate(it));
    declared
        .filter(|triple| own.has_type_in(triple.subject, &kinds))
        .filter(|triple| !matches!(is_set(data, triple.object, "optional"), Ok(true)))
        .flat_map(|triple| all(data, triple.object, "path"))
        .map(|path| path.node)
        .collect()
}

pub fn abandoned(pattern: Span, value: Span) -> Diagnostic {
    let mut warning = not_checked(pattern, "this pattern takes too long to match");
    warning.label(value, "it was given up at this value");
    warning
}

fn not_checked(span: Span, reason: &str) -> Diagnostic {
    Diagnostic::new(Code::UncheckedConstraint, span, format!("not checked: {reason}"))
}
