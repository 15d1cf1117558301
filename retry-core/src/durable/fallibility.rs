//! Detects whether a return type can carry a `RetryError`, which `forever` does not require.
//!
//! The probe must follow the body, because a block's type may be inferred from it. The journal needs
//! the result earlier, so the probe passes it back through the inferred type of a `PhantomData`.

use core::marker::PhantomData;

use crate::__private::Probe;
use crate::RetryError;

pub trait Fallibility {
    const IS_FALLIBLE: bool;
}

pub struct IsFallible<const VALUE: bool>;

impl<const VALUE: bool> Fallibility for IsFallible<VALUE> {
    const IS_FALLIBLE: bool = VALUE;
}

impl<T, E: From<RetryError>> Probe<Result<T, E>, 0> {
    pub fn __retry_try_fail(
        &self,
        _: PhantomData<IsFallible<true>>,
        error: RetryError,
    ) -> Option<Result<T, E>> {
        Some(Err(error.into()))
    }
}

impl<T> Probe<Option<T>, 0> {
    pub fn __retry_try_fail(
        &self,
        _: PhantomData<IsFallible<true>>,
        _: RetryError,
    ) -> Option<Option<T>> {
        Some(None)
    }
}

impl<T> Probe<T, 1> {
    pub fn __retry_try_fail(&self, _: PhantomData<IsFallible<false>>, _: RetryError) -> Option<T> {
        None
    }
}
