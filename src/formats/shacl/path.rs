//! Property paths. One with more than a step is walked as an automaton, so that each node is
//! visited once for each state, however the repetitions nest and whatever cycles the data has.

use foldhash::HashSet;
use smallvec::SmallVec;

use super::data::{Data, Placed};
use crate::formats::rdf::Node;

pub type Values = SmallVec<[Placed; 4]>;

pub enum Path {
    Predicate(Node),
    Inverse(Box<Path>),
    Sequence(Vec<Path>),
    Alternative(Vec<Path>),
    ZeroOrMore(Box<Path>),
    OneOrMore(Box<Path>),
    ZeroOrOne(Box<Path>),
}

/// A path, ready to be walked.
pub struct Route {
    pub path: Path,
    /// For each state, its steps and the states that they lead to.
    states: Vec<Vec<(Step, usize)>>,
}

#[derive(Clone, Copy)]
enum Step {
    Stay,
    Forward(Node),
    Backward(Node),
}

const START: usize = 0;
const END: usize = 1;

impl Route {
    pub fn new(path: Path) -> Route {
        let mut states = vec![Vec::new(); 2];
        connect(&mut states, &path, START, END, false);
        Route { path, states }
    }

    /// The distinct nodes that the path leads to, each with the last statement on the way.
    pub fn values(&self, data: &Data, focus: Placed) -> Values {
        if let Path::Predicate(predicate) = self.path {
            return data.objects(focus.node, predicate).collect();
        }
        let mut seen = HashSet::from_iter([(START, focus.node)]);
        let mut reached = vec![(START, focus)];
        let mut next = 0;
        while let Some(&(state, here)) = reached.get(next) {
            next += 1;
            for &(step, to) in &self.states[state] {
                let mut arrive = |there: Placed| {
                    if seen.insert((to, there.node)) {
                        reached.push((to, there));
                    }
                };
                match step {
                    Step::Stay => arrive(here),
                    Step::Forward(predicate) => data.objects(here.node, predicate).for_each(arrive),
                    Step::Backward(predicate) => data.subjects(predicate, here.node).for_each(arrive),
                }
            }
        }
        reached.into_iter().filter(|&(state, _)| state == END).map(|(_, value)| value).collect()
    }
}

/// Under an inverse the two ends change places and every step is turned round, which `backward` says.
fn connect(states: &mut Vec<Vec<(Step, usize)>>, path: &Path, from: usize, to: usize, backward: bool) {
    let fresh = |states: &mut Vec<Vec<_>>| {
        states.push(Vec::new());
        states.len() - 1
    };
    match path {
        Path::Predicate(predicate) if backward => states[to].push((Step::Backward(*predicate), from)),
        Path::Predicate(predicate) => states[from].push((Step::Forward(*predicate), to)),
        Path::Inverse(inner) => connect(states, inner, to, from, !backward),
        Path::Alternative(paths) => paths.iter().for_each(|path| connect(states, path, from, to, backward)),
        Path::Sequence(paths) => {
            let mut here = from;
            for (index, path) in paths.iter().enumerate() {
                let there = if index + 1 == paths.len() { to } else { fresh(states) };
                connect(states, path, here, there, backward);
                here = there;
            }
        }
        Path::ZeroOrMore(inner) | Path::OneOrMore(inner) | Path::ZeroOrOne(inner) => {
            let (first, last) = (fresh(states), fresh(states));
            connect(states, inner, first, last, backward);
            let repeat = (!matches!(path, Path::ZeroOrOne(_))).then_some((last, first));
            let skip = (!matches!(path, Path::OneOrMore(_))).then_some((from, to));
            for (from, to) in [(from, first), (last, to)].into_iter().chain(repeat).chain(skip) {
                let (from, to) = if backward { (to, from) } else { (from, to) };
                states[from].push((Step::Stay, to));
            }
        }
    }
}

impl Path {
    /// In SPARQL's notation, such as `ex:part+/^ex:owner`.
    pub fn describe(&self, data: &Data) -> String {
        let part = |path: &Path| match path {
            Path::Predicate(_) => path.describe(data),
            Path::Sequence(_) | Path::Alternative(_) => format!("({})", path.describe(data)),
            _ if matches!(self, Path::Sequence(_) | Path::Alternative(_)) => path.describe(data),
            _ => format!("({})", path.describe(data)),
        };
        match self {
            Path::Predicate(predicate) => data.short(*predicate),
            Path::Inverse(inner) => format!("^{}", part(inner)),
            Path::Sequence(paths) => Vec::from_iter(paths.iter().map(part)).join("/"),
            Path::Alternative(paths) => Vec::from_iter(paths.iter().map(part)).join("|"),
            Path::ZeroOrMore(inner) => format!("{}*", part(inner)),
            Path::OneOrMore(inner) => format!("{}+", part(inner)),
            Path::ZeroOrOne(inner) => format!("{}?", part(inner)),
        }
    }

    pub fn to_turtle(&self, data: &Data) -> String {
        let list = |paths: &[Path]| Vec::from_iter(paths.iter().map(|path| path.to_turtle(data))).join(" ");
        match self {
            Path::Predicate(predicate) => data.term(*predicate).to_string(),
            Path::Inverse(inner) => format!("[ sh:inversePath {} ]", inner.to_turtle(data)),
            Path::Sequence(paths) => format!("( {} )", list(paths)),
            Path::Alternative(paths) => format!("[ sh:alternativePath ( {} ) ]", list(paths)),
            Path::ZeroOrMore(inner) => format!("[ sh:zeroOrMorePath {} ]", inner.to_turtle(data)),
            Path::OneOrMore(inner) => format!("[ sh:oneOrMorePath {} ]", inner.to_turtle(data)),
            Path::ZeroOrOne(inner) => format!("[ sh:zeroOrOnePath {} ]", inner.to_turtle(data)),
        }
    }
}
