//! Limits how many async calls of a process can prepare an attempt concurrently.
//!
//! A call that waits for a permit has written no record and queued no I/O. In a burst of calls, a
//! record's removal therefore never queues behind many initial writes, and a shutdown has few
//! write-ahead records to roll back.

use std::process;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use event_listener::Event;

use crate::once_map::OnceMap;
use crate::watcher::{DirectoryWatcher, PollQueue};

const MAX_PERMITS: usize = 16;
/// The lifetime of a permit. Permits expire because a future that is no longer polled never
/// releases its permit.
const PERMIT_LEASE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Semaphore {
    /// The acquisition time of each outstanding permit.
    acquired_at: Mutex<[Option<Instant>; MAX_PERMITS]>,
    permit_released: Event,
}

pub struct Permit {
    semaphore: &'static Semaphore,
    index: usize,
    acquired_at: Instant,
}

impl Semaphore {
    /// The semaphore of this process.
    pub fn current() -> &'static Self {
        static SEMAPHORES: OnceMap<u32, Semaphore> = OnceMap::new();
        SEMAPHORES.get_or_init(&process::id(), Self::default)
    }

    pub fn try_acquire(&'static self) -> Option<Permit> {
        let (mut acquired_at, now) = (self.acquired_at.lock().unwrap(), Instant::now());
        let is_available = |time: &Option<_>| time.is_none_or(|time| now - time > PERMIT_LEASE);
        let index = acquired_at.iter().position(is_available)?;
        acquired_at[index] = Some(now);
        Some(Permit { semaphore: self, index, acquired_at: now })
    }

    pub async fn acquire(&'static self, watcher: &DirectoryWatcher) -> Permit {
        let mut listener = self.permit_released.listen();
        loop {
            if let Some(permit) = self.try_acquire() {
                return permit;
            }
            // On a poll tick, reuse the listener to keep this call's queue position.
            if watcher.wait_for_event(&mut listener, PollQueue::Starting).await {
                listener = self.permit_released.listen();
            }
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        // If `PERMIT_LEASE` has expired, another call may own `self.index` now.
        self.semaphore.acquired_at.lock().unwrap()[self.index]
            .take_if(|time| *time == self.acquired_at);
        self.semaphore.permit_released.notify_additional(1);
    }
}
