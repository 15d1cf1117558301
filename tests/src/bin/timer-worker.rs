//! Timer scenarios that need a process of their own. `timer-worker SCENARIO` exits with status 0 if
//! the scenario's assertions hold.

use std::pin::{Pin, pin};
use std::task::{Context, Waker};
use std::time::{Duration, Instant};
use std::{env, future, io, thread};

use retry_core::{Cancel, retry};

const DELAY: Duration = Duration::from_millis(20);

#[retry(constant(delay, max_attempts = 2), attempt = attempt)]
async fn fail_twice(delay: Duration) -> Result<(), u32> {
    Err(attempt)
}

#[retry(max_attempts = 1, timeout = DELAY)]
async fn hang_until_timeout() -> io::Result<()> {
    future::pending().await
}

fn poll_once(future: Pin<&mut impl Future>) {
    assert!(future.poll(&mut Context::from_waker(Waker::noop())).is_pending());
}

fn assert_delay_and_timeout_expire() {
    let start = Instant::now();
    assert_eq!(pollster::block_on(fail_twice(DELAY)), Err(2));
    assert!(start.elapsed() >= DELAY);

    let start = Instant::now();
    let error = pollster::block_on(hang_until_timeout()).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::TimedOut);
    assert!(start.elapsed() >= DELAY);
}

fn sleep_without_timer_thread() {
    #[retry(constant(1h, max_attempts = 2), cancel = cancel, attempt = attempt)]
    async fn sleep_until_cancelled(cancel: &Cancel) -> Result<(), u32> {
        Err(attempt)
    }
    assert!(thread::Builder::new().spawn(|| ()).is_err(), "expected thread creation to fail");
    assert_delay_and_timeout_expire();

    // A long delay blocks neither another future on the same thread nor cancellation.
    let cancel = Cancel::new();
    let cancel_after_delay = async {
        assert_eq!(fail_twice(DELAY).await, Err(2));
        cancel.cancel();
    };
    let joined = async { tokio::join!(sleep_until_cancelled(&cancel), cancel_after_delay) };
    assert_eq!(pollster::block_on(joined).0, Err(1));
}

fn sleep_on_runtime_without_timers() {
    // A caught panic would still run the hook.
    std::panic::set_hook(Box::new(|info| {
        eprintln!("{info}");
        std::process::exit(1);
    }));
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    assert_eq!(runtime.block_on(fail_twice(DELAY)), Err(2));
    assert_eq!(runtime.block_on(runtime.spawn(fail_twice(DELAY))).unwrap(), Err(2));
    let result = runtime.block_on(runtime.spawn(hang_until_timeout())).unwrap();
    assert_eq!(result.unwrap_err().kind(), io::ErrorKind::TimedOut);
}

#[cfg(unix)]
mod forked {
    use std::io::{Read, Write};
    use std::os::unix::net::UnixStream;
    use std::sync::Barrier;

    use retry_core::testing::VirtualTime;

    use super::*;

    const CHILD_TIMEOUT: Duration = Duration::from_secs(30);

    /// Runs `scenario` in a forked child, and panics unless it returns.
    fn run_in_child(scenario: impl FnOnce()) {
        let (mut reader, mut writer) = UnixStream::pair().unwrap();
        let fork::Fork::Parent(child_id) = fork::fork().unwrap() else {
            // The test kills only the parent, so a deadlocked child must end itself.
            thread::spawn(|| {
                thread::sleep(CHILD_TIMEOUT);
                std::process::abort();
            });
            scenario();
            writer.write_all(b"0").unwrap();
            std::process::exit(0);
        };
        drop(writer);
        reader.read_exact(&mut [0]).expect("the scenario failed in the child process");
        fork::waitpid(child_id).unwrap();
    }

    pub fn sleep_in_child_and_grandchild() {
        assert_delay_and_timeout_expire();
        run_in_child(|| {
            assert_delay_and_timeout_expire();
            run_in_child(assert_delay_and_timeout_expire);
        });
        assert_delay_and_timeout_expire();
    }

    pub fn resume_inherited_delay() {
        let mut call = Box::pin(fail_twice(10 * DELAY));
        let mut dropped_call = Box::pin(fail_twice(Duration::MAX));
        poll_once(call.as_mut());
        poll_once(dropped_call.as_mut());
        run_in_child(|| {
            drop(dropped_call);
            assert_eq!(pollster::block_on(call), Err(2));
        });
    }

    /// Some of these forks copy the timer queue while another thread holds its lock.
    pub fn fork_during_timer_updates() {
        assert_delay_and_timeout_expire();
        // std holds global locks while a thread starts, so the forks wait for it to be running.
        static THREAD_STARTED: Barrier = Barrier::new(2);
        thread::spawn(|| {
            THREAD_STARTED.wait();
            loop {
                poll_once(pin!(fail_twice(Duration::MAX)));
            }
        });
        THREAD_STARTED.wait();
        for _ in 0..50 {
            run_in_child(|| assert_eq!(pollster::block_on(fail_twice(DELAY / 20)), Err(2)));
        }
    }

    /// A virtual sleep uses a real timer to detect that an earlier one is no longer polled.
    pub fn use_virtual_time_in_child() {
        assert_delay_and_timeout_expire();
        run_in_child(|| {
            let time = VirtualTime::start();
            let mut suspended_call = pin!(fail_twice(DELAY));
            poll_once(suspended_call.as_mut());
            assert_eq!(pollster::block_on(fail_twice(5 * DELAY)), Err(2));
            assert_eq!(time.elapsed(), 5 * DELAY);
        });
    }

    pub fn sleep_in_durable_call_in_child() {
        #[retry(constant(DELAY, max_attempts = 2), durable = "job", attempt = attempt)]
        async fn fail_once_durably() -> Option<u32> {
            (attempt == 2).then_some(attempt)
        }
        assert_delay_and_timeout_expire();
        run_in_child(|| assert_eq!(pollster::block_on(fail_once_durably()), Some(2)));
    }
}

fn main() {
    match env::args().nth(1).expect("usage: timer-worker SCENARIO").as_str() {
        "no-timer-thread" => sleep_without_timer_thread(),
        "no-tokio-timers" => sleep_on_runtime_without_timers(),
        #[cfg(unix)]
        "fork-twice" => forked::sleep_in_child_and_grandchild(),
        #[cfg(unix)]
        "fork-during-delay" => forked::resume_inherited_delay(),
        #[cfg(unix)]
        "fork-during-updates" => forked::fork_during_timer_updates(),
        #[cfg(unix)]
        "fork-virtual-time" => forked::use_virtual_time_in_child(),
        #[cfg(unix)]
        "fork-durable" => forked::sleep_in_durable_call_in_child(),
        scenario => panic!("unknown scenario {scenario:?}"),
    }
}
