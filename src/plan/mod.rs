//! The query planner: turns a condition into the steps that the matcher runs.
//!
//! There is one planner. A query is a plan with nothing bound but its inputs. A standing
//! condition gets one more plan for each atom, which starts from a changed fact, so that work
//! follows the change and not the size of the store.

mod formula;
mod network;
mod order;
mod standing;

pub use formula::{Atom, Compute, Formula, Goal, Term, Variable};
pub use network::{Network, RulePlan, Sink, Stratum, Watch};
pub use standing::{Direct, Indirect, Standing};

use crate::ir::Comparison;
use crate::types::{CodeId, Schema, ShapeId, TableId};

#[derive(Clone, Debug)]
pub enum Step {
    /// For each fact that fits.
    Scan(Access),
    Compare(Comparison, Term, Term),
    Assign(Variable, Term),
    /// Calls a function. Where it runs ahead of goals written before it, those are the `witness`:
    /// its failure is a bug only if they would have let these values through.
    Compute {
        code: CodeId,
        arguments: Vec<Variable>,
        result: Binding,
        witness: Vec<Step>,
    },
    /// For each item of a collection.
    Member {
        item: Binding,
        items: Term,
        position: Option<Variable>,
        distinct: bool,
    },
    Not(Vec<Step>),
    Exists(Vec<Step>),
    /// The variables that every branch binds, and the branches.
    Or(Vec<Variable>, Vec<Vec<Step>>),
    /// The same goals in several orders, each starting with a `Scan`. The one with the fewest facts to
    /// scan is run.
    Race(Vec<Vec<Step>>),
}

/// What becomes of a value.
#[derive(Clone, Copy, Debug)]
pub enum Binding {
    /// It must be true.
    Test,
    Bind(Variable),
    /// It must equal this variable.
    Check(Variable),
}

/// How an atom reads its table.
#[derive(Clone, Debug)]
pub struct Access {
    pub table: TableId,
    pub concept: Option<ShapeId>,
    /// The columns whose values are known beforehand. The first `hashed` are those of the index.
    pub known: Vec<(u16, Term)>,
    pub hashed: usize,
    /// One bit for each column of the index.
    pub index: u64,
    pub binds: Vec<(u16, Variable)>,
    /// Columns that must equal a variable that the same fact binds.
    pub repeats: Vec<(u16, Variable)>,
    pub age: Option<Variable>,
    /// Only the first match is wanted, and this atom decides which that is.
    pub oldest_only: bool,
}

/// What is kept of each match, and how matches are ordered.
#[derive(Clone, Debug, Default)]
pub struct Projection {
    /// What the user of the matches needs, then what only orders them. Never empty.
    pub columns: Vec<Term>,
    /// How many columns the user needs.
    pub outputs: usize,
    /// The columns to sort by. Matches that agree on all of them are one match.
    pub order: Vec<usize>,
}

/// A condition that is asked once.
#[derive(Clone, Debug)]
pub struct Query {
    pub steps: Vec<Step>,
    pub variables: usize,
    pub inputs: Vec<Variable>,
    pub projection: Projection,
    /// Whether every column is a scalar that compares as a whole number, so that it needs no tag.
    pub is_whole_numbers: bool,
    /// The tables that must be up to date, or `None` if that cannot be told and all must be.
    pub reads: Option<Vec<TableId>>,
}

impl Query {
    pub fn new(
        schema: &Schema,
        mut formula: Formula,
        projection: Projection,
        reads: Option<Vec<TableId>>,
        first_only: bool,
    ) -> Query {
        formula.prune(&projection.columns);
        let planner = order::Planner::new(schema, &formula);
        let first = projection
            .order
            .first()
            .filter(|_| first_only)
            .and_then(|&column| projection.columns[column].variable());
        let steps =
            first.and_then(|age| planner.clone().oldest_first(age)).unwrap_or_else(|| planner.plan(&[]));
        Query {
            steps,
            variables: formula.variables,
            inputs: formula.inputs,
            projection,
            reads,
            is_whole_numbers: false,
        }
    }
}
