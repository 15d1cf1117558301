//! The `VirtualTime` guard, and the lookup of the active guard for a thread.

mod idle_detector;
mod sleep;
mod timeline;

use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::ThreadId;
use std::time::Duration;
use std::vec::Vec;

use crate::panic::lock;
use idle_detector::Scope;
pub(super) use sleep::VirtualSleep;
use timeline::Timeline;

/// While this guard is alive, the clock is paused, and sleeps advance it instead of taking real time.
///
/// Concurrent async sleeps overlap, and expire in deadline order. The guard does not
/// affect `timeout`, or a call that has its own `clock`.
///
/// ```
/// use retry_core::{retry, testing::VirtualTime};
/// use std::time::Duration;
///
/// #[retry(exponential(initial = 1m, max_attempts = 3))]
/// fn fetch() -> Option<String> {
///     None
/// }
///
/// let time = VirtualTime::start();
/// assert_eq!(fetch(), None);
/// assert_eq!(time.sleeps(), [60, 120].map(Duration::from_secs));
/// ```
#[derive(Debug)]
#[must_use = "time is virtual only until the guard is dropped"]
pub struct VirtualTime {
    timeline: Arc<Timeline>,
    /// `Sync` but not `Send`: the guard must be dropped on the thread that created it.
    not_send: PhantomData<MutexGuard<'static, ()>>,
}

std::thread_local! {
    /// The timelines of this thread's timelines. The last one is active.
    static THREAD_TIMELINES: RefCell<Vec<Arc<Timeline>>> = const { RefCell::new(Vec::new()) };
}

/// The timelines for threads that have no guard. All entries have the same owning thread.
static GLOBAL_TIMELINES: Mutex<Vec<(ThreadId, Arc<Timeline>)>> = Mutex::new(Vec::new());
/// Lets calls on real time skip the `GLOBAL_TIMELINES` lock, which a fork could copy while locked.
static HAS_GLOBAL_TIMELINE: AtomicBool = AtomicBool::new(false);
static GUARD_DROPPED: Condvar = Condvar::new();

impl VirtualTime {
    /// Starts virtual time on this thread, with random jitter.
    ///
    /// Other threads keep real time, so tests can run in parallel.
    pub fn start() -> Self {
        Self::seeded(super::real::generate_seed().into())
    }

    /// Starts virtual time on this thread, with jitter that is determined by `seed`.
    pub fn seeded(seed: u64) -> Self {
        Self::new(Scope::CurrentThread, seed)
    }

    /// Starts virtual time on every thread that has no guard of its own, with random jitter.
    ///
    /// That includes the threads of other tests, so put the tests that call this in a separate test
    /// binary. They then run serially: this blocks while another thread holds such a guard.
    ///
    /// Blocking and async sleeps overlap across threads. To let every thread start its sleep, the
    /// clock may stay paused for 100 ms of real time before it advances.
    ///
    /// ```
    /// use retry_core::{retry, testing::VirtualTime};
    /// use std::time::Duration;
    ///
    /// #[retry(constant(1h, max_attempts = 2))]
    /// fn fetch() -> Option<String> {
    ///     None
    /// }
    ///
    /// let time = VirtualTime::everywhere();
    /// assert_eq!(std::thread::spawn(fetch).join().unwrap(), None);
    /// assert_eq!(time.sleeps(), [Duration::from_secs(3600)]);
    /// ```
    pub fn everywhere() -> Self {
        let thread_id = std::thread::current().id();
        let mut timelines = GUARD_DROPPED
            .wait_while(lock(&GLOBAL_TIMELINES), |timelines| {
                timelines.iter().any(|(owner, _)| *owner != thread_id)
            })
            .unwrap_or_else(PoisonError::into_inner);
        // Wasm cannot block, and has only one thread.
        let scope =
            if cfg!(target_family = "wasm") { Scope::CurrentThread } else { Scope::AllThreads };
        let time = Self::new(scope, super::real::generate_seed().into());
        timelines.push((thread_id, Arc::clone(&time.timeline)));
        HAS_GLOBAL_TIMELINE.store(true, Ordering::Release);
        time
    }

    fn new(scope: Scope, seed: u64) -> Self {
        let timeline = Arc::new(Timeline::new(scope, seed));
        THREAD_TIMELINES.with_borrow_mut(|timelines| timelines.push(Arc::clone(&timeline)));
        Self { timeline, not_send: PhantomData }
    }

    /// Limits every call on this virtual time to `attempts` attempts, unless it is `forever`. The
    /// call gives up with `GiveUp::Attempts`, and an attended call does not prompt.
    ///
    /// ```
    /// use retry_core::{retry, testing::VirtualTime};
    ///
    /// #[retry(attempt = n)]
    /// fn fetch() -> Result<(), u32> {
    ///     Err(n)
    /// }
    ///
    /// let _time = VirtualTime::start().max_attempts(1);
    /// assert_eq!(fetch(), Err(1));
    /// ```
    pub fn max_attempts(self, attempts: u32) -> Self {
        *lock(&self.timeline.max_attempts) = Some(attempts);
        self
    }

    /// Returns the requested duration of every sleep so far, in the order in which they started.
    pub fn sleeps(&self) -> Vec<Duration> {
        self.timeline.sleep_durations()
    }

    /// Advances the clock by `duration`, as a slow attempt would.
    pub fn advance(&self, duration: Duration) {
        self.timeline.advance_by(duration);
    }

    /// Returns the total virtual time. Time in which several sleeps overlap counts once.
    pub fn elapsed(&self) -> Duration {
        self.timeline.now()
    }
}

impl Drop for VirtualTime {
    fn drop(&mut self) {
        let is_other = |timeline: &Arc<Timeline>| !Arc::ptr_eq(timeline, &self.timeline);
        let _ = THREAD_TIMELINES.try_with(|timelines| timelines.borrow_mut().retain(is_other));
        let mut timelines = lock(&GLOBAL_TIMELINES);
        timelines.retain(|(_, timeline)| is_other(timeline));
        HAS_GLOBAL_TIMELINE.store(!timelines.is_empty(), Ordering::Release);
        GUARD_DROPPED.notify_all();
    }
}

/// Returns `None` if this thread uses real time.
pub(super) fn get_active_timeline() -> Option<Arc<Timeline>> {
    let local =
        THREAD_TIMELINES.try_with(|timelines| timelines.borrow().last().cloned()).ok().flatten();
    if local.is_some() || !HAS_GLOBAL_TIMELINE.load(Ordering::Acquire) {
        return local;
    }
    lock(&GLOBAL_TIMELINES).last().map(|(_, timeline)| Arc::clone(timeline))
}

/// Returns the limit that `VirtualTime::max_attempts` set for this thread.
pub fn get_max_attempts() -> Option<u32> {
    *lock(&get_active_timeline()?.max_attempts)
}
