//! `VirtualTime::everywhere` affects the threads of every test, so its tests are a separate binary.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use retry_core::testing::VirtualTime;
use retry_core::{Cancel, retry};

fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

#[retry(constant(1h, max_attempts = 2))]
fn sleep_one_hour() -> Option<()> {
    None
}

#[test]
fn tasks_on_several_threads_sleep_concurrently() {
    #[retry(constant(10s), max_elapsed = 35s, attempt = attempt)]
    async fn fail_always() -> Result<(), u32> {
        tokio::task::yield_now().await;
        Err(attempt)
    }
    let time = VirtualTime::everywhere();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    // Spawned from a task, so that a worker thread is running before the first call starts.
    let calls = async {
        futures_util::future::try_join_all([(); 4].map(|()| tokio::spawn(fail_always()))).await
    };
    assert_eq!(runtime.block_on(runtime.spawn(calls)).unwrap().unwrap(), [Err(4); 4]);
    assert_eq!((time.sleeps(), time.elapsed()), (vec![secs(10); 12], secs(30)));
}

#[test]
fn blocking_sleeps_overlap() {
    #[retry(constant(secs(delay_secs), max_attempts = 3), keep(times))]
    fn record_attempt_times(
        time: &VirtualTime,
        delay_secs: u64,
        times: &mut Vec<u64>,
    ) -> Option<()> {
        times.push(time.elapsed().as_secs());
        None
    }
    let (time, barrier) = (&VirtualTime::everywhere(), &Barrier::new(3));
    let times = thread::scope(|scope| {
        let threads = [10, 7, 10].map(|delay_secs| {
            scope.spawn(move || {
                let mut times = Vec::new();
                barrier.wait();
                record_attempt_times(time, delay_secs, &mut times);
                times
            })
        });
        threads.map(|thread| thread.join().unwrap())
    });
    assert_eq!(times, [[0, 10, 20], [0, 7, 14], [0, 10, 20]]);
}

#[test]
fn cancelled_blocking_sleep_does_not_advance_the_clock() {
    #[retry(constant(1d, max_attempts = 2), cancel = cancel)]
    fn sleep_one_day(cancel: &Cancel) -> Option<()> {
        None
    }
    let (time, cancel) = (VirtualTime::everywhere(), Cancel::new());
    thread::scope(|scope| {
        scope.spawn(|| sleep_one_day(&cancel));
        while time.sleeps().is_empty() {
            thread::yield_now();
        }
        cancel.cancel();
    });
    assert_eq!((time.sleeps(), time.elapsed()), (vec![secs(86_400)], Duration::ZERO));
}

#[test]
fn blocking_call_does_not_deadlock_with_a_sleep_in_the_same_task() {
    #[retry(constant(2h, max_attempts = 2))]
    async fn sleep_two_hours() -> Option<()> {
        None
    }
    let time = VirtualTime::everywhere();
    pollster::block_on(async { tokio::join!(sleep_two_hours(), async { sleep_one_hour() }) });
    assert_eq!(time.elapsed(), secs(7200));
}

#[test]
fn thread_local_guard_takes_precedence() {
    let everywhere = VirtualTime::everywhere();
    let local = thread::spawn(|| {
        let local = VirtualTime::start();
        sleep_one_hour();
        local.sleeps()
    });
    assert_eq!((local.join().unwrap(), everywhere.sleeps()), (vec![secs(3600)], vec![]));
}

#[test]
fn newest_global_guard_is_active() {
    let outer = VirtualTime::everywhere();
    let inner = VirtualTime::everywhere();
    thread::spawn(sleep_one_hour).join().unwrap();
    assert_eq!((outer.elapsed(), inner.elapsed()), (Duration::ZERO, secs(3600)));
    drop(inner);
    thread::spawn(sleep_one_hour).join().unwrap();
    assert_eq!(outer.elapsed(), secs(3600));
}

#[test]
fn global_guards_on_different_threads_are_mutually_exclusive() {
    let test = || {
        let time = VirtualTime::everywhere();
        thread::spawn(sleep_one_hour).join().unwrap();
        time.sleeps()
    };
    for thread in [thread::spawn(test), thread::spawn(test)] {
        assert_eq!(thread.join().unwrap(), [secs(3600)]);
    }
}
