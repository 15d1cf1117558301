//! Acquires the key lock, and loads the record of an earlier call on the key.

use std::pin::Pin;
use std::time::Duration;

use super::retry::run_until_stopped;
use super::{Abort, Activity, Journal, ResumedCall, Snapshot};
use crate::record::{Decision, Record, State, get_unix_time};
use crate::watcher::PollQueue;

impl Journal {
    /// Waits for the key lock and loads the record. `stop` is polled only while the call waits.
    pub async fn open(&mut self, mut stop: Pin<&mut impl Future>) -> Result<(), Abort> {
        self.acquire_permit(stop.as_mut()).await?;
        let (mut outage, mut watcher, mut released) = (None, None, None);
        loop {
            let result =
                self.run(
                    |files, rollback| {
                        if rollback.is_call_dropped() { Ok(false) } else { files.try_open() }
                    },
                );
            match result.await {
                Ok(true) => break,
                Ok(false) => outage = None,
                Err(error) => {
                    let limit = self.retry_limit;
                    self.wait_after_error(error, &mut outage, limit, stop.as_mut()).await?;
                    continue;
                }
            }
            self.release_permit();
            if self.is_past_deadline() {
                self.log_warning("`max_elapsed` expired while another call held this key".into())
                    .await;
                return Err(Abort::KeyLockTimeout);
            }
            if watcher.is_none() {
                self.log_warning("another call holds this key; waiting for it to end".into()).await;
            }
            let store = self.store.as_ref().map_err(|_| Abort::StoreError)?;
            let watcher = watcher.get_or_insert_with(|| store.get_watcher());
            // The first `try_open` had no listener and may have missed a release, so the second
            // `try_open` runs without waiting.
            if let Some(released) = released.take() {
                let next_wakeup = watcher.wait_for_event(released, PollQueue::Blocked);
                run_until_stopped(next_wakeup, stop.as_mut()).await?;
            }
            released = Some(watcher.listen_for_release(&store.files.record_path.name));
        }
        let stored_record =
            self.store.as_ref().ok().and_then(|store| store.files.get_known_record());
        if let Some(record) = stored_record {
            self.record = Record { function: self.function.into(), ..record };
            self.is_resumed = true;
        }
        self.is_open = true;
        Ok(())
    }

    /// Returns the state that an earlier call stored, or `None` for a new call. If the earlier call
    /// was parked, call [`wait_for_answer`](Self::wait_for_answer) first.
    pub fn get_resumed_call(&self) -> Option<ResumedCall<'_>> {
        let record = self.is_resumed.then_some(&self.record)?;
        let was_running = record.state == State::Running;
        Some(ResumedCall {
            snapshot: Snapshot {
                failure_count: record.attempts.saturating_sub(was_running.into()),
                schedule_index: record.schedule_index,
                panic_count: record.panics,
                elapsed: Duration::from_millis(record.elapsed_ms),
            },
            downtime: get_unix_time().saturating_sub(Duration::from_millis(record.updated_ms)),
            activity: match &record.state {
                State::Running => Activity::Running,
                State::Waiting { needs_answer: true, .. } => Activity::NeedsAnswer,
                State::Waiting { delay_ms, .. } => {
                    Activity::Waiting(Duration::from_millis(*delay_ms))
                }
                State::Asking { answer: Some(Decision::Retry), .. } => Activity::ToldToRetry,
                State::Asking { give_up_reason, .. } => {
                    Activity::GivingUp(give_up_reason.as_deref())
                }
            },
        })
    }
}
