//! The question that `attended` asks when it has no handler.

use core::convert::Infallible;
use core::fmt::{self, Display, Formatter};
use std::io::Write;
use std::string::String;

use crate::Answer;
use crate::sanitize::Sanitized;

/// The failure that an `attended` call without a handler asks about. It displays as one line that
/// is safe to print.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Question {
    /// The function's path.
    pub function: &'static str,
    /// The last failure, truncated to 500 characters, with URL credentials redacted and
    /// unprintable characters escaped.
    pub failure: String,
    /// The number of failed attempts.
    pub attempts: u32,
}

impl Display for Question {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} failed on attempt {}: {}", self.function, self.attempts, self.failure)
    }
}

impl Question {
    /// Logs to stderr the `reason` why no answer is available, and returns `Answer::GiveUp`.
    pub(crate) fn log_and_give_up(&self, reason: impl Display) -> Answer<Infallible> {
        let lines = std::format!("retry: {self}\nretry: giving up: {}\n", Sanitized(reason));
        // A single write, so that processes do not interleave. `eprint!` would panic on an error.
        let _ = std::io::stderr().write_all(lines.as_bytes());
        Answer::GiveUp
    }
}
