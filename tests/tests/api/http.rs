//! `retry_core::http`: status classification and `Retry-After` parsing.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use http::{HeaderMap, HeaderValue, StatusCode};
use retry_core::http::{classify_response, parse_retry_after};
use retry_core::testing::VirtualTime;
use retry_core::{Verdict, retry};

const RETRYABLE_STATUSES: [u16; 6] = [408, 429, 500, 502, 503, 504];
const RESPONSE_DATE: &str = "Tue, 02 Jan 2024 10:00:00 GMT";

fn build_headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for &(name, value) in pairs {
        headers.append(name, HeaderValue::from_bytes(value.as_bytes()).unwrap());
    }
    headers
}

/// Parses one `Retry-After` header for each of `values`, in a response dated `RESPONSE_DATE`.
fn parse_values(values: &[&str]) -> Option<Duration> {
    let mut pairs = vec![("date", RESPONSE_DATE)];
    pairs.extend(values.iter().map(|&value| ("retry-after", value)));
    parse_retry_after(&build_headers(&pairs))
}

#[test]
fn only_transient_statuses_are_retried() {
    let headers_with_hint = build_headers(&[("retry-after", "7")]);
    for code in 100..1000 {
        let status = StatusCode::from_u16(code).unwrap();
        let expected = if RETRYABLE_STATUSES.contains(&code) {
            [Verdict::Retry, Verdict::RetryAfter(Duration::from_secs(7))]
        } else {
            [Verdict::Done; 2]
        };
        let verdicts =
            [&HeaderMap::new(), &headers_with_hint].map(|map| classify_response(status, map));
        assert_eq!(verdicts, expected, "{code}");
    }
}

#[test]
fn invalid_hint_falls_back_to_the_schedule() {
    let headers = build_headers(&[("retry-after", "soon")]);
    assert_eq!(classify_response(StatusCode::TOO_MANY_REQUESTS, &headers), Verdict::Retry);
}

#[test]
fn seconds_may_be_padded_or_fractional() {
    for (value, expected) in [
        ("0", Duration::ZERO),
        ("120", Duration::from_secs(120)),
        (" \t7 ", Duration::from_secs(7)),
        ("0000000000000000000000007", Duration::from_secs(7)),
        ("2.0", Duration::from_secs(2)),
        ("1.5", Duration::from_millis(1500)),
        ("0.025", Duration::from_millis(25)),
        ("0.99999999999999999999", Duration::from_nanos(999_999_999)),
    ] {
        assert_eq!(parse_values(&[value]), Some(expected), "{value:?}");
    }
}

#[test]
fn seconds_saturate() {
    for value in ["18446744073709551615", "18446744073709551616", &"9".repeat(10_000)] {
        assert_eq!(parse_values(&[value]), Some(Duration::from_secs(u64::MAX)));
    }
    assert_eq!(parse_values(&["99999999999999999999.9999999999"]), Some(Duration::MAX));
}

#[test]
fn invalid_values_are_ignored() {
    assert_eq!(parse_values(&[]), None);
    let numbers = ["", " ", "-5", "-0", "+5", "1e3", "0x10", "inf", "NaN", "5s", "1 0", "1,000"];
    let fractions = [".", "5.", ".5", "1.2.3", "1.-5"];
    let non_ascii = ["５", "٣", "5\u{a0}", "Tue, 02 Jän 2024 10:00:30 GMT"];
    let dates = [
        "2024-01-02T10:00:30Z",
        "Tue, 02 Jan 2024 10:00:30 +0100",
        "Fri, 30 Feb 2024 10:00:30 GMT",
        "Tue, 02 Jan 2024 25:00:30 GMT",
        "Sat, 01 Jan 0000 00:00:00 GMT",
    ];
    for value in [&numbers[..], &fractions, &non_ascii, &dates].concat() {
        assert_eq!(parse_values(&[value]), None, "{value:?}");
    }
}

#[test]
fn longest_valid_value_of_a_repeated_header_applies() {
    let date = "Tue, 02 Jan 2024 10:00:30 GMT";
    for (values, expected_seconds) in
        [(["5", "60", date], 60), (["5", date, "10"], 30), (["soon", "５", "5"], 5)]
    {
        assert_eq!(parse_values(&values), Some(Duration::from_secs(expected_seconds)));
    }
}

#[test]
fn all_three_date_formats_are_accepted_in_both_headers() {
    let response_dates =
        [RESPONSE_DATE, "Tuesday, 02-Jan-24 10:00:00 GMT", " Tue Jan  2 10:00:00 2024 "];
    let retry_dates = [
        " Tue, 02 Jan 2024 10:00:30 GMT ",
        "Tuesday, 02-Jan-24 10:00:30 GMT",
        "Tue Jan  2 10:00:30 2024",
    ];
    for response_date in response_dates {
        for retry_date in retry_dates {
            let headers = build_headers(&[("date", response_date), ("retry-after", retry_date)]);
            assert_eq!(parse_retry_after(&headers), Some(Duration::from_secs(30)), "{headers:?}");
        }
    }
}

#[test]
fn past_date_gives_zero() {
    for date in [RESPONSE_DATE, "Tue, 02 Jan 2024 09:59:59 GMT", "Thu, 01 Jan 1970 00:00:00 GMT"] {
        assert_eq!(parse_values(&[date]), Some(Duration::ZERO), "{date}");
        let headers_without_date = build_headers(&[("retry-after", date)]);
        assert_eq!(parse_retry_after(&headers_without_date), Some(Duration::ZERO), "{date}");
    }
}

#[test]
fn date_is_relative_to_the_system_clock_without_a_valid_date_header() {
    let retry_after = ("retry-after", "Fri, 31 Dec 9999 23:59:59 GMT");
    let retry_time = UNIX_EPOCH + Duration::from_secs(253_402_300_799);
    let get_remaining_time = || retry_time.duration_since(SystemTime::now()).unwrap();
    for date in [("server", "no date"), ("date", ""), ("date", "1704189600"), ("date", "mañana")] {
        let upper_bound = get_remaining_time();
        let delay = parse_retry_after(&build_headers(&[date, retry_after])).unwrap();
        assert!((get_remaining_time()..=upper_bound).contains(&delay), "{date:?}: {delay:?}");
    }
}

#[test]
fn call_sleeps_for_each_hint_and_gives_up_on_an_excessive_one() {
    #[retry(
        constant(1s, max_attempts = 10),
        attempt = n,
        classify = |headers| classify_response(StatusCode::SERVICE_UNAVAILABLE, headers),
    )]
    fn get_headers(hints: &[&str]) -> HeaderMap {
        build_headers(&[("retry-after", hints[n as usize - 1])])
    }

    let time = VirtualTime::start();
    let excessive_hint = "99999999999999999999999";
    assert_eq!(get_headers(&["7", "0", "-1", excessive_hint])["retry-after"], excessive_hint);
    assert_eq!(time.sleeps(), [7, 1, 1].map(Duration::from_secs));
}
