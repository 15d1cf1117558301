//! The types that `cancel`, `interrupt`, `budget` and `clock` accept.

use core::ops::Deref;

use super::probe::{Probe, define_diagnostic, define_rules};
#[cfg(feature = "std")]
use crate::cancel::flag::{AsCancel, Cancelled};

/// `Via` only keeps the two blanket impls distinct. Inference selects the one that applies.
#[diagnostic::on_unimplemented(
    message = "a signal is a `&Cancel` or a future, not `{Self}`",
    label = "write `&STOP`, or a future such as `token.cancelled()`",
    note = "a future that is stored in a field, or that the body also uses, needs `&mut`"
)]
pub trait IntoSignal<Via> {
    // It is named, because rustc would repeat an error at each use of an `impl Future`.
    type Signal: Future;

    fn into_signal(self) -> Self::Signal;
}

#[diagnostic::do_not_recommend]
impl<F: Future> IntoSignal<()> for F {
    type Signal = F;

    #[inline]
    fn into_signal(self) -> F {
        self
    }
}

#[cfg(feature = "std")]
#[diagnostic::do_not_recommend]
impl<P: AsCancel> IntoSignal<crate::Cancel> for P {
    type Signal = Cancelled<P>;

    #[inline]
    fn into_signal(self) -> Self::Signal {
        Cancelled::new(self)
    }
}

#[cfg(feature = "std")]
#[diagnostic::on_unimplemented(
    message = "in a blocking function, `cancel` takes a `&retry_core::Cancel`",
    label = "write `cancel = &STOP` with `static STOP: Cancel`",
    note = "a future such as `token.cancelled()` needs an `async fn`"
)]
pub trait BlockingSignal: AsCancel {}

#[cfg(feature = "std")]
#[diagnostic::do_not_recommend]
impl<P: AsCancel> BlockingSignal for P {}

#[cfg(feature = "std")]
#[inline]
pub fn as_cancel(signal: &impl BlockingSignal) -> &crate::Cancel {
    signal.as_cancel()
}

// A computed value that the call holds until it ends. A pointer that is not `Clone` is a guard.
define_rules! { __retry_held:
    0 [T: Future] T => allow;
    1 [T: Clone] T => allow;
    #[cfg(feature = "std")] 2 [T: ?Sized] std::boxed::Box<T> => allow;
    3 [T: Deref] T => HeldGuard;
    4 [T] T => allow;
}

define_diagnostic! { HeldGuard:
    message = "this option would hold a lock or a borrow for the whole call, and the body may need it",
    label = "clone the guarded value, or store it outside the lock"
}
