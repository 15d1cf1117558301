//! Restores a `fresh` place unless the attempt succeeds, even if it panics or is dropped.

use core::mem;

use super::mutable_reference::MutableReference;
use super::probe::{Probe, define_diagnostic, define_rules};

/// Borrows the root of a place, and passes the saved clone to `restore` when it is dropped.
pub struct RestoreGuard<'a, Root: ?Sized, Saved, F: Fn(&mut Root, Saved)> {
    root: &'a mut Root,
    /// `None` if there is nothing to restore.
    saved: Option<Saved>,
    restore: F,
}

impl<'a, Root: ?Sized, Saved, F: Fn(&mut Root, Saved)> RestoreGuard<'a, Root, Saved, F> {
    #[inline]
    pub fn new(root: &'a mut Root, saved: Option<Saved>, restore: F) -> Self {
        Self { root, saved, restore }
    }

    #[inline]
    pub fn root(&mut self) -> &mut Root {
        self.root
    }

    /// Keeps the attempt's changes.
    #[inline]
    pub fn commit(mut self) {
        self.saved = None;
    }

    /// Keeps the attempt's changes, which are in `value` if the attempt owned the root's value.
    #[inline]
    pub fn commit_value(mut self, value: Option<Saved>) {
        self.saved = value;
    }
}

impl<Root: ?Sized, Saved, F: Fn(&mut Root, Saved)> Drop for RestoreGuard<'_, Root, Saved, F> {
    #[inline]
    fn drop(&mut self) {
        if let Some(saved) = self.saved.take() {
            (self.restore)(self.root, saved);
        }
    }
}

define_diagnostic! { RestorableClone:
    message = "`fresh` restores a clone after a failed attempt, and this is not `Clone`",
    label = "for a `Mutex` or a `RefCell`, lock it first, and write `retrying!(fresh(*guard), ..)`",
    note = "if the next attempt can continue from a failed attempt's changes, list it in `keep(..)` instead",
    note = "or let each attempt fill its own buffer, and write that out after it succeeds",
    note = "for a slice `mut x` that the body advances, remove that `mut`, and begin the body with `let mut x = x;`"
}

define_diagnostic! { SharedPointer:
    message = "`fresh` has no effect here: a clone of this pointer shares what a failed attempt changed",
    label = "list it in `keep(..)` instead",
    note = "restore its target in the body, or change that only after the last operation that can fail"
}

// The type that `fresh` saves a clone of.
define_rules! { __retry_restorable:
    0 ['t, T] &'t [T] => allow;
    0 ['t] &'t str => allow;
    1 ['t, T: ?Sized] &'t T => SharedPointer;
    #[cfg(feature = "std")] 1 [T: ?Sized] std::sync::Arc<T> => SharedPointer;
    #[cfg(feature = "std")] 1 [T: ?Sized] std::rc::Rc<T> => SharedPointer;
    2 [T] T => allow;
}

impl<'r, R: MutableReference<'r, Target: Clone>> Probe<R> {
    /// Returns the value to save a clone of.
    pub fn __retry_get_target<'a>(&self, _: &(), reference: &'a R) -> Option<&'a R::Target> {
        reference.get_target()
    }

    pub fn __retry_restore(&self, reference: &mut R, saved: R::Target) {
        reference.set_target(saved);
    }
}

impl<'r, R: MutableReference<'r>> Probe<R, 1> {
    pub fn __retry_get_target(&self, _: &dyn RestorableClone, _: &R) -> Option<&'static ()> {
        None
    }
}

/// A parameter of any other type needs no restoring, because an attempt changes only its clone.
impl<T> Probe<T, 2> {
    pub fn __retry_get_target(&self, _: &(), _: &T) -> Option<&'static ()> {
        None
    }

    pub fn __retry_restore(&self, _: &mut T, (): ()) {}
}

// A variable in `retrying!` must have its original type in the body. A `&mut` is reborrowed.
impl<T: ?Sized> Probe<&mut T> {
    #[inline]
    pub fn __retry_bind_variable<'a, S>(
        &self,
        guard: &'a mut RestoreGuard<'_, T, S, impl Fn(&mut T, S)>,
    ) -> &'a mut T {
        guard.root()
    }

    #[inline]
    pub fn __retry_release_variable<S>(&self, _: &mut T) -> Option<S> {
        None
    }
}

// An owned value is swapped with its clone. The root keeps the clone unless the attempt succeeds.
impl<T: Clone> Probe<T, 1> {
    #[inline]
    pub fn __retry_bind_variable(
        &self,
        guard: &mut RestoreGuard<'_, T, T, impl Fn(&mut T, T)>,
    ) -> T {
        mem::replace(
            guard.root,
            guard.saved.take().expect("an owned value always has a saved clone"),
        )
    }

    #[inline]
    pub fn __retry_release_variable(&self, value: T) -> Option<T> {
        Some(value)
    }
}

/// Exists so that `RestorableClone` is the only error.
impl<T> Probe<T, 2> {
    pub fn __retry_bind_variable<G>(&self, _: G) -> T {
        unreachable!("a variable that is not `Clone` is a compile error")
    }

    pub fn __retry_release_variable<S>(&self, _: T) -> Option<S> {
        None
    }
}
