//! Runs `worker` as a child process, with a temporary state directory.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use retry_core::{Entry, Inbox, Status};
use serde_json::Value;
use tempfile::TempDir;

pub const WORKER: &str = env!("CARGO_BIN_EXE_worker");
/// Ends a test that would otherwise hang.
pub const TEST_TIMEOUT: Duration = Duration::from_secs(60);
/// The outcome of a call that returns the error of the worker's default body.
pub const BODY_ERROR: &str = "Err(\"token revoked\")";

pub struct StateDirectory(TempDir);

impl StateDirectory {
    pub fn new() -> Self {
        let builder = &mut tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        Self(builder.tempdir().unwrap())
    }

    /// Copies the records of `tests/fixtures/NAME`.
    pub fn from_fixtures(name: &str) -> Self {
        let directory = Self::new();
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name);
        for fixture in fs::read_dir(source).unwrap().map(Result::unwrap) {
            fs::copy(fixture.path(), directory.path().join(fixture.file_name())).unwrap();
        }
        directory
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn open_inbox(&self) -> Inbox {
        Inbox::open(self.path()).unwrap()
    }

    pub fn list_entries(&self) -> Vec<Entry> {
        self.open_inbox().entries().unwrap().into_iter().map(Result::unwrap).collect()
    }

    pub fn list_files(&self) -> Vec<PathBuf> {
        fs::read_dir(self.path()).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    pub fn list_files_with_extension(&self, extension: &str) -> Vec<PathBuf> {
        let mut paths = self.list_files();
        paths.retain(|path| path.extension().is_some_and(|actual| actual == extension));
        paths
    }

    /// The path of the only record.
    pub fn get_record_path(&self) -> PathBuf {
        let [path] = self.list_files_with_extension("json").try_into().unwrap();
        path
    }

    /// The path of the record whose entry has this id.
    pub fn get_record_path_by_id(&self, id: &str) -> PathBuf {
        self.path().join(id.split('-').next().unwrap()).with_extension("json")
    }

    /// Moves the record's last write into the past, or into the future if `minutes` is negative.
    pub fn simulate_downtime(&self, minutes: i64) {
        edit_record(&self.get_record_path(), |record| {
            record["updated_ms"] =
                (record["updated_ms"].as_i64().unwrap() - minutes * 60_000).into();
        });
    }

    pub fn create_command(&self, arguments: &[&str], environment: &[(&str, &str)]) -> Command {
        let mut command = Command::new(WORKER);
        command.args(arguments).env("RETRY_STATE_DIR", self.path());
        command.envs(environment.iter().copied());
        command
    }

    pub fn spawn_worker(&self, arguments: &[&str], environment: &[(&str, &str)]) -> Worker {
        Worker::spawn(self.create_command(arguments, environment))
    }

    /// Spawns the worker from a shell, after a `setup` command such as `ulimit`.
    #[cfg(unix)]
    pub fn spawn_worker_after(
        &self,
        setup: &str,
        arguments: &[&str],
        environment: &[(&str, &str)],
    ) -> Worker {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{setup}; exec \"$0\" \"$@\""), WORKER]).args(arguments);
        command.env("RETRY_STATE_DIR", self.path()).envs(environment.iter().copied());
        Worker::spawn(command)
    }

    /// Runs `scenario` to completion on virtual time, with `body` as its `WORKER_BODY`.
    pub fn run_worker(&self, scenario: &str, body: &str) -> Report {
        let environment = [("WORKER_VIRTUAL_TIME", "1"), ("WORKER_BODY", body)];
        self.spawn_worker(&[scenario], &environment).wait_for_exit()
    }

    /// Starts a call, and kills it during its first delay.
    pub fn kill_during_delay(&self, arguments: &[&str]) {
        let _worker = self.spawn_worker(arguments, &[]);
        let key = arguments.get(1).unwrap_or(&"job");
        self.wait_for_entry(|entry| {
            entry.key == *key && matches!(entry.status, Status::Waiting(_))
        });
    }

    /// Starts the `attended` scenario, and kills it once it is parked. Returns the question's id.
    pub fn kill_while_parked(&self) -> String {
        self.spawn_worker(&["attended"], &[]).wait_until_parked()
    }

    pub fn wait_for_entry(&self, predicate: impl Fn(&Entry) -> bool) -> Entry {
        wait_until_some(|| {
            // The directory or a record may be temporarily missing or corrupt.
            let entries = Inbox::open(self.path()).and_then(|inbox| inbox.entries()).ok()?;
            entries.into_iter().flatten().find(&predicate)
        })
    }

    pub fn wait_for_question(&self) -> Entry {
        self.wait_for_entry(|entry| entry.status == Status::Asking)
    }
}

/// The events that a worker printed.
#[derive(Debug, Default)]
pub struct Report {
    /// The numbers of the attempts whose bodies started.
    pub attempts: Vec<u32>,
    /// The reasons that `on_give_up` received.
    pub give_up_reasons: Vec<String>,
    /// The delays on virtual time, rounded to minutes.
    pub slept_minutes: Vec<u64>,
    /// Empty if the process did not finish its call.
    pub outcome: String,
    /// All of stdout and stderr, except ticks.
    pub text: String,
}

impl Report {
    fn add_line(&mut self, line: &str) {
        match line.split_once(' ').unwrap_or((line, "")) {
            ("tick", "") => return,
            ("overlap", "") => panic!("two bodies of one key overlapped:\n{}", self.text),
            ("attempt", number) => self.attempts.push(number.parse().unwrap()),
            ("give_up", reason) => self.give_up_reasons.push(reason.into()),
            ("slept_minutes", list) => self.slept_minutes = serde_json::from_str(list).unwrap(),
            ("outcome", outcome) => self.outcome = outcome.into(),
            _ => {}
        }
        self.text.extend([line, "\n"]);
    }

    /// The values of the events with this name.
    pub fn get_values(&self, event: &str) -> Vec<&str> {
        self.text.lines().filter_map(|line| line.strip_prefix(event)?.strip_prefix(' ')).collect()
    }

    #[track_caller]
    pub fn assert_ended(&self, attempts: &[u32], outcome: &str) {
        assert_eq!((&*self.attempts, &*self.outcome), (attempts, outcome), "{}", self.text);
    }

    #[track_caller]
    pub fn assert_gave_up(&self, attempts: &[u32], reason: &str, outcome: &str) {
        self.assert_ended(attempts, outcome);
        assert_eq!(self.give_up_reasons, [reason], "{}", self.text);
    }
}

/// A child process that is killed on drop.
pub struct Worker {
    pub child: Child,
    /// Stdout and stderr, in the order written.
    lines: Receiver<String>,
    report: Report,
    /// When the worker last printed anything other than `tick`, which a stuck worker prints too.
    last_output_time: Instant,
}

impl Worker {
    pub fn spawn(mut command: Command) -> Self {
        let (reader, writer) = io::pipe().unwrap();
        let child = command
            .stdin(Stdio::piped())
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .spawn()
            .unwrap();
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(reader).lines().try_for_each(|line| sender.send(line.unwrap()))
        });
        Self { child, lines, report: Report::default(), last_output_time: Instant::now() }
    }

    /// Returns `None` at the end of the output.
    pub fn read_line(&mut self) -> Option<String> {
        let timeout = TEST_TIMEOUT.saturating_sub(self.last_output_time.elapsed());
        let line = match self.lines.recv_timeout(timeout) {
            Ok(line) => line,
            Err(RecvTimeoutError::Disconnected) => return None,
            Err(RecvTimeoutError::Timeout) => {
                panic!("the worker hung after:\n{}", self.report.text)
            }
        };
        if line != "tick" {
            self.last_output_time = Instant::now();
        }
        self.report.add_line(&line);
        Some(line)
    }

    /// Returns the next line that contains `text`.
    #[track_caller]
    pub fn wait_for_line(&mut self, text: &str) -> String {
        let line = std::iter::from_fn(|| self.read_line()).find(|line| line.contains(text));
        line.unwrap_or_else(|| panic!("no {text:?} in:\n{}", self.report.text))
    }

    #[track_caller]
    pub fn wait_for_lines(&mut self, text: &str, line_count: usize) {
        for _ in 0..line_count {
            self.wait_for_line(text);
        }
    }

    /// Waits until a call prints the commands that answer its question. Returns the question's id.
    #[track_caller]
    pub fn wait_until_parked(&mut self) -> String {
        self.wait_for_line(" give-up ").rsplit(' ').next().unwrap().into()
    }

    /// Unblocks a worker that has printed `ready`, or triggers `WORKER_CANCEL_ON_INPUT`.
    pub fn send_input(&mut self) {
        writeln!(self.child.stdin.as_ref().unwrap()).unwrap();
    }

    /// Closes the worker's input, so that it no longer blocks after `ready`, and collects its output.
    pub fn wait_for_exit(mut self) -> Report {
        drop(self.child.stdin.take());
        while self.read_line().is_some() {}
        std::mem::take(&mut self.report)
    }

    pub fn kill(mut self) -> Report {
        self.child.kill().unwrap();
        self.wait_for_exit()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Logged by a call that waits for another call's key lock.
pub const WAITING_FOR_KEY: &str = "another call holds this key";
/// Logged by a call at the first of consecutive store errors.
pub const RETRYING_STORE: &str = "retrying after a store error";
/// Logged by a parked call at the first of consecutive store errors.
pub const STILL_PARKED: &str = "still parked after a store error";

pub fn wait_until_some<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(start.elapsed() < TEST_TIMEOUT, "timed out after {TEST_TIMEOUT:?}");
        thread::sleep(Duration::from_millis(5));
    }
}

pub fn read_record(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

pub fn edit_record(path: &Path, edit: impl FnOnce(&mut Value)) {
    let mut record = read_record(path);
    edit(&mut record);
    fs::write(path, record.to_string()).unwrap();
}

/// Copies in a separate process, so that no fork of this one inherits a writable descriptor, which
/// would make executing the copy fail with `ETXTBSY`.
#[cfg(unix)]
pub fn copy_worker(destination: &Path) {
    assert!(Command::new("cp").arg(WORKER).arg(destination).status().unwrap().success());
}

#[track_caller]
pub fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "no {expected:?} in:\n{text}");
}
