//! Selects the `ReturnKind` of a return type, and rejects a type whose failures the loop could miss.

use core::convert::Infallible;
use core::marker::PhantomData;
use core::ops::Deref;
use core::task::Poll;

use super::probe::{Probe, impl_marker};
use crate::call::attempt::Caught;
use crate::call::return_kind::{Classified, InfallibleKind, OptionKind, ResultKind};

/// How a function's options define its failures.
pub mod return_rule {
    /// No option does, so the return type must.
    pub struct ByType;
    /// `until` or `classify`.
    pub struct TestsValues;
    /// `catch_panics = true`, which declares that a panic is the only other failure.
    pub struct CatchesPanics;
    /// The same as a shared option, whose author may not have considered this function.
    pub struct InheritsCatchPanics;
    /// `catch_panics = false`.
    pub struct PropagatesPanics;
}

use return_rule::*;

#[diagnostic::on_unimplemented(
    message = "`#[retry]` cannot distinguish a failure from a success in this type",
    label = "specify how this fails",
    note = "write `until = |value| ..` or `classify = |outcome| ..` to test what is returned, \
            or `catch_panics = true` if a panic is the only failure",
    note = "a `Result` or an `Option` needs no option"
)]
pub trait AcceptsAnyType {}

impl_marker!(AcceptsAnyType: TestsValues, CatchesPanics, InheritsCatchPanics);

#[diagnostic::on_unimplemented(
    message = "this function would never be retried: it fails only by panicking, and panics are not caught",
    label = "return a `Result` or an `Option`, or write `until = |value| ..`",
    note = "panics are not caught with `catch_panics = false`, with `panic = \"abort\"`, \
            or without the `std` feature"
)]
pub trait CanRetry {}

impl_marker!(CanRetry: TestsValues);
#[cfg(all(feature = "std", panic = "unwind"))]
impl_marker!(CanRetry: ByType, CatchesPanics, InheritsCatchPanics);

/// Detects whether a success is itself a `Result`. A probe cannot, because in `retrying!` the
/// type of a success may be inferred only later.
///
/// The expansion passes a literal `0`, whose type `N` is left to inference. For a `String`, only the
/// first impl applies, so `N` is `u8`. For a `Result` both apply, so nothing constrains `N`, and it
/// falls back to `i32`, as any integer literal does. So `i32` means "nested".
pub trait Nesting<N> {}

impl<T> Nesting<u8> for T {}
impl<T, E> Nesting<i32> for Result<T, E> {}

#[diagnostic::on_unimplemented(
    message = "there is a `Result` directly inside this, and its `Err` would count as a success",
    label = "specify how this fails",
    note = "`?` flattens it; or write `until = |value| ..` or `classify = |outcome| ..` to test it, \
            or `catch_panics = true` on the function itself if the inner `Err` is not a failure"
)]
pub trait AcceptsNesting<N> {}

#[diagnostic::do_not_recommend]
impl<Rule> AcceptsNesting<u8> for Rule {}
/// With only the `u8` impl, this trait would determine `N` before [`Nesting`] could.
#[diagnostic::do_not_recommend]
impl<Rule> AcceptsNesting<u16> for Rule {}
impl_marker!(AcceptsNesting<i32>: TestsValues, CatchesPanics);

pub trait CannotContainFailure {}

impl_marker!(CannotContainFailure: (), Infallible, char, &str, f32, f64);
impl_marker!(CannotContainFailure: u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
#[cfg(feature = "std")]
impl_marker!(CannotContainFailure: std::string::String);

#[diagnostic::on_unimplemented(
    message = "this returns a future, which would fail only after the retry is over",
    label = "write an `async fn` that awaits it",
    note = "if the signature has to stay, retry a block inside it, as in \
            `Box::pin(retrying!(OPTIONS, async move || ..))`",
    note = "in `retrying!`, write `async || fetch().await` and not `|| fetch()`"
)]
pub trait AcceptsFuture {}

#[diagnostic::on_unimplemented(
    message = "this returns `Poll`, so its delays would block the executor",
    label = "retry an `async fn` instead",
    note = "or keep a `Retries` from `Backoff::start` and a timer beside it, and poll that timer"
)]
pub trait AcceptsPoll {}

/// Makes method lookup try `Caught` first, and then each level of a probe.
impl<R> Deref for Caught<R> {
    type Target = Probe<R>;

    #[inline(always)]
    fn deref(&self) -> &Probe<R> {
        &Probe::NEW
    }
}

impl<T, E> Caught<Result<T, E>> {
    #[inline(always)]
    pub fn __retry_select_kind<N>(
        &self,
        _: impl AcceptsNesting<N>,
        _: N,
    ) -> PhantomData<ResultKind<T, E>>
    where
        T: Nesting<N>,
    {
        PhantomData
    }
}

impl<T> Caught<Option<T>> {
    #[inline(always)]
    pub fn __retry_select_kind<N>(
        &self,
        _: impl AcceptsNesting<N>,
        _: N,
    ) -> PhantomData<OptionKind<T>>
    where
        T: Nesting<N>,
    {
        PhantomData
    }
}

impl<T> Caught<Poll<T>> {
    pub fn __retry_select_kind(
        &self,
        _: impl AcceptsPoll,
        _: u8,
    ) -> PhantomData<InfallibleKind<Poll<T>>> {
        PhantomData
    }
}

impl<F: IntoFuture> Probe<F> {
    pub fn __retry_select_kind(
        &self,
        _: impl AcceptsFuture,
        _: u8,
    ) -> PhantomData<InfallibleKind<F>> {
        PhantomData
    }
}

impl<T: CannotContainFailure> Probe<T, 1> {
    #[inline(always)]
    pub fn __retry_select_kind(&self, _: impl CanRetry, _: u8) -> PhantomData<InfallibleKind<T>> {
        PhantomData
    }
}

impl<T> Probe<T, 2> {
    #[inline(always)]
    pub fn __retry_select_kind(
        &self,
        _: impl AcceptsAnyType + CanRetry,
        _: u8,
    ) -> PhantomData<InfallibleKind<T>> {
        PhantomData
    }
}

/// Returns the kind that `classify` needs.
#[inline(always)]
pub fn to_classified<K>(_: PhantomData<K>) -> PhantomData<Classified<K>> {
    PhantomData
}
