//! The built-ins that need more than a call: those that are lazy, see Nil, look names up, reach
//! outside, or have instructions of their own.

use super::lower::{Lowering, Typed, boxed, nil, primitive};
use super::names::BASE_TYPES;
use crate::ir::{Arithmetic, Catches, Comparison, Expr};
use crate::library::tils::object::Procedure;
use crate::library::tils::{Ty, rules};
use crate::library::{Native, Operation};
use crate::source::{Code, Span};
use crate::types::Type;
use crate::value::Value;

fn table(pairs: impl Iterator<Item = (Value, Value)>, span: Span) -> Expr {
    boxed(Value::list(pairs.map(|(name, meaning)| Value::tuple([name, meaning]))), span)
}

impl Lowering<'_> {
    /// There are as many arguments as the signature has parameters.
    pub fn built_in(&mut self, name: &str, signature: &Ty, mut arguments: Vec<Typed>, span: Span) -> Typed {
        let mut next = || arguments.remove(0);
        match name {
            "+" | "-" | "*" | "/" | "<" | ">" => self.operator(name, next(), next(), span),
            "=" => self.equality(next(), next(), span),
            "If" => self.conditional(next(), next(), next()),
            "Progn" => {
                let first = next();
                next().after(vec![first.expr])
            }
            "Print" => self.print(Operation::Print, next(), span),
            "Println" => self.print(Operation::Println, next(), span),
            "IsNil" => self.verdict(next().expr, None),
            "Holds_" => self.verdict(next().expr, Some(true)),
            _ => self.checked_call(name, signature, arguments, span, |this, arguments, ty| {
                this.strict(name, arguments, ty, span)
            }),
        }
    }

    fn strict(&mut self, name: &str, mut arguments: Vec<Expr>, ty: Ty, span: Span) -> Typed {
        let held_as = self.held_as(&ty);
        let expr = match name {
            "Not" if self.is_unboxed(&ty) => arguments.remove(0).negated(),
            "Exit" => Expr::operation(
                Operation::Exit,
                vec![primitive("status", arguments, Type::INT, span)],
                Type::NEVER,
                span,
            ),
            "NilAt" => primitive(name, arguments, Type::NEVER, span),
            "Undefined_" => Expr::native(Native::Nothing, arguments, Type::NEVER, span),
            "Random" => Expr::operation(Operation::Random, Vec::new(), held_as, span).after(arguments),
            "RandomInt" => {
                let bound = Expr::int(1 << 32, span);
                let half = Expr::operation(Operation::RandomInt, vec![bound.clone()], Type::INT, span);
                let high = half.clone().arithmetic(Arithmetic::WrappingMultiply, bound, Type::INT);
                high.arithmetic(Arithmetic::WrappingAdd, half, Type::INT).after(arguments)
            }
            "Now" => now(span).after(arguments),
            "EmptyListOf" => match arguments[0].as_constant().map(crate::library::tils::object::ty) {
                Some(Ok(item)) => return self.constant(crate::library::tils::object::empty_list(item), span),
                _ => primitive(name, arguments, held_as, span),
            },
            "Range_" => {
                arguments.push(boxed(Value::list(self.scripts.symbols.iter().cloned()), span));
                primitive("range", arguments, held_as, span)
            }
            "GetVariable" | "GetType" | "GetFunction" | "CreateFunctionRef" => {
                return self.look_up(name, arguments, ty, span);
            }
            "TrueC" | "FalseC" | "ImproperC" => {
                let mut steps = Vec::new();
                let construction = self.hold(arguments.remove(0), &mut steps);
                let constructed = self.execute(construction, span);
                return self
                    .verdict(constructed.expr, (name != "ImproperC").then_some(name == "TrueC"))
                    .after(steps);
            }
            "TrueP" | "FalseP" | "UndefP" => {
                let mut steps = Vec::new();
                let mut extension = Typed::unknown(self.hold(arguments.remove(0), &mut steps));
                for variable in ["w", "t"] {
                    let at = self.variable(variable, span).unwrap_or(Typed::unknown(now(span)));
                    extension = self.call(name, extension, vec![at], span);
                }
                return self
                    .verdict(extension.expr, (name != "UndefP").then_some(name == "TrueP"))
                    .after(steps);
            }
            _ => primitive(name, arguments, held_as, span),
        };
        if matches!(name, "Exit" | "NilAt") { Typed::unknown(expr) } else { Typed { expr, ty } }
    }

    /// Whether something gives this truth value, or for `None`, whether it gives Nil.
    fn verdict(&mut self, value: Expr, wanted: Option<bool>) -> Typed {
        let span = value.span;
        let is_wanted = match wanted {
            Some(truth) => primitive("=", [value, Expr::bool(truth, span)], Type::BOOL, span),
            None => Expr::bool(false, span).after([value]),
        };
        let expr = is_wanted.catch(Catches::Expected, None, Expr::bool(wanted.is_none(), span), Type::BOOL);
        Typed { expr, ty: Ty::named("Bool") }
    }

    fn print(&mut self, operation: Operation, value: Typed, span: Span) -> Typed {
        let (never_ends_well, mut steps) = (value.never_ends_well(), Vec::new());
        let outcome = self.or_its_failure(value.expr);
        let outcome = self.hold(outcome, &mut steps);
        steps.push(Expr::perform(
            operation,
            vec![primitive("show", [outcome.clone()], Type::TEXT, span)],
            span,
        ));
        let held_as = if never_ends_well { Type::NEVER } else { self.held_as(&value.ty) };
        Typed { expr: primitive("proper", [outcome], held_as, span).after(steps), ty: value.ty }
    }

    fn conditional(&mut self, test: Typed, then: Typed, otherwise: Typed) -> Typed {
        let (truth, span) = (Ty::named("Bool"), test.expr.span);
        let mut test = self.ensure(test, &truth, "the condition of `If`");
        if !self.is_unboxed(&truth) {
            test = primitive("truth", [test], Type::BOOL, span);
        }
        let ty = match (then.never_ends_well(), otherwise.never_ends_well()) {
            (true, true) => {
                return Typed::unknown(Expr::branch(test, then.expr, otherwise.expr, Type::NEVER));
            }
            (true, _) => otherwise.ty,
            (_, true) => then.ty,
            _ if otherwise.ty.guarantees(&then.ty) => then.ty,
            _ if then.ty.guarantees(&otherwise.ty) => otherwise.ty,
            _ => Ty::unknown(),
        };
        let span = span.to(then.expr.span).to(otherwise.expr.span);
        Typed { expr: Expr::branch(test, then.expr, otherwise.expr, self.held_as(&ty)).at(span), ty }
    }

    fn equality(&mut self, left: Typed, right: Typed, span: Span) -> Typed {
        let truth = Ty::named("Bool");
        if self.is_unboxed(&left.ty) && left.ty.equals(&right.ty) && !left.ty.is("Real") {
            return Typed { expr: left.expr.compare(Comparison::Equal, right.expr).at(span), ty: truth };
        }
        self.primitive("=", [left.expr, right.expr], truth, span)
    }

    fn operator(&mut self, name: &str, left: Typed, right: Typed, span: Span) -> Typed {
        let mut number = if left.ty.is_open() { right.ty.clone() } else { left.ty.clone() };
        if !(left.ty.agrees(&right.ty) && (number.is_open() || number.is("Int") || number.is("Real"))) {
            self.scripts.fault(Code::Mismatch, span, rules::not_numbers(name, &left.ty, &right.ty));
            number = Ty::unknown();
        }
        let is_comparison = matches!(name, "<" | ">");
        // The VM takes two Reals to be ordered, which is not so with NaN.
        let is_direct =
            self.is_unboxed(&number) && left.ty.equals(&right.ty) && !(is_comparison && number.is("Real"));
        let (held_as, ty) =
            (self.held_as(&number), if is_comparison { Ty::named("Bool") } else { number.clone() });
        let (left, right) = (left.expr, right.expr);
        let expr = match name {
            _ if !is_direct => return self.primitive(name, [left, right], ty, span),
            "<" => left.compare(Comparison::Less, right),
            ">" => left.compare(Comparison::Greater, right),
            "+" => left.arithmetic(Arithmetic::WrappingAdd, right, held_as),
            "-" => left.arithmetic(Arithmetic::WrappingSubtract, right, held_as),
            "*" => left.arithmetic(Arithmetic::WrappingMultiply, right, held_as),
            _ => {
                let mut steps = Vec::new();
                let (left, right) = (self.hold(left, &mut steps), self.hold(right, &mut steps));
                let zero =
                    self.constant(if number.is("Int") { Value::int(0) } else { Value::real(0.0) }, span);
                // A NaN is not equal to zero, but the VM would not jump on its being unequal either.
                let is_zero = match number.is("Int") {
                    true => right.clone().compare(Comparison::Equal, zero.expr),
                    false => primitive("=", [right.clone(), zero.expr], Type::BOOL, span),
                };
                steps.push(nil("division by zero", span).only_if(is_zero));
                left.arithmetic(Arithmetic::WrappingDivide, right, held_as).after(steps)
            }
        };
        Typed { expr: expr.at(span), ty }
    }

    /// The built-ins that find something by a name that only the run can tell.
    fn look_up(&mut self, built_in: &str, mut arguments: Vec<Expr>, ty: Ty, span: Span) -> Typed {
        let (scripts, module) = (&*self.scripts, self.module);
        let visible = || scripts.visible(module);
        let functions = visible().flat_map(|it| it.functions());
        let functions: Vec<_> =
            functions.filter(|it| scripts.entity(module, &it.name.text).is_some()).collect();

        arguments.push(match built_in {
            "GetVariable" => {
                let variable = |name: &str| Procedure::Variable(name, self.variable_type(name)).value();
                table(self.variable_names().iter().map(|name| (Value::text(&**name), variable(name))), span)
            }
            "GetType" => {
                let names = visible()
                    .flat_map(|it| it.types.keys())
                    .map(|name| &**name)
                    .chain(BASE_TYPES)
                    .chain(["String"]);
                table(
                    names.filter_map(|name| Some((Value::text(name), scripts.named_type(module, name)?.0))),
                    span,
                )
            }
            "GetFunction" => table(
                functions
                    .iter()
                    .map(|it| (Value::text(&*it.name.text), Procedure::Entity(&it.name.text).value())),
                span,
            ),
            _ => table(functions.iter().map(|it| (Value::text(&*it.name.text), it.ty.0.clone())), span),
        });
        let found = self.primitive(
            if built_in == "CreateFunctionRef" { "refer" } else { "look up" },
            arguments,
            ty,
            span,
        );
        if matches!(built_in, "GetVariable" | "GetType") { found } else { self.execute(found.expr, span) }
    }
}

fn now(span: Span) -> Expr {
    primitive(
        "milliseconds",
        [Expr::operation(Operation::Now, Vec::new(), Type::TIME, span)],
        Type::DYNAMIC,
        span,
    )
}
