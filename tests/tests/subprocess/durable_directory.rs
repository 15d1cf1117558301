//! Which state directory a program uses when its executable is replaced, renamed or symlinked.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use retry_core::Inbox;
use tempfile::TempDir;

use crate::process::{StateDirectory, WORKER, Worker, assert_contains, copy_worker};

/// A temporary directory that holds executables, and serves as their `XDG_STATE_HOME`.
struct Installation(TempDir);

impl Installation {
    fn new(executable: &str) -> Self {
        let installation = Self(TempDir::new().unwrap());
        fs::create_dir(installation.0.path().join("bin")).unwrap();
        copy_worker(&installation.get_executable(executable));
        installation
    }

    fn get_executable(&self, name: &str) -> PathBuf {
        self.0.path().join("bin").join(name)
    }

    fn get_state_directory(&self, program: &str) -> PathBuf {
        self.0.path().join(program).join("retry")
    }

    fn create_command(&self, executable: &str, scenario: &str) -> Command {
        let mut command = Command::new(self.get_executable(executable));
        command.arg(scenario).env_remove("RETRY_STATE_DIR").env("XDG_STATE_HOME", self.0.path());
        command
    }

    fn spawn_worker(&self, executable: &str, scenario: &str) -> Worker {
        Worker::spawn(self.create_command(executable, scenario))
    }

    /// Stores a question in the state directory of `program`. Returns its id and its record's path.
    fn store_question(&self, program: &str) -> (String, PathBuf) {
        let source = StateDirectory::new();
        let (id, source_path) = (source.kill_while_parked(), source.get_record_path());
        let record_path = self.get_state_directory(program).join(source_path.file_name().unwrap());
        fs::create_dir_all(self.get_state_directory(program)).unwrap();
        fs::rename(source_path, &record_path).unwrap();
        (id, record_path)
    }

    /// Asserts that `worker` parks in the state directory of `program`. Returns the question's id.
    #[track_caller]
    fn assert_parks_in(&self, mut worker: Worker, program: &str) -> String {
        let id = worker.wait_until_parked();
        let questions =
            Inbox::open(self.get_state_directory(program)).unwrap().questions().unwrap();
        assert!(questions.iter().any(|entry| entry.id == id && entry.is_live), "{questions:?}");
        id
    }

    /// Runs the `attended` scenario as `app`, which must park in its own state directory.
    #[track_caller]
    fn park_app(&self) -> String {
        self.assert_parks_in(self.spawn_worker("app", "attended"), "app")
    }
}

#[test]
fn default_directory_is_named_after_the_executable_and_is_private() {
    let installation = Installation::new("worker");
    let mut command = installation.create_command("worker", "attended");
    command.arg0("worker: pool 3");
    installation.assert_parks_in(Worker::spawn(command), "worker");
    let directory = installation.get_state_directory("worker");
    let get_mode = |path| fs::metadata(path).unwrap().mode() & 0o777;
    let file_modes = fs::read_dir(&directory).unwrap().map(|entry| get_mode(entry.unwrap().path()));
    assert_eq!(file_modes.collect::<Vec<_>>(), [0o600; 2]);
    assert_eq!(get_mode(directory), 0o700);
}

#[test]
fn default_directory_is_under_home_without_xdg_state_home() {
    let installation = Installation::new("worker");
    let mut command = installation.create_command("worker", "attended");
    command.env("XDG_STATE_HOME", "").env("HOME", installation.0.path());
    installation.assert_parks_in(Worker::spawn(command), ".local/state/worker");
}

#[test]
fn systemd_directory_is_used_if_the_default_cannot_be_created() {
    let installation = Installation::new("worker");
    let root = installation.0.path();
    let spawn_with_state_home = |state_home: &Path| {
        let mut command = installation.create_command("worker", "attended");
        let systemd_directories = format!("{0}/unit:{0}/second", root.display());
        command.env("XDG_STATE_HOME", state_home).env("STATE_DIRECTORY", systemd_directories);
        Worker::spawn(command)
    };
    installation.assert_parks_in(spawn_with_state_home(&root.join("user")), "user/worker");
    let unusable_path = installation.get_executable("worker/file");
    let id = installation.assert_parks_in(spawn_with_state_home(&unusable_path), "unit/worker");
    // The program keeps using these records after the default directory becomes usable.
    assert_eq!(installation.assert_parks_in(spawn_with_state_home(root), "unit/worker"), id);
}

#[test]
fn replacing_the_executable_does_not_move_the_state() {
    let installation = Installation::new("worker");
    let mut worker = installation.spawn_worker("worker", "attended-after-input");
    worker.wait_for_line("ready");
    fs::remove_file(installation.get_executable("worker")).unwrap();
    worker.send_input();
    installation.assert_parks_in(worker, "worker");
}

#[test]
fn upgraded_executable_finds_the_same_question() {
    for [old_name, new_name] in [["app-1.2.3", "app-2.0.0"], ["build-9f3c", "build-77ab"]] {
        let installation = Installation::new(old_name);
        let [old, new, link] =
            [old_name, new_name, "app"].map(|name| installation.get_executable(name));
        symlink(old_name, &link).unwrap();
        let id = installation.park_app();
        fs::rename(old, new).unwrap();
        fs::remove_file(&link).unwrap();
        symlink(new_name, link).unwrap();
        assert_eq!(installation.park_app(), id);
    }
}

#[test]
fn retryctl_and_current_inbox_find_the_directory_of_an_executable() {
    for (executable, program) in
        [("app.bin", "app"), ("app_v1.2.3", "app"), ("my.app.bin", "my.app")]
    {
        let installation = Installation::new(executable);
        let count_entries =
            || installation.spawn_worker(executable, "count-entries").wait_for_exit().outcome;
        assert_eq!(count_entries(), "Ok(0)");
        let worker = installation.spawn_worker(executable, "attended");
        let id = installation.assert_parks_in(worker, program);
        assert_eq!(count_entries(), "Ok(1)");

        for name in [executable, program] {
            let mut retryctl = Command::new(crate::durable_retryctl::RETRYCTL);
            retryctl.env("XDG_STATE_HOME", installation.0.path());
            let output = retryctl.args(["--program", name, "list", "--json"]).output().unwrap();
            let entries: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
            assert_eq!(entries[0]["id"], id, "--program {name}");
        }
    }
}

#[test]
fn changing_the_working_directory_does_not_move_a_relative_state_directory() {
    let root = TempDir::new().unwrap();
    fs::create_dir(root.path().join("start")).unwrap();
    let mut command = Command::new(WORKER);
    command.arg("attended-after-chdir").env("RETRY_STATE_DIR", "state");
    command.current_dir(root.path().join("start"));
    let id = Worker::spawn(command).wait_until_parked();
    assert_eq!(
        Inbox::open(root.path().join("start/state")).unwrap().questions().unwrap()[0].id,
        id
    );
}

#[test]
fn record_in_a_legacy_directory_is_migrated() {
    for (executable, legacy_name) in
        [("app-2.0.0", "app (deleted)"), ("app-2.0.0", "app-1.2"), ("server", "app_v1.2 (deleted)")]
    {
        let installation = Installation::new(executable);
        symlink(executable, installation.get_executable("app")).unwrap();
        let (id, legacy_path) = installation.store_question(legacy_name);
        assert_eq!(installation.park_app(), id);
        assert!(!legacy_path.exists());
    }
}

#[test]
fn record_that_may_belong_to_another_program_is_not_migrated() {
    for (invoked_as, executable, other_program) in [
        ("app", "app", "app-1"),
        ("app", "app", "app-admin"),
        ("app", "app", "apple-1.2"),
        ("app-1.0.0", "app-1.0.0", "app-2"),
        ("app-1.0", "app-1.0", "app-1"),
        ("worker-eu", "worker", "worker"),
        ("worker-eu", "worker", "worker (deleted)"),
    ] {
        let installation = Installation::new(executable);
        if invoked_as != executable {
            symlink(executable, installation.get_executable(invoked_as)).unwrap();
        }
        let (_, record_path) = installation.store_question(other_program);
        let first_line = installation.spawn_worker(invoked_as, "attended").read_line();
        assert_eq!(first_line.unwrap(), "attempt 1");
        assert!(record_path.exists(), "{invoked_as} migrated the record of {other_program}");
    }
}

#[test]
fn more_recent_of_two_records_is_kept() {
    for programs in [["app", "app (deleted)"], ["app (deleted)", "app"]] {
        let installation = Installation::new("app");
        let [_, (recent_id, _)] = programs.map(|program| installation.store_question(program));
        assert_eq!(installation.park_app(), recent_id);
        let legacy_inbox = Inbox::open(installation.get_state_directory("app (deleted)")).unwrap();
        assert_eq!(legacy_inbox.entries().unwrap().len(), 0);
    }
}

#[test]
fn damaged_legacy_record_is_a_store_error_unless_a_current_record_exists() {
    let installation = Installation::new("app");
    let (_, legacy_path) = installation.store_question("app-1.2");
    fs::write(&legacy_path, "{").unwrap();
    let report = installation.spawn_worker("app", "attended").wait_for_exit();
    report.assert_gave_up(&[], "StoreError", "Err(Store)");

    let (id, _) = installation.store_question("app");
    let mut worker = installation.spawn_worker("app", "attended");
    assert_contains(&worker.wait_for_line("damaged record"), legacy_path.to_str().unwrap());
    assert_eq!(installation.assert_parks_in(worker, "app"), id);
    assert_eq!(fs::read(legacy_path).unwrap(), b"{");
}

#[test]
fn legacy_directory_may_be_a_symlink_to_the_current_one() {
    let installation = Installation::new("app");
    let (id, _) = installation.store_question("app");
    symlink("app", installation.0.path().join("app-1.2")).unwrap();
    assert_eq!(installation.park_app(), id);
}
