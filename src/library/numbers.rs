//! The natives on numbers. A Real is always finite: what would be infinite or undefined fails.

use crate::value::{FailureKind, Fault, Outcome, Value};

#[inline(always)]
pub fn finite(number: f64) -> Result<f64, Fault> {
    if number.is_finite() {
        return Ok(number);
    }
    Err(FailureKind::Arithmetic.because(if number.is_nan() {
        "the result is undefined"
    } else {
        "the result is infinite"
    }))
}

fn whole(number: f64) -> Result<i64, Fault> {
    // The least Int is a power of two, so it and its negation are exact as Reals.
    if !(i64::MIN as f64..-(i64::MIN as f64)).contains(&number) {
        return Err(FailureKind::Arithmetic.because(format!("{number:e} is too large for an Int")));
    }
    Ok(number as i64)
}

macro_rules! of_one_real {
    ($($name:ident = $method:ident,)* => $check:ident, $wrap:expr) => {$(
        pub fn $name(arguments: &mut [Value]) -> Outcome {
            $check(arguments[0].as_real().$method()).map($wrap)
        }
    )*};
}

of_one_real!(real_to_int = trunc, floor = floor, ceiling = ceil, round = round, => whole, Value::int);
of_one_real!(sqrt = sqrt, exp = exp, ln = ln, sin = sin, cos = cos, tan = tan, asin = asin, acos = acos, => finite, Value::real);

pub fn int_to_real(arguments: &mut [Value]) -> Outcome {
    Ok(Value::real(arguments[0].as_int() as f64))
}

pub fn power(arguments: &mut [Value]) -> Outcome {
    let Value::Int(_) = arguments[0] else {
        return finite(arguments[0].as_real().powf(arguments[1].as_real())).map(Value::real);
    };
    let (base, exponent) = (arguments[0].as_int(), arguments[1].as_int());
    // Only 0, 1 and -1 have powers past the 63rd, and for them an exponent counts by its parity.
    let small = if exponent > 64 { 64 + exponent % 2 } else { exponent };
    let power = u32::try_from(small).ok().and_then(|exponent| base.checked_pow(exponent));
    power
        .map(Value::int)
        .ok_or_else(|| FailureKind::Arithmetic.because(format!("{base} to the power {exponent} is no Int")))
}

pub fn atan2(arguments: &mut [Value]) -> Outcome {
    finite(arguments[0].as_real().atan2(arguments[1].as_real())).map(Value::real)
}

pub fn scale_duration(arguments: &mut [Value]) -> Outcome {
    let number =
        |factor: &Value| if let Value::Real(_) = factor { factor.as_real() } else { factor.as_int() as f64 };
    Ok(Value::Duration(whole((number(&arguments[0]) * number(&arguments[1])).round())? as u64))
}
