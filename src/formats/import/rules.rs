//! Makes rules of the axioms that give facts about named individuals. Each rule follows from its
//! axiom, and an axiom that no rule can state gives none.

use foldhash::{HashMap, HashSet};

use super::implied::Implied;
use super::literal::Range;
use super::terms::{Kind, Terms};
use crate::formats::owl::{Class, Expression, Theory};
use crate::formats::rdf::vocabulary::{owl, xsd};
use crate::formats::rdf::{Graph, Node};
use crate::source::{Code, Diagnostic, Span, count};
use crate::syntax::ast::{Declaration, Expr, ExprKind, Operator, Rule, Statement};
use crate::syntax::build;

/// The most steps spent on one axiom, whose unions multiply, and the most parts in one condition.
const MAX_STEPS: usize = 20_000;
const MAX_PARTS: usize = 30;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Term {
    Variable(u32),
    Node(Node),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Atom {
    Member(Node, Term),
    Related(Node, Term, Term),
    Is(Term, Node),
    /// A value of a property, within the bound that a facet sets.
    Bounded(Node, Term, Node, Node),
}

/// Conditions, any one of which is enough.
type Cases = Vec<Vec<Atom>>;

const X: Term = Term::Variable(0);
const Y: Term = Term::Variable(1);

struct Rules<'a> {
    graph: &'a Graph,
    theory: &'a Theory,
    terms: &'a Terms<'a>,
    seen: HashSet<(Atom, Vec<Atom>)>,
    statements: Vec<Statement>,
    too_large: Vec<Span>,
    /// Of the current axiom.
    span: Span,
    variables: u32,
    steps: usize,
}

pub fn rules(
    graph: &Graph,
    theory: &Theory,
    terms: &Terms,
    implied: &[Implied],
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Statement> {
    let (seen, statements, too_large, span) = Default::default();
    let mut rules = Rules { graph, theory, terms, seen, statements, too_large, span, variables: 0, steps: 0 };
    let mut misfits = Vec::new();
    for triple in &terms.values {
        rules.begin(triple.span);
        let fact = Atom::Related(triple.predicate, Term::Node(triple.subject), Term::Node(triple.object));
        misfits.extend(rules.add(fact, &[]).is_none().then_some(triple.span));
    }
    rules.classes(implied);
    rules.properties();
    let left_out = [
        (
            misfits,
            "value",
            "the type of the property cannot hold this; an `rdfs:range` in the first file that names it sets that type",
        ),
        (rules.too_large, "axiom", "some of the rules for this are too large"),
    ];
    for (spans, noun, why) in left_out.into_iter().filter(|it| !it.0.is_empty()) {
        let message = format!("the import leaves out {}", count(spans.len(), noun));
        let mut warning = Diagnostic::new(Code::LeftOut, spans[0], message);
        warning.here(why);
        diagnostics.push(warning);
    }
    rules.statements
}

impl Rules<'_> {
    fn classes(&mut self, implied: &[Implied]) {
        let theory = self.theory;
        let stated = theory.stated("SubClass").map(|(span, _, cells)| (cells[0], cells[1], span));
        for (sub, class, span) in stated.chain(implied.iter().copied()) {
            self.begin(span);
            for case in self.recognise(sub, X, None) {
                self.conclude(class, X, &case);
            }
        }
        for (relation, end) in [("Domain", X), ("Codomain", Y)] {
            for (span, _, cells) in theory.stated(relation) {
                self.begin(span);
                if let Some(related) = self.related(cells[0], X, Y) {
                    self.conclude(cells[1], end, &[related]);
                }
            }
        }
    }

    fn properties(&mut self) {
        let theory = self.theory;
        // A long chain comes as pairs, whose results have no names.
        let mut parts = HashMap::<u32, Vec<u32>>::default();
        for (span, _, cells) in theory.stated("SubProperty").chain(theory.stated("Chain")) {
            self.begin(span);
            let (&whole, steps) = cells.split_last().expect("it names a property");
            let mut path = parts.remove(&steps[0]).unwrap_or(vec![steps[0]]);
            path.extend(&steps[1..]);
            let Some(head) = self.related(whole, X, Term::Variable(path.len() as u32)) else {
                parts.insert(whole, path);
                continue;
            };
            let step = |(&step, from)| self.related(step, Term::Variable(from), Term::Variable(from + 1));
            if let Some(condition) = path.iter().zip(0..).map(step).collect::<Option<Vec<_>>>() {
                self.add(head, &condition);
            }
        }
    }

    fn begin(&mut self, span: Span) {
        (self.span, self.variables, self.steps) = (span, 2, 0);
    }

    /// Whether the axiom can afford more steps.
    fn spend(&mut self, steps: usize) -> bool {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MAX_STEPS && self.too_large.last() != Some(&self.span) {
            self.too_large.push(self.span);
        }
        self.steps <= MAX_STEPS
    }

    fn fresh(&mut self) -> Term {
        self.variables += 1;
        Term::Variable(self.variables)
    }

    fn related(&self, property: u32, from: Term, to: Term) -> Option<Atom> {
        let (node, is_inverse) = self.theory.property(property)?;
        Some(if is_inverse { Atom::Related(node, to, from) } else { Atom::Related(node, from, to) })
    }

    /// The conditions under which a term is surely in a class. It may be the value of a property.
    fn recognise(&mut self, class: Class, term: Term, value_of: Option<Node>) -> Cases {
        if !self.spend(1) {
            return Vec::new();
        }
        match self.theory.expression(class) {
            Expression::Everything => vec![Vec::new()],
            Expression::Named(class) => vec![vec![Atom::Member(class, term)]],
            Expression::One(node) => vec![vec![Atom::Is(term, node)]],
            Expression::Values(datatype) => {
                value_of.and_then(|it| self.bounds(it, term, datatype)).into_iter().collect()
            }
            Expression::Either(one, other) => {
                [one, other].map(|it| self.recognise(it, term, value_of)).concat()
            }
            Expression::Both(one, other) => {
                let [left, right] = [one, other].map(|it| self.recognise(it, term, value_of));
                self.both(left, right)
            }
            Expression::AtLeast(1, property, filler) => {
                let value = self.fresh();
                let related = self.related(property, term, value).map(|atom| vec![atom]);
                let filler = self.recognise(filler, value, self.theory.property(property).map(|it| it.0));
                self.both(related.into_iter().collect(), filler)
            }
            _ => Vec::new(),
        }
    }

    fn both(&mut self, left: Cases, right: Cases) -> Cases {
        let atoms = |cases: &Cases| cases.iter().map(|case| case.len() + 1).sum::<usize>();
        if !self.spend(atoms(&left) * right.len() + atoms(&right) * left.len()) {
            return Vec::new();
        }
        left.iter().flat_map(|left| right.iter().map(move |right| [&left[..], right].concat())).collect()
    }

    /// The tests that put a property's value in a datatype, if its type and bounds are enough to tell.
    fn bounds(&self, property: Node, value: Term, datatype: Node) -> Option<Vec<Atom>> {
        let graph = self.graph;
        let base = graph.object(datatype, owl::ON_DATATYPE).unwrap_or(datatype);
        let is_whole_type =
            (xsd::STRING..=xsd::INT).contains(&base) && Range::of(base) == self.terms.range(property);
        let facets =
            graph.object(datatype, owl::WITH_RESTRICTIONS).map_or(Some(Vec::new()), |it| graph.list(it));
        let facets = facets.filter(|_| is_whole_type)?.into_iter().flat_map(|facet| graph.about(facet));
        facets
            .map(|it| {
                comparison(it.predicate).map(|_| Atom::Bounded(property, value, it.predicate, it.object))
            })
            .collect()
    }

    /// Adds the rules that follow if a condition puts a term in a class.
    fn conclude(&mut self, class: Class, term: Term, condition: &[Atom]) {
        if !self.spend(1) {
            return;
        }
        match self.theory.expression(class) {
            Expression::Named(class) => _ = self.add(Atom::Member(class, term), condition),
            Expression::Both(one, other) => {
                [one, other].into_iter().for_each(|it| self.conclude(it, term, condition))
            }
            Expression::Only(property, filler) => {
                let value = self.fresh();
                if let Some(related) = self.related(property, term, value) {
                    self.conclude(filler, value, &[condition, &[related]].concat());
                }
            }
            Expression::AtLeast(_, property, filler) => {
                if let Expression::One(value) = self.theory.expression(filler)
                    && let Some(related) = self.related(property, term, Term::Node(value))
                {
                    self.add(related, condition);
                }
            }
            _ => {}
        }
    }

    /// `None` if Tila cannot state the rule.
    fn add(&mut self, head: Atom, condition: &[Atom]) -> Option<()> {
        let mut fixed = HashMap::default();
        for atom in condition {
            if let Atom::Is(term, node) = *atom {
                (*fixed.entry(term).or_insert(node) == node).then_some(())?;
            }
        }
        let fix = |atom: &Atom| atom.map(|term| fixed.get(&term).map_or(term, |&node| Term::Node(node)));
        let (head, condition): (_, Vec<_>) =
            (fix(&head), condition.iter().filter(|it| !matches!(it, Atom::Is(..))).map(fix).collect());
        if condition.len() > MAX_PARTS {
            self.spend(MAX_STEPS + 1);
            return None;
        }
        // A graph may use one property both for literals and for individuals.
        let mut ranges = HashMap::default();
        for (term, range) in condition.iter().chain([&head]).flat_map(|&atom| self.places(atom)) {
            (matches!(term, Term::Node(_)) || *ranges.entry(term).or_insert(range) == range).then_some(())?;
        }
        let uses: Vec<Term> = condition.iter().flat_map(Atom::terms).collect();
        let is_bound = head.terms().all(|term| matches!(term, Term::Node(_)) || uses.contains(&term));
        if !is_bound || condition.contains(&head) {
            return Some(());
        }
        let uses: Vec<Term> = uses.into_iter().chain(head.terms()).collect();
        let mut named: Vec<Term> = Vec::new();
        for &term in uses.iter().filter(|&it| matches!(it, Term::Variable(_))) {
            if !named.contains(&term) && uses.iter().filter(|&&it| it == term).count() > 1 {
                named.push(term);
            }
        }
        let numbered = |atom: &Atom| {
            atom.map(|term| match term {
                Term::Variable(_) => Term::Variable(uses.iter().take_while(|&&it| it != term).count() as u32),
                node => node,
            })
        };
        if !self.seen.insert((numbered(&head), condition.iter().map(numbered).collect())) {
            return Some(());
        }
        let condition = condition.iter().map(|&atom| self.tree(atom, &named)).collect::<Option<_>>()?;
        let rule = Rule { head: self.tree(head, &named)?, condition };
        self.statements.push(build::declaration(Declaration::Rule(rule), self.span));
        Some(())
    }

    /// Each term of an atom, with the type that its place has.
    fn places(&self, atom: Atom) -> impl Iterator<Item = (Term, Range)> {
        atom.terms().zip(match atom {
            Atom::Related(property, ..) => [Range::Individuals, self.terms.range(property)],
            Atom::Bounded(property, ..) => [self.terms.range(property); 2],
            Atom::Member(..) | Atom::Is(..) => [Range::Individuals; 2],
        })
    }

    /// Variables other than the `named` ones are `_`.
    fn tree(&self, atom: Atom, named: &[Term]) -> Option<Expr> {
        let span = self.span;
        let entity = |node, kind| Some(build::entity(self.terms.name(node, kind)?, span));
        let argument = |term, range: Range| match (term, named.iter().position(|&it| it == term)) {
            (Term::Node(node), _) if range == Range::Individuals => entity(node, Kind::Individual),
            (Term::Node(node), _) => range.value(self.graph.text(node), span),
            (_, Some(number @ ..3)) => Some(build::variable(["x", "y", "z"][number], span)),
            (_, Some(number)) => Some(build::variable(&format!("x{number}"), span)),
            (_, None) => Some(build::variable("_", span)),
        };
        let (relation, arguments) = match atom {
            Atom::Member(class, member) => {
                (entity(class, Kind::Class)?, vec![argument(member, Range::Individuals)?])
            }
            Atom::Related(property, subject, object) => (
                entity(property, Kind::Property)?,
                vec![argument(subject, Range::Individuals)?, argument(object, self.terms.range(property))?],
            ),
            Atom::Bounded(property, value, facet, bound) => {
                let [value, bound] =
                    [value, Term::Node(bound)].map(|it| argument(it, self.terms.range(property)));
                return Some(Expr::binary(comparison(facet)?, value?, bound?));
            }
            Atom::Is(..) => return None,
        };
        Some(Expr { kind: ExprKind::Call(relation.into(), arguments), span })
    }
}

fn comparison(facet: Node) -> Option<Operator> {
    Some(match facet {
        xsd::MIN_INCLUSIVE => Operator::GreaterEqual,
        xsd::MIN_EXCLUSIVE => Operator::Greater,
        xsd::MAX_INCLUSIVE => Operator::LessEqual,
        xsd::MAX_EXCLUSIVE => Operator::Less,
        _ => return None,
    })
}

impl Atom {
    fn map(self, change: impl Fn(Term) -> Term) -> Atom {
        match self {
            Atom::Member(class, term) => Atom::Member(class, change(term)),
            Atom::Related(property, subject, object) => {
                Atom::Related(property, change(subject), change(object))
            }
            Atom::Is(term, node) => Atom::Is(change(term), node),
            Atom::Bounded(property, term, facet, bound) => {
                Atom::Bounded(property, change(term), facet, bound)
            }
        }
    }

    fn terms(&self) -> impl Iterator<Item = Term> + use<> {
        let (first, second) = match *self {
            Atom::Related(_, subject, object) => (subject, Some(object)),
            Atom::Member(_, term) | Atom::Is(term, _) | Atom::Bounded(_, term, ..) => (term, None),
        };
        std::iter::once(first).chain(second)
    }
}
