//! Store errors. No body may run unless the call holds its key lock and the attempt is recorded.

use std::fs::{self, File};

use retry_core::Status;

use crate::process::{
    BODY_ERROR, RETRYING_STORE, STILL_PARKED, StateDirectory, Worker, assert_contains,
    wait_until_some,
};

#[test]
fn damaged_or_newer_record_ends_the_call_and_is_left_intact() {
    for (contents, cause) in [
        ("{\"version\": 1, \"ke", "damaged"),
        ("", "damaged"),
        ("{\"version\": 2}", "newer version"),
    ] {
        let directory = StateDirectory::new();
        directory.kill_during_delay(&["long-delays"]);
        let record_path = directory.get_record_path();
        directory.kill_during_delay(&["long-delays", "other"]);
        fs::write(&record_path, contents).unwrap();
        fs::write(directory.path().join("notes.json"), "not a record").unwrap();

        let entries = directory.open_inbox().entries().unwrap();
        let [Err(error), Ok(_)] = &entries[..] else { panic!("{entries:?}") };
        let report = directory.run_worker("attended", "succeed");
        report.assert_gave_up(&[], "StoreError", "Err(Store)");
        for message in [&error.to_string(), &report.text] {
            assert_contains(message, record_path.to_str().unwrap());
            assert_contains(message, cause);
        }
        for scenario in ["long-delays-async", "forever", "forever-block"] {
            directory.run_worker(scenario, "succeed").assert_ended(&[], "Err(Store)");
        }
        assert_eq!(fs::read_to_string(&record_path).unwrap(), contents);

        directory.open_inbox().forget("job").unwrap();
        directory.run_worker("attended", "succeed").assert_ended(&[1], "Ok(1)");
    }
}

#[cfg(unix)]
#[test]
fn oversized_record_is_rejected_without_being_read() {
    let directory = StateDirectory::new();
    directory.kill_during_delay(&["long-delays"]);
    let record_path = directory.get_record_path();
    File::options().write(true).open(&record_path).unwrap().set_len(1 << 30).unwrap();
    let report =
        directory.spawn_worker_after("ulimit -v 524288", &["attended"], &[]).wait_for_exit();
    report.assert_gave_up(&[], "StoreError", "Err(Store)");
    assert_contains(&report.text, &format!("{}: the record exceeds", record_path.display()));
}

#[test]
fn record_damaged_during_an_attempt_ends_the_call_with_its_last_error() {
    let directory = StateDirectory::new();
    let mut worker = directory.spawn_worker(&["stepped"], &[]);
    worker.wait_for_line("ready");
    fs::write(directory.get_record_path(), "{").unwrap();
    worker.wait_for_exit().assert_gave_up(&[1], "StoreError", BODY_ERROR);
    assert_eq!(fs::read(directory.get_record_path()).unwrap(), b"{");
}

#[test]
fn parked_call_waits_until_its_damaged_record_is_deleted() {
    let directory = StateDirectory::new();
    let mut worker = directory.spawn_worker(&["attended"], &[("WORKER_BODY", "succeed-at-3")]);
    let id = worker.wait_until_parked();
    let record_path = directory.get_record_path();
    fs::write(&record_path, "{").unwrap();
    worker.wait_for_line(STILL_PARKED);
    assert_eq!(fs::read(&record_path).unwrap(), b"{");

    fs::remove_file(record_path).unwrap();
    assert_eq!(directory.wait_for_question().id, id);
    directory.open_inbox().retry(id).unwrap();
    worker.wait_for_exit().assert_ended(&[1, 2, 3], "Ok(3)");
}

#[test]
fn call_that_cannot_return_an_error_waits_until_its_damaged_record_is_forgotten() {
    let directory = StateDirectory::new();
    directory.kill_during_delay(&["long-delays"]);
    fs::write(directory.get_record_path(), "{").unwrap();
    let mut worker = directory.spawn_worker(&["forever-infallible"], &[("WORKER_BODY", "succeed")]);
    worker.wait_for_line(RETRYING_STORE);
    // The call holds its key lock briefly each time it retries `open`.
    wait_until_some(|| directory.open_inbox().forget("job").ok());
    worker.wait_for_exit().assert_ended(&[1], "Ok(1)");
}

/// Spawns a worker whose state directory cannot be created while the file `obstacle` exists.
fn spawn_obstructed_worker(
    directory: &StateDirectory,
    scenario: &str,
    environment: &[(&str, &str)],
) -> Worker {
    fs::write(directory.path().join("obstacle"), "").unwrap();
    let mut command = directory.create_command(&[scenario], environment);
    command.env("RETRY_STATE_DIR", directory.path().join("obstacle/state"));
    Worker::spawn(command)
}

#[test]
fn call_starts_once_a_transient_error_ends() {
    for scenario in ["long-delays", "long-delays-async"] {
        let directory = StateDirectory::new();
        let mut worker =
            spawn_obstructed_worker(&directory, scenario, &[("WORKER_BODY", "succeed")]);
        assert_contains(&worker.read_line().unwrap(), RETRYING_STORE);
        fs::remove_file(directory.path().join("obstacle")).unwrap();
        worker.wait_for_exit().assert_ended(&[1], "Ok(1)");
    }
}

#[test]
fn max_elapsed_bounds_store_retries() {
    let directory = StateDirectory::new();
    let report = spawn_obstructed_worker(&directory, "short-time-limit", &[]).wait_for_exit();
    report.assert_gave_up(&[], "StoreError", "Err(Store)");
    assert_contains(&report.text, "obstacle");
}

#[test]
fn cancellation_ends_store_retries() {
    let directory = StateDirectory::new();
    let environment = [("WORKER_CANCEL_ON_INPUT", "1")];
    let mut worker = spawn_obstructed_worker(&directory, "short-delays", &environment);
    worker.wait_for_line(RETRYING_STORE);
    worker.send_input();
    worker.wait_for_exit().assert_gave_up(&[], "Cancelled", "Err(GaveUp)");
}

#[test]
#[ignore = "takes 30 s"]
fn store_retries_end_after_thirty_seconds() {
    let (directory, start) = (StateDirectory::new(), std::time::Instant::now());
    let report = spawn_obstructed_worker(&directory, "long-delays", &[]).wait_for_exit();
    report.assert_gave_up(&[], "StoreError", "Err(Store)");
    assert!(start.elapsed().as_secs() >= 30);
}

#[test]
fn stuck_writer_delays_the_next_attempt() {
    let directory = StateDirectory::new();
    let mut worker = directory.spawn_worker(&["stepped"], &[("WORKER_BODY", "succeed-at-2")]);
    worker.wait_for_line("ready");
    let write_lock = File::create(directory.get_record_path().with_extension("edit")).unwrap();
    write_lock.lock().unwrap();
    worker.send_input();
    assert_contains(&worker.read_line().unwrap(), "waiting for the write lock");
    assert_eq!(directory.list_entries()[0].status, Status::Running);
    drop(write_lock);
    worker.wait_for_exit().assert_ended(&[1, 2], "Ok(2)");
}

#[test]
fn call_that_reenters_its_own_key_gets_a_store_error() {
    let directory = StateDirectory::new();
    let report = directory.run_worker("reentrant-body", "succeed");
    report.assert_ended(&[], "Err(Store)");
    assert_eq!(report.give_up_reasons, ["StoreError", "Attempts"]);

    let report = directory.spawn_worker(&["reentrant-async"], &[]).wait_for_exit();
    report.assert_gave_up(&[], "Attempts", "Err(Store)");

    for scenario in ["reentrant-hook", "reentrant-async-hook"] {
        directory.run_worker(scenario, "fail").assert_gave_up(&[1], "StoreError", BODY_ERROR);
    }
    directory.run_worker("key-in-fallback", "fail").assert_gave_up(&[1, 1], "Attempts", BODY_ERROR);
    assert_eq!(directory.list_files().len(), 0);
}

/// Faults that are injected by lowering a running worker's resource limits.
#[cfg(target_os = "linux")]
mod resource_limits {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
    use tempfile::NamedTempFile;

    use super::*;
    use crate::process::WAITING_FOR_KEY;

    /// With a file size limit of zero, creating a file succeeds and writing fails, as on a full disk.
    const FULL_DISK: Resource = Resource::Fsize;
    const NO_DESCRIPTORS: Resource = Resource::Nofile;
    const IGNORE_SIGXFSZ: &str = "trap '' XFSZ";
    const START_WITH_FULL_DISK: &str = "trap '' XFSZ; ulimit -S -f 0";

    fn set_limit(worker: &Worker, resource: Resource, limit: Rlimit) {
        prlimit(Some(Pid::from_child(&worker.child)), resource, limit).unwrap();
    }

    fn inject_fault(worker: &Worker, resource: Resource) {
        set_limit(worker, resource, Rlimit { current: Some(0), ..getrlimit(resource) });
    }

    fn clear_fault(worker: &Worker, resource: Resource) {
        set_limit(worker, resource, getrlimit(resource));
    }

    #[test]
    fn full_disk_prevents_the_first_attempt() {
        let directory = StateDirectory::new();
        let worker = directory.spawn_worker_after(START_WITH_FULL_DISK, &["short-time-limit"], &[]);
        worker.wait_for_exit().assert_gave_up(&[], "StoreError", "Err(Store)");
        assert_eq!(directory.list_files().len(), 0);
    }

    #[test]
    fn one_answer_allows_one_attempt_despite_kills_on_a_full_disk() {
        let directory = StateDirectory::new();
        directory.open_inbox().retry(directory.kill_while_parked()).unwrap();
        for _ in 0..3 {
            let mut worker = directory.spawn_worker_after(START_WITH_FULL_DISK, &["attended"], &[]);
            worker.wait_for_line(RETRYING_STORE);
            assert_eq!(worker.kill().attempts, [0; 0]);
            assert_eq!(directory.list_entries()[0].status, Status::ToldToRetry);
        }
        directory.run_worker("attended", "succeed").assert_ended(&[3], "Ok(3)");
    }

    #[test]
    fn persistent_fault_after_a_failure_returns_that_failure_and_keeps_the_record() {
        for fault in [FULL_DISK, NO_DESCRIPTORS] {
            let directory = StateDirectory::new();
            let scenario = ["stepped-short-time-limit"];
            let mut worker = directory.spawn_worker_after(IGNORE_SIGXFSZ, &scenario, &[]);
            worker.wait_for_line("ready");
            let record = fs::read(directory.get_record_path()).unwrap();
            inject_fault(&worker, fault);
            worker.wait_for_exit().assert_gave_up(&[1], "StoreError", BODY_ERROR);
            assert_eq!(fs::read(directory.get_record_path()).unwrap(), record);
        }
    }

    #[test]
    fn transient_fault_delays_the_next_attempt_and_keeps_the_key() {
        for fault in [FULL_DISK, NO_DESCRIPTORS] {
            let directory = StateDirectory::new();
            let mut worker = directory.spawn_worker_after(IGNORE_SIGXFSZ, &["stepped"], &[]);
            worker.wait_for_line("ready");
            inject_fault(&worker, fault);
            worker.send_input();
            assert_contains(&worker.read_line().unwrap(), RETRYING_STORE);
            directory.spawn_worker(&["stepped"], &[]).wait_for_line(WAITING_FOR_KEY);
            clear_fault(&worker, fault);
            worker.wait_for_exit().assert_gave_up(&[1, 2, 3], "Attempts", BODY_ERROR);
        }
    }

    #[test]
    fn parked_call_without_descriptors_finds_the_answer_given_meanwhile() {
        let directory = StateDirectory::new();
        let mut worker = directory.spawn_worker(&["attended"], &[("WORKER_BODY", "succeed-at-3")]);
        let id = worker.wait_until_parked();
        inject_fault(&worker, NO_DESCRIPTORS);
        worker.wait_for_line(STILL_PARKED);
        directory.open_inbox().retry(id).unwrap();
        clear_fault(&worker, NO_DESCRIPTORS);
        worker.wait_for_exit().assert_ended(&[1, 2, 3], "Ok(3)");
    }

    #[test]
    fn call_without_descriptors_keeps_waiting_for_its_key() {
        let directory = StateDirectory::new();
        let mut first = directory.spawn_worker(&["short-delays"], &[("WORKER_BODY", "hang")]);
        first.wait_for_line("attempt 1");
        let mut second = directory.spawn_worker(&["short-delays"], &[("WORKER_BODY", "succeed")]);
        second.wait_for_line(WAITING_FOR_KEY);
        inject_fault(&second, NO_DESCRIPTORS);
        assert_contains(&second.read_line().unwrap(), RETRYING_STORE);
        first.kill();
        clear_fault(&second, NO_DESCRIPTORS);
        second.wait_for_exit().assert_ended(&[2], "Ok(2)");
    }

    /// Every report checks for overlapping bodies. A repeated attempt number would mean an attempt
    /// that ran without being recorded, and so could exceed `max_attempts`.
    #[test]
    fn random_faults_and_kills_cause_no_overlap_and_no_repeated_attempt() {
        use rand::rngs::SmallRng;
        use rand::{RngExt, SeedableRng};

        let (directory, body_lock) = (StateDirectory::new(), NamedTempFile::new().unwrap());
        let environment = [("WORKER_BODY_LOCK", body_lock.path().to_str().unwrap())];
        let spawn_worker = || {
            let mut worker =
                directory.spawn_worker_after(IGNORE_SIGXFSZ, &["many-attempts"], &environment);
            // Before its first line, the process may still need descriptors to start.
            worker.read_line();
            worker
        };
        let mut workers = [spawn_worker(), spawn_worker(), spawn_worker()];
        let (mut rng, mut attempts) = (SmallRng::seed_from_u64(1), Vec::new());
        for _ in 0..150 {
            let worker = &mut workers[rng.random_range(0..3)];
            match rng.random_range(0..6) {
                0 => inject_fault(worker, FULL_DISK),
                1 => inject_fault(worker, NO_DESCRIPTORS),
                2 => attempts.extend(std::mem::replace(worker, spawn_worker()).kill().attempts),
                _ => [FULL_DISK, NO_DESCRIPTORS]
                    .into_iter()
                    .for_each(|fault| clear_fault(worker, fault)),
            }
            std::thread::sleep(crate::support::ms(rng.random_range(0..20)));
        }
        attempts.extend(workers.into_iter().flat_map(|worker| worker.kill().attempts));
        attempts.sort();
        assert!(attempts.windows(2).all(|pair| pair[0] < pair[1]), "{attempts:?}");
        assert!(*attempts.last().unwrap() <= directory.list_entries()[0].attempts);
    }
}
