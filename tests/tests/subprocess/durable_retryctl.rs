//! The `retryctl` program, mostly on a copy of the `v1` fixtures.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::process::{StateDirectory, assert_contains, edit_record};

pub const RETRYCTL: &str = env!("CARGO_BIN_EXE_retryctl-under-test");

struct Output {
    exit_code: i32,
    stdout: String,
    stderr: String,
}

fn create_command() -> Command {
    let mut command = Command::new(RETRYCTL);
    command.env_remove("RETRY_STATE_DIR");
    command
}

fn run_command(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    Output {
        exit_code: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

fn run_retryctl(directory: &StateDirectory, arguments: &[&str]) -> Output {
    run_command(create_command().env("RETRY_STATE_DIR", directory.path()).args(arguments))
}

fn list_json(directory: &StateDirectory) -> Vec<Value> {
    serde_json::from_str(&run_retryctl(directory, &["list", "--json"]).stdout).unwrap()
}

fn find_entry(directory: &StateDirectory, key: &str) -> Option<Value> {
    list_json(directory).into_iter().find(|entry| entry["key"] == key)
}

fn find_id(directory: &StateDirectory, key: &str) -> String {
    find_entry(directory, key).unwrap()["id"].as_str().unwrap().into()
}

fn find_record_path(directory: &StateDirectory, key: &str) -> PathBuf {
    directory.get_record_path_by_id(&find_id(directory, key))
}

#[test]
fn list_prints_a_table_or_json() {
    let directory = StateDirectory::from_fixtures("v1");
    let output = run_retryctl(&directory, &["list"]);
    let rows: Vec<Vec<_>> = output
        .stdout
        .lines()
        .map(|line| line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect())
        .collect();
    assert_eq!((output.exit_code, rows.len()), (0, 6));
    assert_eq!(
        rows[0],
        ["ID", "STATUS", "LIVE", "FUNCTION", "KEY", "ATTEMPTS", "AGE", "NEXT DUE", "FAILURE"]
    );
    assert_eq!(
        [&rows[2][1..6], &rows[2][7..]].concat(),
        ["waiting", "no", "worker::slow", "waiting", "1", "now", "token revoked"]
    );

    let entry = find_entry(&directory, "waiting").unwrap();
    assert_eq!(entry["since"], "2026-09-21T14:13:22.000Z");
    assert_eq!(entry["next_due"], "2026-09-21T15:13:22.000Z");
}

#[test]
fn list_and_answers_report_whether_a_live_call_holds_the_key() {
    let directory = StateDirectory::new();
    let mut worker = directory.spawn_worker(&["attended"], &[]);
    let first_id = worker.wait_until_parked();
    assert_eq!(list_json(&directory)[0]["live"], true);
    let output = run_retryctl(&directory, &["retry", &first_id]);
    assert_eq!((output.exit_code, &*output.stderr), (0, ""));

    let second_id = worker.wait_until_parked();
    worker.kill();
    assert_eq!(list_json(&directory)[0]["live"], false);
    let output = run_retryctl(&directory, &["retry", &second_id]);
    assert_eq!(output.exit_code, 0);
    assert_contains(&output.stderr, "no live call");
}

#[test]
fn question_is_answered_once_and_its_record_is_forgotten_once() {
    for (answer, status) in [("retry", "told-to-retry"), ("give-up", "told-to-give-up")] {
        let directory = StateDirectory::from_fixtures("v1");
        let id = find_id(&directory, "asking");
        let output =
            run_command(create_command().arg("--dir").arg(directory.path()).args([answer, &id]));
        assert_eq!(output.exit_code, 0);
        assert_eq!(run_retryctl(&directory, &["retry", &id]).exit_code, 3);
        assert_eq!(find_entry(&directory, "asking").unwrap()["status"], status);

        assert_eq!(run_retryctl(&directory, &["forget", "asking"]).exit_code, 0);
        assert_eq!(run_retryctl(&directory, &["forget", "asking"]).exit_code, 3);
        assert_eq!(find_entry(&directory, "asking"), None);
    }
}

#[test]
fn forget_accepts_what_list_prints_for_a_damaged_record() {
    let directory = StateDirectory::from_fixtures("v1");
    let path = find_record_path(&directory, "running");
    let names = [path.as_os_str(), path.file_name().unwrap(), path.file_stem().unwrap()];
    for name in names.map(|name| name.to_str().unwrap()) {
        fs::write(&path, b"\xff\0").unwrap();
        let output = run_retryctl(&directory, &["list"]);
        assert_eq!((output.exit_code, output.stdout.lines().count()), (1, 5));
        assert_contains(&output.stderr, name);
        assert_eq!(run_retryctl(&directory, &["forget", name]).exit_code, 0);
        assert!(!path.exists());
    }
}

#[test]
fn forget_does_not_remove_a_readable_record_by_its_name() {
    let directory = StateDirectory::from_fixtures("v1");
    assert_eq!(run_retryctl(&directory, &["forget", &find_id(&directory, "running")]).exit_code, 3);
    assert_eq!(list_json(&directory).len(), 5);
}

#[test]
fn oversized_record_is_reported_and_can_be_forgotten() {
    let directory = StateDirectory::from_fixtures("v1");
    let path = find_record_path(&directory, "running");
    fs::File::options().write(true).open(&path).unwrap().set_len(50 << 20).unwrap();
    let output = run_retryctl(&directory, &["list"]);
    assert_eq!((output.exit_code, output.stdout.lines().count()), (1, 5));
    assert_contains(&output.stderr, path.to_str().unwrap());
    assert_eq!(run_retryctl(&directory, &["forget", "running"]).exit_code, 0);
}

#[test]
fn record_contents_cannot_control_the_terminal_or_overflow() {
    let directory = StateDirectory::from_fixtures("v1");
    edit_record(&find_record_path(&directory, "waiting"), |record| {
        (record["failure"], record["function"]) = (json!("\x1b[2J\u{9b}\t\n"), json!("\x07"));
        (record["wait_ms"], record["created_ms"]) = (json!(u64::MAX), json!(u64::MAX));
    });
    for (arguments, expected_exit_code) in
        [(&["list"][..], 0), (&["list", "--json"], 0), (&["forget", "\x1b[2J"], 3)]
    {
        let Output { exit_code, stdout, stderr } = run_retryctl(&directory, arguments);
        assert_eq!(exit_code, expected_exit_code, "{stderr}");
        assert!(!(stdout + &stderr).replace('\n', "").contains(char::is_control));
    }
}

#[test]
fn invisible_characters_are_escaped_and_all_scripts_are_printed() {
    let invisible =
        "\u{ad}\u{61c}\u{200b}\u{200f}\u{202e}\u{2060}\u{3164}\u{fe0f}\u{feff}\u{e0041}";
    let printable = r#"नमस्ते "é" C:\it's"#;
    for character in invisible.chars() {
        let (directory, text) = (StateDirectory::new(), format!("a{character}{printable}"));
        directory
            .spawn_worker(&["attended", &text], &[("WORKER_ERROR", &text)])
            .wait_until_parked();
        let table = run_retryctl(&directory, &["list"]).stdout;
        let expected = format!("a{}{printable}", character.escape_unicode());
        assert_eq!(table.matches(&expected).count(), 2, "{table}");
        assert!(run_retryctl(&directory, &["list", "--json"]).stdout.is_ascii());
        assert_eq!(list_json(&directory)[0]["key"], text);
    }
}

#[test]
fn error_for_a_missing_directory_names_the_options_or_the_path() {
    let output = run_command(create_command().arg("list"));
    assert_eq!(output.exit_code, 2);
    assert_contains(&output.stderr, "--dir, --program or RETRY_STATE_DIR");
    let output = run_command(create_command().args(["list", "--program", "no-such-program"]));
    assert_eq!(output.exit_code, 1);
    assert_contains(&output.stderr, "no-such-program");
}

#[test]
fn empty_retry_state_dir_counts_as_unset() {
    let directory = StateDirectory::new();
    let mut command = create_command();
    assert_eq!(run_command(command.env("RETRY_STATE_DIR", "").arg("list")).exit_code, 2);
    assert_eq!(run_command(command.arg("--dir").arg(directory.path())).exit_code, 0);
}

#[cfg(target_os = "linux")]
#[test]
fn unwritable_stderr_does_not_change_the_exit_code() {
    let directory = StateDirectory::new();
    for (arguments, expected_exit_code) in [(&["forget", "nothing"][..], 3), (&["nonsense"], 2)] {
        let full_device = fs::File::options().write(true).open("/dev/full").unwrap();
        let mut command = create_command();
        command.arg("--dir").arg(directory.path()).args(arguments).stderr(full_device);
        assert_eq!(run_command(&mut command).exit_code, expected_exit_code);
    }
}

#[cfg(unix)]
#[test]
fn directory_that_others_can_write_causes_a_warning() {
    use std::os::unix::fs::PermissionsExt;

    let directory = StateDirectory::new();
    fs::set_permissions(directory.path(), PermissionsExt::from_mode(0o777)).unwrap();
    let output = run_retryctl(&directory, &["list"]);
    assert_eq!(output.exit_code, 0);
    assert_contains(&output.stderr, "other users can write");
}

#[cfg(target_os = "linux")]
#[test]
fn program_option_finds_records_in_legacy_directories() {
    for (legacy_name, program) in
        [("app (deleted)", "app"), ("app-1.2", "app"), ("app-1.2", "app-1.2"), ("app-1", "app-1")]
    {
        let state_home = tempfile::tempdir().unwrap();
        let program_directory = state_home.path().join(legacy_name);
        fs::create_dir(&program_directory).unwrap();
        let fixtures = StateDirectory::from_fixtures("v1");
        fs::rename(fixtures.path(), program_directory.join("retry")).unwrap();
        let run_for_program = |arguments: &[&str]| {
            let mut command = create_command();
            command.env("XDG_STATE_HOME", state_home.path()).args(["--program", program]);
            let output = run_command(command.args(arguments));
            assert_eq!(output.exit_code, 0, "{}", output.stderr);
            output.stdout
        };
        let list_entries =
            || serde_json::from_str::<Vec<Value>>(&run_for_program(&["list", "--json"])).unwrap();
        run_for_program(&["retry", list_entries()[2]["id"].as_str().unwrap()]);
        run_for_program(&["forget", "running"]);
        let entries = list_entries();
        assert_eq!((entries.len(), &entries[1]["status"]), (4, &json!("told-to-retry")));
    }
}
