//! Gives an attempt its own argument: a reborrow of a `&mut`, or else a clone.

use core::{mem, ops::Deref};
#[cfg(feature = "std")]
use std::{string::String, vec::Vec};

use super::mutable_reference::MutableReference;
use super::probe::Probe;

/// A reference to a parameter. Through a `&mut`, the attempt takes the original and leaves the
/// clone, so the first attempt has whatever `Clone` omits.
pub trait ParameterReference<T>: Deref<Target = T> + Sized {
    fn exchange_with_clone(self, clone: T) -> T {
        clone
    }
}

impl<T> ParameterReference<T> for &T {}

impl<T> ParameterReference<T> for &mut T {
    fn exchange_with_clone(self, clone: T) -> T {
        mem::replace(self, clone)
    }
}

impl<'r, T: MutableReference<'r>> Probe<T> {
    pub fn __retry_get_argument(&self, parameter: &'r mut T) -> T::Reborrowed {
        parameter.reborrow()
    }
}

/// `Clone` drops the spare capacity of these types, and a body may read into it.
macro_rules! preserve_capacity {
    ($([$($generics:tt)*] $ty:ty),*) => {$(
        #[cfg(feature = "std")]
        impl<$($generics)*> Probe<$ty> {
            pub fn __retry_clone(&self, buffer: &$ty) -> $ty {
                let mut clone = <$ty>::with_capacity(buffer.capacity());
                clone.clone_from(buffer);
                clone
            }

            pub fn __retry_get_argument(&self, parameter: impl ParameterReference<$ty>) -> $ty {
                let clone = self.__retry_clone(&parameter);
                parameter.exchange_with_clone(clone)
            }
        }
    )*};
}

preserve_capacity!([T: Clone] Vec<T>, [] String);

impl<T> Probe<T, 1> {
    pub fn __retry_clone<V: Clone>(&self, value: &V) -> V {
        value.clone()
    }
}

impl<T: Clone + PartialEq> Probe<T, 1> {
    pub fn __retry_get_argument(&self, parameter: impl ParameterReference<T>) -> T {
        let clone = T::clone(&parameter);
        parameter.exchange_with_clone(clone)
    }
}

impl<T: Clone> Probe<T, 2> {
    pub fn __retry_get_argument(&self, parameter: &T) -> T {
        parameter.clone()
    }
}

/// Exists so that the parameter's type check is the only error.
impl<T> Probe<T, 3> {
    pub fn __retry_get_argument(&self, _: &T) -> T {
        unreachable!("a parameter that is not `Clone` is a compile error")
    }
}
