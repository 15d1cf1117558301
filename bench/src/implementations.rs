//! The same policy in each library: a 100 ms initial delay, factor 2 and five attempts.
//! `JITTER` enables the library's own jitter algorithm.

use std::time::Duration;

use backon::{BlockingRetryable, ExponentialBuilder, Retryable};
use retry_core::Backoff;

use crate::operation::{
    CallResult, Error, create_operation_future, run_async_operation, run_operation,
};

const INITIAL_DELAY: Duration = Duration::from_millis(100);
const MAX_RETRIES: usize = 4;

fn apply_jitter<const JITTER: bool>(delay: Duration) -> Duration {
    if JITTER { delay.mul_f64(0.5 + fastrand::f64()) } else { delay }
}

pub const fn create_policy<const JITTER: bool>() -> Backoff {
    Backoff::exponential(INITIAL_DELAY, 2.0).max_attempts(5).jitter(if JITTER { 0.5 } else { 0.0 })
}

fn create_backon_policy<const JITTER: bool>() -> ExponentialBuilder {
    let policy =
        ExponentialBuilder::new().with_min_delay(INITIAL_DELAY).with_max_times(MAX_RETRIES);
    if JITTER { policy.with_jitter() } else { policy }
}

/// backoff limits only the elapsed time, not the attempt count.
fn create_backoff_policy<const JITTER: bool>() -> backoff::ExponentialBackoff {
    backoff::ExponentialBackoffBuilder::new()
        .with_initial_interval(INITIAL_DELAY)
        .with_multiplier(2.0)
        .with_randomization_factor(if JITTER { 0.5 } else { 0.0 })
        .build()
}

pub fn create_tokio_retry_strategy() -> impl Iterator<Item = Duration> {
    tokio_retry::strategy::ExponentialBackoff::from_millis(2).factor(50).take(MAX_RETRIES)
}

pub mod blocking {
    use super::*;

    /// Runs the operation `CALL_COUNT` times, 1 or 3. With 3, even the bare function saves registers.
    #[inline(always)]
    fn run_body<const CALL_COUNT: u32>(input: u32) -> CallResult {
        if CALL_COUNT == 1 {
            return run_operation(input);
        }
        let first = run_operation(input)?;
        let second = run_operation(first ^ input)?;
        Ok(run_operation(second ^ input)? ^ first ^ second)
    }

    pub fn call_bare<const CALL_COUNT: u32>(input: u32) -> CallResult {
        run_body::<CALL_COUNT>(input)
    }

    pub fn call_with_manual_loop<const JITTER: bool, const CALL_COUNT: u32>(
        input: u32,
    ) -> CallResult {
        let mut delay = INITIAL_DELAY;
        for _ in 0..MAX_RETRIES {
            if let Ok(value) = run_body::<CALL_COUNT>(input) {
                return Ok(value);
            }
            std::thread::sleep(apply_jitter::<JITTER>(delay));
            delay *= 2;
        }
        run_body::<CALL_COUNT>(input)
    }

    #[retry_core::retry(exponential(initial = 100ms, factor = 2.0, max_attempts = 5))]
    pub fn call_with_attribute<const CALL_COUNT: u32>(input: u32) -> CallResult {
        run_body::<CALL_COUNT>(input)
    }

    #[retry_core::retry(exponential(initial = 100ms, factor = 2.0, max_attempts = 5, jitter = 0.5))]
    pub fn call_with_jittered_attribute<const CALL_COUNT: u32>(input: u32) -> CallResult {
        run_body::<CALL_COUNT>(input)
    }

    pub fn call_with_builder<const JITTER: bool, const CALL_COUNT: u32>(input: u32) -> CallResult {
        const { create_policy::<JITTER>() }.retry(|| run_body::<CALL_COUNT>(input)).call()
    }

    pub fn call_with_backon<const JITTER: bool, const CALL_COUNT: u32>(input: u32) -> CallResult {
        (|| run_body::<CALL_COUNT>(input)).retry(create_backon_policy::<JITTER>()).call()
    }

    #[backon_macros::backon(backoff = create_backon_policy::<JITTER>)]
    pub fn call_with_backon_macros<const JITTER: bool, const CALL_COUNT: u32>(
        input: u32,
    ) -> CallResult {
        run_body::<CALL_COUNT>(input)
    }

    pub fn call_with_backoff<const JITTER: bool, const CALL_COUNT: u32>(input: u32) -> CallResult {
        backoff::retry(create_backoff_policy::<JITTER>(), || Ok(run_body::<CALL_COUNT>(input)?))
            .map_err(|_: backoff::Error<Error>| Error)
    }

    pub fn call_with_retry_crate<const JITTER: bool, const CALL_COUNT: u32>(
        input: u32,
    ) -> CallResult {
        let delays = retry::delay::Exponential::from_millis_with_factor(100, 2.0);
        let delays = delays.map(|delay| if JITTER { retry::delay::jitter(delay) } else { delay });
        retry::retry(delays.take(MAX_RETRIES), || run_body::<CALL_COUNT>(input))
            .map_err(|failure| failure.error)
    }
}

pub mod asynchronous {
    use super::*;

    pub async fn call_with_manual_loop(input: u32) -> CallResult {
        let (mut delay, mut retry_count) = (INITIAL_DELAY, 0);
        loop {
            match create_operation_future!(input).await {
                Err(_) if retry_count < MAX_RETRIES as u32 => retry_count += 1,
                result => return result,
            }
            tokio::time::sleep(delay).await;
            delay *= 2;
        }
    }

    #[retry_core::retry(exponential(initial = 100ms, factor = 2.0, max_attempts = 5))]
    pub async fn call_with_attribute(input: u32) -> CallResult {
        create_operation_future!(input).await
    }

    pub fn call_with_builder(input: u32) -> impl Future<Output = CallResult> {
        const { create_policy::<false>() }.retry(move || run_async_operation(input)).into_future()
    }

    pub fn call_with_backon(input: u32) -> impl Future<Output = CallResult> {
        (move || run_async_operation(input)).retry(create_backon_policy::<false>())
    }

    #[backon_macros::backon(backoff = create_backon_policy::<false>)]
    pub async fn call_with_backon_macros(input: u32) -> CallResult {
        create_operation_future!(input).await
    }

    pub fn call_with_backoff(input: u32) -> impl Future<Output = CallResult> {
        backoff::future::retry(create_backoff_policy::<false>(), move || async move {
            Ok(create_operation_future!(input).await?)
        })
    }

    pub fn call_with_tokio_retry(input: u32) -> impl Future<Output = CallResult> {
        tokio_retry::Retry::start(create_tokio_retry_strategy(), move || run_async_operation(input))
    }

    pub fn call_with_tryhard(input: u32) -> impl Future<Output = CallResult> {
        tryhard::retry_fn(move || run_async_operation(input))
            .retries(MAX_RETRIES as u32)
            .exponential_backoff(INITIAL_DELAY)
    }

    const RETRY_IF_POLICY: retry_if::ExponentialBackoffConfig =
        retry_if::ExponentialBackoffConfig {
            max_retries: MAX_RETRIES as u32,
            t_wait: INITIAL_DELAY,
            backoff: 2.0,
            t_wait_max: None,
            backoff_max: None,
        };

    fn is_failure(result: &CallResult) -> bool {
        result.is_err()
    }

    #[retry_if::retry(RETRY_IF_POLICY, is_failure)]
    pub async fn call_with_retry_if(input: u32) -> CallResult {
        create_operation_future!(input).await
    }
}

/// Invokes `$callback!(name, function)` for each async implementation. They cannot share an array,
/// because each returns a different future type.
macro_rules! for_each_async_implementation {
    ($callback:ident) => {{
        use $crate::implementations::asynchronous::*;
        $callback!("`#[retry]`", call_with_attribute);
        $callback!("`Backoff::retry`", call_with_builder);
        $callback!("hand-written loop", call_with_manual_loop);
        $callback!("backon", call_with_backon);
        $callback!("backon-macros", call_with_backon_macros);
        $callback!("backoff", call_with_backoff);
        $callback!("tokio-retry", call_with_tokio_retry);
        $callback!("tryhard", call_with_tryhard);
        $callback!("retry-if", call_with_retry_if);
    }};
}
pub(crate) use for_each_async_implementation;
