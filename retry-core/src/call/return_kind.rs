//! How each family of return types fails.

use core::convert::Infallible;
use core::marker::PhantomData;

use crate::{Failure, RetryError};

/// How one family of return types fails. The expansion passes it as a `PhantomData`.
pub trait ReturnKind {
    type Output;
    /// What `until` or `classify` receives.
    type PredicateInput;
    type Error;
    /// What is needed to build the caller's output after a value is rejected. It is minimal,
    /// because a future that holds the value itself is `Send` only if the value is.
    type Retained;
    /// Whether a rejected value means that the call is polling, rather than that it has a fault.
    const IS_POLLING: bool = true;

    fn get_predicate_input(output: &Self::Output) -> Option<&Self::PredicateInput>;

    /// Separates a failure from a success.
    fn split_failure(output: Self::Output) -> Result<Self::Output, Failure<Self::Error>>;

    fn retain_rejected(_rejected: Self::Output) -> Option<Self::Retained> {
        None
    }

    /// Builds the caller's output from an error, or else from a rejected value.
    fn build_output(error: Option<Self::Error>, retained: Option<Self::Retained>) -> Self::Output;
}

pub struct ResultKind<T, E>(PhantomData<fn(T) -> E>);
pub struct OptionKind<T>(PhantomData<fn(T)>);
/// Any type other than `Result` and `Option`.
pub struct InfallibleKind<T>(PhantomData<fn(T)>);
/// The kind `K` under `classify`, which receives the whole output and returns it unchanged.
pub struct Classified<K>(PhantomData<K>);

const NOT_RETAINED: &str = "a rejected value must retain what the output is built from";

impl<T, E> ReturnKind for ResultKind<T, E> {
    type Output = Result<T, E>;
    type PredicateInput = T;
    type Error = E;
    type Retained = fn(RetryError) -> E;

    fn get_predicate_input(output: &Result<T, E>) -> Option<&T> {
        output.as_ref().ok()
    }

    #[inline]
    fn split_failure(output: Result<T, E>) -> Result<Result<T, E>, Failure<E>> {
        output.map(Ok).map_err(Failure::Error)
    }

    fn build_output(error: Option<E>, convert: Option<Self::Retained>) -> Result<T, E> {
        Err(error.unwrap_or_else(|| convert.expect(NOT_RETAINED)(RetryError::NotReady)))
    }
}

impl<T> ReturnKind for OptionKind<T> {
    type Output = Option<T>;
    type PredicateInput = T;
    type Error = Infallible;
    type Retained = Infallible;

    fn get_predicate_input(output: &Option<T>) -> Option<&T> {
        output.as_ref()
    }

    #[inline]
    fn split_failure(output: Option<T>) -> Result<Option<T>, Failure<Infallible>> {
        output.map(Some).ok_or(Failure::NotReady)
    }

    fn build_output(_: Option<Infallible>, _: Option<Infallible>) -> Option<T> {
        None
    }
}

impl<T> ReturnKind for InfallibleKind<T> {
    type Output = T;
    type PredicateInput = T;
    type Error = Infallible;
    type Retained = T;

    fn get_predicate_input(output: &T) -> Option<&T> {
        Some(output)
    }

    #[inline]
    fn split_failure(output: T) -> Result<T, Failure<Infallible>> {
        Ok(output)
    }

    fn retain_rejected(rejected: T) -> Option<T> {
        Some(rejected)
    }

    fn build_output(_: Option<Infallible>, retained: Option<T>) -> T {
        retained.expect(NOT_RETAINED)
    }
}

impl<K: ReturnKind> ReturnKind for Classified<K> {
    type Output = K::Output;
    type PredicateInput = K::Output;
    type Error = K::Error;
    type Retained = K::Output;
    const IS_POLLING: bool = false;

    fn get_predicate_input(output: &K::Output) -> Option<&K::Output> {
        Some(output)
    }

    #[inline]
    fn split_failure(output: K::Output) -> Result<K::Output, Failure<K::Error>> {
        K::split_failure(output)
    }

    fn retain_rejected(rejected: K::Output) -> Option<K::Output> {
        Some(rejected)
    }

    fn build_output(error: Option<K::Error>, retained: Option<K::Output>) -> K::Output {
        retained.unwrap_or_else(|| K::build_output(error, None))
    }
}
