//! The threads that perform file I/O for async calls.
//!
//! All tasks for one key run in order on one thread. A write whose future was dropped therefore
//! completes before the key lock is released, and the release precedes the next call's acquisition.

use std::process;

use futures_channel::oneshot;
use futures_executor::ThreadPool;

use crate::once_map::OnceMap;
use crate::record_path::{RecordPath, get_bucket_index};

/// The thread count also bounds the number of file descriptors that concurrent calls open.
const IO_THREAD_COUNT: usize = 4;

/// Queues `task` and returns its output. The task completes even if the future is dropped.
pub fn run<T, F>(record_path: &RecordPath, task: F) -> impl Future<Output = T> + use<T, F>
where
    T: Send + 'static,
    F: FnOnce() -> T + Send + 'static,
{
    let (sender, receiver) = oneshot::channel();
    spawn(record_path, move || drop(sender.send(task())));
    async { receiver.await.expect("an I/O thread of the durable store panicked") }
}

pub fn spawn(record_path: &RecordPath, task: impl FnOnce() + Send + 'static) {
    static THREADS: OnceMap<(u32, usize), Option<ThreadPool>> = OnceMap::new();
    let start_thread =
        || ThreadPool::builder().pool_size(1).name_prefix("retry-disk").create().ok();
    let index = get_bucket_index(&record_path.name, IO_THREAD_COUNT);
    match THREADS.get_or_init(&(process::id(), index), start_thread) {
        Some(thread) => thread.spawn_ok(async { task() }),
        // The process is at its thread limit, so block the executor in order not to lose a record.
        None => task(),
    }
}
