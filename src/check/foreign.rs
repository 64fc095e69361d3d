//! What other languages call the things that this one has under another name.

use crate::syntax::SLICE;
use crate::syntax::ast::{Cause, Declaration, Expr, ExprKind};

/// The help for an unknown name that is familiar from elsewhere, in any letter case.
pub fn familiar_name(name: &str) -> Option<&'static str> {
    let help = match &*name.to_lowercase() {
        "len" | "length" | "size" => "`Count(x)` gives the size of a collection or a text",
        "push" => "write `xs := Append(xs, x)`",
        "range" => "a range is written `0..n`, or `1..=n` with its end",
        "null" | "nil" | "undefined" => "the absence of a value is `None`",
        "some" | "just" => "an optional value that is there is written as itself",
        "reduce" | "foldl" => "write `Fold(items, initial, \\result, item => …)`",
        "substring" | "substr" => SLICE,
        "haskey" | "containskey" | "includes" => {
            "`x in c` asks for a key of a map, an item of a list or a part of a text"
        }
        "get" | "getordefault" | "lookup" => {
            "write `map[key]`, and `map[key] else fallback` if it may not be there"
        }
        "sortdescending" | "sortdesc" => "write `Reverse(Sort(items))`",
        "failureof" | "fails" | "throws" => "`FailureOf(e)` takes one expression, and gives its failure",
        "sorted" => "write `Sort(items)`",
        "average" | "avg" => "write `Mean(items)`",
        "parseint" | "parsefloat" => "`ToInt(text)` and `ToReal(text)` read a number",
        "this" => "an agent calls itself `self`",
        "tostring" | "to_string" | "format" => "put it in a text, as in \"{x}\"",
        _ => return familiar_type(name),
    };
    Some(help)
}

/// The help for a function that takes more arguments elsewhere.
pub fn surplus_help(function: &str) -> Option<&'static str> {
    Some(match function {
        "Print" | "Println" => "put several values in one text, as in \"{a} {b}\"",
        "Min" | "Max" => "more than two values go in a list, as in `Max([a, b, c])`",
        "Count" => "to count those that pass a test, write `Count(Filter(xs, test))`",
        _ => return None,
    })
}

/// The help for a function that takes fewer arguments elsewhere.
pub fn shortage_help(function: &str) -> Option<&'static str> {
    Some(match function {
        "Map" => "the empty map is `[:]`",
        "First" => "`Head(items)` gives the first item",
        "Slice" => SLICE,
        _ => return None,
    })
}

/// What does the job of a declaration that stands inside a body.
pub fn help_within_body(declaration: &Declaration) -> Option<&'static str> {
    Some(match declaration {
        Declaration::Function(_) => "move it outside, or name a closure: `let twice = \\x: Int => 2 * x`",
        Declaration::Const { .. } => "here, write `let` and a lower-case name",
        Declaration::Trigger(trigger) => match trigger.cause {
            Cause::Every(_) => "here, write `loop { sleep 1m; … }`",
            Cause::After(_) => "here, write `sleep 1m`",
            Cause::Condition(..) => "here, write `wait until`",
            _ => return None,
        },
        _ => return None,
    })
}

pub fn familiar_type(name: &str) -> Option<&'static str> {
    Some(match &*name.to_lowercase() {
        "string" | "str" | "char" => "the type is called `Text`",
        "float" | "double" | "f32" | "f64" => "the type is called `Real`",
        "integer" | "long" | "i32" | "i64" | "usize" => "the type is called `Int`",
        "boolean" => "the type is called `Bool`",
        "vec" | "array" => "the type is called `List`",
        "dict" | "hashmap" => "the type is called `Map`",
        "option" | "optional" | "maybe" => "an optional type is written `Int?`",
        "void" => "without `->`, a function gives no value",
        _ => return None,
    })
}

/// `Sum(n)`, as SQL and some Datalogs write an aggregate.
pub fn is_aggregate_of_variable(expr: &Expr) -> bool {
    let ExprKind::Call(callee, arguments) = &expr.kind else { return false };
    matches!(&arguments[..], [only] if only.variable().is_some())
        && callee.entity().is_some_and(|name| ["Sum", "Count", "Min", "Max", "Mean"].contains(&&*name.text))
}
