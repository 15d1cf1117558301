//! Wakes the calls that wait for a change in a state directory.
//!
//! The OS reports a changed file, but neither a lock that a terminated process released nor the end
//! of a transient error. The calls therefore also poll round-robin, at a total rate that is
//! independent of the number of calls.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;
use std::{process, thread};

use event_listener::{Event, EventListener};
use futures_util::future::{Either, select};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use same_file::Handle;

use crate::once_map::OnceMap;
use crate::record_path::get_bucket_index;

/// Measured in real time, regardless of the call's clock, because the awaited change is external.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const PARKED_POLLS_PER_TICK: usize = 4;
const BLOCKED_POLLS_PER_TICK: usize = 100;
/// Keys share buckets, so a change also causes a few spurious wake-ups.
const BUCKET_COUNT: usize = 4096;

/// The calls in one queue poll round-robin.
#[derive(Clone, Copy)]
pub enum PollQueue {
    /// Waiting for an answer, which the OS reports.
    Parked,
    /// Waiting for a key lock or for a store error to end, which the OS may not report.
    Blocked,
    /// Waiting for a semaphore permit. No event reports an expired lease.
    Starting,
}

/// Each waiting call holds one reference. The threads exit after the last reference is dropped.
pub struct DirectoryWatcher {
    record_changed: Box<[Event]>,
    key_released: Box<[Event]>,
    parked_queue: Event,
    blocked_queue: Event,
    starting_queue: Event,
    has_no_thread: AtomicBool,
}

impl DirectoryWatcher {
    fn lock_registry_entry(directory: &'static Path) -> MutexGuard<'static, Weak<Self>> {
        static REGISTRY: OnceMap<(u32, &Path), Mutex<Weak<DirectoryWatcher>>> = OnceMap::new();
        REGISTRY.get_or_init(&(process::id(), directory), Mutex::default).lock().unwrap()
    }

    /// Returns `None` if no call in this process is waiting on `directory`.
    pub fn get_existing(directory: &'static Path) -> Option<Arc<Self>> {
        Self::lock_registry_entry(directory).upgrade()
    }

    pub fn get_or_start(directory: &'static Path) -> Arc<Self> {
        let mut registered = Self::lock_registry_entry(directory);
        registered.upgrade().unwrap_or_else(|| {
            let create_buckets = || (0..BUCKET_COUNT).map(|_| Event::new()).collect();
            let watcher = Arc::new(Self {
                record_changed: create_buckets(),
                key_released: create_buckets(),
                parked_queue: Event::new(),
                blocked_queue: Event::new(),
                starting_queue: Event::new(),
                has_no_thread: AtomicBool::new(false),
            });
            let weak_watcher = Arc::downgrade(&watcher);
            let builder = thread::Builder::new().name("retry-watch".into());
            match builder.spawn(move || run_poll_loop(&weak_watcher, directory)) {
                Ok(_) => *registered = Arc::downgrade(&watcher),
                Err(_) => watcher.has_no_thread.store(true, Relaxed),
            }
            watcher
        })
    }

    /// Register the listener before reading the record `name`, so that no later change is missed.
    pub fn listen_for_change(&self, name: &str) -> EventListener {
        self.record_changed[get_bucket_index(name, BUCKET_COUNT)].listen()
    }

    /// Register the listener before `try_acquire` on the key lock of `name`, so that no later
    /// release is missed.
    pub fn listen_for_release(&self, name: &str) -> EventListener {
        self.key_released[get_bucket_index(name, BUCKET_COUNT)].listen()
    }

    /// Wakes one call that waits for the key lock of `name`, because only one call can acquire the
    /// lock.
    pub fn notify_release(&self, name: &str) {
        self.key_released[get_bucket_index(name, BUCKET_COUNT)].notify_additional(1);
    }

    fn notify_change(&self, name: &str) {
        self.record_changed[get_bucket_index(name, BUCKET_COUNT)].notify(usize::MAX);
    }

    fn notify_all_changed(&self) {
        for event in &self.record_changed {
            event.notify(usize::MAX);
        }
    }

    /// Waits for `event` or for this call's next poll in `queue`. Returns whether `event` completed.
    pub async fn wait_for_event(&self, event: impl Future + Unpin, queue: PollQueue) -> bool {
        if self.has_no_thread.load(Relaxed) {
            // The process is at its thread limit, so block this thread in order not to miss an
            // answer.
            thread::sleep(POLL_INTERVAL);
            return false;
        }
        let queue = match queue {
            PollQueue::Parked => &self.parked_queue,
            PollQueue::Blocked => &self.blocked_queue,
            PollQueue::Starting => &self.starting_queue,
        };
        matches!(select(event, queue.listen()).await, Either::Left(_))
    }

    fn handle_event(&self, event: notify::Result<notify::Event>) {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            return self.notify_all_changed();
        };
        // A poll opens files and takes the write lock, which must not trigger another poll.
        for path in event.paths.iter().filter(|_| !event.kind.is_access()) {
            let file_name = path.file_name().and_then(OsStr::to_str);
            match file_name.and_then(|file_name| file_name.split_once('.')) {
                Some((name, "json")) => self.notify_change(name),
                Some((name, "lock")) if event.kind.is_remove() => {
                    // A parked call must reacquire a deleted key lock.
                    self.notify_change(name);
                    self.notify_release(name);
                }
                _ => {}
            }
        }
    }
}

fn run_poll_loop(weak_watcher: &Weak<DirectoryWatcher>, directory: &Path) {
    let mut os_watcher: Option<(Handle, RecommendedWatcher)> = None;
    loop {
        thread::sleep(POLL_INTERVAL);
        let Some(watcher) = weak_watcher.upgrade() else { return };
        let DirectoryWatcher { parked_queue, blocked_queue, starting_queue, .. } = &*watcher;
        let call_count = parked_queue.total_listeners() + blocked_queue.total_listeners();
        // `notify` would count listeners that were already notified but are not being polled.
        parked_queue.notify_additional(PARKED_POLLS_PER_TICK);
        blocked_queue.notify_additional(BLOCKED_POLLS_PER_TICK);
        let is_burst = starting_queue.notify_additional(BLOCKED_POLLS_PER_TICK) > 0;
        // The OS limits watchers per user, and up to `PARKED_POLLS_PER_TICK` calls poll at every
        // tick without a watcher. During a burst, a watcher would mostly report this process's own
        // writes, and add latency to those writes.
        if call_count <= PARKED_POLLS_PER_TICK || is_burst && os_watcher.is_none() {
            continue;
        }
        // An OS watcher tracks the inode rather than the path, so restart the watcher if
        // `directory` was replaced.
        let Ok(handle) = Handle::from_path(directory) else { continue };
        if os_watcher.as_ref().is_none_or(|(watched_handle, _)| *watched_handle != handle) {
            let started = start_os_watcher(weak_watcher.clone(), directory);
            os_watcher = started.ok().map(|started| (handle, started));
            if os_watcher.is_some() {
                watcher.notify_all_changed();
            }
        }
    }
}

fn start_os_watcher(
    weak_watcher: Weak<DirectoryWatcher>,
    directory: &Path,
) -> notify::Result<RecommendedWatcher> {
    let mut os_watcher = notify::recommended_watcher(move |event| {
        if let Some(watcher) = weak_watcher.upgrade() {
            watcher.handle_event(event);
        }
    })?;
    os_watcher.watch(directory, RecursiveMode::NonRecursive).map(|()| os_watcher)
}
