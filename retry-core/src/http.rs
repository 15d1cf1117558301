//! Classifies HTTP responses and parses `Retry-After`. Needs the `http` feature.
//!
//! The functions take the types of the `http` crate, version 1, which reqwest, hyper and ureq share.

use core::iter;
use core::time::Duration;
use std::time::UNIX_EPOCH;

use http::header::{DATE, RETRY_AFTER};
use http::{HeaderMap, StatusCode};

use crate::Verdict;

/// Returns the [`Verdict`] for a response, for use in `classify`.
///
/// The statuses 408, 429, 500, 502, 503 and 504 are retried, with the hint from
/// [`parse_retry_after`] if there is one. Every other status is [`Verdict::Done`].
///
/// The request method is not checked, so retry only requests that are safe to repeat.
///
/// ```
/// use retry_core::{Verdict, http::classify_response, retry};
///
/// #[retry(constant(1ms), attempt = n, classify = |outcome| match outcome {
///     Ok(response) => classify_response(response.status(), response.headers()),
///     Err(_) => Verdict::Retry,
/// })]
/// fn get_response(statuses: &[u16]) -> http::Result<http::Response<()>> {
///     http::Response::builder().status(statuses[n as usize - 1]).body(())
/// }
///
/// assert_eq!(get_response(&[503, 429, 404]).unwrap().status(), 404);
/// ```
#[must_use]
pub fn classify_response(status: StatusCode, headers: &HeaderMap) -> Verdict {
    match status {
        StatusCode::REQUEST_TIMEOUT
        | StatusCode::TOO_MANY_REQUESTS
        | StatusCode::INTERNAL_SERVER_ERROR
        | StatusCode::BAD_GATEWAY
        | StatusCode::SERVICE_UNAVAILABLE
        | StatusCode::GATEWAY_TIMEOUT => {
            parse_retry_after(headers).map_or(Verdict::Retry, Verdict::RetryAfter)
        }
        _ => Verdict::Done,
    }
}

/// Returns the delay that the `Retry-After` header requests, or `None` if it is absent or invalid.
///
/// - A number is in seconds, and saturates at `u64::MAX`. It may have a decimal fraction, which
///   some servers send although the standard has none.
/// - An HTTP date is relative to the `Date` header, so that clock skew has no effect. Without a
///   valid `Date` it is relative to the system clock. A date in the past gives zero.
/// - If the header is repeated, the longest valid delay applies.
///
/// The server controls the value. The retry options bound it, but bound it yourself for any other use.
///
/// ```
/// use retry_core::http::parse_retry_after;
///
/// let mut headers = http::HeaderMap::new();
/// headers.insert("date", "Tue, 02 Jan 2024 10:00:00 GMT".parse().unwrap());
/// headers.insert("retry-after", "Tue, 02 Jan 2024 10:00:30 GMT".parse().unwrap());
/// assert_eq!(parse_retry_after(&headers), Some(std::time::Duration::from_secs(30)));
/// ```
#[must_use]
pub fn parse_retry_after(headers: &HeaderMap) -> Option<Duration> {
    let delays = headers.get_all(RETRY_AFTER).iter().filter_map(|value| {
        let text = value.to_str().ok()?.trim();
        parse_seconds(text)
            .or_else(|| Some(parse_date(text)?.saturating_sub(get_response_time(headers))))
    });
    delays.max()
}

/// Parses `digits` or `digits.digits`. `str::parse` alone would accept a sign and reject an overflow.
fn parse_seconds(text: &str) -> Option<Duration> {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let (integer, fraction) = text.split_once('.').unwrap_or((text, "0"));
    if !is_digits(integer) || !is_digits(fraction) {
        return None;
    }
    let nanosecond_digits = fraction.bytes().chain(iter::repeat(b'0')).take(9);
    let nanoseconds = nanosecond_digits.fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
    Some(Duration::new(integer.parse().unwrap_or(u64::MAX), nanoseconds))
}

/// Parses an HTTP date into the time since the Unix epoch.
fn parse_date(text: &str) -> Option<Duration> {
    httpdate::parse_http_date(text).ok()?.duration_since(UNIX_EPOCH).ok()
}

/// Returns the `Date` header, or else the system time, as the time since the Unix epoch.
fn get_response_time(headers: &HeaderMap) -> Duration {
    // The standard library's system clock panics on wasm32-unknown-unknown.
    #[cfg(all(target_family = "wasm", target_os = "unknown"))]
    use web_time::UNIX_EPOCH;

    let date = headers.get(DATE).and_then(|value| parse_date(value.to_str().ok()?));
    date.unwrap_or_else(|| UNIX_EPOCH.elapsed().unwrap_or_default())
}
