//! Typed expressions and conditions.

use std::cmp::Ordering;

use crate::library::{Native, Operation};
use crate::source::Span;
use crate::types::{FunctionId, LabelId, LocalId, ShapeId, TableId, Type, VarId};
use crate::value::Value;

/// Conversions between banks are implicit: an expression may stand wherever its type fits.
#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Constant(Value),
    Local(LocalId),
    Var(VarId),
    SelfAgent,
    /// The value of a `const`, computed on first use.
    Const(FunctionId),
    /// Gives a `const` another value. The variables of a script are kept this way.
    SetConst(FunctionId, Box<Expr>),
    /// Brings a local into being until the end of the enclosing block.
    Let(LocalId, Option<Box<Expr>>),
    SetLocal(LocalId, Box<Expr>),
    SetVar(VarId, Box<Expr>),

    /// Its value is that of the last expression.
    Block(Vec<Expr>),
    If(Box<[Expr; 3]>),
    Labelled(LabelId, Box<Expr>),
    /// Leaves the labelled expression with a value.
    Exit(LabelId, Box<Expr>),
    Loop(Box<Expr>),
    /// Runs the body for each match of a snapshot, in order.
    Each(Box<Condition>, Box<Expr>),
    Exists(Box<Condition>),
    Catch {
        body: Box<Expr>,
        catches: Catches,
        failure: Option<LocalId>,
        handler: Box<Expr>,
    },
    /// Runs `on_exit` whenever the body is left other than by a failure.
    Finally {
        body: Box<Expr>,
        on_exit: Box<Expr>,
    },
    /// Passes a caught failure on.
    Raise(Box<Expr>),

    /// On Reals if the expression is a Real, and on whole numbers otherwise.
    Arithmetic(Arithmetic, Box<[Expr; 2]>),
    Compare(Comparison, Box<[Expr; 2]>),
    Not(Box<Expr>),
    Is(Box<Expr>, Type),
    HasShape(Box<Expr>, ShapeId),
    /// The operand's value under this expression's type.
    Cast(Box<Expr>),

    Record(ShapeId, Vec<Expr>),
    Slot(Box<Expr>, usize),
    /// A record with some slots replaced.
    Patch(Box<Expr>, Vec<(usize, Expr)>),
    /// The record, if it keeps the constraints of its own concept.
    Validate(Box<Expr>),
    List(Vec<Expr>),
    Interpolation(Vec<Expr>),

    Call {
        function: FunctionId,
        types: Vec<Type>,
        arguments: Vec<Expr>,
    },
    CallValue(Box<Expr>, Vec<Expr>),
    /// A closure is `detached` if it runs elsewhere, so that its effects are not its maker's.
    Closure {
        parameters: Vec<LocalId>,
        body: Box<Expr>,
        detached: bool,
    },
    Native(Native, Vec<Expr>),
    Operation(Operation, Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    /// The arithmetic of scripts: an Int wraps round, and a Real may be infinite or NaN.
    WrappingAdd,
    WrappingSubtract,
    WrappingMultiply,
    WrappingDivide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Catches {
    /// What `else` takes.
    Expected,
    /// What `on failure` takes.
    Failures,
    /// Also the signals that stop a recipe or end a `within`.
    Everything,
}

#[derive(Clone, Debug, Default)]
pub struct Condition {
    pub goals: Vec<Goal>,
    /// The variables that tell one match from another, `_` included, in order of appearance.
    pub variables: Vec<LocalId>,
}

#[derive(Clone, Debug)]
pub enum Goal {
    Atom(Atom),
    Member(LocalId, Collection),
    Bind(LocalId, Expr),
    Test(Expr),
    Not(Condition),
    Exists(Condition),
    /// The variables that every branch binds, and the branches.
    Or(Vec<LocalId>, Vec<Condition>),
}

#[derive(Clone, Debug)]
pub struct Atom {
    pub table: TableId,
    /// The concept, if only some records of the table belong to it.
    pub concept: Option<ShapeId>,
    /// One for each cell.
    pub arguments: Vec<Argument>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Argument {
    New(LocalId),
    Given(Expr),
}

#[derive(Clone, Debug)]
pub enum Collection {
    Items(Expr),
    /// Both ends are included.
    Range(Box<[Expr; 2]>),
}

impl Arithmetic {
    pub fn wraps(self) -> bool {
        self as u8 >= Arithmetic::WrappingAdd as u8
    }

    /// `None` on overflow and on division by zero. Division rounds towards zero.
    #[inline(always)]
    pub fn on_ints(self, left: i64, right: i64) -> Option<i64> {
        match self {
            Arithmetic::Add => left.checked_add(right),
            Arithmetic::Subtract => left.checked_sub(right),
            Arithmetic::Multiply => left.checked_mul(right),
            Arithmetic::Divide => left.checked_div(right),
            Arithmetic::Remainder => left.checked_rem(right),
            Arithmetic::WrappingAdd => Some(left.wrapping_add(right)),
            Arithmetic::WrappingSubtract => Some(left.wrapping_sub(right)),
            Arithmetic::WrappingMultiply => Some(left.wrapping_mul(right)),
            Arithmetic::WrappingDivide => (right != 0).then(|| left.wrapping_div(right)),
        }
    }

    #[inline(always)]
    pub fn on_reals(self, left: f64, right: f64) -> f64 {
        match self {
            Arithmetic::Add | Arithmetic::WrappingAdd => left + right,
            Arithmetic::Subtract | Arithmetic::WrappingSubtract => left - right,
            Arithmetic::Multiply | Arithmetic::WrappingMultiply => left * right,
            Arithmetic::Divide | Arithmetic::WrappingDivide => left / right,
            Arithmetic::Remainder => left % right,
        }
    }
}

impl Comparison {
    #[inline(always)]
    pub fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Comparison::Equal => ordering.is_eq(),
            Comparison::NotEqual => ordering.is_ne(),
            Comparison::Less => ordering.is_lt(),
            Comparison::LessEqual => ordering.is_le(),
            Comparison::Greater => ordering.is_gt(),
            Comparison::GreaterEqual => ordering.is_ge(),
        }
    }

    #[inline(always)]
    pub fn holds(self, left: &Value, right: &Value) -> bool {
        match self {
            Comparison::Equal => left == right,
            Comparison::NotEqual => left != right,
            _ => self.accepts(left.cmp(right)),
        }
    }

    /// The comparison that holds when this one does not.
    pub fn negated(self) -> Comparison {
        use Comparison::*;
        [NotEqual, Equal, GreaterEqual, Greater, LessEqual, Less][self as usize]
    }

    /// The same comparison with its operands swapped.
    pub fn flipped(self) -> Comparison {
        use Comparison::*;
        [Equal, NotEqual, Greater, GreaterEqual, Less, LessEqual][self as usize]
    }
}

impl ExprKind {
    pub fn typed(self, ty: Type, span: Span) -> Expr {
        Expr { kind: self, ty, span }
    }
}

impl Expr {
    pub fn constant(value: Value, ty: Type, span: Span) -> Expr {
        ExprKind::Constant(value).typed(ty, span)
    }

    pub fn unit(span: Span) -> Expr {
        Expr::constant(Value::Unit, Type::UNIT, span)
    }

    pub fn none(span: Span) -> Expr {
        Expr::constant(Value::None, Type::unknown().optional(), span)
    }

    pub fn bool(truth: bool, span: Span) -> Expr {
        Expr::constant(Value::bool(truth), Type::BOOL, span)
    }

    pub fn int(number: i64, span: Span) -> Expr {
        Expr::constant(Value::int(number), Type::INT, span)
    }

    pub fn text(text: &str, span: Span) -> Expr {
        Expr::constant(Value::text(text), Type::TEXT, span)
    }

    pub fn error(span: Span) -> Expr {
        Expr::constant(Value::None, Type::ERROR, span)
    }

    pub fn native(native: Native, arguments: Vec<Expr>, ty: Type, span: Span) -> Expr {
        ExprKind::Native(native, arguments).typed(ty, span)
    }

    pub fn operation(operation: Operation, arguments: Vec<Expr>, ty: Type, span: Span) -> Expr {
        ExprKind::Operation(operation, arguments).typed(ty, span)
    }

    /// An operation that gives no result.
    pub fn perform(operation: Operation, arguments: Vec<Expr>, span: Span) -> Expr {
        Expr::operation(operation, arguments, Type::UNIT, span)
    }

    pub fn branch(test: Expr, then: Expr, otherwise: Expr, ty: Type) -> Expr {
        let span = test.span;
        ExprKind::If(Box::new([test, then, otherwise])).typed(ty, span)
    }

    pub fn only_if(self, test: Expr) -> Expr {
        let skip = Expr::unit(self.span);
        Expr::branch(test, self, skip, Type::UNIT)
    }

    /// Runs the steps, then this.
    pub fn after(self, steps: impl IntoIterator<Item = Expr>) -> Expr {
        let (ty, span) = (self.ty.clone(), self.span);
        let mut steps: Vec<Expr> = steps.into_iter().collect();
        if steps.is_empty() {
            return self;
        }
        steps.push(self);
        ExprKind::Block(steps).typed(ty, span)
    }

    pub fn bind(self, local: LocalId) -> Expr {
        self.wrap(Type::UNIT, |value| ExprKind::Let(local, Some(value)))
    }

    pub fn exit(self, label: LabelId) -> Expr {
        self.wrap(Type::NEVER, |value| ExprKind::Exit(label, value))
    }

    pub fn labelled(self, label: LabelId, ty: Type) -> Expr {
        self.wrap(ty, |body| ExprKind::Labelled(label, body))
    }

    pub fn cast(self, ty: Type) -> Expr {
        self.wrap(ty, ExprKind::Cast)
    }

    pub fn slot(self, index: usize, ty: Type) -> Expr {
        self.wrap(ty, |record| ExprKind::Slot(record, index))
    }

    pub fn negated(self) -> Expr {
        self.wrap(Type::BOOL, ExprKind::Not)
    }

    pub fn compare(self, comparison: Comparison, right: Expr) -> Expr {
        let span = self.span;
        ExprKind::Compare(comparison, Box::new([self, right])).typed(Type::BOOL, span)
    }

    pub fn arithmetic(self, arithmetic: Arithmetic, right: Expr, ty: Type) -> Expr {
        let span = self.span;
        ExprKind::Arithmetic(arithmetic, Box::new([self, right])).typed(ty, span)
    }

    pub fn and(self, right: Expr) -> Expr {
        let no = Expr::bool(false, self.span);
        Expr::branch(self, right, no, Type::BOOL)
    }

    pub fn or(self, right: Expr) -> Expr {
        let yes = Expr::bool(true, self.span);
        Expr::branch(self, yes, right, Type::BOOL)
    }

    pub fn catch(self, catches: Catches, failure: Option<LocalId>, handler: Expr, ty: Type) -> Expr {
        self.wrap(ty, |body| ExprKind::Catch { body, catches, failure, handler: handler.into() })
    }

    /// The closure that computes this later, in another recipe or another agent.
    pub fn detached(self) -> Expr {
        let ty = Type::function(self.ty.clone(), []);
        self.wrap(ty, |body| ExprKind::Closure { parameters: Vec::new(), body, detached: true })
    }

    pub fn at(self, span: Span) -> Expr {
        Expr { span, ..self }
    }

    pub fn wrap(self, ty: Type, around: impl FnOnce(Box<Expr>) -> ExprKind) -> Expr {
        let span = self.span;
        around(self.into()).typed(ty, span)
    }

    /// A cast of a constant is that constant under the new type.
    pub fn folded(self) -> Expr {
        match self.kind {
            ExprKind::Cast(inner) if inner.as_constant().is_some() => Expr { kind: inner.kind, ..self },
            _ => self,
        }
    }

    pub fn as_local(&self) -> Option<LocalId> {
        if let ExprKind::Local(local) = self.kind { Some(local) } else { None }
    }

    pub fn as_constant(&self) -> Option<&Value> {
        if let ExprKind::Constant(value) = &self.kind { Some(value) } else { None }
    }
}

impl Atom {
    pub fn given(&self) -> impl Iterator<Item = &Expr> {
        self.arguments
            .iter()
            .filter_map(|argument| if let Argument::Given(expr) = argument { Some(expr) } else { None })
    }

    pub fn new_locals(&self) -> impl Iterator<Item = LocalId> {
        self.arguments
            .iter()
            .filter_map(|argument| if let Argument::New(local) = argument { Some(*local) } else { None })
    }
}

impl Condition {
    pub fn exists(self, span: Span) -> Expr {
        ExprKind::Exists(self.into()).typed(Type::BOOL, span)
    }

    pub fn each(self, body: Expr) -> Expr {
        body.wrap(Type::UNIT, |body| ExprKind::Each(self.into(), body))
    }
}
