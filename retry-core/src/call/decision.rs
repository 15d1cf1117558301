//! What a call does after a failure.

use core::time::Duration;

use crate::GiveUp;

#[derive(Clone, Copy, PartialEq)]
pub enum Decision {
    /// Notify, sleep for this delay, and retry.
    Retry(Duration),
    /// Retry after the remainder of an earlier delay, which may be zero, without notifying.
    Resume(Duration),
    /// A limit is reached, and the call is attended.
    Prompt,
    GiveUp(GiveUp),
}

impl Decision {
    /// Returns the duration to sleep, or `None` if the clock is not to be called.
    #[inline]
    pub(crate) fn delay(self) -> Option<Duration> {
        match self {
            Self::Retry(delay) => Some(delay),
            Self::Resume(remainder) => Some(remainder).filter(|remainder| !remainder.is_zero()),
            Self::Prompt | Self::GiveUp(_) => None,
        }
    }

    #[inline]
    pub(crate) fn gives_up(self) -> bool {
        matches!(self, Self::GiveUp(_))
    }
}
