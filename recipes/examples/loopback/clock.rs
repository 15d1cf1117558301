//! Deterministic time for tests that use real sockets.

use std::sync::mpsc;
use std::time::Duration;

use retry_core::testing::VirtualTime;

/// While this exists, retry delays are skipped and only `tokio::time::advance` expires a timeout.
pub struct ManualClock {
    pub virtual_time: VirtualTime,
    _auto_advance_guard: mpsc::Sender<()>,
}

impl ManualClock {
    pub fn start() -> Self {
        tokio::time::pause();
        // Auto-advance would expire every timeout as soon as a task waits for a socket. Tokio
        // disables it while a blocking task runs.
        let (sender, receiver) = mpsc::channel();
        tokio::task::spawn_blocking(move || receiver.recv_timeout(Duration::from_secs(120)));
        Self { virtual_time: VirtualTime::start(), _auto_advance_guard: sender }
    }
}

impl Drop for ManualClock {
    fn drop(&mut self) {
        tokio::time::resume();
    }
}
