//! The contents of records: released formats, keys, failure text and function names.

use std::fs;
use std::io::ErrorKind;
use std::time::UNIX_EPOCH;

use retry_core::Status;
use serde_json::json;

use crate::process::{StateDirectory, assert_contains, edit_record, read_record};
use crate::support::{ms, secs};

/// Each directory that is named after a commit holds what that commit's worker and `retryctl` wrote.
#[test]
fn records_of_every_release_open_and_resume_in_every_state() {
    for (release, record_count) in [("v1", 5), ("d41d92b", 5), ("e45ebdd", 5), ("837b8e9", 7)] {
        let directory = StateDirectory::from_fixtures(release);
        let entries = directory.list_entries();
        assert_eq!(entries.len(), record_count);
        for entry in entries {
            let record = read_record(&directory.get_record_path_by_id(&entry.id));
            let get_time = |field: &str| UNIX_EPOCH + ms(record[field].as_u64().unwrap());
            assert_eq!(
                json!([entry.key, entry.function, entry.failure, entry.attempts]),
                json!([record["key"], record["function"], record["failure"], record["attempts"]])
            );
            let waiting = Status::Waiting(get_time("updated_ms") + secs(3600));
            let (status, scenario, outcome) = match entry.key.as_str() {
                "running" => (Status::Running, "fixture-slow", "Ok(2)"),
                "waiting" => (waiting, "fixture-slow", "Ok(2)"),
                "generic method" => (waiting, "fixture-generic-method", "Ok(2)"),
                "trait method" => (waiting, "fixture-trait-method", "Ok(2)"),
                "asking" => (Status::Asking, "fixture-parked", "Ok(3)"),
                "told to retry" => (Status::ToldToRetry, "fixture-parked", "Ok(3)"),
                "told to give up" => (Status::ToldToGiveUp, "fixture-parked", "Err(GaveUp)"),
                key => panic!("unexpected fixture {key}"),
            };
            assert_eq!((entry.since, entry.status), (get_time("created_ms"), status));

            let environment = [("WORKER_BODY", "succeed"), ("WORKER_VIRTUAL_TIME", "1")];
            let mut worker = directory.spawn_worker(&[scenario, &entry.key], &environment);
            if status == Status::Asking {
                assert_eq!(worker.wait_until_parked(), entry.id);
                directory.open_inbox().retry(entry.id).unwrap();
            }
            assert_eq!(worker.wait_for_exit().outcome, outcome, "{release} {}", entry.key);
        }
        assert_eq!(directory.list_files().len(), 0);
    }
}

#[test]
fn function_name_from_another_compiler_version_resumes() {
    // Rust 1.85 omits the lifetime argument that later versions print.
    for (scenario, function) in [
        ("fixture-generic-method", "worker::Uploader<u8>::upload<bool>"),
        ("fixture-trait-method", "<worker::Uploader<u8> as worker::Job>::run"),
    ] {
        let directory = StateDirectory::new();
        directory.run_worker(scenario, "crash");
        edit_record(&directory.get_record_path(), |record| record["function"] = function.into());
        directory.run_worker(scenario, "succeed").assert_ended(&[2], "Ok(2)");
    }
}

#[test]
fn decision_to_give_up_is_stored_as_an_answer_that_earlier_releases_obey() {
    let directory = StateDirectory::new();
    directory.spawn_worker(&["permanent-error"], &[]).wait_for_line("ready");
    let record = read_record(&directory.get_record_path());
    let fields = ["version", "state", "question", "answer", "give_up_reason"];
    assert_eq!(
        json!(fields.map(|field| &record[field])),
        json!([1, "asking", "", "give_up", "permanent"])
    );
}

#[test]
fn answer_to_one_function_is_not_consumed_by_another() {
    let directory = StateDirectory::new();
    let id = directory.spawn_worker(&["fixture-parked"], &[]).wait_until_parked();
    directory.open_inbox().give_up(id).unwrap();

    let report = directory.run_worker("fixture-slow", "succeed");
    report.assert_ended(&[], "Err(Store)");
    assert_contains(&report.text, "belongs to `worker::parked`, not to `worker::slow`");
    directory.run_worker("fixture-parked", "succeed").assert_ended(&[], "Err(GaveUp)");
}

#[test]
fn name_option_resumes_the_record_of_a_renamed_function() {
    let directory = StateDirectory::new();
    directory.kill_during_delay(&["fixture-slow"]);
    directory.run_worker("renamed-slow", "succeed").assert_ended(&[2], "Ok(2)");
}

#[test]
fn any_string_is_a_key_and_stays_in_the_directory() {
    let long_key = "é".repeat(10_000);
    let keys = [
        "",
        "../../escape",
        "/absolute",
        "a\\b:c",
        "CON",
        "job",
        "JOB",
        "ключ\n\x1b[2J",
        &long_key,
    ];
    let directory = StateDirectory::new();
    for key in keys {
        directory.kill_during_delay(&["long-delays", key]);
    }
    assert_eq!(directory.list_entries().iter().map(|entry| &entry.key).collect::<Vec<_>>(), keys);
    for key in keys {
        directory.open_inbox().forget(key).unwrap();
    }
    assert_eq!(directory.list_files().len(), 0);
}

#[test]
fn id_cannot_name_a_file_outside_the_directory() {
    let directory = StateDirectory::new();
    for id in ["", "-", "../../../../etc/x-1", "aaaaaaaaaaaaaaaaaaaa-1"] {
        assert_eq!(directory.open_inbox().retry(id).unwrap_err().kind(), ErrorKind::NotFound);
    }
    assert_eq!(directory.list_files().len(), 0);
}

#[test]
fn longest_key_is_stored_and_a_longer_one_is_a_store_error() {
    let directory = StateDirectory::new();
    let run_with_key_length = |length| {
        directory.spawn_worker(&["long-key", length], &[("WORKER_BODY", "crash")]).wait_for_exit()
    };
    let report = run_with_key_length("131073");
    report.assert_gave_up(&[], "StoreError", "Err(Store)");
    assert_contains(&report.text, "131073 bytes, which exceeds the limit of 131072");
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 0);
    assert_eq!(run_with_key_length("131072").attempts, [1]);
    assert_eq!(run_with_key_length("131072").attempts, [2]);
}

#[test]
fn failure_text_is_truncated_and_escaped() {
    let directory = StateDirectory::new();
    let error = format!("\x1b]0;title\x07\u{9b}\u{202e}{}", "x".repeat(20_000));
    let mut worker = directory.spawn_worker(&["attended"], &[("WORKER_ERROR", &error)]);
    let announcement = worker.wait_for_line("failed on attempt");
    let failure = directory.wait_for_question().failure.unwrap();
    assert!(failure.starts_with(r"\u{1b}]0;title\u{7}\u{9b}\u{202e}xxx"), "{failure}");
    assert_eq!(failure.chars().count(), 501);
    assert!(announcement.ends_with(&failure));
}
