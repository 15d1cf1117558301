//! A `&mut`, under any alias or wrapper.

use core::ops::DerefMut;
use core::pin::Pin;

use super::probe::Probe;

/// A `&mut` to `Target`, which may be inside an `Option` or a `Pin`.
pub trait MutableReference<'a> {
    type Target: ?Sized;
    type Reborrowed;

    fn reborrow(&'a mut self) -> Self::Reborrowed;
    fn get_target(&self) -> Option<&Self::Target>;
    fn set_target(&mut self, value: Self::Target)
    where
        Self::Target: Sized;
}

/// A `&mut` and a pinned one differ only in `$reborrow` and `$set_target`.
macro_rules! impl_mutable_reference {
    ($($pointer:ty, $reborrowed:ty, $reborrow:expr, $set_target:expr;)*) => {$(
        impl<'a, T: ?Sized + 'a> MutableReference<'a> for $pointer {
            type Target = T;
            type Reborrowed = $reborrowed;

            fn reborrow(&'a mut self) -> $reborrowed {
                $reborrow(self)
            }

            fn get_target(&self) -> Option<&T> {
                Some(self)
            }

            fn set_target(&mut self, value: T) where T: Sized {
                $set_target(self, value);
            }
        }
    )*};
}

impl_mutable_reference! {
    &mut T, &'a mut T, DerefMut::deref_mut, |target: &mut T, value| *target = value;
    Pin<&mut T>, Pin<&'a mut T>, Pin::as_mut, Pin::set;
}

impl<'a, R: MutableReference<'a>> MutableReference<'a> for Option<R> {
    type Target = R::Target;
    type Reborrowed = Option<R::Reborrowed>;

    fn reborrow(&'a mut self) -> Self::Reborrowed {
        self.as_mut().map(R::reborrow)
    }

    fn get_target(&self) -> Option<&R::Target> {
        self.as_ref()?.get_target()
    }

    fn set_target(&mut self, value: R::Target)
    where
        R::Target: Sized,
    {
        if let Some(reference) = self {
            reference.set_target(value);
        }
    }
}

impl<'r, R: MutableReference<'r>> Probe<R> {
    pub fn __retry_is_mutable(&self) -> bool {
        true
    }
}

impl<T> Probe<T, 1> {
    pub fn __retry_is_mutable(&self) -> bool {
        false
    }
}

/// Gives a `&mut String` for a variable that is either a `String` or a `&mut String`. Method lookup
/// first tries the receiver as it is, which matches a `&mut`, and only then borrows it.
pub trait AutoRefMut {
    #[inline]
    fn __retry_auto_ref_mut(&mut self) -> &mut Self {
        self
    }
}

impl<T: ?Sized> AutoRefMut for T {}
