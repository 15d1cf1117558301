//! Calls in a forked child process.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use retry_core::Status;
use tempfile::TempDir;

use crate::process::{StateDirectory, TEST_TIMEOUT, WAITING_FOR_KEY, Worker};

/// A FIFO. The worker forks when it has been opened for writing and closed.
struct ForkTrigger(TempDir);

impl ForkTrigger {
    fn attach(command: &mut Command) -> Self {
        let trigger = Self(TempDir::new().unwrap());
        assert!(Command::new("mkfifo").arg(trigger.get_path()).status().unwrap().success());
        command.env("WORKER_FORK_WHEN", trigger.get_path());
        trigger
    }

    fn get_path(&self) -> PathBuf {
        self.0.path().join("fork")
    }

    fn fork(self) {
        fs::write(self.get_path(), "").unwrap();
    }
}

fn fork_when_parked(directory: &StateDirectory, arguments: &[&str]) -> Worker {
    let mut command = directory.create_command(arguments, &[("WORKER_BODY", "succeed-at-3")]);
    let trigger = ForkTrigger::attach(&mut command);
    let mut worker = Worker::spawn(command);
    worker.wait_until_parked();
    trigger.fork();
    worker
}

fn answer_retry(directory: &StateDirectory, key: &str) {
    let entry =
        directory.wait_for_entry(|entry| entry.key == key && entry.status == Status::Asking);
    directory.open_inbox().retry(entry.id).unwrap();
}

#[test]
fn child_receives_its_answer() {
    for scenario in ["fork-attended", "fork-attended-async"] {
        let directory = StateDirectory::new();
        let mut worker = fork_when_parked(&directory, &[scenario, "job 3"]);
        worker.wait_until_parked();
        answer_retry(&directory, "job 3");
        assert_eq!(worker.wait_for_line("outcome"), "outcome Ok(3)");
        answer_retry(&directory, "parent");
        worker.wait_for_exit();
        assert_eq!(directory.list_files().len(), 0);
    }
}

/// A fork that copied the stderr lock while it is held would block all output of the child.
#[test]
fn io_threads_do_not_take_the_stderr_lock() {
    let directory = StateDirectory::new();
    let id = directory.spawn_worker(&["attended-holding-stderr"], &[]).wait_until_parked();
    assert_eq!(id, directory.wait_for_question().id);
}

#[test]
fn child_waits_for_a_key_that_its_parent_holds() {
    let directory = StateDirectory::new();
    let mut worker = fork_when_parked(&directory, &["fork-attended", "parent"]);
    worker.wait_for_line(WAITING_FOR_KEY);
    answer_retry(&directory, "parent");
    worker.wait_until_parked();
    answer_retry(&directory, "parent");
    worker.wait_for_exit().assert_ended(&[1, 2, 3, 1, 2, 3], "Ok(3)");
}

#[test]
fn child_does_not_wait_for_a_terminal_that_its_parent_uses() {
    let directory = StateDirectory::new();
    let mut command = directory.create_command(&["fork-ask"], &[]);
    let trigger = ForkTrigger::attach(&mut command);
    let timeout_ms = Some(TEST_TIMEOUT.as_millis() as u64);
    let mut terminal = rexpect::session::spawn_command(command, timeout_ms).unwrap();
    terminal.exp_string("Retry? [y/n] ").unwrap();
    trigger.fork();
    terminal.exp_string("the parent process").unwrap();
    terminal.send_line("n").unwrap();
    terminal.exp_eof().unwrap();
}

#[test]
fn forked_processes_draw_different_jitter() {
    let report = StateDirectory::new().spawn_worker(&["fork-jitter"], &[]).wait_for_exit();
    let schedules: Vec<_> = report.text.lines().collect();
    assert!(schedules.len() == 2 && schedules[0] != schedules[1], "{schedules:?}");
}

#[test]
fn child_sleeps_on_its_own_tokio_runtime() {
    let report = StateDirectory::new().spawn_worker(&["fork-tokio"], &[]).wait_for_exit();
    assert_eq!(report.text, "Some(2)\nSome(2)\n");
}
