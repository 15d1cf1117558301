//! The `tracing` events.

use core::error::Error;
use core::fmt::{self, Display, Formatter};
use core::iter::successors;
use core::ops::Deref;

use super::decision::Decision;
use super::report::FunctionName;
use crate::failure::{DynError, GiveUp};
use crate::sanitize::Sanitized;

/// An error, or a pointer to one. `Via` keeps the impls from overlapping, and is inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `std::error::Error`, so it has no causes",
    label = "`.show_error()` needs only `Display`"
)]
pub trait Causes<Via> {
    /// Formats the error and its source chain, as in "db error: connection refused".
    fn format_chain(&self, f: &mut Formatter<'_>) -> fmt::Result;
}

#[diagnostic::do_not_recommend]
impl<E: Error + ?Sized> Causes<()> for E {
    fn format_chain(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")?;
        successors(self.source(), |&cause| cause.source())
            .try_for_each(|cause| write!(f, ": {cause}"))
    }
}

/// `Box<dyn Error>` and `anyhow::Error` do not implement `Error`, but dereference to it.
#[diagnostic::do_not_recommend]
impl<E: Deref<Target: DynError>> Causes<bool> for E {
    fn format_chain(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Causes::<()>::format_chain(E::deref(self), f)
    }
}

pub fn emit_failure_event(
    function: FunctionName,
    attempt: u32,
    decision: Decision,
    is_polling: bool,
    failure: &dyn Display,
) {
    // `path` is expensive, so it is called in the fields, which only an enabled event evaluates.
    let error = Sanitized(failure);
    match decision {
        Decision::Retry(wait) | Decision::Resume(wait) if is_polling => {
            tracing::debug!(target: "retry", function = function.path(), attempt, ?wait, %error, "retrying");
        }
        Decision::Retry(wait) | Decision::Resume(wait) => {
            tracing::warn!(target: "retry", function = function.path(), attempt, ?wait, %error, "retrying");
        }
        Decision::Prompt => {
            tracing::warn!(target: "retry", function = function.path(), attempt, %error, "asking");
        }
        // Nothing was retried, as with an expected 404, so reporting the error is left to the caller.
        Decision::GiveUp(reason @ GiveUp::Permanent) if attempt == 1 => {
            tracing::debug!(target: "retry", function = function.path(), attempt, ?reason, %error, "giving up");
        }
        // An orderly shutdown is not a warning.
        Decision::GiveUp(reason @ GiveUp::Cancelled) => {
            tracing::info!(target: "retry", function = function.path(), attempt, ?reason, %error, "giving up");
        }
        Decision::GiveUp(reason) => {
            tracing::warn!(target: "retry", function = function.path(), attempt, ?reason, %error, "giving up");
        }
    }
}

#[inline]
pub fn emit_success_event(function: Option<FunctionName>, attempts: u32) {
    // With `TRACE` disabled, a first-attempt success costs only this check.
    if attempts > 1 || tracing::level_enabled!(tracing::Level::TRACE) {
        emit_enabled_success_event(function, attempts);
    }
}

#[cold]
fn emit_enabled_success_event(function: Option<FunctionName>, attempts: u32) {
    let Some(function) = function else { return };
    if attempts > 1 {
        tracing::info!(target: "retry", function = function.path(), attempts, "recovered");
    } else {
        tracing::trace!(target: "retry", function = function.path(), attempts, "succeeded");
    }
}
