//! Runs the steps of a plan against one view of a store: a depth-first join over the indexes.

use std::ops::ControlFlow::{self, Break, Continue};

use smallvec::SmallVec;

use super::index::{Hash, finish};
use super::table::{Table, column};
use super::words::sort_words;
use super::{Cursor, Evaluator, Matches, Row, Store, View};
use crate::library::MAX_ITEMS;
use crate::plan::{Access, Binding, Query, Step, Term, Variable};
use crate::types::{CodeId, TableId};
use crate::value::{Hasher, List, Slots, Value};

/// `Break` stops the search at once: its caller has enough, or the work has run out of its budget.
pub type Flow = ControlFlow<()>;
pub type Then<'t, 'a> = &'t mut dyn FnMut(&mut Matcher<'a>) -> Flow;

/// A condition with at most this many variables needs no allocation to run.
const INLINE: usize = 12;

pub struct Matcher<'a> {
    pub store: &'a Store,
    pub view: View,
    pub bindings: SmallVec<[Value; INLINE]>,
    evaluator: &'a mut dyn Evaluator,
    /// How many bugs have cut a search short. A `not` over one is no match.
    bugs: u32,
    /// While looking for a witness, whose own bugs are reported when the plan gets to them.
    is_quiet: bool,
    /// Whether `answer` has a match yet. A search for only the first match cannot `Break` there, since
    /// the same oldest fact may give an earlier one, so `scan_oldest` stops before the next fact.
    has_answer: bool,
    work: u64,
}

impl Drop for Matcher<'_> {
    fn drop(&mut self) {
        self.evaluator.count_work(self.work);
        self.bindings.drain(..).for_each(Value::discard);
    }
}

impl<'a> Matcher<'a> {
    pub fn new(
        store: &'a Store,
        view: View,
        variables: usize,
        evaluator: &'a mut dyn Evaluator,
    ) -> Matcher<'a> {
        let bindings = match variables {
            ..=INLINE => SmallVec::from_buf_and_len([const { Value::None }; INLINE], variables),
            _ => SmallVec::from_vec(vec![Value::None; variables]),
        };
        Matcher { store, view, bindings, evaluator, bugs: 0, is_quiet: false, has_answer: false, work: 0 }
    }

    #[inline(always)]
    pub fn value<'t>(&'t self, term: &'t Term) -> &'t Value {
        match term {
            Term::Variable(variable) => &self.bindings[*variable as usize],
            Term::Constant(value) => value,
        }
    }

    #[inline(always)]
    pub fn bind(&mut self, variable: Variable, value: Value) {
        self.bindings[variable as usize].set(value);
    }

    #[inline(always)]
    pub fn project(&self, columns: &[Term], out: &mut Vec<Value>) {
        out.extend(columns.iter().map(|term| self.value(term).clone()));
    }

    /// Calls `then` for each way to pass the steps.
    pub fn run(&mut self, mut steps: &[Step], then: Then<'_, 'a>) -> Flow {
        while let Some((step, rest)) = steps.split_first() {
            let passes = match step {
                Step::Scan(access) => return self.scan(access, rest, then),
                Step::Compare(comparison, left, right) => {
                    comparison.holds(self.value(left), self.value(right))
                }
                Step::Assign(variable, term) => {
                    self.bind(*variable, self.value(term).clone());
                    true
                }
                Step::Compute { code, arguments, result, witness } => {
                    self.compute(*code, arguments, *result, witness)
                }
                Step::Member { item, items, position, distinct } => {
                    return self.member(*item, items, *position, *distinct, rest, then);
                }
                Step::Not(inner) => {
                    let bugs = self.bugs;
                    !self.finds(inner) && self.bugs == bugs
                }
                Step::Exists(inner) => self.finds(inner),
                Step::Race(orders) => {
                    steps = self.smallest(orders);
                    continue;
                }
                Step::Or(shared, branches) => return self.either(shared, branches, rest, then),
            };
            if !passes {
                return Continue(());
            }
            steps = rest;
        }
        then(self)
    }

    /// Branches that overlap find a match twice, and every further `or` would double that again. So
    /// where several follow, each match goes on only once.
    fn either(
        &mut self,
        shared: &[Variable],
        branches: &[Vec<Step>],
        rest: &[Step],
        then: Then<'_, 'a>,
    ) -> Flow {
        let later = rest.iter().filter(|step| matches!(step, Step::Or(..))).count();
        let mut seen = (later > 1).then(foldhash::HashSet::<Slots>::default);
        let mut go_on = |matcher: &mut Matcher<'a>| {
            let values =
                || shared.iter().map(|&variable| matcher.bindings[variable as usize].clone()).collect();
            let is_new = seen.as_mut().is_none_or(|seen| seen.insert(values()));
            if is_new { matcher.run(rest, then) } else { Continue(()) }
        };
        branches.iter().try_for_each(|branch| self.run(branch, &mut go_on))
    }

    /// Settles up now and then, so that a search on a budget can be cut short.
    #[inline(always)]
    fn pay(&mut self) -> Flow {
        if self.work >= 1 << 16 {
            if !self.evaluator.count_work(self.work) {
                return Break(());
            }
            self.work = 0;
        }
        Continue(())
    }

    pub fn finds(&mut self, steps: &[Step]) -> bool {
        let bugs = self.bugs;
        let found = self.run(steps, &mut |_| Break(())).is_break();
        if found {
            self.bugs = bugs;
        }
        found
    }

    #[inline]
    fn scan(&mut self, access: &Access, rest: &[Step], then: Then<'_, 'a>) -> Flow {
        let Some(table) = self.store.table(access.table) else { return Continue(()) };
        self.pay()?;
        let hash = self.hash(access);
        if access.oldest_only
            && self.view == View::Now
            && !table.is_derived
            && table.has_at_least(access.index, hash, 8)
        {
            return self.scan_oldest(access, table, hash, rest, then);
        }
        table.each(
            access.index,
            hash,
            #[inline(always)]
            |row| match table.is_in(row, self.view) && self.admit(access, table, row) {
                true if rest.is_empty() => then(self),
                true => self.run(rest, then),
                false => Continue(()),
            },
        )
    }

    #[inline(always)]
    pub fn hash(&self, access: &Access) -> Hash {
        let mut hasher = Hasher::default();
        access.known[..access.hashed].iter().for_each(|(_, term)| hasher.add(self.value(term)));
        finish(hasher)
    }

    #[inline(never)]
    fn scan_oldest(
        &mut self,
        access: &Access,
        table: &Table,
        hash: Hash,
        rest: &[Step],
        then: Then<'_, 'a>,
    ) -> Flow {
        let mut cursor = Cursor::new(false);
        while !self.has_answer
            && let Some(row) = table.next_by_age(access.index, hash, &mut cursor)
        {
            if self.admit(access, table, row) {
                self.run(rest, then)?;
            }
        }
        Continue(())
    }

    /// Counts each order's first facts only as far as it takes to tell which are fewest. The planner's
    /// own choice comes first, so where that is good no other index is built.
    #[inline(never)]
    fn smallest<'s>(&self, orders: &'s [Vec<Step>]) -> &'s [Step] {
        let is_fewer = |order: &&Vec<Step>, bound| match order.first() {
            Some(Step::Scan(access)) => self
                .store
                .table(access.table)
                .is_none_or(|table| !table.has_at_least(access.index, self.hash(access), bound)),
            _ => true,
        };
        let mut bounds = std::iter::successors(Some(8usize), |bound| bound.checked_mul(4));
        bounds.find_map(|bound| orders.iter().find(|order| is_fewer(order, bound))).unwrap_or(&orders[0])
    }

    /// Binds an atom's variables to a fact, if it fits.
    #[inline(always)]
    pub fn admit(&mut self, access: &Access, table: &Table, row: Row) -> bool {
        self.work += 1;
        let cells = table.cells(row);
        for (index, term) in &access.known {
            if column(cells, *index as usize) != self.value(term) {
                return false;
            }
        }
        if let Some(concept) = access.concept
            && !cells[0].shape().is_some_and(|shape| self.store.schema.descends(shape, concept))
        {
            return false;
        }
        for &(index, variable) in &access.binds {
            self.bind(variable, column(cells, index as usize).clone());
        }
        if let Some(variable) = access.age {
            self.bind(variable, Value::Int(table.shown_age(row)));
        }
        access.repeats.is_empty()
            || access
                .repeats
                .iter()
                .all(|&(index, variable)| *column(cells, index as usize) == self.bindings[variable as usize])
    }

    fn compute(&mut self, code: CodeId, arguments: &[Variable], result: Binding, witness: &[Step]) -> bool {
        let mut arguments = arguments.iter().map(|&variable| self.bindings[variable as usize].clone());
        match self.evaluator.call(code, &mut arguments, self.store, self.view) {
            Ok(value) => self.take(value, result),
            Err(fault) if fault.kind.is_expected() || self.is_quiet => false,
            Err(fault) => {
                self.is_quiet = true;
                let is_real = self.finds(witness);
                self.is_quiet = false;
                self.bugs += u32::from(is_real);
                // In an older view it has been reported already.
                if is_real && self.view == View::Now {
                    self.evaluator.report_bug(fault);
                }
                false
            }
        }
    }

    #[inline]
    fn take(&mut self, value: Value, binding: Binding) -> bool {
        match binding {
            Binding::Test => value.word() != 0,
            Binding::Check(variable) => value == self.bindings[variable as usize],
            Binding::Bind(variable) => {
                self.bind(variable, value);
                true
            }
        }
    }

    fn member(
        &mut self,
        item: Binding,
        items: &Term,
        position: Option<Variable>,
        distinct: bool,
        rest: &[Step],
        then: Then<'_, 'a>,
    ) -> Flow {
        self.pay()?;
        let items = self.value(items).items();
        let mut seen = foldhash::HashSet::default();
        for (value, index) in items.iter().zip(0..) {
            self.work += 1;
            if self.take(value.clone(), item) && (!distinct || seen.insert(value)) {
                position.into_iter().for_each(|position| self.bind(position, Value::int(index)));
                self.run(rest, then)?;
            }
        }
        Continue(())
    }
}

/// The tables that these read must have been through `prepare`.
impl Store {
    pub fn holds(
        &self,
        query: &Query,
        inputs: &mut [Value],
        view: View,
        evaluator: &mut dyn Evaluator,
    ) -> bool {
        self.matcher_for(query, inputs, view, evaluator).finds(&query.steps)
    }

    /// The outputs of every match, one match after the other, in order. `None` if there are too many.
    pub fn answer(
        &self,
        query: &Query,
        inputs: &mut [Value],
        view: View,
        evaluator: &mut dyn Evaluator,
    ) -> Option<List> {
        let Query { projection, steps, .. } = query;
        let mut matcher = self.matcher_for(query, inputs, view, evaluator);
        if query.is_whole_numbers {
            let mut words = Vec::with_capacity(self.expected_matches(steps) * projection.columns.len());
            let flow = matcher.run(steps, &mut |matcher| {
                matcher.has_answer = true;
                words.extend(projection.columns.iter().map(|term| matcher.value(term).word()));
                if words.len() > MAX_ITEMS { Break(()) } else { Continue(()) }
            });
            return flow.is_continue().then(|| List::Words(sort_words(words, projection)));
        }
        let mut matches = Matches::of(projection);
        let flow = matcher.run(steps, &mut |matcher| {
            matcher.has_answer = true;
            matches.add(matcher, projection)
        });
        flow.is_continue().then(|| {
            matches.sort(&projection.order);
            matches.into_columns(projection.outputs).into()
        })
    }

    /// How many matches there will be, where the plan makes that plain.
    fn expected_matches(&self, steps: &[Step]) -> usize {
        match steps {
            [Step::Scan(access)] if access.known.is_empty() && !access.oldest_only => {
                self.table(access.table).map_or(0, Table::size)
            }
            _ => 0,
        }
    }

    fn matcher_for<'a>(
        &'a self,
        query: &Query,
        inputs: &mut [Value],
        view: View,
        evaluator: &'a mut dyn Evaluator,
    ) -> Matcher<'a> {
        let mut matcher = Matcher::new(self, view, query.variables, evaluator);
        query.inputs.iter().zip(inputs).for_each(|(&variable, value)| matcher.bind(variable, value.take()));
        matcher
    }

    /// The rows of `Now` that may have these values in these columns, which are ascending.
    pub fn select(&self, table: TableId, known: &[(usize, &Value)]) -> Vec<Row> {
        let Some(table) = self.table(table) else { return Vec::new() };
        let (mut hasher, mut columns) = (Hasher::default(), 0u64);
        for &(index, value) in known.iter().filter(|(index, _)| *index < 64) {
            if columns & 1 << index == 0 {
                hasher.add(value);
                columns |= 1 << index;
            }
        }
        let mut rows = Vec::new();
        let _ = table.each(columns, finish(hasher), |row| {
            rows.extend(table.is_in(row, View::Now).then_some(row));
            Continue(())
        });
        rows
    }
}
