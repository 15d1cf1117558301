//! Borrows that last to the end of a scope, so that the borrow checker rejects a mutation there.

use core::marker::PhantomData;
use core::ops::DerefMut;

use super::probe::{Exempt, Probe};

/// Keeps a borrow alive until it is dropped. It holds no reference, so it is always `Send`.
pub struct ScopedBorrow<'a>(PhantomData<&'a ()>);

impl Drop for ScopedBorrow<'_> {
    #[inline(always)]
    fn drop(&mut self) {}
}

#[inline(always)]
pub fn borrow_shared<T: ?Sized>(_: &T) -> ScopedBorrow<'_> {
    ScopedBorrow(PhantomData)
}

/// Unlike a plain `&mut`, the result keeps `value` borrowed until it is dropped.
#[inline(always)]
pub fn borrow_exclusively<T>(value: &mut T) -> impl DerefMut<Target = T> + use<'_, T> {
    value
}

impl Probe<Exempt> {
    #[inline(always)]
    pub fn __retry_borrow<V>(&self, _: &V) {}
}

impl<T> Probe<T, 1> {
    #[inline(always)]
    pub fn __retry_borrow<'a, V>(&self, value: &'a V) -> ScopedBorrow<'a> {
        borrow_shared(value)
    }

    #[inline(always)]
    pub fn __retry_borrow_if_copy(&self, _: &T) {}
}

impl<T: Copy> Probe<T> {
    #[inline(always)]
    pub fn __retry_borrow_if_copy<'a>(&self, value: &'a T) -> ScopedBorrow<'a> {
        borrow_shared(value)
    }
}
