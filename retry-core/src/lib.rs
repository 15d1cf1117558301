//! [`#[retry]`](retry) retries a function, with backoff. It works on blocking and async functions,
//! with `&mut self`, `?` and owned arguments.
//!
//! ```
//! use retry_core::retry;
//!
//! struct Client {
//!     request_count: u32,
//! }
//!
//! impl Client {
//!     #[retry(exponential(initial = 1ms, factor = 2.0, max_attempts = 5))]
//!     fn send(&mut self, message: String) -> Result<String, &'static str> {
//!         self.request_count += 1;
//!         if self.request_count < 3 { Err("busy") } else { Ok(message) }
//!     }
//! }
//!
//! assert_eq!(Client { request_count: 0 }.send("hello".into()).unwrap(), "hello");
//! ```
//!
//! Start with the [guide]. [`options`] describes every option.
//!
//! [`retrying!`] retries a block. [`Backoff`] is a policy as a value, and can retry a closure.
//! [`Retries`] computes the delays for a loop of your own.
//!
#![cfg_attr(doc, doc = include_str!("../features.md"))]
#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "std")]
extern crate std;

#[cfg(all(feature = "std", not(target_family = "wasm")))]
mod attended;
mod backoff;
mod budget;
mod builder;
// Hidden, or `missing_docs` would count what only the expansion uses.
#[doc(hidden)]
mod call;
#[doc(hidden)]
mod cancel;
#[cfg(all(feature = "durable", not(target_family = "wasm")))]
#[doc(hidden)]
mod durable;
mod failure;
// The tests crate runs its examples, which need tokio.
#[cfg(all(doc, not(doctest)))]
pub mod guide;
#[cfg(feature = "http")]
pub mod http;
// Its examples need features, so they run as the doctests of `docs/reference.md`.
#[cfg(not(doctest))]
pub mod options;
mod panic;
#[cfg(any(
    all(feature = "std", not(target_family = "wasm")),
    feature = "serde",
    feature = "tracing"
))]
mod sanitize;
mod time;

#[doc(hidden)]
#[path = "macro_support/mod.rs"]
pub mod __private;

/// Test retried code without waiting for it. Needs the `testing` feature.
#[cfg(feature = "testing")]
pub mod testing {
    pub use crate::time::virtual_time::VirtualTime;
}

#[cfg(all(feature = "std", not(target_family = "wasm")))]
pub use attended::{attendant::set_attendant, question::Question};
pub use backoff::Backoff;
pub use budget::Budget;
pub use builder::Retry;
pub use call::attempt::{attempt, attempt_async};
pub use call::retries::Retries;
pub use call::waits::Waits;
#[cfg(feature = "std")]
pub use cancel::flag::Cancel;
pub use failure::{Answer, Failure, GiveUp, RetryError, Verdict};
pub use panic::Panic;
#[cfg(all(feature = "durable", not(target_family = "wasm")))]
#[doc(inline)]
pub use retry_durable::{Entry, Inbox, Status};
#[doc(inline)]
pub use retry_macros::{retry, retrying};
pub use time::{AsyncClock, BlockingClock, Clock};
