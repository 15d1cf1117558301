//! The classifier that the reqwest examples share. Copy it together with them.

use retry_core::{Verdict, http::classify_response};

/// Retries a transient status or a network error. An invalid URL or a redirect loop is permanent.
pub fn classify_outcome(outcome: &reqwest::Result<reqwest::Response>) -> Verdict {
    match outcome {
        Ok(response) => classify_response(response.status(), response.headers()),
        Err(error) if error.is_builder() || error.is_redirect() => Verdict::Done,
        Err(_) => Verdict::Retry,
    }
}
