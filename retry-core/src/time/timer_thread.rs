//! A real-time delay for any executor, backed by one timer thread per process.
//!
//! `futures-timer` and `async-io` start their thread once and cannot restart it. Their delays never
//! complete in a forked child, and panic if the thread fails to start.

use core::pin::Pin;
use core::sync::atomic::{AtomicUsize, Ordering};
use core::task::{Context, Poll, Waker};
use core::time::Duration;
use std::boxed::Box;
use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};
use std::time::Instant;
use std::{io, thread};

use crate::panic::{catch, lock};

/// 100 years. Longer durations are clamped, because adding them to an `Instant` can overflow.
pub const MAX_DURATION: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

/// How long one poll blocks its executor while the timer thread cannot be spawned.
const FALLBACK_POLL_INTERVAL: Duration = Duration::from_millis(1);

/// Completes at its deadline. Boxed, so that it adds one pointer to the caller's future.
pub struct Delay(Box<DelayState>);

struct DelayState {
    key: TimerKey,
    /// The queue and waker of the last poll. A poll that changes neither takes no lock.
    registration: Option<(&'static TimerQueue, Waker)>,
}

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
struct TimerKey {
    deadline: Instant,
    id: usize,
}

impl Delay {
    pub fn new(duration: Duration) -> Self {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        let deadline = Instant::now() + duration.min(MAX_DURATION);
        let key = TimerKey { deadline, id: NEXT_ID.fetch_add(1, Ordering::Relaxed) };
        Self(Box::new(DelayState { key, registration: None }))
    }
}

impl Future for Delay {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let DelayState { key, registration } = &mut *self.0;
        let now = Instant::now();
        if now >= key.deadline {
            return Poll::Ready(());
        }
        let is_registered = registration.as_ref().is_some_and(|(queue, waker)| {
            waker.will_wake(cx.waker()) && queue.is_owned_by_current_process()
        });
        if is_registered {
            return Poll::Pending;
        }
        let queue = TimerQueue::for_current_process();
        if queue.insert(*key, cx.waker()).is_ok() {
            *registration = Some((queue, cx.waker().clone()));
        } else {
            // Blocking until the deadline would also block cancellation and the executor's other
            // tasks. The next poll tries to spawn the thread again.
            thread::sleep(FALLBACK_POLL_INTERVAL.min(key.deadline - now));
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }
}

impl Drop for DelayState {
    fn drop(&mut self) {
        if let Some((queue, _)) = self.registration {
            queue.remove(self.key);
        }
    }
}

/// The pending delays of one process.
///
/// Wakers are woken and dropped only while `state` is unlocked, because either can drop a task and
/// with it another `Delay`.
struct TimerQueue {
    process_id: u32,
    state: Mutex<QueueState>,
    deadline_changed: Condvar,
    /// Set only in a forked child, which must not use its parent's queue: the child has no timer
    /// thread, and may have inherited `state` locked.
    child_queue: OnceLock<Box<TimerQueue>>,
}

#[derive(Default)]
struct QueueState {
    wakers: BTreeMap<TimerKey, Waker>,
    is_thread_running: bool,
    /// When the timer thread next wakes without a notification.
    next_wakeup: Option<Instant>,
}

impl TimerQueue {
    fn new() -> Box<Self> {
        Box::new(Self {
            process_id: get_process_id(),
            state: Mutex::default(),
            deadline_changed: Condvar::new(),
            child_queue: OnceLock::new(),
        })
    }

    fn for_current_process() -> &'static Self {
        static ROOT_QUEUE: OnceLock<Box<TimerQueue>> = OnceLock::new();
        let mut queue = ROOT_QUEUE.get_or_init(Self::new);
        while !queue.is_owned_by_current_process() {
            queue = queue.child_queue.get_or_init(Self::new);
        }
        queue
    }

    /// A queue that has a child queue belongs to an ancestor, even if its process ID was reused.
    fn is_owned_by_current_process(&self) -> bool {
        self.child_queue.get().is_none() && self.process_id == get_process_id()
    }

    /// Schedules `waker` for the deadline of `key`. Fails if the timer thread cannot be spawned.
    fn insert(&'static self, key: TimerKey, waker: &Waker) -> io::Result<()> {
        let waker = waker.clone();
        let mut state = lock(&self.state);
        if !state.is_thread_running {
            thread::Builder::new().name("retry-timer".into()).spawn(|| self.run_timer_loop())?;
            state.is_thread_running = true;
        }
        let _replaced_waker = state.wakers.insert(key, waker);
        if state.next_wakeup.is_none_or(|wakeup| key.deadline < wakeup) {
            state.next_wakeup = Some(key.deadline);
            self.deadline_changed.notify_one();
        }
        drop(state);
        Ok(())
    }

    fn remove(&self, key: TimerKey) {
        // The ownership check is a system call, so it is made only if locking would block.
        let state = self.state.try_lock().ok();
        let state = state.or_else(|| self.is_owned_by_current_process().then(|| lock(&self.state)));
        let _removed_waker = state.and_then(|mut state| state.wakers.remove(&key));
    }

    fn run_timer_loop(&self) {
        loop {
            for waker in self.wait_for_expired_timers().into_values() {
                // One executor's panicking waker must not stop every other delay in the process.
                let _ = catch(|| waker.wake());
            }
        }
    }

    /// Blocks until `next_wakeup`, then removes and returns the timers that have expired.
    fn wait_for_expired_timers(&self) -> BTreeMap<TimerKey, Waker> {
        let mut state = lock(&self.state);
        loop {
            let now = Instant::now();
            let timeout =
                state.next_wakeup.map_or(MAX_DURATION, |wakeup| wakeup.duration_since(now));
            if timeout.is_zero() {
                let pending = state.wakers.split_off(&TimerKey { deadline: now, id: usize::MAX });
                state.next_wakeup = pending.keys().next().map(|key| key.deadline);
                return core::mem::replace(&mut state.wakers, pending);
            }
            let result = self.deadline_changed.wait_timeout(state, timeout);
            state = result.unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}

/// Only Unix can fork, and `process::id` panics on WASI.
#[cfg(not(all(unix, feature = "tokio")))]
fn get_process_id() -> u32 {
    if cfg!(unix) { std::process::id() } else { 0 }
}

/// Caches the ID until a fork, because the system call costs more than the rest of a `timeout`.
/// That needs libc, which would slow the default build, but which a tokio service already has.
#[cfg(all(unix, feature = "tokio"))]
fn get_process_id() -> u32 {
    std::thread_local! {
        static CACHE: core::cell::RefCell<(forkguard::Guard, u32)> =
            core::cell::RefCell::new((forkguard::new(), std::process::id()));
    }
    CACHE.with_borrow_mut(|(guard, process_id)| {
        if guard.detected_fork() {
            *process_id = std::process::id();
        }
        *process_id
    })
}
