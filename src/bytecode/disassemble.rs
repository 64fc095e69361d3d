//! Lists a compiled program: the code of each function, then the plans of its conditions.

use std::fmt::{self, Display, Formatter};

use super::operand::Role;
use super::{Cause, Function, Program};
use crate::plan::{Access, Binding, Standing, Step, Term};
use crate::types::{CodeId, IdVec};
use crate::value::{Names, Value};

impl Display for Program {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for (id, function) in self.functions.iter() {
            self.list_function(out, id, function)?;
        }
        for (id, query) in self.queries.iter() {
            writeln!(out, "query {}\n  {}\n", id.0, self.steps(&query.steps))?;
        }
        let mut rules: Vec<_> = self
            .agents
            .values()
            .iter()
            .flat_map(|agent| &agent.network.strata)
            .flat_map(|it| &it.rules)
            .collect();
        rules.sort_by_key(|rule| rule.span);
        rules.dedup_by_key(|rule| rule.span);
        for rule in rules {
            writeln!(
                out,
                "rule {} at {}",
                self.schema.tables[rule.table].name,
                self.sources.place(rule.span)
            )?;
            self.list_standing(out, &rule.standing)?;
        }
        for trigger in self.triggers.values() {
            if let Cause::Condition(firing) = &trigger.cause {
                writeln!(out, "trigger {}", self.code_name(trigger.body))?;
                self.list_standing(out, &firing.watch.standing)?;
            }
        }
        Ok(())
    }
}

impl Program {
    fn list_function(&self, out: &mut Formatter<'_>, id: CodeId, function: &Function) -> fmt::Result {
        let Function { parameters, result, scalars, values, .. } = function;
        writeln!(out, "code {} at {}", self.code_name(id), self.sources.place(function.span))?;
        writeln!(out, "  {parameters:?} -> {result:?}; {scalars} scalars, {values} values")?;
        for at in function.entry..function.end {
            let (mut instruction, site) = (self.code[at as usize], self.sites[at as usize]);
            let mut operands = Vec::new();
            instruction.each_operand(|role| operands.extend(self.operand(role, function.entry)));
            let catch = site.catch.map(|catch| {
                format!(", fails to {}", self.catches[catch as usize].target.0 - function.entry)
            });
            let (line, _) = self.sources.file(site.span).position(site.span.start);
            let text = format!("{} {}", instruction.name(), operands.join(", "));
            writeln!(
                out,
                "  {:>4}  {text:<52} -- line {line}{}",
                at - function.entry,
                catch.unwrap_or_default()
            )?;
        }
        writeln!(out)
    }

    fn operand(&self, role: Role, entry: u32) -> Option<String> {
        Some(match role {
            Role::Scalar(register) => format!("s{register}"),
            Role::Read(register) | Role::Write(register) | Role::MayWrite(register) => format!("v{register}"),
            Role::Window(window) => {
                format!("({})", window.range().map(|it| format!("v{it}")).collect::<Vec<_>>().join(" "))
            }
            Role::Target(target) => format!("to {}", target.0 - entry),
            Role::Entry(entry) => self.code_name(self.sites[entry.0 as usize].function),
            Role::FrameSize(_) => return None,
            Role::Constant(index) => self.constant(&self.constants[index.0 as usize]),
            Role::Type(index) => self.schema.show(&self.types[index.0 as usize], &[]),
            Role::Shape(shape) if self.schema.shapes[shape].name.is_empty() => "Tuple".into(),
            Role::Shape(shape) => self.schema.shapes[shape].name.to_string(),
            Role::Code(code) => self.code_name(code),
            Role::Query(query) => format!("query {}", query.0),
            Role::Other(other) => format!("{other:?}"),
        })
    }

    fn code_name(&self, code: CodeId) -> String {
        format!("{}#{}", self.functions[code].name, code.0)
    }

    fn constant(&self, value: &Value) -> String {
        match value {
            Value::Agent(agent) => format!("agent {agent}"),
            value => Names { schema: &self.schema, agents: &IdVec::default() }.brief(value),
        }
    }

    fn list_standing(&self, out: &mut Formatter<'_>, standing: &Standing) -> fmt::Result {
        for direct in &standing.direct {
            writeln!(out, "  on {}: {}", self.access(&direct.seed), self.steps(&direct.rest))?;
        }
        for indirect in &standing.indirect {
            writeln!(
                out,
                "  on nested {}: {}; then {}",
                self.access(&indirect.seed),
                self.steps(&indirect.link),
                self.steps(&indirect.rest)
            )?;
        }
        for &table in &standing.opaque {
            writeln!(
                out,
                "  on any change to {}: {}",
                self.schema.tables[table].name,
                self.steps(&standing.whole)
            )?;
        }
        writeln!(out)
    }

    fn steps(&self, steps: &[Step]) -> String {
        let binding = |binding: &Binding| match binding {
            Binding::Test => String::new(),
            Binding::Bind(variable) => format!(" -> x{variable}"),
            Binding::Check(variable) => format!(" = x{variable}"),
        };
        let step = |step: &Step| match step {
            Step::Scan(access) => {
                format!("{} {}", if access.hashed == 0 { "scan" } else { "probe" }, self.access(access))
            }
            Step::Compare(comparison, left, right) => {
                format!("{} {comparison:?} {}", self.term(left), self.term(right))
            }
            Step::Assign(variable, term) => format!("{} -> x{variable}", self.term(term)),
            Step::Compute { code, result, .. } => {
                format!("call {}{}", self.code_name(*code), binding(result))
            }
            Step::Member { item, items, .. } => format!("each of {}{}", self.term(items), binding(item)),
            Step::Not(inner) => format!("not ({})", self.steps(inner)),
            Step::Exists(inner) => format!("exists ({})", self.steps(inner)),
            Step::Race(orders) => {
                let orders: Vec<_> = orders.iter().map(|order| format!("({})", self.steps(order))).collect();
                format!("smallest of {}", orders.join(" "))
            }
            Step::Or(_, branches) => branches
                .iter()
                .map(|branch| format!("({})", self.steps(branch)))
                .collect::<Vec<_>>()
                .join(" or "),
        };
        if steps.is_empty() { "done".into() } else { steps.iter().map(step).collect::<Vec<_>>().join(", ") }
    }

    fn access(&self, access: &Access) -> String {
        let known = access.known.iter().map(|(column, term)| format!("{column} = {}", self.term(term)));
        let repeats = access.repeats.iter().map(|(column, variable)| format!("{column} = x{variable}"));
        let binds = access.binds.iter().map(|(column, variable)| format!("{column} -> x{variable}"));
        format!(
            "{}({})",
            self.schema.tables[access.table].name,
            known.chain(binds).chain(repeats).collect::<Vec<_>>().join(", ")
        )
    }

    fn term(&self, term: &Term) -> String {
        match term {
            Term::Variable(variable) => format!("x{variable}"),
            Term::Constant(value) => self.constant(value),
        }
    }
}
