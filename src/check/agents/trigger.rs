//! Triggers: `when`, `while`, `on`, `every` and `after`, with their options.

use crate::check::Checker;
use crate::check::effects::Context;
use crate::check::expressions::pattern::Names;
use crate::check::knowledge::condition::Position;
use crate::ir::{Cause, Condition, Edge, Expr, Goal, Handler, Node, Trigger};
use crate::library::Operation;
use crate::source::{Code, Span, one_line};
use crate::syntax::ast::{self, Declaration, Name, StatementKind, TriggerOption};
use crate::types::*;

#[derive(Default)]
struct Options<'a> {
    held_for: Option<&'a ast::Expr>,
    priority: Option<&'a ast::Expr>,
    limit: Option<&'a ast::Expr>,
    newest_first: Option<Span>,
}

impl Checker {
    pub(in crate::check) fn check_triggers(&mut self, kind: KindId, agent: &ast::Agent) {
        for statement in &agent.body.statements {
            self.in_body(Some(kind), self.body.in_library, |this| match &statement.kind {
                StatementKind::Declaration(declaration) => {
                    if let Declaration::Trigger(trigger) = &**declaration
                        && this.conversation_at(kind, trigger.span).is_none()
                    {
                        this.trigger(kind, trigger);
                    }
                }
                StatementKind::While { condition, options, body } => {
                    let span = Span::new(statement.span.start, condition[condition.len() - 1].span.end);
                    let cause = ast::Cause::Condition(Edge::While, condition.clone());
                    this.trigger(
                        kind,
                        &ast::Trigger {
                            name: None,
                            cause,
                            span,
                            options: options.clone(),
                            body: body.clone(),
                        },
                    );
                }
                _ => {}
            });
        }
    }

    pub(in crate::check) fn trigger(&mut self, kind: KindId, trigger: &ast::Trigger) {
        let mut options = self.options(&trigger.options);
        let mut result = Type::UNIT;
        let mut prologue = Vec::new();
        let (mut cause, parameters) = match &trigger.cause {
            ast::Cause::Condition(edge, items) => self.condition_cause(*edge, items, &mut options),
            ast::Cause::Every(period) | ast::Cause::After(period) => {
                let period = self.expect(period, &Type::DURATION, None);
                self.demand(Context::Init(None), Node::Expr(&period));
                let (span, id) = (period.span, self.program.triggers.next_id());
                self.extend_init(kind, vec![Expr::perform(Operation::Schedule(id), vec![period], span)]);
                (Some(Cause::Timer { repeats: matches!(trigger.cause, ast::Cause::Every(_)) }), Vec::new())
            }
            ast::Cause::On { event, content: None, sender: None, guard, .. }
                if &*event.text == "start" && guard.is_empty() =>
            {
                (None, Vec::new())
            }
            ast::Cause::On { event, content, sender, terms, guard } => {
                let conversation = self.conversation_at(kind, trigger.span);
                let Some((performative, content_type)) =
                    self.handled_message(event, content.as_ref(), conversation.is_some())
                else {
                    return;
                };
                // What a construction constructs is for the guard to find out.
                let arrives = if content_type.is_construction() {
                    Type::any_construction()
                } else {
                    content_type.clone()
                };
                let mut parameters =
                    vec![self.temporary(arrives, event.span), self.temporary(Type::AGENT, event.span)];
                let guard =
                    self.guard(&parameters, [content.as_ref(), sender.as_ref()], guard, &mut prologue);
                if let Some(conversation) = conversation {
                    parameters.push(self.enter_conversation(conversation, performative, terms, event.span));
                } else if let (Performative::Request, Head::Record(action)) =
                    (performative, content_type.head())
                {
                    (result, self.body.answers) =
                        (self.answer_of(action).unwrap_or(Type::ERROR), Some(action));
                } else if content_type.is_error() {
                    result = Type::ERROR;
                }
                let priority = options
                    .priority
                    .take()
                    .and_then(|priority| self.fixed_number(priority, "a handler's priority"));
                let handler = Handler {
                    performative,
                    content: content_type,
                    guard,
                    priority: priority.unwrap_or(0),
                    joins: None,
                };
                (Some(Cause::Message(handler)), parameters)
            }
        };
        let origin = self.body.answers.map_or(trigger.span, |action| self.program.schema.shapes[action].span);
        let body = match (self.body.handles.clone(), &mut cause) {
            (Some(handling), Some(Cause::Message(handler))) => {
                self.participant(&trigger.body, &handling, handler, origin)
            }
            _ => self.routine(&trigger.body, &result, origin),
        };
        let body = body.after(prologue);
        let name = trigger.name.as_ref().map(|name| name.text.clone());
        let heading = one_line(self.sources.text(trigger.span));
        let function = self.add_function(name.as_deref().unwrap_or(&heading), trigger.span, parameters, body);
        self.signatures[function].task = name.as_ref().and_then(|name| self.tasks.get(name).copied());
        match cause {
            Some(cause) => {
                let limit = options.limit.take().and_then(|limit| self.limit(limit));
                let id = self.program.triggers.push(Trigger {
                    name,
                    span: trigger.span,
                    cause,
                    body: function,
                    limit,
                });
                self.program.agents[kind].triggers.push(id);
            }
            None => {
                if let Some(first) = self.program.agents[kind].start.replace(function) {
                    self.duplicate(
                        &Name { text: "on start".into(), span: trigger.span },
                        self.program.functions[first].span,
                    );
                }
            }
        }
        let left_over = [options.held_for, options.priority, options.limit]
            .into_iter()
            .flatten()
            .map(|option| option.span);
        for span in left_over.chain(options.newest_first) {
            self.error(Code::Misplaced, span, "this kind of trigger does not take this option");
        }
    }

    fn options<'a>(&mut self, written: &'a [TriggerOption]) -> Options<'a> {
        let mut options = Options::default();
        for option in written {
            let earlier = match option {
                TriggerOption::For(value) => options.held_for.replace(value).map(|earlier| earlier.span),
                TriggerOption::Priority(value) => options.priority.replace(value).map(|earlier| earlier.span),
                TriggerOption::Limit(value) => options.limit.replace(value).map(|earlier| earlier.span),
                TriggerOption::NewestFirst(span) => options.newest_first.replace(*span),
            };
            if let Some(span) = earlier {
                self.error(Code::Duplicate, span, "this option is given twice");
            }
        }
        options
    }

    fn condition_cause(
        &mut self,
        edge: Edge,
        items: &[ast::Expr],
        options: &mut Options,
    ) -> (Option<Cause>, Vec<LocalId>) {
        let condition = self.condition(items, Position::Standing);
        let variables = condition.variables.clone();
        let mut of_match = |option: Option<&ast::Expr>, name, ty| {
            let value = self.expect(option?, &ty, None);
            self.demand(Context::Condition, Node::Expr(&value));
            Some(self.add_function(name, value.span, variables.clone(), value))
        };
        let priority = of_match(options.priority.take(), "priority", Type::INT);
        let held_for = of_match(options.held_for.take(), "for", Type::DURATION);
        let newest_first = options.newest_first.take().is_some();
        (Some(Cause::Condition { edge, condition, priority, held_for, newest_first }), variables)
    }

    /// The function that tells whether a handler takes a message, unless it takes all of its type.
    /// `prologue` gets what binds the same variables for the body.
    fn guard(
        &mut self,
        parameters: &[LocalId],
        patterns: [Option<&ast::Expr>; 2],
        guard: &[ast::Expr],
        prologue: &mut Vec<Expr>,
    ) -> Option<FunctionId> {
        let mut goals = Vec::new();
        for ((&parameter, pattern), names) in
            parameters.iter().zip(patterns).zip([Names::Shadow, Names::Compare])
        {
            if let Some(pattern) = pattern {
                self.pattern(pattern, self.read(parameter, pattern.span), names, &mut goals);
            }
        }
        let condition = self.condition(guard, Position::Once);
        let span = guard.first().or(patterns[0]).map_or(Span::default(), |first| first.span);
        let refutable = goals.iter().any(|goal| matches!(goal, Goal::Test(_))) || !guard.is_empty();
        let accepts = refutable.then(|| {
            let whole = Condition {
                goals: goals.iter().chain(&condition.goals).cloned().collect(),
                variables: Vec::new(),
            };
            self.add_function("guard", span, parameters.to_vec(), whole.exists(span))
        });
        prologue.extend(goals.into_iter().filter_map(|goal| {
            if let Goal::Bind(local, value) = goal { Some(value.bind(local)) } else { None }
        }));
        if self.names_any(&condition) {
            self.first_match(condition, Expr::unit(span), prologue);
        }
        accepts
    }

    pub(in crate::check) fn fixed_number(&mut self, expr: &ast::Expr, what: &str) -> Option<i64> {
        let value = self.expect(expr, &Type::INT, None);
        if value.as_constant().is_none() {
            self.error(Code::BadDeclaration, expr.span, format!("{what} is a fixed number"));
        }
        value.as_constant().filter(|_| !value.ty.is_error()).map(|number| number.as_int())
    }

    fn limit(&mut self, expr: &ast::Expr) -> Option<u32> {
        let limit = self.fixed_number(expr, "a limit")?;
        if limit < 1 {
            self.error(Code::BadDeclaration, expr.span, "a limit is at least 1");
        }
        u32::try_from(limit).ok()
    }
}
