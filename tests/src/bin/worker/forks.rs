//! Scenarios that fork.

use std::{env, fs, io, process, thread};

use fork::Fork;

/// Prints one jittered schedule per process, after the parent has already drawn random numbers.
pub fn print_jitter_in_both_processes() -> ! {
    let draw_delays =
        || retry_core::Backoff::standard().max_attempts(5).waits().collect::<Vec<_>>();
    draw_delays();
    fork::fork().unwrap();
    println!("{:?}", draw_delays());
    process::exit(0)
}

/// Sleeps on a tokio runtime, forks, and sleeps on a new runtime in each process.
pub fn sleep_in_both_processes() -> ! {
    #[retry_core::retry(constant(1ms), attempt = n)]
    async fn sleep_once() -> Option<u32> {
        (n == 2).then_some(n)
    }
    let build_runtime =
        || tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    build_runtime().block_on(sleep_once());
    fork::fork().unwrap();
    println!("{:?}", build_runtime().block_on(sleep_once()));
    process::exit(0)
}

/// Runs `parent` on a thread. When the FIFO `WORKER_FORK_WHEN` is closed, forks and runs `child`.
pub fn fork_during<T>(parent: impl Future + Send + 'static, child: impl Fn() -> T) -> T {
    let parent_thread = thread::spawn(|| drop(pollster::block_on(parent)));
    fs::read(env::var_os("WORKER_FORK_WHEN").unwrap()).unwrap();
    // The parent's thread may still hold the stderr lock from printing its prompt.
    drop(io::stderr().lock());
    if let Fork::Parent(child_id) = fork::fork().unwrap() {
        parent_thread.join().unwrap();
        fork::waitpid(child_id).unwrap();
        process::exit(0);
    }
    child()
}
