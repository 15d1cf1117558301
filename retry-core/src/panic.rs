//! The only `catch_unwind` boundary, and the caught payload.

use core::fmt::{self, Debug, Display, Formatter};
#[cfg(feature = "std")]
use std::{
    any::Any, boxed::Box, panic::resume_unwind, string::String, sync::Mutex, sync::PoisonError,
};

#[inline]
pub(crate) fn catch<R>(closure: impl FnOnce() -> R) -> Result<R, Panic> {
    // Unwind safety is not required: the next attempt sees this one's mutations, as after `Err`.
    #[cfg(feature = "std")]
    return std::panic::catch_unwind(core::panic::AssertUnwindSafe(closure)).map_err(Panic::new);
    #[cfg(not(feature = "std"))]
    Ok(closure())
}

/// Locks `mutex` and ignores poisoning, because panics are expected and retried.
#[cfg(feature = "std")]
#[cfg_attr(target_family = "wasm", allow(dead_code))]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A panic that ended an attempt. If that was the last attempt, it resumes with the same payload.
// One pointer wide, so that it does not enlarge every `Failure`.
#[cfg(feature = "std")]
pub struct Panic(Box<Payload>);

/// Uninhabited without std, where panics cannot be caught.
#[cfg(not(feature = "std"))]
pub struct Panic(core::convert::Infallible);

#[cfg(feature = "std")]
struct Payload {
    message: Option<String>,
    /// Never locked: the mutex makes the payload `Sync`.
    original: Mutex<Box<dyn Any + Send>>,
}

impl Panic {
    #[cfg(feature = "std")]
    #[cold]
    fn new(original: Box<dyn Any + Send>) -> Self {
        let text = original.downcast_ref::<&str>().map(|&text| text.into());
        let message = text.or_else(|| original.downcast_ref().cloned());
        Self(Box::new(Payload { message, original: Mutex::new(original) }))
    }

    /// Returns the panic message, or `None` if the payload is not a string.
    pub fn message(&self) -> Option<&str> {
        #[cfg(feature = "std")]
        return self.0.message.as_deref();
        #[cfg(not(feature = "std"))]
        match self.0 {}
    }

    /// Resumes unwinding with the original payload. The panic hook does not run again.
    #[cold]
    pub fn resume(self) -> ! {
        #[cfg(feature = "std")]
        resume_unwind(self.0.original.into_inner().unwrap_or_else(PoisonError::into_inner));
        #[cfg(not(feature = "std"))]
        match self.0 {}
    }
}

impl Display for Panic {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.message() {
            Some(message) => write!(f, "panicked: {message}"),
            None => f.write_str("panicked"),
        }
    }
}

impl Debug for Panic {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Panic").field("message", &self.message()).finish()
    }
}
