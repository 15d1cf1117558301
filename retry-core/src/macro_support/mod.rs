//! Everything that the expansion refers to. It is not public API, and changes with the macro.

mod argument;
mod borrow;
mod clock;
mod delays;
#[cfg(not(doctest))]
pub mod editor;
pub mod fallible;
mod format;
pub mod hook;
mod mutable_reference;
mod number;
mod parameter;
mod probe;
mod progress;
mod resource;
mod restore;
mod return_type;

pub use core::ops::ControlFlow::{Break, Continue};
pub use core::prelude::v1::{Clone, Err, Into, None, Ok, Option, Some};
pub use core::{convert::identity, time::Duration};

pub use borrow::{borrow_exclusively, borrow_shared};
pub use clock::NoClock;
pub use delays::DelayIterator;
pub use mutable_reference::AutoRefMut;
pub use number::to_attempt_count;
pub use probe::{Probe, capture, never, unnamed};
pub use resource::IntoSignal;
pub use restore::RestoreGuard;
pub use return_type::{return_rule, to_classified};

pub use crate::backoff::{named, nanos::to_nanos};
pub use crate::call::attempt::{Caught, catch, catch_async};
pub use crate::call::failed_attempt::PanicRule;
pub use crate::call::fast_path::{AsyncState, BlockingState, get_attempt_number, init_state};
pub use crate::call::fast_path::{handle_attempt, handle_attempt_async};
pub use crate::call::fast_path::{handle_attempt_with_hooks, handle_attempt_with_hooks_async};
pub use crate::call::handler::FailureHandler;
pub use crate::call::report::FunctionName;
pub use crate::call::retries::Retries;
pub use crate::call::step::{CallOptions, RecordUpdate, Step};
pub use crate::cancel::select::{Select, is_triggered, latch_signal};
pub use crate::failure::DisplayFailure;
pub use crate::time::sleep::{YieldingSleep, sleep_blocking};
pub use crate::time::{TaskClock, ThreadClock};
pub use crate::{Backoff, Failure, GiveUp, RetryError, Verdict};
#[cfg(all(feature = "durable", not(target_family = "wasm")))]
pub use crate::{
    call::resumption::Resumption,
    durable::{InKeyScope, Journal, JournalOptions},
};
#[cfg(all(feature = "std", not(target_family = "wasm")))]
pub use {crate::attended::attendant::prompt_operator, pollster::block_on};
#[cfg(feature = "std")]
pub use {
    crate::{Cancel, time::sleep::sleep_unless_cancelled, time::timeout::timeout},
    resource::as_cancel,
};

/// Defines `if_built_with! { capability {then} {else} }` for the capabilities that this build has:
/// `std`, `threads` and `durable`. A procedural macro cannot see this crate's features. The first
/// argument is a `$`, which a macro cannot write itself.
macro_rules! define_capabilities {
    ($d:tt $($available:ident)*) => {
        #[doc(hidden)]
        #[macro_export]
        macro_rules! __retry_if_built_with {
            $(($available $d then:tt $d otherwise:tt) => { $d then };)*
            ($d missing:ident $d then:tt $d otherwise:tt) => { $d otherwise };
        }
    };
}

#[cfg(not(feature = "std"))]
define_capabilities!($);
#[cfg(all(feature = "std", target_family = "wasm"))]
define_capabilities!($ std);
#[cfg(all(feature = "std", not(feature = "durable"), not(target_family = "wasm")))]
define_capabilities!($ std threads);
#[cfg(all(feature = "durable", not(target_family = "wasm")))]
define_capabilities!($ std threads durable);

pub use __retry_if_built_with as if_built_with;
