//! Runs a blocking closure on its own thread, so that a task on any executor can await it.

use std::sync::{Arc, Mutex};
use std::{io, thread};

use crate::panic::{catch, lock};
use crate::{Cancel, Panic};

pub struct BlockingTask<T> {
    result: Mutex<Option<Result<T, Panic>>>,
    /// Used as a one-shot event, which is triggered once `result` is set.
    finished: Cancel,
}

impl<T: Send + 'static> BlockingTask<T> {
    pub fn spawn(closure: impl FnOnce() -> T + Send + 'static) -> io::Result<Arc<Self>> {
        let task = Arc::new(Self { result: Mutex::new(None), finished: Cancel::new() });
        let handle = Arc::clone(&task);
        thread::Builder::new().name("retry-question".into()).spawn(move || {
            let result = catch(closure);
            *lock(&task.result) = Some(result);
            task.finished.cancel();
        })?;
        Ok(handle)
    }

    pub fn is_finished(&self) -> bool {
        self.finished.is_cancelled()
    }

    /// Returns the closure's output, or resumes its panic. This is cancel safe, but only one call
    /// may complete.
    pub async fn join(&self) -> T {
        self.finished.cancelled().await;
        let result = lock(&self.result).take();
        result.expect("`join` has already completed").unwrap_or_else(|panic| panic.resume())
    }
}
