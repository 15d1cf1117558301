//! A virtual clock and its pending sleeps.
//!
//! One pending sleep is the driver: it wakes itself on every poll, and advances the clock when the
//! [`IdleDetector`] allows. The others are followers, which stay pending until they are woken.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::task::Waker;
use std::time::Duration;
use std::vec::Vec;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::idle_detector::{IdleDetector, PollAction, Scope};
use crate::panic::lock;

/// Identifies one sleep. Keys sort in order of expiry.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct SleepKey {
    deadline: Duration,
    index: usize,
}

/// The result of polling one sleep.
pub enum SleepStatus {
    Expired,
    Driver(PollAction),
    Follower { driver_poll_count: u64 },
}

#[derive(Debug)]
pub struct Timeline {
    pub(super) scope: Scope,
    pub(super) max_attempts: Mutex<Option<u32>>,
    rng: Mutex<SmallRng>,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    now: Duration,
    sleep_durations: Vec<Duration>,
    pending_sleeps: BTreeMap<SleepKey, Waker>,
    driver: Option<SleepKey>,
    driver_poll_count: u64,
    idle_detector: IdleDetector,
    deferred_wakers: Vec<Waker>,
}

impl Timeline {
    pub(super) fn new(scope: Scope, seed: u64) -> Self {
        let rng = Mutex::new(SmallRng::seed_from_u64(seed));
        Self { scope, max_attempts: Mutex::new(None), rng, state: Mutex::default() }
    }

    pub fn now(&self) -> Duration {
        lock(&self.state).now
    }

    pub fn generate_seed(&self) -> u32 {
        lock(&self.rng).next_u32()
    }

    pub(super) fn sleep_durations(&self) -> Vec<Duration> {
        lock(&self.state).sleep_durations.clone()
    }

    pub(super) fn advance_by(&self, duration: Duration) {
        self.update_state(|state| state.advance_to(state.now.saturating_add(duration)));
    }

    pub(super) fn register_sleep(&self, duration: Duration) -> SleepKey {
        let mut state = lock(&self.state);
        let deadline = state.now.saturating_add(duration);
        let key = SleepKey { deadline, index: state.sleep_durations.len() };
        state.sleep_durations.push(duration);
        // A zero delay does not reset the idle period, or a loop of them would stop the clock.
        if deadline > state.now {
            state.pending_sleeps.insert(key, Waker::noop().clone());
            state.idle_detector.record_sleep_start();
        }
        key
    }

    /// The sleep becomes the driver if there is none, or if the driver has stalled: its poll count
    /// still equals `earlier_poll_count`.
    pub(super) fn poll_sleep(
        &self,
        key: SleepKey,
        waker: &Waker,
        earlier_poll_count: Option<u64>,
    ) -> SleepStatus {
        self.update_state(|state| {
            let Some(stored_waker) = state.pending_sleeps.get_mut(&key) else {
                return SleepStatus::Expired;
            };
            stored_waker.clone_from(waker);
            let has_other_driver = state.driver.is_some_and(|driver| driver != key);
            if has_other_driver && earlier_poll_count != Some(state.driver_poll_count) {
                return SleepStatus::Follower { driver_poll_count: state.driver_poll_count };
            }
            state.driver = Some(key);
            state.driver_poll_count += 1;
            let action = state.idle_detector.record_poll(self.scope);
            let earliest = state.pending_sleeps.keys().next();
            if let (PollAction::AdvanceClock, Some(earliest)) = (&action, earliest) {
                state.advance_to(earliest.deadline);
            }
            SleepStatus::Driver(action)
        })
    }

    /// Removes a sleep, whether or not it has expired.
    pub(super) fn remove_sleep(&self, key: SleepKey) {
        self.update_state(|state| {
            let waker = state.pending_sleeps.remove(&key);
            state.replace_removed_driver();
            waker
        });
    }

    /// Runs `update` under the lock. Wakers run executor code, so they are woken after unlocking.
    fn update_state<T>(&self, update: impl FnOnce(&mut State) -> T) -> T {
        let mut state = lock(&self.state);
        let result = update(&mut state);
        let wakers = std::mem::take(&mut state.deferred_wakers);
        drop(state);
        wakers.into_iter().for_each(Waker::wake);
        result
    }
}

impl State {
    fn advance_to(&mut self, now: Duration) {
        self.now = now;
        while let Some(expired) =
            self.pending_sleeps.first_entry().filter(|entry| entry.key().deadline <= now)
        {
            self.deferred_wakers.push(expired.remove());
            self.idle_detector.record_sleep_expiry();
        }
        self.replace_removed_driver();
    }

    /// If the driver is no longer pending, wakes the sleep with the latest deadline to succeed it.
    fn replace_removed_driver(&mut self) {
        if self.driver.is_none_or(|driver| !self.pending_sleeps.contains_key(&driver)) {
            self.driver = None;
            self.deferred_wakers.extend(self.pending_sleeps.values().next_back().cloned());
        }
    }
}
