//! The members of defined classes that only the reasoner finds. Rules about a program's individuals
//! cannot, where that takes the unnamed value of a `some`, or knowing all of a class's values.

use foldhash::{HashMap, HashSet};

use crate::formats::owl::{Class, Expression, Theory};
use crate::source::Span;

/// The reasoner: each class, and each individual if asked, with every class that it is within.
pub type Classify = fn(&Theory, bool) -> Vec<(Class, Class)>;

/// A named class or an individual, a defined class that it is within, and the place of the definition.
pub type Implied = (Class, Class, Span);

pub fn implied(theory: &Theory, classify: Classify) -> Vec<Implied> {
    let is_named = |class| matches!(theory.expression(class), Expression::Named(_));
    let is_individual = |class| matches!(theory.expression(class), Expression::One(_));
    let (mut definitions, mut parents) = (HashMap::default(), HashMap::<_, Vec<_>>::default());
    // Of other individuals, the rules derive as much, and can say why.
    let mut described = HashSet::default();
    let is_value =
        |class| matches!(theory.expression(class), Expression::AtLeast(1, _, it) if is_individual(it));
    for (span, _, cells) in theory.stated("SubClass") {
        let (sub, class) = (cells[0], cells[1]);
        if !is_named(class) {
            if is_individual(sub) && !is_individual(class) && !is_value(class) {
                described.insert(sub);
            }
        } else if is_named(sub) || is_individual(sub) {
            parents.entry(sub).or_default().push(class);
        } else {
            definitions.entry(class).or_insert(span);
        }
    }
    if definitions.is_empty() {
        return Vec::new();
    }
    let within: HashSet<_> = classify(theory, !described.is_empty()).into_iter().collect();
    let is_inherited = |sub, class| {
        let gives = |&parent: &Class| within.contains(&(parent, class)) && !within.contains(&(parent, sub));
        parents.get(&sub).is_some_and(|parents| parents.contains(&class) || parents.iter().any(gives))
    };
    let is_news = |&&(sub, class): &&(Class, Class)| {
        sub != class && (is_named(sub) || described.contains(&sub)) && !is_inherited(sub, class)
    };
    let placed = |&(sub, class): &(Class, Class)| Some((sub, class, *definitions.get(&class)?));
    let mut implied: Vec<_> = within.iter().filter(is_news).filter_map(placed).collect();
    implied.sort_unstable();
    implied
}
