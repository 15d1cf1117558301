//! Selects a `notify` hook's input from its first parameter, and rejects a hook whose return value
//! or state would be silently dropped.

use core::future::{Ready, ready};
use core::marker::PhantomData;
use core::ops::Deref;
use core::time::Duration;

use super::fallible::HasErrors;
use super::probe::{Never, Probe, impl_marker};
use crate::call::return_kind::ReturnKind;
use crate::failure::DynError;
use crate::{Answer, Failure};

#[inline(always)]
pub fn probe_first_parameter<A, R, K>(
    _: &impl FnOnce(A, Duration) -> R,
    _: PhantomData<K>,
) -> Probe<(A, K)> {
    Probe::NEW
}

impl<A> Probe<A> {
    #[inline(always)]
    pub fn with_kind<K>(self, _: PhantomData<K>) -> Probe<(A, K)> {
        Probe::NEW
    }
}

/// A generic hook's parameter is not yet inferred, so it also matches this level.
impl<K: ReturnKind<Error = E>, E> Probe<(&Failure<E>, K)> {
    #[inline]
    pub fn __retry_select_input<'a, U>(
        &self,
        _: U,
        failure: &'a Failure<E>,
    ) -> Option<&'a Failure<E>> {
        Some(failure)
    }
}

/// `Box<dyn Error>` and `anyhow::Error` do not implement `Error`, so they do not coerce to one.
impl<A: DynError + ?Sized, K: ReturnKind<Error = E>, E: Deref<Target: DynError>> Probe<(&A, K), 1> {
    #[inline]
    pub fn __retry_select_input<'a, U>(
        &self,
        _: U,
        failure: &'a Failure<E>,
    ) -> Option<&'a E::Target> {
        failure.error().map(E::deref)
    }
}

impl<A, K: ReturnKind<Error = E>, E> Probe<(A, K), 2> {
    #[inline]
    pub fn __retry_select_input<'a, U>(&self, _: U, failure: &'a Failure<E>) -> Option<&'a E>
    where
        K: HasErrors<U>,
    {
        failure.error()
    }
}

/// Makes `hook` an `FnOnce`, so that its result can borrow from what it captures.
#[inline(always)]
pub fn infer_fn_once<F: FnOnce() -> T, T>(hook: F) -> F {
    hook
}

#[inline(always)]
pub fn expect_unit(_: impl Unit) {}

#[diagnostic::on_unimplemented(
    message = "this hook returns `{Self}`, which would be discarded",
    label = "a hook returns `()`",
    note = "to run a future, write an async closure in an async function: \
            `async |failure, x| hook(failure, x).await`",
    note = "to discard a value, write `_ = ..`, or put the hook's body in braces and end it with `;`"
)]
pub trait Unit {}

// `!` is for a hook that only panics or exits.
impl_marker!(Unit: (), Never);

#[inline(always)]
pub fn expect_stateless<Via, F: Stateless<Via>>(hook: F) -> F {
    hook
}

/// `Via` lets two blanket impls coexist: each implements a different trait, `Stateless<(A,)>` or
/// `Stateless<(A, B)>`, and inference selects one. Other traits use `Via` in the same way.
#[diagnostic::on_unimplemented(
    message = "this hook is evaluated at each use, so it must be `Fn`: it would lose any state",
    note = "write a closure, and keep its state in `self` or in a `mut` parameter"
)]
pub trait Stateless<Via> {}

#[diagnostic::do_not_recommend]
impl<A, R, F: Fn(A) -> R> Stateless<(A,)> for F {}
#[diagnostic::do_not_recommend]
impl<A, B, R, F: Fn(A, B) -> R> Stateless<(A, B)> for F {}

/// Converts the value of an `attended` handler in an async function.
pub fn into_answer<R, Via, V: MaybeFuture<Answer<R>, Via>>(value: V) -> V::Future
where
    V::Future: Future<Output = Answer<R>>,
{
    value.into_future()
}

/// Converts the value of a `sleep` hook in an async function.
pub fn into_sleep<Via, F>(value: impl MaybeFuture<(), Via, Future = F>) -> F {
    value.into_future()
}

/// A `T`, or a future.
#[diagnostic::on_unimplemented(message = "this hook must return `{T}` or a future, not `{Self}`")]
pub trait MaybeFuture<T, Via> {
    type Future: Future;

    fn into_future(self) -> Self::Future;
}

#[diagnostic::do_not_recommend]
impl<T> MaybeFuture<T, ()> for T {
    type Future = Ready<T>;

    fn into_future(self) -> Ready<T> {
        ready(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T, F: Future> MaybeFuture<T, bool> for F {
    type Future = F;

    fn into_future(self) -> F {
        self
    }
}
