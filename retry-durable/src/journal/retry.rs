//! Handles a failed store operation: retries the operation, or aborts the call.

use std::future::pending;
use std::io::{self, ErrorKind};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::{Either, select};

use super::{Abort, Journal};
use crate::text::format_error_chain;
use crate::watcher::{DirectoryWatcher, PollQueue};

/// The timeout for retrying an operation after an error that may be transient.
const STORE_RETRY_TIMEOUT: Duration = Duration::from_secs(30);

/// A sequence of consecutive errors from one operation.
pub(super) struct Outage {
    start: Instant,
    /// Keeps the poll thread running between retries of the operation.
    watcher: Arc<DirectoryWatcher>,
}

/// Whether an operation may stop retrying and return `Abort::StoreError`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RetryLimit {
    Bounded,
    Unbounded,
}

impl Journal {
    /// Waits until the operation that failed with `error` can be retried. Returns an `Abort` if
    /// `stop` completes, or if `limit` is `Bounded` and `error` is permanent or has outlasted the
    /// timeout.
    pub(super) async fn wait_after_error(
        &mut self,
        error: io::Error,
        outage: &mut Option<Outage>,
        limit: RetryLimit,
        stop: Pin<&mut impl Future>,
    ) -> Result<(), Abort> {
        let cause = format_error_chain(&error);
        let is_first_error = outage.is_none();
        let duration = outage.as_ref().map_or(Duration::ZERO, |outage| outage.start.elapsed());
        // A corrupt, untrusted or conflicting record stays invalid until an operator repairs or
        // removes the file.
        let is_permanent = error.kind() == ErrorKind::InvalidData || self.store.is_err();
        let is_expired = duration >= STORE_RETRY_TIMEOUT || self.is_past_deadline();
        self.release_permit();
        if limit == RetryLimit::Bounded && (is_permanent || is_expired) {
            self.log_warning(format!("store error: {cause}")).await;
            return Err(Abort::StoreError);
        }
        if is_first_error {
            self.log_warning(format!("retrying after a store error: {cause}")).await;
        }
        let Ok(store) = &self.store else { return run_until_stopped(pending(), stop).await };
        let Outage { watcher, .. } = outage
            .get_or_insert_with(|| Outage { start: Instant::now(), watcher: store.get_watcher() });
        let next_poll = watcher.wait_for_event(pending::<()>(), PollQueue::Blocked);
        run_until_stopped(next_poll, stop).await.map(drop)
    }
}

/// Returns `Abort::Cancelled` if `stop` completes before `future`.
pub(super) async fn run_until_stopped<T>(
    future: impl Future<Output = T>,
    stop: Pin<&mut impl Future>,
) -> Result<T, Abort> {
    match select(stop, pin!(future)).await {
        Either::Left(_) => Err(Abort::Cancelled),
        Either::Right((output, _)) => Ok(output),
    }
}
