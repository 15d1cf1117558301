//! Whether a builder has `cancel` and `budget`. They are part of the type so that a second one is
//! rejected, and so that only a cancellable call holds its failure during the delay, which could
//! stop its future from being `Send`.

use core::time::Duration;

use crate::{BlockingClock, Budget};

#[diagnostic::on_unimplemented(
    message = "a builder takes one `cancel` and one `budget`, and this would replace the first",
    label = "keep one; for two signals, write `retrying!` with a `cancel` future that waits for either"
)]
pub trait Unset {}

#[diagnostic::do_not_recommend]
impl Unset for () {}

pub trait OptionalBudget {
    fn get_budget(&self) -> Option<&Budget> {
        None
    }
}

impl OptionalBudget for () {}

impl OptionalBudget for &Budget {
    fn get_budget(&self) -> Option<&Budget> {
        Some(self)
    }
}

pub trait OptionalCancel {
    const IS_CANCELLABLE: bool;
    /// Storage for the failure handler `H` during a delay.
    type Slot<H>;
    type Signal: Future;

    fn create_signal(&self) -> Self::Signal;
    fn store_handler<H>(handler: Option<H>) -> Self::Slot<H>;
    fn take_handler<H>(slot: &mut Self::Slot<H>) -> Option<H>;
    /// Blocks for `delay`, and returns whether the call is cancelled.
    fn sleep_unless_cancelled(&self, clock: &impl BlockingClock, delay: Option<Duration>) -> bool;
}

impl OptionalCancel for () {
    const IS_CANCELLABLE: bool = false;
    type Slot<H> = ();
    type Signal = core::future::Pending<()>;

    fn create_signal(&self) -> Self::Signal {
        core::future::pending()
    }

    fn store_handler<H>(_: Option<H>) {}

    fn take_handler<H>((): &mut ()) -> Option<H> {
        None
    }

    fn sleep_unless_cancelled(&self, _: &impl BlockingClock, _: Option<Duration>) -> bool {
        unreachable!("only a cancellable call sleeps in a step")
    }
}

#[cfg(feature = "std")]
impl OptionalCancel for &crate::Cancel {
    const IS_CANCELLABLE: bool = true;
    type Slot<H> = Option<H>;
    type Signal = crate::cancel::flag::Cancelled<Self>;

    fn create_signal(&self) -> Self::Signal {
        crate::cancel::flag::Cancelled::new(*self)
    }

    fn store_handler<H>(handler: Option<H>) -> Option<H> {
        handler
    }

    fn take_handler<H>(slot: &mut Option<H>) -> Option<H> {
        slot.take()
    }

    fn sleep_unless_cancelled(&self, clock: &impl BlockingClock, delay: Option<Duration>) -> bool {
        crate::time::sleep::sleep_unless_cancelled(clock, delay, self)
    }
}
