//! Which changes of a `progress` value count as progress.

use std::time::Duration;

use retry_core::{retry, retrying};

use crate::support::{Service, TestError, TestResult, block_on_send, secs};

/// Returns the numbers of the attempts that made progress, which resets the delay to 1s.
///
/// `progress` is `$readings[0]` before the call, and `$readings[n]` after attempt `n`. Attempt 1
/// is omitted, because its delay is 1s in either case.
macro_rules! find_progressing_attempts {
    ($readings:expr) => {{
        let (readings, mut index) = ($readings, 0);
        let mut attempt_numbers = Vec::<u32>::new();
        retrying!(
            linear(initial = 1s, max_attempts = 100),
            attempt = n,
            progress = readings[index],
            sleep = |delay| attempt_numbers.extend((delay == 1s && n > 1).then_some(n)),
            || {
                index += 1;
                (index == readings.len()).then_some(())
            }
        );
        attempt_numbers
    }};
}

#[test]
fn first_change_of_a_number_sets_the_direction() {
    assert_eq!(find_progressing_attempts!([5_u32, 5, 6, 4, 3, 6, 7]), [2, 6]);
    assert_eq!(find_progressing_attempts!([5_i64, 5, 4, 6, 7, 4, -1]), [2, 6]);
    assert_eq!(find_progressing_attempts!([0.5_f64, 0.5, 0.6, 0.4, 0.3, 0.6, 0.7]), [2, 6]);
}

#[test]
fn durations_and_options_have_a_direction() {
    let readings = [5, 5, 6, 4, 3, 6, 7];
    assert_eq!(find_progressing_attempts!(readings.map(secs)), [2, 6]);
    assert_eq!(find_progressing_attempts!(readings.map(Some)), [2, 6]);
    assert_eq!(find_progressing_attempts!(readings.map(Duration::from_secs).map(Some)), [2, 6]);
    assert_eq!(
        find_progressing_attempts!([None, None, Some(5_u8), None, Some(5), Some(6)]),
        [2, 5]
    );
}

#[test]
fn queue_that_shrinks_once_and_then_grows_exhausts_max_attempts() {
    struct Queue(Vec<u32>);
    impl Queue {
        fn shrink_once_then_grow(&mut self, service: &Service) -> TestResult {
            let length =
                if service.call_count() == 0 { self.0.len() - 1 } else { self.0.len() + 1 };
            self.0.resize(length, 0);
            service.call()
        }
    }
    #[retry(constant(0s, max_attempts = 3), progress = self.0.len())]
    impl Queue {
        #[retry]
        fn send_blocking(&mut self, service: &Service) -> TestResult {
            self.shrink_once_then_grow(service)
        }

        #[retry]
        async fn send_async(&mut self, service: &Service) -> TestResult {
            self.shrink_once_then_grow(service)
        }
    }
    let expected = Err(TestError::Call(3));
    assert_eq!(Queue(vec![1, 2]).send_blocking(&Service::failing(100)), expected);
    assert_eq!(block_on_send(Queue(vec![1, 2]).send_async(&Service::failing(100))), expected);
}
