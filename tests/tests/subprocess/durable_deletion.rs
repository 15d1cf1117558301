//! Files or a state directory that are deleted under a live call.

use std::fs;
use std::io::ErrorKind;

use retry_core::Status;
use tempfile::NamedTempFile;

use crate::process::{
    BODY_ERROR, RETRYING_STORE, STILL_PARKED, StateDirectory, WAITING_FOR_KEY, assert_contains,
    wait_until_some,
};

const DELETION_ORDERS: [&[&str]; 4] = [&["json"], &["lock"], &["json", "lock"], &["lock", "json"]];

fn delete_files(directory: &StateDirectory, extensions: &[&str]) {
    for extension in extensions {
        for path in directory.list_files_with_extension(extension) {
            fs::remove_file(path).unwrap();
        }
    }
}

/// Removes the directory atomically, because a live call may recreate files in it at any moment.
fn move_directory_away(directory: &StateDirectory) -> StateDirectory {
    let destination = StateDirectory::new();
    fs::rename(directory.path(), destination.path()).unwrap();
    destination
}

#[test]
fn next_write_recreates_the_directory_and_reacquires_the_key() {
    let directory = StateDirectory::new();
    let mut worker = directory.spawn_worker(&["stepped"], &[]);
    worker.wait_for_line("ready");
    fs::remove_dir_all(directory.path()).unwrap();
    worker.send_input();
    worker.wait_for_line("ready");
    assert_eq!(directory.list_entries()[0].attempts, 2);
    directory.spawn_worker(&["short-delays"], &[]).wait_for_line(WAITING_FOR_KEY);
}

#[test]
fn deletion_in_any_order_does_not_reset_the_attempt_limit() {
    for extensions in DELETION_ORDERS {
        let (directory, body_lock) = (StateDirectory::new(), NamedTempFile::new().unwrap());
        let environment = [("WORKER_BODY_LOCK", body_lock.path().to_str().unwrap())];
        let mut first = directory.spawn_worker(&["stepped"], &environment);
        first.wait_for_line("ready");
        delete_files(&directory, extensions);
        first.send_input();
        first.wait_for_line("ready");

        let mut second = directory.spawn_worker(&["stepped"], &environment);
        assert_contains(&second.read_line().unwrap(), WAITING_FOR_KEY);
        assert_eq!(first.kill().attempts, [1, 2]);
        second.wait_for_exit().assert_gave_up(&[3], "Attempts", BODY_ERROR);
    }
}

#[test]
fn parked_calls_survive_deletion_in_any_order() {
    const CALL_COUNT: usize = 300;
    let directory = StateDirectory::new();
    let mut worker = directory.spawn_worker(&["park-many", &CALL_COUNT.to_string()], &[]);
    let ids: Vec<_> = (0..CALL_COUNT).map(|_| worker.wait_until_parked()).collect();
    for extensions in DELETION_ORDERS {
        delete_files(&directory, extensions);
        wait_until_some(|| {
            let questions = directory.open_inbox().questions().unwrap();
            (questions.iter().filter(|entry| entry.is_live).count() == CALL_COUNT).then_some(())
        });
    }
    for id in ids {
        directory.open_inbox().retry(id).unwrap();
    }
    let report = worker.wait_for_exit();
    let results = report.get_values("ended");
    assert_eq!(results.iter().filter(|result| result.starts_with("Ok")).count(), CALL_COUNT);
}

#[test]
fn parked_calls_rewrite_their_questions_in_a_replaced_directory() {
    for (arguments, call_count) in [(["attended", "job 0"], 1), (["park-many", "50"], 50)] {
        let directory = StateDirectory::new();
        let mut worker = directory.spawn_worker(&arguments, &[("WORKER_BODY", "succeed-at-3")]);
        let ids: Vec<_> = (0..call_count).map(|_| worker.wait_until_parked()).collect();
        let _old_directory = move_directory_away(&directory);
        directory.wait_for_entry(|entry| entry.key == "job 0");
        let inbox = directory.open_inbox();
        assert_eq!(inbox.forget("job 0").unwrap_err().kind(), ErrorKind::ResourceBusy);
        for id in ids {
            directory.wait_for_entry(|entry| entry.id == id);
            inbox.retry(id).unwrap();
        }
        let report = worker.wait_for_exit();
        assert!(report.outcome.starts_with("Ok"), "{}", report.text);
        assert!(report.get_values("ended").iter().all(|result| result.starts_with("Ok")));
    }
}

#[test]
fn call_that_lost_its_key_starts_no_attempt_and_keeps_the_other_calls_record() {
    let directory = StateDirectory::new();
    let mut first = directory.spawn_worker(&["stepped"], &[]);
    first.wait_for_line("ready");
    let _old_directory = move_directory_away(&directory);
    let mut second = directory.spawn_worker(&["attended"], &[]);
    let id = second.wait_until_parked();

    first.send_input();
    assert_contains(&first.read_line().unwrap(), RETRYING_STORE);
    second.kill();
    first.wait_for_exit().assert_gave_up(&[1], "StoreError", BODY_ERROR);
    assert_eq!(directory.list_entries()[0].id, id);
}

#[test]
fn parked_call_that_lost_its_key_acts_on_the_other_calls_question() {
    let (directory, other_directory) = (StateDirectory::new(), StateDirectory::new());
    let mut first = directory.spawn_worker(&["attended"], &[]);
    first.wait_until_parked();
    let mut second = other_directory.spawn_worker(&["attended"], &[]);
    let id = second.wait_until_parked();

    // A link to the other call's lock file makes that call the holder here too.
    let record_path = directory.get_record_path();
    let link = other_directory.path().join("link");
    for extension in ["lock", "json"] {
        fs::hard_link(other_directory.get_record_path().with_extension(extension), &link).unwrap();
        fs::rename(&link, record_path.with_extension(extension)).unwrap();
    }
    first.wait_for_line(STILL_PARKED);
    second.kill();
    assert_eq!(first.wait_until_parked(), id);
    assert_eq!(directory.list_entries()[0].status, Status::Asking);
    directory.open_inbox().give_up(id).unwrap();
    first.wait_for_exit().assert_gave_up(&[1, 2], "Declined", BODY_ERROR);
}
