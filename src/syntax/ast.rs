//! The syntax tree. Both notations share it.
//!
//! The tree is looser than the language: patterns and conditions are expressions, and any
//! declaration parses in any block. The checker says what is out of place, in better words than
//! a parser can.

use std::rc::Rc;

use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Name {
    pub text: Rc<str>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub statements: Vec<Statement>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Declaration(Rc<Declaration>),
    Expr(Expr),
    Let {
        pattern: Expr,
        ty: Option<Type>,
        value: Expr,
    },
    Var {
        name: Name,
        ty: Option<Type>,
        value: Expr,
    },
    Assign {
        target: Expr,
        value: Expr,
    },
    For {
        condition: Vec<Expr>,
        body: Block,
    },
    /// A loop in a body, and a trigger directly in an agent.
    While {
        condition: Vec<Expr>,
        options: Vec<TriggerOption>,
        body: Body,
    },
    Loop {
        body: Block,
        until: Option<Expr>,
    },
    Assert {
        fact: Expr,
        lifetime: Option<Expr>,
    },
    Retract(Expr),
    Update {
        fact: Expr,
        patches: Vec<(Name, Expr)>,
    },
    Expect(Box<Expectation>),
    /// `assert in agent: fact`.
    Give {
        agent: Expr,
        fact: Expr,
        is_retracted: bool,
    },
    /// A keyword and one operand.
    Command(Command, Expr),
    WaitUntil {
        condition: Vec<Expr>,
        within: Option<Expr>,
        otherwise: Option<Block>,
    },
    Defer(Block),
    Interest {
        subject: Expr,
        filter: Vec<Expr>,
    },
    Load {
        fact: Name,
        source: Box<Binding>,
    },
    Save {
        facts: Expr,
        target: Box<Binding>,
    },
    /// A statement that did not parse.
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Publish,
    Sleep,
    Stop,
    Suspend,
    Resume,
    Learn,
}

#[derive(Debug)]
pub enum Declaration {
    Import(Expr),
    Process(Name, Box<Binding>),
    Input { fact: Name, source: Box<Binding> },
    Ontology(Name, Block),
    Enum { name: Name, parameters: Vec<Name>, variants: Vec<(Name, Vec<Slot>)> },
    Concept(Concept),
    Relation { name: Name, slots: Vec<Slot>, value: Option<Type>, history: Option<Expr> },
    Individuals(Vec<Name>),
    Rule(Rule),
    Const { name: Name, ty: Option<Type>, value: Expr },
    Function(Function),
    Trigger(Trigger),
    Agent(Agent),
    Role { name: Name, messages: Vec<RoleMessage> },
    Protocol(Protocol),
    Test(Expr, Block),
    Stub(Stub),
    Invariant(Invariant),
    Acquaintance { agent: Expr, standing: Option<Name>, body: Option<Block> },
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub head: Expr,
    pub condition: Vec<Expr>,
}

#[derive(Debug)]
pub struct Stub {
    pub agent: Option<Name>,
    pub task: Name,
    pub parameters: Option<Vec<Name>>,
    pub body: Body,
}

#[derive(Debug)]
pub struct Invariant {
    pub agent: Option<Name>,
    pub condition: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct Expectation {
    pub agent: Option<Expr>,
    pub condition: Vec<Expr>,
    pub within: Option<Expr>,
}

#[derive(Debug)]
pub struct RoleMessage {
    pub event: Name,
    pub content: Type,
    pub terms: Terms,
}

/// `in name: Protocol -> Reply`: the conversation that a message opens.
#[derive(Debug, Default)]
pub struct Terms {
    pub name: Option<Name>,
    pub protocol: Option<Type>,
    pub reply: Option<Type>,
}

#[derive(Debug)]
pub struct Protocol {
    pub name: Name,
    pub parameters: Vec<Name>,
    pub wire_name: Option<Expr>,
    pub parts: Vec<ProtocolPart>,
}

/// The line of the roles, or a state.
#[derive(Debug)]
pub struct ProtocolPart {
    pub words: Vec<Name>,
    pub names: Vec<Name>,
    pub deadline: Option<Expr>,
    pub moves: Option<Vec<Moves>>,
}

/// `Role performative(Content), … -> State by default`.
#[derive(Debug)]
pub struct Moves {
    pub role: Name,
    pub messages: Vec<(Name, Option<Type>)>,
    pub to: Name,
    pub remark: Option<(Name, Name)>,
}

/// A concept or an action.
#[derive(Debug)]
pub struct Concept {
    pub name: Name,
    pub is_action: bool,
    pub parent: Option<Name>,
    pub members: Vec<Member>,
    pub answer: Option<Type>,
}

#[derive(Debug)]
pub enum Member {
    Slot(Box<Slot>),
    Require(Expr),
    /// Only from an imported ontology: a test that a slot must pass if it has a value.
    Restriction(Name, Expr),
    /// Only from an imported ontology: another default for an inherited slot.
    Default(Name, Expr),
}

/// A slot or a parameter.
#[derive(Clone, Debug)]
pub struct Slot {
    pub key: bool,
    pub name: Name,
    pub ty: Type,
    pub range: Option<Expr>,
    pub default: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    Fn,
    Task,
    Recipe,
}

#[derive(Debug)]
pub struct Function {
    pub kind: FunctionKind,
    pub name: Name,
    pub parameters: Vec<Slot>,
    pub result: Option<Type>,
    pub production: Option<Box<Production>>,
    pub implementation: Implementation,
}

/// The rest of the heading of a task whose parameters are what it consumes, and whose result it produces.
#[derive(Debug)]
pub struct Production {
    /// For each parameter, how many resources it is, if it is a list.
    pub counts: Vec<Option<Expr>>,
    pub guard: Vec<Expr>,
    pub terms: Vec<(Term, Expr)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Term {
    Cost,
    Takes,
}

impl Slot {
    /// The parameter for `name: Concept`, or for `name: count * Concept`.
    pub fn consumed(name: Name, concept: Name, is_list: bool) -> Slot {
        let span = concept.span;
        let mut ty = Type { kind: TypeKind::Named(concept, Vec::new()), span };
        if is_list {
            ty = Type { kind: TypeKind::Named(Name { text: "List".into(), span }, vec![ty]), span };
        }
        Slot { key: false, span: name.span.to(span), name, ty, range: None, default: None }
    }
}

#[derive(Debug)]
pub enum Implementation {
    Body(Body),
    /// `via` and the parts of a summary task.
    Summary(Vec<Name>),
    /// A task's way to another program, or the library's to a function written in Rust.
    Bound(Box<Binding>),
}

/// Such as `run ["wc", "-l"] { output: text }`, or `Legacy "evaluate"`.
#[derive(Clone, Debug)]
pub struct Binding {
    pub via: Name,
    /// Whether `via` is capitalised.
    pub names_process: bool,
    pub operand: Option<Expr>,
    pub options: Vec<(Name, Expr)>,
    pub span: Span,
}

impl Binding {
    /// That of a `load`, a `save` or an `input`. Without a format, `via` is empty.
    pub fn place(
        format: Option<Name>,
        target: Expr,
        options: Option<Vec<(Name, Expr)>>,
        span: Span,
    ) -> Box<Binding> {
        let via = format.unwrap_or(Name { text: "".into(), span: target.span });
        Box::new(Binding {
            via,
            names_process: false,
            operand: Some(target),
            options: options.unwrap_or_default(),
            span,
        })
    }

    pub fn option(&self, name: &str) -> Option<&Expr> {
        self.options.iter().find(|(own, _)| &*own.text == name).map(|(_, value)| value)
    }
}

/// A block and its `on failure` clause.
#[derive(Clone, Debug)]
pub struct Body {
    pub block: Block,
    pub on_failure: Option<Box<OnFailure>>,
}

/// The name for the failure, and the block that takes it.
pub type OnFailure = (Option<Name>, Block);

#[derive(Debug)]
pub struct Trigger {
    pub name: Option<Name>,
    pub cause: Cause,
    /// From the trigger's keyword to the end of its cause.
    pub span: Span,
    pub options: Vec<TriggerOption>,
    pub body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    When,
    WhenNoLonger,
    While,
}

#[derive(Debug)]
pub enum Cause {
    Condition(Edge, Vec<Expr>),
    On { event: Name, content: Option<Expr>, sender: Option<Expr>, terms: Box<Terms>, guard: Vec<Expr> },
    Every(Expr),
    After(Expr),
}

#[derive(Clone, Debug)]
pub enum TriggerOption {
    For(Expr),
    Priority(Expr),
    Limit(Expr),
    NewestFirst(Span),
}

#[derive(Debug)]
pub struct Agent {
    pub name: Name,
    /// `None` for a single agent, which starts with the program.
    pub parameters: Option<Vec<Slot>>,
    pub roles: Vec<Name>,
    /// Whether it is the facilitator of a federation.
    pub is_federation: bool,
    /// The federation that it is a member of.
    pub federation: Option<Name>,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    Named(Name, Vec<Type>),
    Variable(Name),
    Optional(Box<Type>),
    /// The result, then the arguments.
    Function(Vec<Type>),
    Tuple(Vec<Type>),
    Intension(Box<Type>),
    /// `*T`.
    Construction(Box<Type>),
    /// `*1`, `*2`.
    Order(Box<Expr>),
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Int(i64),
    Real(f64),
    /// In microseconds.
    Duration(i64),
    Text(Rc<str>),
    Interpolation(Vec<Expr>),
    Variable(Name),
    Entity(Name),
    SelfAgent,
    Tuple(Vec<Expr>),
    List(Vec<Expr>),
    Map(Vec<(Expr, Expr)>),
    /// `[item for condition]`, or `[key: item for condition]`.
    Comprehension {
        key: Option<Box<Expr>>,
        item: Box<Expr>,
        condition: Vec<Expr>,
    },
    /// `name: value`: a named argument, or a variable and its type.
    Labelled(Name, Box<Expr>),
    /// `fact from agent`.
    From(Box<Expr>, Box<Expr>),
    Slot(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    /// `F(a, b)`, and the composition `['F a b]`.
    Call(Box<Expr>, Vec<Expr>),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    Exists(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Range {
        low: Box<Expr>,
        high: Box<Expr>,
        inclusive: bool,
    },
    /// `\x => e` if plain, and `\x C` if not.
    Closure {
        parameters: Vec<(Name, Option<Type>)>,
        result: Option<Box<Type>>,
        body: Box<Expr>,
        plain: bool,
    },
    Trivialization(Box<Expr>),
    /// `^1 c` or `^2 c`.
    Execution {
        twice: bool,
        operand: Box<Expr>,
    },
    /// `$x` inside a trivialization.
    Splice(Box<Expr>),
    /// `*T` after the `:` of a pattern.
    Type(Box<Type>),
    /// `'(rule …)`.
    QuotedRule(Rc<Rule>),
    /// `intension@world,time`.
    At {
        intension: Box<Expr>,
        world: Box<Expr>,
        time: Box<Expr>,
    },
    Block(Block),
    If {
        condition: Vec<Expr>,
        then: Block,
        otherwise: Option<Box<Expr>>,
    },
    Match(Box<Expr>, Vec<Arm>),
    Receive(Box<Receive>),
    Propose(Box<Expr>),
    Else(Box<Expr>, Box<Expr>),
    OnFailure(Box<Expr>, Box<OnFailure>),
    Within(Box<Expr>, Box<Expr>),
    Retry {
        attempt: Box<Expr>,
        times: Box<Expr>,
        backoff: Option<Box<Expr>>,
    },
    Atomic(Block),
    Plan {
        goal: Box<Expr>,
        deadline: Option<Box<Expr>>,
    },
    Suppose(Vec<Expr>, Block),
    Start(Box<Expr>),
    Await(Box<Expr>),
    Spawn {
        agent: Box<Expr>,
        group: Option<Box<Expr>>,
    },
    Return(Option<Box<Expr>>),
    Break,
    Continue,
    Refuse(Box<Expr>),
    Fail(Box<Expr>),
    Exit(Option<Box<Expr>>),
    /// An expression whose error has been reported.
    Error,
}

#[derive(Clone, Debug)]
pub struct Receive {
    pub conversation: Expr,
    pub within: Option<Expr>,
    pub arms: Vec<Arm>,
    pub otherwise: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Arm {
    pub pattern: Expr,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    In,
    And,
    Or,
}

impl Operator {
    const SPELLINGS: [(Operator, &str); 14] = [
        (Operator::Add, "+"),
        (Operator::Subtract, "-"),
        (Operator::Multiply, "*"),
        (Operator::Divide, "/"),
        (Operator::Remainder, "%"),
        (Operator::Equal, "="),
        (Operator::NotEqual, "!="),
        (Operator::Less, "<"),
        (Operator::LessEqual, "<="),
        (Operator::Greater, ">"),
        (Operator::GreaterEqual, ">="),
        (Operator::In, "in"),
        (Operator::And, "and"),
        (Operator::Or, "or"),
    ];

    pub fn spelling(self) -> &'static str {
        Operator::SPELLINGS[self as usize].1
    }

    pub fn from_spelling(text: &str) -> Option<Operator> {
        Operator::SPELLINGS.iter().find(|(_, spelling)| *spelling == text).map(|&(operator, _)| operator)
    }
}

impl Name {
    /// `Haggle.Seller`.
    pub fn qualify(&self, member: &Name) -> Name {
        Name { text: format!("{}.{}", self.text, member.text).into(), span: self.span.to(member.span) }
    }
}

impl ProtocolPart {
    pub fn heading(&self) -> String {
        self.words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" ")
    }
}

impl Block {
    /// The expression that this is, if it is nothing more.
    pub fn only_expr(&self) -> Option<&Expr> {
        if let [Statement { kind: StatementKind::Expr(only), .. }] = &self.statements[..] {
            Some(only)
        } else {
            None
        }
    }
}

impl Expr {
    pub fn binary(operator: Operator, left: Expr, right: Expr) -> Expr {
        let span = left.span.to(right.span);
        Expr { kind: ExprKind::Binary(operator, left.into(), right.into()), span }
    }

    pub fn block(block: Block) -> Expr {
        Expr { span: block.span, kind: ExprKind::Block(block) }
    }

    /// Applies a `'`. On a name it binds tighter than `@`: `'F@wt` is `[['F w] t]`.
    pub fn trivialize(self, tick: u32) -> Expr {
        let span = Span::new(tick, self.span.end);
        let kind = match self.kind {
            ExprKind::At { intension, world, time } if matches!(intension.kind, ExprKind::Entity(_)) => {
                ExprKind::At { intension: intension.trivialize(tick).into(), world, time }
            }
            _ => ExprKind::Trivialization(self.into()),
        };
        Expr { kind, span }
    }

    /// The capitalised name that this is, in either notation.
    pub fn entity(&self) -> Option<&Name> {
        match &self.kind {
            ExprKind::Entity(name) => Some(name),
            ExprKind::Trivialization(inner) => match &inner.kind {
                ExprKind::Entity(name) => Some(name),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn variable(&self) -> Option<&Name> {
        match &self.kind {
            ExprKind::Variable(name) => Some(name),
            _ => None,
        }
    }

    /// Whether this is a name or a literal, whose trivialization is the thing itself and no construction.
    pub fn is_self_constructing(&self) -> bool {
        use ExprKind::*;
        matches!(self.kind, Entity(_) | Int(_) | Real(_) | Duration(_) | Text(_) | SelfAgent)
    }

    /// Whether this can only be a condition: `(a, b)`, `(x: Concept)` or `(x: Concept from A)`.
    pub fn is_conjunction(&self) -> bool {
        let is_binder = |item: &Expr| {
            matches!(
                if let ExprKind::From(fact, _) = &item.kind { &fact.kind } else { &item.kind },
                ExprKind::Labelled(..)
            )
        };
        matches!(&self.kind, ExprKind::Tuple(items) if items.len() > 1 || items.iter().any(is_binder))
    }

    pub fn is_closure(&self) -> bool {
        match &self.kind {
            ExprKind::Tuple(items) if items.len() == 1 => items[0].is_closure(),
            kind => matches!(kind, ExprKind::Closure { .. }),
        }
    }

    pub fn is_wildcard(&self) -> bool {
        self.variable().is_some_and(|name| &*name.text == "_")
    }
}
