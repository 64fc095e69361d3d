//! The checker and the compiler, as a running program calls on them.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use crate::bytecode::{self, Program};
use crate::check::{Checker, Input};
use crate::compile::Session;
use crate::plan::RulePlan;
use crate::source::Diagnostic;
use crate::tils::Scripts;
use crate::types::{AgentId, CodeId, ExecutionId, FunctionId, IdVec, KindId, ShapeId, Type};
use crate::value::{AgentName, Names, Value};

/// The most source text that a run may add to its program.
const MAX_SOURCE: u32 = 2 << 30;

/// What decides the code of a construction: its template, its free variables, the types of its values, and
/// where it runs.
type Key = (String, Vec<String>, Vec<Value>, Option<ExecutionId>, KindId);

#[derive(Clone)]
pub struct Toolchain {
    pub checker: Rc<RefCell<Checker>>,
    pub session: Session,
    scripts: Rc<RefCell<Scripts>>,
    script_executions: HashMap<(Value, Value, Vec<u64>), CodeId>,
    executions: HashMap<Key, Result<CodeId, String>>,
    defaults: HashMap<FunctionId, Result<CodeId, String>>,
    rules: HashMap<(Value, KindId), Result<Rc<RulePlan>, String>>,
}

impl Toolchain {
    pub fn new(checker: Rc<RefCell<Checker>>, scripts: Rc<RefCell<Scripts>>, session: Session) -> Toolchain {
        Toolchain {
            checker,
            session,
            scripts,
            script_executions: HashMap::default(),
            executions: HashMap::default(),
            defaults: HashMap::default(),
            rules: HashMap::default(),
        }
    }

    /// Adds the code of a checked input to a running program.
    pub fn add_input(&mut self, program: &mut Rc<Program>, input: &Input) -> Result<CodeId, Box<Diagnostic>> {
        let (mut checker, program) = (self.checker.borrow_mut(), Rc::make_mut(program));
        program.has_constructions = checker.program.has_constructions;
        let code = self.session.add_function(&checker.program, program, input.function);
        checker.discard(input.function);
        code
    }

    /// Has constructions compiled afresh, since their names now mean something else. Learnt rules too, if
    /// code that they may call has been replaced.
    pub fn forget(&mut self, replaces_code: bool) {
        self.executions.clear();
        self.defaults.clear();
        self.rules.retain(|_, plan| plan.is_ok() && !replaces_code);
    }
}

fn check_room(checker: &Checker) -> Result<(), String> {
    if checker.sources.size() > MAX_SOURCE {
        Err("this run has compiled too many different constructions".into())
    } else {
        Ok(())
    }
}

impl bytecode::Toolchain for Toolchain {
    fn execution(
        &mut self,
        program: &mut Rc<Program>,
        agents: &IdVec<AgentId, AgentName>,
        construction: &Value,
        site: Option<ExecutionId>,
        kind: KindId,
    ) -> Result<(CodeId, Vec<Value>), String> {
        let names = Names { schema: &program.schema, agents };
        let (text, embedded) = names.template(construction);
        let types: Vec<Type> = embedded.iter().map(|value| names.type_of(value)).collect();
        let free = construction.free_variables().into_iter().map(String::from).collect();
        let key = (text, free, types.iter().map(Value::of_type).collect(), site, kind);
        let code = self.executions.entry(key).or_insert_with_key(|(text, free, ..)| {
            let mut checker = self.checker.borrow_mut();
            check_room(&checker)?;
            let function = super::with_stack(|| checker.add_execution(text, free, &types, site, kind))
                .map_err(|error| error.message)?;
            super::with_stack(|| self.session.add_function(&checker.program, Rc::make_mut(program), function))
                .map_err(|error| error.message)
        });
        Ok((code.clone()?, embedded))
    }

    fn script(
        &mut self,
        program: &mut Rc<Program>,
        construction: &Value,
        site: &Value,
    ) -> Result<CodeId, String> {
        // The two zeros are equal as values, but a script can tell them apart.
        let mut zeros = Vec::new();
        construction.any_part(&mut |part| {
            zeros.extend((*part == Value::real(0.0)).then(|| part.word()));
            false
        });
        let key = (construction.clone(), site.clone(), zeros);
        if let Some(&code) = self.script_executions.get(&key) {
            return Ok(code);
        }
        let mut checker = self.checker.borrow_mut();
        let code = super::with_stack(|| {
            let function = self.scripts.borrow_mut().add_execution(&mut checker, construction, site)?;
            self.session
                .add_function(&checker.program, Rc::make_mut(program), function)
                .map_err(|error| error.message)
        })?;
        self.script_executions.insert(key, code);
        Ok(code)
    }

    fn default(
        &mut self,
        program: &mut Rc<Program>,
        shape: ShapeId,
        slot: usize,
    ) -> Option<Result<CodeId, String>> {
        let checker = self.checker.borrow();
        let function = checker.default_of(shape, slot)?;
        let code = self.defaults.entry(function).or_insert_with(|| {
            super::with_stack(|| self.session.add_function(&checker.program, Rc::make_mut(program), function))
                .map_err(|error| error.message)
        });
        Some(code.clone())
    }

    fn rule(
        &mut self,
        program: &mut Rc<Program>,
        agents: &IdVec<AgentId, AgentName>,
        clause: &Value,
        kind: KindId,
    ) -> Result<Rc<RulePlan>, String> {
        let plan = self.rules.entry((clause.clone(), kind)).or_insert_with(|| {
            let names = Names { schema: &program.schema, agents };
            let (text, embedded) = names.template(clause);
            let embedded = embedded.into_iter().map(|value| (value.clone(), names.type_of(&value))).collect();
            let mut checker = self.checker.borrow_mut();
            check_room(&checker)?;
            let mut rule = super::with_stack(|| checker.add_rule(&text, embedded, kind))
                .map_err(|error| error.message)?;
            rule.clause = Some(clause.clone());
            super::with_stack(|| self.session.add_rule(&checker.program, Rc::make_mut(program), &rule))
                .map_err(|error| error.message)
        });
        plan.clone()
    }
}
