//! What some options require of the return type. Each `U` is the type of [`unnamed`](super::unnamed).

use core::marker::PhantomData;

use crate::RetryError;
use crate::call::return_kind::{Classified, InfallibleKind, OptionKind, ResultKind, ReturnKind};

#[diagnostic::on_unimplemented(
    message = "this option can fail the call with a `RetryError`, which does not convert to `{Self}`",
    label = "needs `From<retry_core::RetryError>`",
    note = "supply the error yourself, as in `timeout(5s, error = ..)`, `interrupt(signal, error = ..)` \
            or `until(predicate, error = ..)`",
    note = "or, if the type is your own, write `impl From<retry_core::RetryError> for {Self}`; \
            `io::Error`, `Box<dyn Error>` and `anyhow::Error` have that already",
    note = "if you can do neither, as with `reqwest::Error`, return one of those, or use the client's own timeout"
)]
pub trait FromRetryError<U>: From<RetryError> {}

#[diagnostic::do_not_recommend]
impl<U, E: From<RetryError>> FromRetryError<U> for E {}

/// A return type that can report a failure that the body did not produce.
#[diagnostic::on_unimplemented(
    message = "this option can fail the call, and `{Self}` cannot represent a failure",
    label = "return a `Result` or an `Option`"
)]
pub trait Fallible<U, const IS_INTERRUPT: bool> {
    fn from_retry_error(error: RetryError, _: U) -> Self;
}

impl<T, E: FromRetryError<U>, U, const I: bool> Fallible<U, I> for Result<T, E> {
    fn from_retry_error(error: RetryError, _: U) -> Self {
        Err(error.into())
    }
}

impl<T, U, const I: bool> Fallible<U, I> for Option<T> {
    fn from_retry_error(_: RetryError, _: U) -> Self {
        None
    }
}

/// An interrupted daemon has no failure to report.
#[diagnostic::do_not_recommend]
impl<U> Fallible<U, true> for () {
    fn from_retry_error(_: RetryError, _: U) {}
}

/// A kind whose values `until` can reject.
pub trait Rejectable<U>: ReturnKind {
    const RETAINED: Option<Self::Retained> = None;
}

impl<T, E: FromRetryError<U>, U> Rejectable<U> for ResultKind<T, E> {
    const RETAINED: Option<Self::Retained> = Some(E::from);
}

impl<T, U> Rejectable<U> for OptionKind<T> {}
impl<T, U> Rejectable<U> for InfallibleKind<T> {}

#[inline]
pub fn retain_not_ready<K: Rejectable<U>, U>(_: PhantomData<K>, _: U) -> Option<K::Retained> {
    K::RETAINED
}

#[diagnostic::on_unimplemented(
    message = "this hook receives errors, so it would never run: the function does not return `Result`",
    label = "remove it, or return a `Result`",
    note = "`until` and `classify` test a value, and a `notify` hook that takes `&Failure<_>` receives every failure"
)]
pub trait HasErrors<U> {}

#[diagnostic::do_not_recommend]
impl<T, E, U> HasErrors<U> for ResultKind<T, E> {}
#[diagnostic::do_not_recommend]
impl<T, E, U> HasErrors<U> for Classified<ResultKind<T, E>> {}

#[inline(always)]
pub fn expect_errors<K: HasErrors<U>, U>(_: PhantomData<K>, _: U) {}

#[diagnostic::on_unimplemented(
    message = "`map_err` and `fallback` replace the error of a `Result`, and this returns `{Self}`",
    label = "remove it, or return a `Result`"
)]
pub trait IsResult<U>: Into<Self::Result> + From<Self::Result> {
    type Result;
}

#[diagnostic::do_not_recommend]
impl<T, E, U> IsResult<U> for Result<T, E> {
    type Result = Self;
}

/// Also returns the conversion back to `O`, so that a wrong return type is only one error.
pub fn expect_result<O: IsResult<U, Result = R>, U, R>(output: O, _: U) -> (R, fn(R) -> O) {
    (output.into(), O::from)
}
