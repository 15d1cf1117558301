//! Async delays in a forked child, and without the timer thread or tokio's timers.

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

const TEST_TIMEOUT: Duration = Duration::from_secs(60);

#[track_caller]
fn assert_scenario_passes(scenario: &str, environment: &[(&str, &str)]) {
    let state_directory = tempfile::tempdir().unwrap();
    let mut worker = Command::new(env!("CARGO_BIN_EXE_timer-worker"))
        .arg(scenario)
        .env("RETRY_STATE_DIR", state_directory.path().join("state"))
        .envs(environment.iter().copied())
        .spawn()
        .unwrap();
    let start = Instant::now();
    while worker.try_wait().unwrap().is_none() && start.elapsed() < TEST_TIMEOUT {
        thread::sleep(Duration::from_millis(5));
    }
    worker.kill().unwrap();
    let status = worker.wait().unwrap();
    assert!(status.success(), "{scenario} ended with {status} after {:?}", start.elapsed());
}

#[cfg(target_pointer_width = "64")]
#[test]
fn delay_timeout_and_cancel_work_if_the_timer_thread_cannot_be_spawned() {
    let unallocatable_stack_size = (1_u64 << 60).to_string();
    assert_scenario_passes("no-timer-thread", &[("RUST_MIN_STACK", &unallocatable_stack_size)]);
}

#[test]
fn tokio_runtime_without_timers_does_not_run_the_panic_hook() {
    assert_scenario_passes("no-tokio-timers", &[]);
}

#[cfg(unix)]
mod forked_child {
    use super::assert_scenario_passes;

    #[test]
    fn delay_and_timeout_expire_after_the_parent_has_slept() {
        assert_scenario_passes("fork-twice", &[]);
    }

    #[test]
    fn delay_started_in_the_parent_expires() {
        assert_scenario_passes("fork-during-delay", &[]);
    }

    #[test]
    fn inherited_timer_lock_does_not_deadlock() {
        assert_scenario_passes("fork-during-updates", &[]);
    }

    #[test]
    fn virtual_time_advances() {
        assert_scenario_passes("fork-virtual-time", &[]);
    }

    #[test]
    fn durable_call_retries() {
        assert_scenario_passes("fork-durable", &[]);
    }
}
