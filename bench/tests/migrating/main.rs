//! Checks that each documented of docs/migrating.md gives the same delays in the other crate and `#[retry]`.

/// Calls a new [`FlakyService`] through `#[retry]` with the given options, and returns the delays.
///
/// Each bracketed group of options must appear verbatim in the guide, which names every hook `f`.
/// The options after the brackets are test setup and are not checked against the guide.
macro_rules! collect_attribute_delays {
    ($([$($documented:tt)*])* $(, $($setup:tt)*)?) => {{
        $(crate::assert_in_guide(stringify!($($documented)*));)*
        #[retry_core::retry($($($documented)*,)* $($($setup)*)?)]
        fn call_with_retry(service: &crate::FlakyService) -> Result<(), usize> {
            service.call()
        }
        let time = retry_core::testing::VirtualTime::seeded(1);
        let _ = call_with_retry(&crate::FlakyService::default());
        time.sleeps()
    }};
}

mod from_backoff;
mod from_backon;
mod from_tokio_retry;

use std::cell::Cell;
use std::time::Duration;

/// Exceeds every limit in these tests, so only an unlimited policy reaches the success.
const FAILURE_COUNT: usize = 2000;

/// Returns `Err(call_number)` for the first [`FAILURE_COUNT`] calls, then `Ok(())`.
#[derive(Default)]
struct FlakyService(Cell<usize>);

impl FlakyService {
    fn call(&self) -> Result<(), usize> {
        self.0.set(self.0.get() + 1);
        if self.0.get() > FAILURE_COUNT { Ok(()) } else { Err(self.0.get()) }
    }
}

fn from_secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

#[track_caller]
fn assert_in_guide(options: &str) {
    let strip_whitespace = |text: &str| text.split_whitespace().collect::<String>();
    let guide = strip_whitespace(include_str!("../../../docs/migrating.md"));
    assert!(
        guide.contains(&format!("`{}`", strip_whitespace(options))),
        "`{options}` is not in docs/migrating.md"
    );
}

/// Asserts that `delays` lie within `min_seconds..=max_seconds` and reach its first and last tenth.
#[track_caller]
fn assert_delays_span_range(delays: &[Duration], min_seconds: f64, max_seconds: f64) {
    let shortest = delays.iter().min().unwrap().as_secs_f64();
    let longest = delays.iter().max().unwrap().as_secs_f64();
    // Not every crate accepts a seed. 1,000 samples miss a tenth of the range once in 10^45 runs.
    let margin = (max_seconds - min_seconds) / 10.0;
    assert!(delays.len() >= 1000);
    assert!(
        (min_seconds..min_seconds + margin).contains(&shortest),
        "the shortest delay is {shortest}s"
    );
    assert!(
        (max_seconds - margin..=max_seconds).contains(&longest),
        "the longest delay is {longest}s"
    );
}
