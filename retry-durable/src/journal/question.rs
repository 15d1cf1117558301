//! Parks a call until an operator answers the question in its record.

use std::future::pending;
use std::io::ErrorKind;
use std::sync::Arc;

use super::Journal;
use crate::record::{Decision, Record, State};
use crate::record_path::RecordPath;
use crate::text::{escape, escape_message, format_error_chain};
use crate::watcher::PollQueue;

impl Journal {
    /// The number of attempts that have started.
    pub fn get_attempt_count(&self) -> u32 {
        self.record.attempts
    }

    /// Returns the stored failure text, which the caller must escape before printing.
    pub fn get_last_failure(&self) -> &str {
        self.record.failure.as_deref().unwrap_or_default()
    }

    /// Whether the record holds an unanswered question.
    pub fn has_open_question(&self) -> bool {
        matches!(self.record.state, State::Asking { answer: None, .. })
    }

    /// Logs `question` with its `retryctl` commands, and waits for the operator's `Decision`. A
    /// store error does not end the wait.
    pub async fn wait_for_answer(&mut self, question: &str) -> Decision {
        self.release_permit();
        let Ok(store) = &self.store else { return pending().await };
        let (watcher, record_path) = (store.get_watcher(), &store.files.record_path);
        let mut record = Arc::new(self.record.clone());
        let mut logged_error = None::<ErrorKind>;
        store.log_warning(format_announcement(question, record_path, &record)).await;
        loop {
            let changed = watcher.listen_for_change(&record_path.name);
            let expected_record = Arc::clone(&record);
            let queue = match store.run(move |files, _| files.poll_question(&expected_record)).await
            {
                Ok(state @ State::Asking { answer: Some(decision), .. }) => {
                    self.record.state = state;
                    return decision;
                }
                Ok(state) => {
                    logged_error = None;
                    // Another call stored a different question while this call did not hold the key
                    // lock.
                    if state != record.state {
                        Arc::make_mut(&mut record).state = state;
                        store
                            .log_warning(format_announcement(question, record_path, &record))
                            .await;
                    }
                    PollQueue::Parked
                }
                Err(error) => {
                    if logged_error.replace(error.kind()) != Some(error.kind()) {
                        let cause = format_error_chain(&error);
                        self.log_warning(format!("still parked after a store error: {cause}"))
                            .await;
                    }
                    PollQueue::Blocked
                }
            };
            watcher.wait_for_event(changed, queue).await;
        }
    }
}

fn format_announcement(question: &str, record_path: &RecordPath, record: &Record) -> String {
    let directory = escape(record_path.directory.display());
    // `cmd` accepts only double quotes, which no Windows path contains.
    let directory = if cfg!(windows) {
        format!("\"{directory}\"")
    } else {
        shlex::try_quote(&directory).expect("`escape` replaces NUL characters").into()
    };
    let question = escape_message(question);
    let id = record_path.format_id(record);
    format!(
        "{question}\nretry: parked until someone runs one of\n  \
         retryctl --dir {directory} retry {id}\n  retryctl --dir {directory} give-up {id}"
    )
}
