//! The records that remain when a shutdown stops calls that are starting.

use std::fs;

use retry_core::Status;

use crate::process::StateDirectory;

/// Shuts down by `method` after `body_count` bodies. Returns how many bodies ran in total.
fn run_burst(directory: &StateDirectory, call_count: u32, method: &str, body_count: u32) -> usize {
    let arguments = ["burst", &call_count.to_string(), method, &body_count.to_string()];
    let report = directory.spawn_worker(&arguments, &[]).wait_for_exit();
    report.get_values("ran").len()
}

#[test]
fn shutdown_leaves_no_record_of_a_call_that_succeeded_or_did_not_run() {
    for method in ["interrupt", "cancel", "abort", "return"] {
        let directory = StateDirectory::new();
        assert!(run_burst(&directory, 300, method, 50) >= 50, "{method}");
        assert_eq!(directory.list_entries().len(), 0, "{method}");
        assert_eq!(run_burst(&directory, 300, "never", 0), 300, "{method}");
    }
}

#[test]
fn crash_during_a_burst_leaves_few_records_and_few_locks() {
    let directory = StateDirectory::new();
    assert_eq!(run_burst(&directory, 3000, "exit", 500), 500);
    let (record_count, file_count) = (directory.list_entries().len(), directory.list_files().len());
    assert!(record_count <= 100 && file_count <= 250, "{record_count} of {file_count} files");
}

#[test]
fn calls_cancelled_while_waiting_for_a_permit_do_not_run() {
    let directory = StateDirectory::new();
    let body_count = run_burst(&directory, 3000, "cancel", 50);
    assert!(body_count <= 150, "{body_count} bodies ran");
    assert_eq!(directory.list_files().len(), 0);
}

#[test]
fn calls_that_are_not_polled_do_not_block_another_from_starting() {
    let report =
        StateDirectory::new().spawn_worker(&["start-with-idle-calls"], &[]).wait_for_exit();
    assert!(report.get_values("ran").contains(&"0"), "{}", report.text);
}

#[test]
fn attempt_that_never_started_leaves_no_record() {
    let directory = StateDirectory::new();
    directory.run_worker("interrupted", "succeed").assert_ended(&[], "Err(Cancelled)");
    assert_eq!(directory.list_entries().len(), 0);
}

#[test]
fn attempt_that_started_counts_although_its_call_is_dropped() {
    let directory = StateDirectory::new();
    directory.spawn_worker(&["dropped-in-body"], &[]).wait_for_exit();
    assert_eq!(directory.list_entries()[0].status, Status::Running);
    directory.run_worker("short-delays", "succeed").assert_ended(&[2], "Ok(2)");
}

#[test]
fn retry_answer_is_kept_until_the_body_starts() {
    let directory = StateDirectory::new();
    directory.open_inbox().retry(directory.kill_while_parked()).unwrap();
    let record_path = directory.get_record_path();
    let answered_record = fs::read_to_string(&record_path).unwrap();
    directory.run_worker("interrupted", "succeed");
    assert_eq!(fs::read_to_string(&record_path).unwrap(), answered_record);

    // If the write completes within the poll that started it, the body starts before the drop.
    let drop_before_body = || directory.spawn_worker(&["dropped-before-body"], &[]).wait_for_exit();
    let mut report = drop_before_body();
    while report.outcome == "Ok(1)" {
        fs::write(&record_path, &answered_record).unwrap();
        report = drop_before_body();
    }
    assert_eq!(report.outcome, "Ok(0)");
    assert_eq!(fs::read_to_string(&record_path).unwrap(), answered_record);
    directory.run_worker("attended", "succeed").assert_ended(&[3], "Ok(3)");
}

#[test]
fn interrupted_restart_does_not_extend_the_delay() {
    let directory = StateDirectory::new();
    directory.kill_during_delay(&["long-delays"]);
    directory.simulate_downtime(45);
    directory.run_worker("interrupted", "succeed");
    assert_eq!(directory.run_worker("long-delays", "succeed").slept_minutes, [15]);
}

#[test]
fn resumed_call_that_is_interrupted_returns_cancelled() {
    let (waiting, parked) = (StateDirectory::new(), StateDirectory::new());
    waiting.kill_during_delay(&["long-delays"]);
    parked.kill_while_parked();
    for directory in [waiting, parked] {
        let report = directory.spawn_worker(&["interrupted"], &[]).wait_for_exit();
        report.assert_ended(&[], "Err(Cancelled)");
        assert_eq!(directory.list_entries().len(), 1);
    }
}
