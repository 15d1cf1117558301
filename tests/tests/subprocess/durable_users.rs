//! Permissions, and files that belong to another user.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::process::{STILL_PARKED, StateDirectory, Worker, assert_contains, copy_worker};

const NOBODY: u32 = 65534;
const SHARED_DIRECTORY_WARNING: &str = "other users can write";

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}

fn get_mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().mode() & 0o7777
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// An unprivileged user and its state directory. The user is `nobody` if the tests run as root, and
/// otherwise the current user.
struct UnprivilegedUser {
    directory: StateDirectory,
    bin_directory: TempDir,
}

impl UnprivilegedUser {
    fn new() -> Self {
        let (directory, bin_directory) = (StateDirectory::new(), TempDir::new().unwrap());
        let worker_path = bin_directory.path().join("worker");
        copy_worker(&worker_path);
        if is_root() {
            for path in [directory.path(), bin_directory.path(), &worker_path] {
                chown(path, Some(NOBODY), None).unwrap();
            }
        }
        Self { directory, bin_directory }
    }

    fn spawn_worker(&self, scenario: &str) -> Worker {
        let mut command = Command::new(self.bin_directory.path().join("worker"));
        command.arg(scenario).env("RETRY_STATE_DIR", self.directory.path());
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        Worker::spawn(command)
    }

    /// Leaves a record and a stale lock, written by the user who runs the tests.
    fn crash_in_first_attempt(&self) {
        self.directory.run_worker("short-delays", "crash");
    }
}

impl Drop for UnprivilegedUser {
    fn drop(&mut self) {
        set_mode(self.directory.path(), 0o700);
    }
}

#[test]
fn read_only_directory_prevents_the_first_attempt() {
    let user = UnprivilegedUser::new();
    set_mode(user.directory.path(), 0o555);
    let report = user.spawn_worker("short-time-limit").wait_for_exit();
    report.assert_gave_up(&[], "StoreError", "Err(Store)");
    assert_contains(&report.text, "Permission denied");
}

#[test]
fn stale_lock_in_a_read_only_directory_is_not_reported_as_held() {
    let user = UnprivilegedUser::new();
    user.crash_in_first_attempt();
    user.directory.list_files().iter().for_each(|path| set_mode(path, 0o400));
    set_mode(user.directory.path(), 0o500);
    let report = user.spawn_worker("short-time-limit").wait_for_exit();
    report.assert_gave_up(&[], "StoreError", "Err(Store)");
    assert_contains(&user.spawn_worker("forget").wait_for_exit().outcome, "Permission denied");
}

#[test]
fn error_for_an_unreadable_lock_names_the_file_and_the_fix() {
    let user = UnprivilegedUser::new();
    user.crash_in_first_attempt();
    let lock_path = user.directory.get_record_path().with_extension("lock");
    set_mode(&lock_path, 0);
    for scenario in ["short-time-limit", "forget"] {
        let report = user.spawn_worker(scenario).wait_for_exit();
        assert_eq!(report.attempts, [0; 0]);
        assert_contains(&report.text, &format!("`{}`: Permission denied", lock_path.display()));
        assert_contains(&report.text, "delete it");
    }
}

#[test]
fn shared_directory_keeps_its_mode_and_its_record_becomes_private() {
    for directory_mode in [0o2775, 0o777, 0o1777] {
        let directory = StateDirectory::new();
        directory.run_worker("short-delays", "crash");
        set_mode(directory.path(), directory_mode);
        set_mode(&directory.get_record_path(), 0o644);
        let report = directory.run_worker("short-delays", "crash");
        assert_eq!(report.attempts, [2]);
        assert_contains(&report.text, SHARED_DIRECTORY_WARNING);
        assert_eq!(get_mode(directory.path()), directory_mode);
        assert_eq!(get_mode(&directory.get_record_path()), 0o600);
    }
}

/// Tests that need two users. `.ci/run` runs them when it is root.
mod as_root {
    use super::*;

    #[test]
    #[ignore = "requires root"]
    fn directory_owner_resumes_a_record_that_root_wrote() {
        assert!(is_root());
        let user = UnprivilegedUser::new();
        user.crash_in_first_attempt();
        assert_eq!(user.spawn_worker("attended").read_line().unwrap(), "attempt 2");
        assert_eq!(user.spawn_worker("forget").wait_for_exit().outcome, "Ok(0)");
    }

    #[test]
    #[ignore = "requires root"]
    fn answer_from_root_leaves_the_record_readable_by_its_call() {
        let user = UnprivilegedUser::new();
        // As on a Kubernetes volume with an `fsGroup`.
        chown(user.directory.path(), Some(0), Some(NOBODY)).unwrap();
        set_mode(user.directory.path(), 0o2775);
        let mut worker = user.spawn_worker("attended");
        user.directory.open_inbox().retry(worker.wait_until_parked()).unwrap();
        worker.wait_until_parked();
        assert_eq!(worker.kill().attempts, [1, 2, 3, 4]);
    }

    #[test]
    #[ignore = "requires root"]
    fn record_of_an_untrusted_user_is_a_store_error() {
        let directory = StateDirectory::new();
        set_mode(directory.path(), 0o1777);
        let mut worker = directory.spawn_worker(&["attended"], &[]);
        let id = worker.wait_until_parked();
        chown(directory.get_record_path(), Some(NOBODY), None).unwrap();
        directory.open_inbox().retry(id).unwrap();
        assert_contains(&worker.wait_for_line(STILL_PARKED), "untrusted user 65534");
        assert_eq!(worker.kill().attempts, [1, 2]);
        directory.run_worker("attended", "succeed").assert_gave_up(&[], "StoreError", "Err(Store)");
    }
}
