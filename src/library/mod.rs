//! What `stdlib/` and the compiler build on: pure functions written in Rust, and the names of the
//! operations that only the runtime can perform.

mod collections;
mod constructions;
mod modules;
mod numbers;
mod operation;
mod text;
pub mod tils;

pub use crate::types::Performative;
pub use constructions::check_construction_size;
pub use modules::{MODULES, Module};
pub use numbers::finite;
pub use operation::{Effects, Operation, TestOperation};
pub use text::{append_printed, check_text_size, check_written_size, escaped_for_url};

use crate::value::{FailureKind, Outcome, Value};

/// The standard library's source, embedded so that the binary needs no files.
pub const SOURCES: &[(&str, &str)] = &[
    ("stdlib/core.agent", include_str!("../../stdlib/core.agent")),
    ("stdlib/numbers.agent", include_str!("../../stdlib/numbers.agent")),
    ("stdlib/text.agent", include_str!("../../stdlib/text.agent")),
    ("stdlib/collections.agent", include_str!("../../stdlib/collections.agent")),
    ("stdlib/constructions.agent", include_str!("../../stdlib/constructions.agent")),
];

/// The most items in one list.
pub const MAX_ITEMS: usize = 100_000_000;

thread_local! {
    static SIZE_LIMIT: std::cell::Cell<usize> = const { std::cell::Cell::new(usize::MAX) };
}

/// Lowers the limits on lists and texts for a while. Fuel pays for memory only after it is taken.
pub fn with_size_limit<T>(limit: usize, work: impl FnOnce() -> T) -> T {
    let outer = SIZE_LIMIT.replace(limit);
    let result = work();
    SIZE_LIMIT.set(outer);
    result
}

/// `what` is "a list" or "a text", and `units` what its size counts.
fn check_size(size: usize, limit: usize, what: &str, units: &str) -> Result<(), crate::value::Fault> {
    let limit = limit.min(SIZE_LIMIT.get());
    if size > limit {
        return Err(FailureKind::Limit.because(format!("{what} cannot have more than {limit} {units}")));
    }
    Ok(())
}

/// A native may take its arguments apart, but only once it can no longer fail: the first may be an
/// agent's `var`, which gets it back on a failure.
type Function = fn(&mut [Value]) -> Outcome;

macro_rules! natives {
    ($($module:ident { $($variant:ident $function:ident,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Native { $($($variant,)*)* }

        impl Native {
            /// The native that `fn F(…) = name` binds.
            pub fn named(name: &str) -> Option<Native> {
                match name {
                    $($(stringify!($function) => Some(Native::$variant),)*)*
                    _ => None,
                }
            }

            #[inline]
            pub fn call(self, arguments: &mut [Value]) -> Outcome {
                const FUNCTIONS: &[Function] = &[$($($module::$function,)*)*];
                FUNCTIONS[self as usize](arguments)
            }
        }
    };
}

natives! {
    collections {
        Count count, Item item, Contains contains, Put put, Remove remove, Append append, Concat concat,
        Cons cons, Head head, Tail tail, Slice slice, Reverse reverse, Sort sort, SortByKeys sort_by_keys,
        Range range, Items items, ToSet to_set, ToMap to_map, Add add, RemoveAt remove_at,
        Copies copies,
    }
    constructions {
        Substitute substitute, Trivialize trivialize, Compose compose, Parts parts, BodyOf body_of,
        ParametersOf parameters_of, FreeVariables free_variables, SortOf sort_of, Only only,
    }
    numbers {
        IntToReal int_to_real, RealToInt real_to_int, Floor floor, Ceiling ceiling, Round round, Sqrt sqrt,
        Power power, Exp exp, Ln ln, Sin sin, Cos cos, Tan tan, Asin asin, Acos acos, Atan2 atan2,
        ScaleDuration scale_duration,
    }
    text {
        ConcatText concat_text, Characters characters, Substring substring, Split split, Words words,
        IsDigit is_digit, IsLetter is_letter, IsSpace is_space, TrimStart trim_start, TrimEnd trim_end,
        Lines lines, Join join, Trim trim, Upper upper, Lower lower, StartsWith starts_with,
        EndsWith ends_with, Find find, Replace replace, RepeatText repeat_text, TextToInt text_to_int,
        TextToReal text_to_real, Fixed fixed, CodePoint code_point, Character character,
        EscapeForUrl escape_for_url, Matches matches,
    }
    tils {
        Script script,
    }
    self {
        Nothing nothing, Overflow overflow, Refuse refuse, Fail fail, Violate violate, KindOf kind_of, ReasonOf reason_of,
        CauseOf cause_of, ConceptOf concept_of, SlotAt slot_at,
    }
}

fn nothing(arguments: &mut [Value]) -> Outcome {
    Err(FailureKind::Missing.because(arguments[0].as_text()))
}

fn concept_of(arguments: &mut [Value]) -> Outcome {
    Ok(arguments[0].shape().map_or(Value::None, Value::symbol))
}

fn slot_at(arguments: &mut [Value]) -> Outcome {
    Ok(arguments[0].slot(arguments[1].as_int() as usize).clone())
}

fn overflow(_: &mut [Value]) -> Outcome {
    Err(FailureKind::Arithmetic.because("overflow in a sum"))
}

fn refuse(arguments: &mut [Value]) -> Outcome {
    Err(FailureKind::Refused.because(arguments[0].as_text()))
}

/// A second argument is the failure that was being handled.
fn fail(arguments: &mut [Value]) -> Outcome {
    let mut fault = FailureKind::Failed.because(arguments[0].as_text());
    if let Some(Value::Failure(cause)) = arguments.get(1) {
        fault.cause = Some(cause.clone());
    }
    Err(fault)
}

fn violate(arguments: &mut [Value]) -> Outcome {
    Err(FailureKind::Constraint.because(arguments[0].as_text()))
}

/// The second argument is the first variant of the library's `FailureKind`.
fn kind_of(arguments: &mut [Value]) -> Outcome {
    let Value::Failure(failure) = &arguments[0] else { return Ok(Value::None) };
    Ok(Value::Symbol(arguments[1].word() + failure.kind as u64))
}

fn reason_of(arguments: &mut [Value]) -> Outcome {
    let Value::Failure(failure) = &arguments[0] else { return Ok(Value::None) };
    Ok(Value::text(&*failure.reason))
}

fn cause_of(arguments: &mut [Value]) -> Outcome {
    let Value::Failure(failure) = &arguments[0] else { return Ok(Value::None) };
    Ok(failure.cause.clone().map_or(Value::None, Value::Failure))
}
