//! Durations and numbers: literals, which are validated at compile time, or any expression.

use std::time::Duration;

use proc_macro2::{Ident, Literal, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use retry_policy::Value;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprLit, ExprUnary, Lit, Result, UnOp};

use super::suggest::create_usage_error;
use crate::grouping::{preserve_grouping, replace_stream};
use crate::tokens::{contains_token, mixed_site_at};

const NANOS_PER_SECOND: u128 = 1_000_000_000;
const UNITS: [(&str, u128); 7] = [
    ("ns", 1),
    ("us", 1_000),
    ("ms", 1_000_000),
    ("s", NANOS_PER_SECOND),
    ("m", 60 * NANOS_PER_SECOND),
    ("h", 3_600 * NANOS_PER_SECOND),
    ("d", 86_400 * NANOS_PER_SECOND),
];
const UNIT_NAMES: &str = "the units are ns, us, ms, s, m, h and d";
const TOO_LONG: &str = "this is longer than a `Duration` can hold; for no limit, use `forever`";
const TOO_PRECISE: &str = "a duration is a whole number of nanoseconds; write fewer decimals";

pub struct Number<T> {
    /// The value as a Rust expression.
    pub tokens: TokenStream,
    pub span: Span,
    /// `None` for an expression, which is evaluated at run time.
    pub literal: Option<T>,
}

impl<T: Copy> Number<T> {
    pub fn to_policy_value(&self) -> Value<T> {
        self.literal.map_or(Value::Computed, Value::Literal)
    }

    fn from_literal(value: T, tokens: impl ToTokens, literal: &Lit) -> Self {
        let span = mixed_site_at(literal.span());
        Self { tokens: tokens.into_token_stream(), span, literal: Some(value) }
    }

    fn from_expression(expr: &Expr) -> Result<Self> {
        let span = mixed_site_at(expr.span());
        Ok(Self { tokens: convert_duration_literals(expr)?, span, literal: None })
    }
}

pub fn parse_duration(expr: &Expr) -> Result<Number<Duration>> {
    match as_signed_literal(expr) {
        Some((Sign::Negative, _)) => Err(Error::new_spanned(expr, "a duration cannot be negative")),
        Some((Sign::Positive, literal)) => {
            let duration = parse_duration_literal(literal)?;
            Ok(Number::from_literal(duration, quote_duration(duration, literal), literal))
        }
        None => Number::from_expression(expr),
    }
}

pub fn parse_float(option: &Ident, expr: &Expr) -> Result<Number<f64>> {
    let Some((sign, literal)) = as_signed_literal(expr) else {
        return Number::from_expression(expr);
    };
    let value = get_unitless_digits(literal).and_then(|digits| digits.parse::<f64>().ok());
    let value = value.filter(|value| value.is_finite());
    let magnitude = value.ok_or_else(|| create_usage_error(option, literal.span()))?.abs();
    let value = if sign == Sign::Negative { -magnitude } else { magnitude };
    Ok(Number::from_literal(value, Literal::f64_unsuffixed(value), literal))
}

pub fn parse_integer(option: &Ident, expr: &Expr) -> Result<Number<i128>> {
    let Some((sign, literal)) = as_signed_literal(expr) else {
        return Number::from_expression(expr);
    };
    let digits = get_unitless_digits(literal).filter(|_| matches!(literal, Lit::Int(_)));
    let digits = digits.ok_or_else(|| create_usage_error(option, literal.span()))?;
    // A value that overflows is out of range anyway, and validation reports that.
    let magnitude = digits.trim_start_matches('-').parse().unwrap_or(i128::MAX);
    let value = if sign == Sign::Negative { -magnitude } else { magnitude };
    Ok(Number::from_literal(value, Literal::i128_unsuffixed(value), literal))
}

#[derive(PartialEq)]
enum Sign {
    Positive,
    Negative,
}

fn as_signed_literal(expr: &Expr) -> Option<(Sign, &Lit)> {
    match expr {
        Expr::Lit(ExprLit { lit, .. }) => {
            let is_negative = split_suffix(lit).is_some_and(|(digits, _)| digits.starts_with('-'));
            Some((if is_negative { Sign::Negative } else { Sign::Positive }, lit))
        }
        Expr::Unary(ExprUnary { op: UnOp::Neg(_), expr, .. }) => {
            as_signed_literal(expr).map(|(_, literal)| (Sign::Negative, literal))
        }
        Expr::Group(group) => as_signed_literal(&group.expr),
        _ => None,
    }
}

/// Returns the decimal digits and the suffix of a numeric literal.
fn split_suffix(literal: &Lit) -> Option<(&str, &str)> {
    match literal {
        Lit::Int(number) => Some((number.base10_digits(), number.suffix())),
        Lit::Float(number) => Some((number.base10_digits(), number.suffix())),
        _ => None,
    }
}

/// Returns the digits of a numeric literal whose suffix is absent or a Rust type.
fn get_unitless_digits(literal: &Lit) -> Option<&str> {
    let (digits, suffix) = split_suffix(literal)?;
    let is_type = suffix
        .strip_prefix(['i', 'u', 'f'])
        .is_some_and(|bits| bits == "size" || bits.parse::<u8>().is_ok());
    (suffix.is_empty() || is_type).then_some(digits)
}

fn has_unit(token: &TokenTree) -> bool {
    let TokenTree::Literal(literal) = token else { return false };
    let literal = Lit::new(literal.clone());
    split_suffix(&literal).is_some() && get_unitless_digits(&literal).is_none()
}

/// Replaces each literal such as `100ms` with a `Duration`, because rustc rejects the suffix.
pub fn convert_duration_literals(expr: &dyn ToTokens) -> Result<TokenStream> {
    let convert_token = |token| match token {
        TokenTree::Group(group) if contains_token(group.stream(), &mut has_unit) => {
            let converted = convert_duration_literals(&group.stream())?;
            Ok(replace_stream(&group, converted).into_token_stream())
        }
        TokenTree::Literal(ref literal) if has_unit(&token) => {
            let literal = Lit::new(literal.clone());
            Ok(quote_duration(parse_duration_literal(&literal)?, &literal))
        }
        other => Ok(other.into()),
    };
    let tokens = expr.to_token_stream().into_iter().map(convert_token);
    tokens.collect::<Result<_>>().map(preserve_grouping)
}

fn quote_duration(duration: Duration, literal: &Lit) -> TokenStream {
    let seconds = Literal::u64_unsuffixed(duration.as_secs());
    let nanos = Literal::u32_unsuffixed(duration.subsec_nanos());
    quote_spanned!(mixed_site_at(literal.span())=> ::core::time::Duration::new(#seconds, #nanos))
}

fn parse_duration_literal(literal: &Lit) -> Result<Duration> {
    let nanos = parse_nanos(literal).map_err(|message| Error::new(literal.span(), message))?;
    let seconds = u64::try_from(nanos / NANOS_PER_SECOND);
    let seconds = seconds.map_err(|_| Error::new(literal.span(), TOO_LONG))?;
    Ok(Duration::new(seconds, (nanos % NANOS_PER_SECOND) as u32))
}

fn parse_nanos(literal: &Lit) -> std::result::Result<u128, String> {
    let Some((digits, suffix)) = split_suffix(literal) else {
        return Err(match literal {
            Lit::Str(text) if text.value().starts_with(|first: char| first.is_ascii_digit()) => {
                let unquoted = text.value().replace(' ', "");
                format!("a duration takes no quotes; write `{}`", unquoted.escape_debug())
            }
            _ => "expected a duration, such as `100ms`".into(),
        });
    };
    if get_unitless_digits(literal).is_some() {
        return Err(format!(
            "a duration needs a unit; write `{digits}ms` or `{digits}s`, with no space ({UNIT_NAMES})"
        ));
    }
    let Some((_, unit)) = UNITS.iter().find(|(name, _)| *name == suffix) else {
        return Err(if suffix.contains(|character: char| character.is_ascii_digit()) {
            "a duration has one unit; write `90s` or `1m + 30s`, not `1m30s`".into()
        } else {
            format!("unknown unit `{suffix}`; {UNIT_NAMES}, as in `100ms`")
        });
    };
    multiply_decimal(digits, *unit).map_err(String::from)
}

/// Computes `digits × unit` in integers, because a float cannot represent `0.1s` exactly.
fn multiply_decimal(digits: &str, unit: u128) -> std::result::Result<u128, &'static str> {
    let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
    let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent = exponent.parse::<i16>().map_err(|_| TOO_LONG)?;
    let shift = i64::from(exponent) - fraction.len() as i64;
    let significand = format!("{integer}{fraction}").parse::<u128>().ok();
    let product = significand.and_then(|significand| significand.checked_mul(unit));
    let power =
        u32::try_from(shift.unsigned_abs()).ok().and_then(|shift| 10u128.checked_pow(shift));
    match (product.ok_or(TOO_LONG)?, power) {
        (product, Some(power)) if shift < 0 && product % power == 0 => Ok(product / power),
        _ if shift < 0 => Err(TOO_PRECISE),
        (product, power) => power.and_then(|power| product.checked_mul(power)).ok_or(TOO_LONG),
    }
}
