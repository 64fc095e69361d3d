//! Runs the rules of `stdlib/owl.agent` on an ontology, and reports what they find and why.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use foldhash::HashMap;
use indexmap::IndexMap;

use crate::check::{Checker, Input};
use crate::compile;
use crate::driver::derivation::{Line, Prober, Proof, Search, Way};
use crate::driver::{Toolchain, Transcript, World, check_live, with_stack};
use crate::formats::owl::{self, Class, NOTHING, Subject, THING, Theory};
use crate::formats::rdf::{Graph, Node};
use crate::runtime::{Options, Runtime};
use crate::source::Diagnostic;
use crate::store::{Row, View};
use crate::syntax::input;
use crate::types::{AgentId, CodeId, KindId, LocalId, TableId};
use crate::value::Value;

const RULES: &str = include_str!("../../../stdlib/owl.agent");

/// For each stage of `Due`, the most facts of `Is` that it may be expected to add. Unions add few.
const STAGES: [usize; 17] = {
    let mut stages = [10_000; 17];
    (stages[0], stages[1], stages[2], stages[3]) = (usize::MAX, 2_000_000, 100_000, 100_000);
    (stages[4], stages[5]) = (30_000, 30_000);
    stages
};
/// How many facts the matcher may look at in one stage, and how many more for each fact that it is given.
const WORK: u64 = 100_000_000;
const WORK_PER_FACT: u64 = 200;
/// Contradictions spread, so only so many individuals are looked into.
const MAX_CONTRADICTIONS: usize = 100;

#[derive(Default)]
pub struct Findings {
    pub diagnostics: Vec<Diagnostic>,
    /// In the order of their IRIs.
    pub unsatisfiable: Vec<Node>,
    /// How many axioms were not used in full.
    pub unchecked: usize,
}

/// Finds the classes that can have no member, and the individuals that cannot exist.
pub fn find_faults(graph: &Graph) -> Findings {
    let mut theory = with_stack(|| Theory::of(graph));
    let mut findings = Findings::default();
    let mut gaps = Vec::new();
    // Everything follows from a contradiction, so classes are then judged without what is said of individuals.
    for with_assertions in [true, false] {
        let is_settled = reason(&theory, with_assertions, STAGES.len(), &mut |reasoner| {
            gaps = reasoner.cut_short(&theory);
            let is_void = reasoner.is_empty(THING);
            if is_void {
                let chain = reasoner.chain(THING);
                findings.diagnostics.push(owl::explain(graph, &theory, Subject::Everything, &chain));
            } else if with_assertions {
                findings.diagnostics = reasoner.contradictions(graph, &theory);
                if !findings.diagnostics.is_empty() {
                    return false;
                }
            }
            let mut empty: Vec<_> =
                theory.classes.iter().filter(|it| is_void || reasoner.is_empty(it.1)).collect();
            empty.sort_by_key(|(node, _)| graph.text(*node));
            findings.unsatisfiable = empty.iter().map(|(node, _)| *node).collect();
            // A class is in fewer classes than its subclasses are, and its derivation shortens theirs.
            let mut sizes = HashMap::<i64, usize>::default();
            reasoner.rows("Shared").for_each(|cells| *sizes.entry(cells[0].as_int()).or_default() += 1);
            empty.sort_by_key(|(_, class)| sizes.get(&i64::from(*class)).copied());
            for &(node, class) in empty.into_iter().filter(|_| !is_void) {
                let chain = reasoner.chain(class);
                findings.diagnostics.push(owl::explain(graph, &theory, Subject::Class(node), &chain));
            }
            true
        });
        match is_settled {
            Some(true) => break,
            Some(false) => {}
            None => {
                let stated = theory.facts.iter().filter(|fact| fact.is_assertion == with_assertions);
                let lost: Vec<_> = stated.filter_map(|fact| fact.axiom).collect();
                theory.gaps.extend(lost.into_iter().map(|axiom| (axiom, owl::TOO_LARGE)));
            }
        }
    }
    gaps.into_iter().for_each(|axiom| _ = theory.gaps.entry(axiom).or_insert(owl::TOO_DEEP));
    findings.unchecked = theory.gaps.len();
    findings.diagnostics.extend(owl::unchecked_warning(&theory));
    findings
}

/// Each root with every class that it is in, as far as the rules can tell. An empty root is left out.
pub fn classify(theory: &Theory, with_assertions: bool) -> Vec<(Class, Class)> {
    let pairs = reason(theory, with_assertions, STAGES.len(), &mut |reasoner| {
        let pairs =
            reasoner.rows("Shared").map(|cells| (cells[0].as_int() as Class, cells[1].as_int() as Class));
        pairs.filter(|&(root, _)| !reasoner.is_empty(root)).collect()
    });
    pairs.unwrap_or_default()
}

/// Derives all that it can afford in so many stages, and hands the result over. `None` if that is nothing.
fn reason<T>(
    theory: &Theory,
    with_assertions: bool,
    stages: usize,
    look: &mut dyn FnMut(&mut Reasoner) -> T,
) -> Option<T> {
    let outcome = with_stack(|| {
        let mut checked = check_live(Path::new("stdlib/owl.agent"), RULES.into());
        let compiled = checked.compile_open(compile::Options { optimise: true });
        let (program, toolchain) = compiled.expect("the tests check the reasoner's rules");
        let shapes = program.schema.shapes.values().iter();
        let tables = shapes.filter_map(|shape| Some((shape.name.clone(), shape.table?))).collect();
        let mut host = Transcript::new(World::simulated(0, Vec::new()));
        let checker = toolchain.borrow().checker.clone();
        let mut reasoner = Reasoner {
            runtime: Runtime::paused(program, &mut host, Options::default()),
            checker,
            toolchain,
            tables,
            search: Search::default(),
            question: None,
            births: HashMap::default(),
        };
        reasoner.runtime.store(AgentId::MAIN).log_derivations();
        for fact in theory.facts.iter().filter(|fact| with_assertions || !fact.is_assertion) {
            reasoner.assert(fact.relation, fact.axiom.iter().chain(&fact.cells).copied());
        }
        reasoner.saturate(theory, stages).map(|()| look(&mut reasoner))
    });
    // A stage that runs away takes all derived facts with it.
    outcome.map_or_else(|stage| reason(theory, with_assertions, stage?, look), Some)
}

struct Reasoner<'h> {
    runtime: Runtime<'h>,
    checker: Rc<RefCell<Checker>>,
    toolchain: Rc<RefCell<Toolchain>>,
    tables: HashMap<Rc<str>, TableId>,
    search: Search,
    /// The probe of `Is(x, c)`.
    question: Option<Way>,
    /// The place of each derived fact in the log, from 1. It is made for the first chain.
    births: HashMap<(TableId, Row), usize>,
}

impl Reasoner<'_> {
    fn assert(&mut self, relation: &str, cells: impl IntoIterator<Item = impl Into<i64>>) {
        let mut cells: crate::value::Slots = cells.into_iter().map(|cell| Value::int(cell.into())).collect();
        self.runtime.store(AgentId::MAIN).assert(self.tables[relation], &mut cells);
    }

    fn rows(&self, relation: &str) -> impl Iterator<Item = &[Value]> {
        let table = self.runtime.table(AgentId::MAIN, self.tables[relation]);
        table.into_iter().flat_map(|table| table.rows(View::Now).map(|row| table.cells(row)))
    }

    fn is_empty(&self, class: Class) -> bool {
        let cells = [class, NOTHING].map(|cell| Value::int(cell.into()));
        self.runtime
            .table(AgentId::MAIN, self.tables["Is"])
            .is_some_and(|it| it.find(&cells, View::Now).is_some())
    }

    /// Grants what is due, the earliest stage first, for as long as some stage has room for it. The error
    /// is the latest stage that was granted, if a derivation runs away.
    fn saturate(&mut self, theory: &Theory, stages: usize) -> Result<(), Option<usize>> {
        let (due, work) = (self.tables["Due"], WORK + WORK_PER_FACT * theory.facts.len() as u64);
        let (mut room, mut latest) = (STAGES[..stages].to_vec(), None);
        if theory.telling_depth() == 0 {
            room.iter_mut().skip(1).step_by(2).for_each(|room| *room = 0);
        }
        let mut elements = i64::from(theory.base)..;
        while self.runtime.derive(AgentId::MAIN, due, work) {
            let mut batches = vec![Vec::new(); stages];
            for cells in self.rows("Due") {
                if let Some(batch) = batches.get_mut(cells[0].as_int() as usize) {
                    batch.push([cells[1].as_int(), cells[2].as_int()]);
                }
            }
            let each = self.rows("Is").count().div_ceil(self.rows("Depth").count().max(1));
            let fits = |&stage: &usize| (1..=room[stage]).contains(&(batches[stage].len() * each));
            let Some(stage) = (0..stages).find(fits) else { return Ok(()) };
            room[stage] -= batches[stage].len() * each;
            latest = latest.max(Some(stage));
            for &[element, class] in &batches[stage] {
                if stage == 0 {
                    self.assert("OpenUnion", [element, class]);
                } else {
                    let relation = if stage % 2 == 1 { "OpenValue" } else { "Case" };
                    self.assert(relation, [element, class].into_iter().chain(elements.next()));
                }
            }
        }
        Err(latest)
    }

    /// The axioms whose existential restrictions were left without a witness, where that may matter.
    fn cut_short(&self, theory: &Theory) -> Vec<u32> {
        let depth = theory.telling_depth();
        let is_lost = |stage: i64| stage % 2 == 1 && (stage as usize / 2) < depth;
        let lost = self.rows("Due").filter(|cells| is_lost(cells[0].as_int()));
        let mut axioms: Vec<u32> = lost
            .filter_map(|cells| theory.existentials.get(&(cells[2].as_int() as Class)).copied())
            .collect();
        axioms.sort_unstable();
        axioms.dedup();
        axioms
    }

    /// One report for each contradiction, though it may reach many individuals.
    fn contradictions(&mut self, graph: &Graph, theory: &Theory) -> Vec<Diagnostic> {
        let suspects: Vec<_> = theory.individuals.iter().filter(|it| self.is_empty(it.1)).collect();
        let looked_into = suspects.iter().take(MAX_CONTRADICTIONS);
        let mut chains: Vec<_> = looked_into.map(|&&(node, class)| (node, self.chain(class))).collect();
        // Of those with one chain, the individual that it says most about is blamed.
        chains.sort_by_cached_key(|(node, chain)| {
            let others = chain.iter().filter(|&&axiom| theory.subject(axiom) != Some(*node)).count();
            (chain.is_empty(), chain.len(), others)
        });
        let mut kept: Vec<(Node, Vec<u32>)> = Vec::new();
        for (node, chain) in chains {
            let repeats = |(_, known): &(Node, Vec<u32>)| known.iter().all(|axiom| chain.contains(axiom));
            if kept.is_empty() || !chain.is_empty() && !kept.iter().any(repeats) {
                kept.push((node, chain));
            }
        }
        let explain =
            |(node, chain): &(Node, Vec<u32>)| owl::explain(graph, theory, Subject::Individual(*node), chain);
        let mut reports: Vec<_> = kept.iter().map(explain).collect();
        reports.sort_by_key(Diagnostic::span);
        if let Some(last) = reports.last_mut().filter(|_| suspects.len() > MAX_CONTRADICTIONS) {
            last.note(format!(
                "contradictions reach {} individuals, and the first {MAX_CONTRADICTIONS} were looked into",
                suspects.len()
            ));
        }
        reports
    }

    /// The axioms by which a class is empty, in the order of their use.
    fn chain(&mut self, class: Class) -> Vec<u32> {
        let mut search = std::mem::take(&mut self.search);
        if self.births.is_empty() {
            self.births =
                self.runtime.store(AgentId::MAIN).log_derivations().iter().copied().zip(1..).collect();
        }
        let row = Value::tuple([class, NOTHING].map(|cell| Value::int(cell.into())));
        let mut axioms = IndexMap::new();
        if self.question().and_then(|way| search.prove((way, row), usize::MAX, self)).is_ok() {
            let schema = self.runtime.names().schema;
            for line in search.lines(self.runtime.names()).1 {
                if let Line::Fact { index, .. } = line
                    && let Some(((table, cells), fact)) = search.facts.get_index(index)
                    && let (Some(Proof::Stored), Some(shape)) = (fact.proof, schema.tables[*table].shape)
                    && &*schema.shapes[shape].slots[0].name == "axiom"
                {
                    axioms.insert(cells[0].as_int() as u32, *table == self.tables["Disjoint"]);
                }
            }
        }

        self.search = search;
        // The clash reads best at the end.
        axioms.sort_by(|_, one, _, other| one.cmp(other));
        axioms.into_keys().collect()
    }

    fn question(&mut self) -> Result<Way, Unexplained> {
        if self.question.is_none() {
            let file = self.checker.borrow_mut().sources.add("<question>", "Is(x, c)", true);
            let items = input::parse_condition(&file)?;
            let probes = self.checker.borrow_mut().probe_condition(&items, KindId::MAIN, &[])?;
            self.question = self.ways(probes)?.pop();
        }
        self.question.clone().ok_or(Unexplained)
    }
}

/// A fault is reported even if the search for its derivation fails.
struct Unexplained;

impl From<String> for Unexplained {
    fn from(_: String) -> Unexplained {
        Unexplained
    }
}

impl From<Vec<Diagnostic>> for Unexplained {
    fn from(_: Vec<Diagnostic>) -> Unexplained {
        Unexplained
    }
}

impl<'h> Prober<'h> for Reasoner<'h> {
    type Trouble = Unexplained;

    fn runtime(&self) -> &Runtime<'h> {
        &self.runtime
    }

    fn checker(&self) -> &RefCell<Checker> {
        &self.checker
    }

    fn agent(&self) -> AgentId {
        AgentId::MAIN
    }

    fn birth(&self, table: TableId, cells: &[Value]) -> Option<usize> {
        let row = self.runtime.table(AgentId::MAIN, table)?.find(cells, View::Now)?;
        Some(self.births.get(&(table, row)).copied().unwrap_or(0))
    }

    fn compile(&mut self, input: &Input) -> Result<CodeId, Unexplained> {
        self.toolchain.borrow_mut().add_input(self.runtime.program(), input).map_err(|_| Unexplained)
    }

    fn call(
        &mut self,
        input: &Input,
        code: CodeId,
        given: &[(LocalId, &Value)],
    ) -> Result<Value, Unexplained> {
        let value_of = |local| given.iter().find(|(own, _)| own == local).map(|(_, value)| (*value).clone());
        let arguments = input.parameters.iter().map(value_of).collect::<Option<_>>().ok_or(Unexplained)?;
        self.runtime.call(AgentId::MAIN, code, arguments, input.effects).map_err(|_| Unexplained)
    }
}
