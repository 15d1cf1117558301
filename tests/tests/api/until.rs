//! The `until(predicate, error = value)` form.

use retry_core::{Cancel, GiveUp, retry, retrying};

use crate::support::{Log, block_on_send, drop_at_each_await, poll_then_drop, yield_now};

/// An error type that does not implement `From<RetryError>`, so `until` needs `error`.
#[derive(Debug, PartialEq)]
enum DeviceError {
    Busy { attempt_count: u32 },
    Disconnected,
}

type DeviceResult = Result<u32, DeviceError>;

const BUSY_AFTER_THREE: DeviceResult = Err(DeviceError::Busy { attempt_count: 3 });

#[test]
fn custom_error_is_returned_if_the_last_value_is_rejected() {
    #[retry(constant(0s, max_attempts = 3), attempt = n,
        until(|value| *value == expected, error = DeviceError::Busy { attempt_count: n }))]
    fn poll_device(expected: u32) -> DeviceResult {
        Ok(n)
    }
    assert_eq!(poll_device(3), Ok(3));
    assert_eq!(poll_device(4), BUSY_AFTER_THREE);
}

#[test]
fn custom_error_does_not_replace_an_error_from_the_body() {
    let result = retrying!(
        constant(0s, max_attempts = 2),
        attempt = n,
        until(|_| false, error = DeviceError::Busy { attempt_count: n }),
        || if n == 1 { Ok(n) } else { Err(DeviceError::Disconnected) }
    );
    assert_eq!(result, Err(DeviceError::Disconnected));
}

#[test]
fn custom_error_is_evaluated_only_when_it_is_returned() {
    fn create_error(log: &Log) -> DeviceError {
        log.push("create error");
        DeviceError::Disconnected
    }
    #[retry(constant(0s, max_attempts = 3), attempt = n,
        until(|value| *value == expected, error = create_error(log)))]
    fn poll_device(expected: u32, log: &Log) -> DeviceResult {
        Ok(n)
    }
    let log = Log::default();
    assert_eq!((poll_device(3, &log), log.lines().len()), (Ok(3), 0));
    assert_eq!((poll_device(4, &log), log.lines().len()), (Err(DeviceError::Disconnected), 1));
}

#[test]
fn rejected_value_bypasses_when_and_is_passed_to_map_err_as_the_custom_error() {
    let mut arguments = None;
    let result: DeviceResult = retrying!(
        constant(0s, max_attempts = 3),
        attempt = n,
        when = |_| false,
        until(|_| false, error = DeviceError::Busy { attempt_count: n }),
        map_err = |error, reason| {
            arguments = Some((Err(error), reason));
            DeviceError::Disconnected
        },
        || Ok(n)
    );
    assert_eq!(result, Err(DeviceError::Disconnected));
    assert_eq!(arguments, Some((BUSY_AFTER_THREE, GiveUp::Attempts)));
}

#[test]
fn cancel_after_a_rejected_value_returns_the_custom_error() {
    #[retry(forever(initial = 0s), attempt = n, cancel = cancel,
        until(|_| false, error = DeviceError::Busy { attempt_count: n }))]
    fn poll_device(cancel: &Cancel) -> DeviceResult {
        if n == 3 {
            cancel.cancel();
        }
        Ok(n)
    }
    assert_eq!(poll_device(&Cancel::new()), BUSY_AFTER_THREE);
}

#[tokio::test(start_paused = true)]
async fn until_timeout_and_interrupt_each_use_their_own_error() {
    #[retry(constant(1s, max_attempts = 2),
        until(|_| false, error = "rejected"),
        timeout(5s, error = "timed out"),
        interrupt(tokio::time::sleep(deadline), error = "interrupted"))]
    async fn poll_device(
        latency: std::time::Duration,
        deadline: std::time::Duration,
    ) -> Result<(), &'static str> {
        tokio::time::sleep(latency).await;
        Ok(())
    }
    let [short, long] = [2, 60].map(crate::support::secs);
    assert_eq!(poll_device(short, long).await, Err("rejected"));
    assert_eq!(poll_device(long, long).await, Err("timed out"));
    assert_eq!(poll_device(long, short).await, Err("interrupted"));
}

#[test]
fn own_until_inherits_the_shared_error() {
    struct Device;
    #[retry(constant(0s, max_attempts = 3), attempt = n,
        until(|_| false, error = DeviceError::Busy { attempt_count: n }))]
    impl Device {
        #[retry]
        async fn poll_with_shared_predicate() -> DeviceResult {
            Ok(n)
        }

        #[retry(until = |value| *value == expected)]
        fn poll_with_own_predicate(expected: u32) -> DeviceResult {
            Ok(n)
        }

        #[retry(until(|_| false, error = DeviceError::Disconnected))]
        fn poll_with_own_error() -> DeviceResult {
            Ok(n)
        }
    }
    assert_eq!(block_on_send(Device::poll_with_shared_predicate()), BUSY_AFTER_THREE);
    assert_eq!(Device::poll_with_own_predicate(2), Ok(2));
    assert_eq!(Device::poll_with_own_predicate(4), BUSY_AFTER_THREE);
    assert_eq!(Device::poll_with_own_error(), Err(DeviceError::Disconnected));
}

#[test]
fn dropping_the_future_during_an_async_predicate_restores_fresh_values() {
    #[retry(constant(0s, max_attempts = 3), attempt = n, fresh(buffer),
        until(async |_| { yield_now().await; false }, error = DeviceError::Busy { attempt_count: n }))]
    async fn poll_device(buffer: &mut Vec<u32>) -> DeviceResult {
        buffer.push(n);
        Ok(n)
    }
    let result = drop_at_each_await(|poll_limit| {
        let mut buffer = vec![0];
        let result = poll_then_drop(poll_device(&mut buffer), poll_limit);
        assert_eq!(buffer, [0]);
        result
    });
    assert_eq!(result, BUSY_AFTER_THREE);
}
