//! Many async calls in one process, and their effect on its executor.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::thread;

use crate::process::{StateDirectory, WAITING_FOR_KEY, Worker};
use crate::support::ms;

fn wait_until_all_parked(worker: &mut Worker, call_count: usize) {
    for _ in 0..call_count {
        worker.wait_until_parked();
    }
}

fn parse_ok_value(outcome: &str) -> u32 {
    outcome.strip_prefix("Ok(").and_then(|rest| rest.strip_suffix(')')).unwrap().parse().unwrap()
}

#[cfg(unix)]
#[test]
fn two_thousand_calls_park_with_256_descriptors_and_each_receives_its_own_answer() {
    let directory = StateDirectory::new();
    let mut worker = directory.spawn_worker_after("ulimit -n 256", &["park-many", "2000"], &[]);
    wait_until_all_parked(&mut worker, 2_000);
    let questions = directory.open_inbox().questions().unwrap();
    assert_eq!(questions.len(), 2_000);
    for question in questions.iter().step_by(199) {
        directory.open_inbox().retry(&question.id).unwrap();
        let job_number = question.key.strip_prefix("job ").unwrap();
        assert_eq!(worker.wait_for_line("ended"), format!("ended Ok({job_number})"));
    }
}

#[test]
fn every_key_is_held_until_its_process_dies_and_then_passes_to_a_waiting_call() {
    let directory = StateDirectory::new();
    let inbox = directory.open_inbox();
    let mut first = directory.spawn_worker(&["park-many", "200"], &[]);
    wait_until_all_parked(&mut first, 200);
    assert_eq!(directory.list_entries().iter().filter(|entry| entry.is_live).count(), 200);
    assert_eq!(inbox.forget("job 199").unwrap_err().kind(), ErrorKind::ResourceBusy);

    let mut second = directory.spawn_worker(&["park-many", "199"], &[]);
    second.wait_for_lines(WAITING_FOR_KEY, 199);
    first.kill();
    wait_until_all_parked(&mut second, 199);
    inbox.forget("job 199").unwrap();
    for question in inbox.questions().unwrap() {
        inbox.retry(question.id).unwrap();
    }
    let report = second.wait_for_exit();
    let results = report.get_values("ended");
    assert_eq!(results.iter().filter(|result| result.starts_with("Ok")).count(), 199);
    assert_eq!(directory.list_files().len(), 0);
}

#[test]
fn first_call_of_a_process_removes_only_stale_files() {
    let directory = StateDirectory::new();
    let mut live_worker = directory.spawn_worker(&["attended", "live"], &[]);
    live_worker.wait_until_parked();
    wait_until_all_parked(&mut directory.spawn_worker(&["park-many", "100"], &[]), 100);
    for extension in ["edit", "draft"] {
        fs::write(directory.path().join("0".repeat(20)).with_extension(extension), "").unwrap();
    }
    fs::write(directory.path().join("notes.lock"), "unrelated").unwrap();
    directory.run_worker("short-delays", "succeed");
    assert_eq!(directory.list_files_with_extension("lock").len(), 2);
    assert_eq!(directory.list_files().len(), 2 + 101);
    assert_eq!(directory.open_inbox().forget("live").unwrap_err().kind(), ErrorKind::ResourceBusy);
}

#[test]
fn two_calls_joined_in_one_task_hold_their_key_one_after_the_other() {
    let directory = StateDirectory::new();
    let mut worker = directory.spawn_worker(&["one-key-twice"], &[]);
    for _ in 0..2 {
        directory.open_inbox().give_up(worker.wait_until_parked()).unwrap();
    }
    assert_eq!(worker.wait_for_exit().attempts, [1, 2, 1, 2]);
}

#[test]
fn releasing_a_key_does_not_wake_all_waiting_calls() {
    let report = StateDirectory::new().spawn_worker(&["one-key-many", "500"], &[]).wait_for_exit();
    let poll_count = parse_ok_value(&report.outcome);
    assert!(poll_count < 500 * 30, "{poll_count} polls");
}

#[cfg(unix)]
#[test]
fn calls_that_are_not_polled_do_not_starve_one_that_is() {
    let (directory, other_directory) = (StateDirectory::new(), StateDirectory::new());
    let mut worker = directory.spawn_worker(&["park-with-idle-calls"], &[]);
    wait_until_all_parked(&mut worker, 4);
    // The sleeps in this test only give a starvation bug time to take effect.
    thread::sleep(ms(300));
    worker.send_input();
    let id = worker.wait_until_parked();
    thread::sleep(ms(500));
    // A write through a link in another directory is not reported to this directory's watcher.
    let link = other_directory.path().join("link");
    fs::hard_link(directory.get_record_path_by_id(&id), &link).unwrap();
    let record = fs::read_to_string(&link).unwrap();
    let answered_record = record.replace(r#""answer": null"#, r#""answer": "retry""#);
    thread::sleep(ms(300));
    File::options().write(true).open(link).unwrap().write_all(answered_record.as_bytes()).unwrap();
    assert_eq!(worker.wait_for_line("outcome"), "outcome Ok(5)");
}

#[test]
fn call_dropped_during_a_write_releases_its_key_and_writes_nothing_later() {
    let directory = StateDirectory::new();
    let report = directory.spawn_worker(&["dropped-at-each-poll"], &[]).wait_for_exit();
    assert!(parse_ok_value(&report.outcome) > 0, "no call left a record");
    assert!(!report.text.contains(WAITING_FOR_KEY), "{}", report.text);
    assert_eq!(directory.list_files().len(), 0);
}

#[test]
fn paused_clock_does_not_advance_during_file_io() {
    let report = StateDirectory::new().spawn_worker(&["paused-clock"], &[]).wait_for_exit();
    assert_eq!(report.outcome, "Ok(50)");
}

#[test]
fn executor_runs_while_a_write_is_blocked() {
    let directory = StateDirectory::new();
    directory.kill_during_delay(&["long-delays"]);
    let write_lock = File::create(directory.get_record_path().with_extension("edit")).unwrap();
    write_lock.lock().unwrap();
    let mut worker = directory.spawn_worker(&["attended-async"], &[]);
    assert_eq!(worker.read_line().unwrap(), "tick");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "requires strace, which .ci/run installs"]
fn each_directory_change_is_flushed_and_the_executor_does_no_file_io() {
    let (parent, trace_file) = (StateDirectory::new(), tempfile::NamedTempFile::new().unwrap());
    let directory = parent.path().join("new");
    let mut strace = std::process::Command::new("strace");
    strace.args(["-fyqq", "-e", "trace=%file,fsync", "-o"]).arg(trace_file.path());
    strace.args([crate::process::WORKER, "attended-async"]);
    strace.env("RETRY_STATE_DIR", &directory).env("WORKER_BODY", "succeed");
    assert!(strace.output().expect("this test requires strace").status.success());

    let trace = fs::read_to_string(trace_file).unwrap();
    let executor_prefix = format!("{} ", trace.split(' ').next().unwrap());
    let syscalls: Vec<_> =
        trace.lines().filter(|line| line.contains(parent.path().to_str().unwrap())).collect();
    assert!(!syscalls.iter().any(|line| line.starts_with(&executor_prefix)), "{trace}");
    for (syscall, file_name, flushed_directory) in [
        ("mkdir", "new", parent.path()),
        ("rename", ".json", &directory),
        ("unlink", ".json", &directory),
    ] {
        let is_change = |line: &str| line.contains(syscall) && line.contains(file_name);
        let mut later_syscalls = syscalls.iter().skip_while(|line| !is_change(line));
        let next_fsync = later_syscalls.find(|line| line.contains("fsync"));
        let expected_argument = format!("<{}>", flushed_directory.display());
        assert!(next_fsync.is_some_and(|line| line.contains(&expected_argument)), "{trace}");
    }
}
