//! Resuming a call after a kill or a crash.

use std::io::ErrorKind;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use retry_core::Status;

use crate::process::{
    BODY_ERROR, StateDirectory, WAITING_FOR_KEY, Worker, assert_contains, edit_record,
};

#[test]
fn call_killed_during_a_delay_sleeps_the_remainder_and_keeps_its_attempt_count() {
    for scenario in ["long-delays", "long-delays-async", "delay-list"] {
        let directory = StateDirectory::new();
        directory.kill_during_delay(&[scenario]);
        directory.simulate_downtime(45);
        let report = directory.run_worker(scenario, "succeed-at-3");
        report.assert_ended(&[2, 3], "Ok(3)");
        assert_eq!(report.slept_minutes, [15, 120]);
        assert_eq!(directory.list_files().len(), 0);
    }
}

#[test]
fn crash_counts_as_an_attempt_and_leaves_the_last_outcome_unknown() {
    let directory = StateDirectory::new();
    for attempt in 1..=3 {
        assert_eq!(directory.run_worker("long-delays", "crash").attempts, [attempt]);
    }
    let report = directory.run_worker("long-delays", "succeed");
    report.assert_gave_up(&[], "OutcomeUnknown", "Err(GaveUp)");
    directory.run_worker("long-delays", "succeed").assert_ended(&[1], "Ok(1)");
}

#[test]
fn crash_followed_by_the_time_limit_leaves_the_outcome_unknown() {
    let directory = StateDirectory::new();
    directory.run_worker("long-time-limit", "crash");
    directory.simulate_downtime(301);
    let report = directory.run_worker("long-time-limit", "succeed");
    report.assert_gave_up(&[], "OutcomeUnknown", "Err(GaveUp)");
}

#[test]
fn recorded_failure_under_a_lowered_limit_is_out_of_attempts() {
    let directory = StateDirectory::new();
    directory.kill_during_delay(&["long-delays"]);
    let report = directory.run_worker("single-attempt", "succeed");
    report.assert_gave_up(&[], "Attempts", "Err(GaveUp)");
}

#[test]
fn crash_loop_keeps_its_backoff_until_a_long_attempt() {
    for (downtime_minutes, expected_minutes) in [(0, vec![1]), (10, vec![])] {
        let directory = StateDirectory::new();
        for _ in 0..4 {
            directory.run_worker("forever-infallible", "crash");
        }
        directory.simulate_downtime(downtime_minutes);
        let report = directory.run_worker("forever-infallible", "succeed");
        report.assert_ended(&[5], "Ok(5)");
        assert_eq!(report.slept_minutes, expected_minutes);
    }
}

#[test]
fn attempt_count_saturates() {
    let directory = StateDirectory::new();
    directory.kill_during_delay(&["long-time-limit"]);
    edit_record(&directory.get_record_path(), |record| record["attempts"] = u32::MAX.into());
    let report = directory.run_worker("long-time-limit", "fail");
    assert_eq!((&report.attempts[..2], &*report.outcome), (&[u32::MAX; 2][..], BODY_ERROR));
}

#[test]
fn downtime_counts_toward_max_elapsed() {
    let resume_after = |minutes| {
        let directory = StateDirectory::new();
        directory.kill_during_delay(&["long-time-limit"]);
        directory.simulate_downtime(minutes);
        directory.run_worker("long-time-limit", "fail")
    };
    let report = resume_after(150);
    report.assert_gave_up(&[2, 3, 4], "Elapsed", BODY_ERROR);
    assert_eq!(report.slept_minutes, [60, 60]);
    resume_after(301).assert_gave_up(&[], "Elapsed", "Err(GaveUp)");
}

#[test]
fn downtime_does_not_count_toward_the_default_limit() {
    let directory = StateDirectory::new();
    directory.kill_during_delay(&["default-limit"]);
    directory.simulate_downtime(20);
    let report = directory.run_worker("default-limit", "succeed");
    report.assert_ended(&[2], "Ok(2)");
    assert_eq!(report.slept_minutes, [0; 0]);
}

#[test]
fn wall_clock_change_never_extends_a_delay() {
    for (downtime_minutes, expected_minutes) in [(-100_000, vec![60]), (100_000, vec![])] {
        let directory = StateDirectory::new();
        directory.kill_during_delay(&["long-delays"]);
        directory.simulate_downtime(downtime_minutes);
        let report = directory.run_worker("long-delays", "succeed");
        report.assert_ended(&[2], "Ok(2)");
        assert_eq!(report.slept_minutes, expected_minutes);
    }
}

#[test]
fn cancellation_during_an_attempt_records_its_hint() {
    let directory = StateDirectory::new();
    let report = directory.run_worker("cancelled-with-hint", "fail");
    report.assert_gave_up(&[1], "Cancelled", BODY_ERROR);
    assert_eq!(directory.list_entries()[0].failure.as_deref(), Some("token revoked"));
    let report = directory.run_worker("short-delays", "succeed");
    report.assert_ended(&[2], "Ok(2)");
    assert_eq!(report.slept_minutes, [10]);
}

#[test]
fn permanent_error_is_recorded_before_on_give_up_runs() {
    let directory = StateDirectory::new();
    let mut worker = directory.spawn_worker(&["permanent-error"], &[]);
    worker.wait_for_line("ready");
    worker.kill();
    assert_eq!(directory.list_entries()[0].status, Status::GivingUp);
    let report = directory.run_worker("permanent-error", "succeed");
    report.assert_gave_up(&[], "Permanent", "Err(GaveUp)");
    assert_eq!(directory.list_files().len(), 0);
}

#[test]
fn recorded_decision_ends_a_forever_call_only_if_it_can_return_an_error() {
    let resume_with = |scenario| {
        let directory = StateDirectory::new();
        directory.spawn_worker(&["permanent-error"], &[]).wait_for_line("ready");
        directory.run_worker(scenario, "fail")
    };
    resume_with("forever").assert_ended(&[], "Err(GaveUp)");
    resume_with("permanent-error-infallible").assert_gave_up(&[2], "Permanent", BODY_ERROR);
}

#[test]
fn zero_timeout_ends_the_call_and_leaves_no_record() {
    let directory = StateDirectory::new();
    directory.run_worker("zero-timeout", "succeed").assert_gave_up(&[], "Elapsed", "Err(TimedOut)");
    assert_eq!(directory.list_files().len(), 0);
}

#[test]
fn call_killed_in_its_handler_asks_again_and_the_decision_is_recorded() {
    let directory = StateDirectory::new();
    let mut worker = directory.spawn_worker(&["handler-declines"], &[]);
    worker.wait_for_line("ready");
    assert_eq!(worker.kill().attempts, [1]);

    let mut worker = directory.spawn_worker(&["handler-declines"], &[]);
    worker.wait_for_line("ready");
    worker.send_input();
    worker.wait_for_line("ready");
    worker.kill().assert_gave_up(&[], "Declined", "");

    directory.run_worker("short-delays", "succeed").assert_gave_up(&[], "Declined", "Err(GaveUp)");
}

#[test]
fn handler_is_asked_when_a_crash_exhausts_the_limits() {
    let directory = StateDirectory::new();
    directory.run_worker("handler-retries", "crash");
    let report = directory.run_worker("handler-retries", "succeed");
    assert_eq!(report.text.lines().next(), Some("asked"));
    report.assert_ended(&[2], "Ok(2)");
}

#[test]
fn parked_call_announces_its_question_and_acts_on_the_answer() {
    let directory = StateDirectory::new();
    let mut worker =
        directory.spawn_worker(&["attended-async"], &[("WORKER_BODY", "succeed-at-5")]);
    let first = directory.wait_for_question();
    assert_eq!((&*first.function, &*first.key, first.attempts), ("job", "job", 2));
    assert_eq!(first.failure.as_deref(), Some("token revoked"));
    assert_contains(&worker.wait_for_line("retryctl --dir"), &format!("retry {}", first.id));
    worker.wait_for_line("tick");

    let inbox = directory.open_inbox();
    inbox.retry(&first.id).unwrap();
    let second =
        directory.wait_for_entry(|entry| entry.status == Status::Asking && entry.attempts == 4);
    assert_eq!(inbox.give_up(&first.id).unwrap_err().kind(), ErrorKind::NotFound);
    inbox.retry(&second.id).unwrap();
    worker.wait_for_exit().assert_ended(&[1, 2, 3, 4, 5], "Ok(5)");
    assert_eq!(directory.list_files().len(), 0);
}

#[test]
fn live_call_that_is_told_to_give_up_returns_its_last_error() {
    let directory = StateDirectory::new();
    let mut worker = directory.spawn_worker(&["attended"], &[]);
    directory.open_inbox().give_up(worker.wait_until_parked()).unwrap();
    worker.wait_for_exit().assert_gave_up(&[1, 2], "Declined", BODY_ERROR);
    assert_eq!(directory.list_files().len(), 0);
}

#[test]
fn call_killed_while_parked_parks_on_the_same_question() {
    let directory = StateDirectory::new();
    let id = directory.kill_while_parked();
    let mut worker = directory.spawn_worker(&["attended"], &[]);
    assert_eq!(worker.wait_until_parked(), id);
    assert_eq!(worker.kill().attempts, [0; 0]);
}

#[test]
fn answer_given_during_downtime_takes_effect_at_the_restart() {
    let directory = StateDirectory::new();
    directory.open_inbox().retry(directory.kill_while_parked()).unwrap();
    assert_eq!(directory.open_inbox().questions().unwrap().len(), 0);
    directory.run_worker("attended", "succeed").assert_ended(&[3], "Ok(3)");

    directory.open_inbox().give_up(directory.kill_while_parked()).unwrap();
    directory.run_worker("attended", "succeed").assert_gave_up(&[], "Declined", "Err(GaveUp)");
    assert_eq!(directory.list_files().len(), 0);
}

#[test]
fn call_killed_in_on_give_up_after_an_answer_does_not_run_again() {
    let directory = StateDirectory::new();
    let mut worker = directory.spawn_worker(&["attended-blocking-hook"], &[]);
    directory.open_inbox().give_up(worker.wait_until_parked()).unwrap();
    worker.wait_for_line("ready");
    worker.kill();
    directory.run_worker("attended", "succeed").assert_gave_up(&[], "Declined", "Err(GaveUp)");
}

#[test]
fn cancel_ends_a_parked_call_and_keeps_its_question() {
    let directory = StateDirectory::new();
    for (attempts, outcome) in [(&[1, 2][..], BODY_ERROR), (&[], "Err(GaveUp)")] {
        let mut worker = directory.spawn_worker(&["attended"], &[("WORKER_CANCEL_ON_INPUT", "1")]);
        let id = worker.wait_until_parked();
        worker.send_input();
        worker.wait_for_exit().assert_gave_up(attempts, "Cancelled", outcome);
        assert_eq!((directory.wait_for_question().id, directory.list_files().len()), (id, 1));
    }
}

#[test]
fn exactly_one_of_many_concurrent_answers_is_acknowledged_and_stored() {
    let directory = StateDirectory::new();
    let (id, inbox) = (&directory.kill_while_parked(), &directory.open_inbox());
    let answer = |status| {
        let result =
            if status == Status::ToldToRetry { inbox.retry(id) } else { inbox.give_up(id) };
        result.map(|()| status).map_err(|error| error.kind())
    };
    let statuses = [Status::ToldToRetry, Status::ToldToGiveUp].repeat(4);
    let mut results: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> =
            statuses.iter().map(|&status| scope.spawn(move || answer(status))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    results.retain(|result| *result != Err(ErrorKind::AlreadyExists));
    assert_eq!(results, [Ok(directory.list_entries()[0].status)]);
}

#[test]
fn second_process_waits_for_the_key_and_then_resumes_the_record() {
    let directory = StateDirectory::new();
    let mut first = directory.spawn_worker(&["short-delays"], &[("WORKER_BODY", "hang")]);
    first.wait_for_line("attempt 1");
    let mut second = directory.spawn_worker(&["short-delays"], &[("WORKER_BODY", "succeed")]);
    second.wait_for_line(WAITING_FOR_KEY);
    assert_eq!(directory.open_inbox().forget("job").unwrap_err().kind(), ErrorKind::ResourceBusy);
    first.kill();
    second.wait_for_exit().assert_ended(&[2], "Ok(2)");
}

#[test]
fn max_elapsed_bounds_the_wait_for_a_key() {
    let directory = StateDirectory::new();
    let mut holder = directory.spawn_worker(&["attended"], &[]);
    let id = holder.wait_until_parked();
    let report = directory.spawn_worker(&["short-time-limit"], &[]).wait_for_exit();
    report.assert_gave_up(&[], "Elapsed", "Err(GaveUp)");
    assert_eq!(directory.list_entries()[0].id, id);
}

#[test]
fn two_hundred_kills_leave_no_unreadable_record_and_no_extra_attempt() {
    let (directory, mut rng) = (StateDirectory::new(), SmallRng::seed_from_u64(1));
    let (mut last_attempt, mut kill_count) = (0, 0);
    while kill_count < 200 {
        let mut worker = directory.spawn_worker(&["short-delays"], &[]);
        // Half are killed during start-up, and half between or during their attempts.
        if rng.random() {
            worker.read_line();
        }
        thread::sleep(Duration::from_micros(rng.random_range(0..8_000)));
        let report = worker.kill();
        kill_count += u32::from(report.outcome.is_empty());
        for attempt in report.attempts {
            assert!((last_attempt + 1..=40).contains(&attempt), "{attempt} after {last_attempt}");
            last_attempt = attempt;
        }
        match directory.list_entries().first() {
            Some(entry) => assert!((last_attempt..=40).contains(&entry.attempts), "{entry:?}"),
            // The call has given up or has not started, so the next process starts a new one.
            None => last_attempt = 0,
        }
    }
    directory.run_worker("short-delays", "succeed");
    assert_eq!(directory.list_files().len(), 0);
}

#[test]
fn stored_state_does_not_grow_with_the_failure_count() {
    let measure_state = |failure_count| {
        let directory = StateDirectory::new();
        directory.spawn_worker(&["many-failures", failure_count], &[]).wait_for_exit();
        let mut record = fs::read_to_string(directory.get_record_path()).unwrap();
        // Only the numeric fields may increase the size of the record.
        record.retain(|character| !character.is_ascii_digit());
        (directory.list_files().len(), record.len())
    };
    assert_eq!(measure_state("500"), measure_state("1"));
}

#[test]
fn start_up_example_calls_each_pending_key_again() {
    let (directory, input_directory) = (StateDirectory::new(), tempfile::tempdir().unwrap());
    let spawn_example = |paths: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_resume-pending-under-test"));
        command.args(paths).env("RETRY_STATE_DIR", directory.path()).current_dir(&input_directory);
        Worker::spawn(command)
    };
    let first_run = spawn_example(&["a", "b"]);
    for key in ["import a", "import b"] {
        directory.wait_for_entry(|entry| entry.key == key && entry.failure.is_some());
    }
    assert_eq!(spawn_example(&[]).wait_for_exit().text, "", "live calls are not called again");
    first_run.kill();

    fs::write(input_directory.path().join("a"), "1\n").unwrap();
    fs::write(input_directory.path().join("b"), "1\n2\n").unwrap();
    let report = spawn_example(&[]).wait_for_exit();
    let mut imports = report.get_values("imported");
    imports.sort();
    assert_eq!(imports, [r#""a": 1 lines"#, r#""b": 2 lines"#]);
    assert_eq!(directory.list_files().len(), 0);
}
