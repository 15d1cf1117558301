//! A token bucket that limits the retries of many calls.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use crate::Clock;

/// The balance is an integer, so that ten refunds of 0.1 add up to exactly one token.
const MILLITOKENS_PER_TOKEN: usize = 1000;

/// The interval at which an empty budget allows one retry.
const PROBE_INTERVAL: Duration = Duration::from_secs(60);
/// Timestamps are stored in a `usize`, so targets with fewer than 64 bits count seconds.
const NANOS_PER_TICK: u128 = if usize::BITS < 64 { 1_000_000_000 } else { 1 };

/// A token bucket shared by many calls, so that retries do not multiply the load during an outage.
///
/// Each retry withdraws one token, and each success refunds part of one. First attempts are free.
/// With no token left, a call gives up with [`GiveUp::Budget`](crate::GiveUp::Budget). An empty
/// budget allows one retry per minute, so that a service whose first attempts all fail can recover.
/// It is lock-free.
///
/// ```
/// use retry_core::{Budget, retry};
///
/// static BUDGET: Budget = Budget::new(2);
///
/// #[retry(constant(1ms), budget = &BUDGET)]
/// fn fetch_value(attempt_count: &mut u32) -> Option<u32> {
///     *attempt_count += 1;
///     None
/// }
///
/// let mut attempt_count = 0;
/// for _ in 0..10 {
///     fetch_value(&mut attempt_count);
/// }
/// assert_eq!(attempt_count, 12);
/// ```
#[derive(Debug)]
pub struct Budget {
    /// In millitokens, like `capacity` and `refund`.
    balance: AtomicUsize,
    /// The tick at which an empty budget next allows a retry, or 0 if it has never been empty.
    next_probe_tick: AtomicUsize,
    capacity: usize,
    refund: usize,
}

impl Budget {
    /// Creates a full budget with a capacity of `tokens`. Each success refunds 0.1 tokens.
    ///
    /// Any `tokens` is valid. With 0, only the one retry per minute is allowed.
    #[cfg(target_has_atomic = "ptr")]
    pub const fn new(tokens: u32) -> Self {
        let capacity = (tokens as usize).saturating_mul(MILLITOKENS_PER_TOKEN);
        Self {
            balance: AtomicUsize::new(capacity),
            next_probe_tick: AtomicUsize::new(0),
            capacity,
            refund: MILLITOKENS_PER_TOKEN / 10,
        }
    }

    /// Sets the refund for each success to `tokens`, rounded to the nearest 0.001.
    ///
    /// `tokens` is at least 0. A negative number, or NaN, is treated as 0.
    #[must_use]
    pub const fn refund(mut self, tokens: f64) -> Self {
        self.refund = (tokens * MILLITOKENS_PER_TOKEN as f64 + 0.5) as usize;
        self
    }

    /// Returns the current balance in tokens, from 0 to the capacity.
    pub fn available(&self) -> f64 {
        self.balance.load(Relaxed) as f64 / MILLITOKENS_PER_TOKEN as f64
    }

    /// Returns whether a retry is allowed. It reads `clock` only if no whole token remains.
    pub(crate) fn withdraw(&self, clock: &dyn Clock) -> bool {
        let to_ticks = |time: Duration| (time.as_nanos() / NANOS_PER_TICK) as usize;
        let withdrawal =
            fetch_update(&self.balance, |balance| balance.checked_sub(MILLITOKENS_PER_TOKEN));
        if withdrawal.is_ok_and(|old_balance| old_balance >= 2 * MILLITOKENS_PER_TOKEN) {
            return true;
        }
        // Withdrawing the last token starts the probe interval, and so does each probe.
        let now = clock.now();
        let probe = fetch_update(&self.next_probe_tick, |probe_tick| {
            let restarts_interval = withdrawal.is_ok() || probe_tick <= to_ticks(now);
            restarts_interval.then(|| to_ticks(now.saturating_add(PROBE_INTERVAL)))
        });
        withdrawal.is_ok() || probe.is_ok_and(|old_tick| old_tick != 0)
    }

    /// Adds the refund for one success.
    #[inline]
    pub(crate) fn deposit(&self) {
        // A full budget is not written to, which avoids cache-line contention while calls succeed.
        let _ = fetch_update(&self.balance, |balance| {
            (balance != self.capacity)
                .then(|| balance.saturating_add(self.refund).min(self.capacity))
        });
    }
}

/// Wraps `AtomicUsize::fetch_update`, which does not exist on targets without compare-and-swap.
#[inline]
fn fetch_update(
    atomic: &AtomicUsize,
    update: impl FnMut(usize) -> Option<usize>,
) -> Result<usize, usize> {
    #[cfg(target_has_atomic = "ptr")]
    return atomic.fetch_update(Relaxed, Relaxed, update);
    // These targets have no `Budget::new`, so no `Budget` can exist.
    #[cfg(not(target_has_atomic = "ptr"))]
    unreachable!("{atomic:?} {}", core::any::type_name_of_val(&update))
}
