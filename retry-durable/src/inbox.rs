//! Lists, answers and removes the records in a state directory.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::fs::create_directory;
use crate::key_lock::KeyLock;
use crate::record::{Decision, Record, State};
use crate::record_path::{RecordPath, WRITE_LOCK_TIMEOUT};
use crate::state_directory::StateDirectory;
use crate::text::{escape, escape_message, format_error_chain, log_warning};
use crate::{file_lock, io_pool, permissions};

/// Lists and answers the `durable` calls in one state directory, from any process on the machine.
/// Requires the `durable` feature.
///
/// ```no_run
/// # use retry_durable::Inbox;
/// let inbox = Inbox::for_program("my-worker")?;
/// for question in inbox.questions()? {
///     inbox.retry(&question.id)?;
/// }
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct Inbox {
    directories: Vec<PathBuf>,
}

/// The record of one `durable` call that has not ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// The argument for [`Inbox::retry`] and [`Inbox::give_up`]. Each question has a new id.
    pub id: String,
    /// The function's path, or the `name` that its `durable` option sets.
    pub function: String,
    /// The key, exactly as the call passed it. Escape the key before printing.
    pub key: String,
    /// The last failure, truncated and with control characters escaped.
    pub failure: Option<String>,
    /// The number of attempts that have started.
    pub attempts: u32,
    /// The time at which the call started.
    pub since: SystemTime,
    /// The call's state at its last write.
    pub status: Status,
    /// Whether a live call holds the key. If `false`, the record is not processed until the program
    /// calls the function with this key again.
    pub is_live: bool,
}

/// The state of an [`Entry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// An attempt has started, and no outcome is recorded.
    Running,
    /// The next attempt is due at this time.
    Waiting(SystemTime),
    /// The call is parked on a question.
    Asking,
    /// An operator answered "retry", and the call has not yet processed the answer.
    ToldToRetry,
    /// An operator answered "give up", and the call has not yet processed the answer.
    ToldToGiveUp,
    /// The call has decided to give up, and its `on_give_up` hook has not yet returned.
    GivingUp,
}

impl Inbox {
    /// Opens the state directory that this process's `durable` calls use, creating the directory if
    /// needed.
    ///
    /// # Errors
    ///
    /// Fails if the directory cannot be determined, created or read.
    pub fn current() -> io::Result<Self> {
        let directory = StateDirectory::current()?;
        create_directory(&directory.path)?;
        Self::open_with_legacy_directories(directory)
    }

    /// Opens the state directory `directory`. Logs a warning on stderr if other users can write to
    /// `directory`.
    ///
    /// # Errors
    ///
    /// Fails if `directory` does not exist or cannot be read.
    pub fn open(directory: impl AsRef<Path>) -> io::Result<Self> {
        Self::open_directories(vec![directory.as_ref().into()])
    }

    /// Opens the default state directory of the executable `name`. Ignores `RETRY_STATE_DIR`, and
    /// returns the same errors as [`open`](Self::open).
    pub fn for_program(name: impl AsRef<OsStr>) -> io::Result<Self> {
        Self::open_with_legacy_directories(&StateDirectory::for_program(name.as_ref())?)
    }

    fn open_with_legacy_directories(directory: &StateDirectory) -> io::Result<Self> {
        let mut directories = directory.get_legacy_directories()?.to_vec();
        if directories.is_empty() || directory.path.exists() {
            directories.insert(0, directory.path.clone());
        }
        Self::open_directories(directories)
    }

    fn open_directories(directories: Vec<PathBuf>) -> io::Result<Self> {
        for directory in &directories {
            read_directory(directory)?;
            permissions::warn_if_shared(directory);
        }
        Ok(Self { directories })
    }

    /// Returns one error for each unreadable record, followed by the other records, oldest first.
    /// Each error names its file.
    pub fn entries(&self) -> io::Result<Vec<io::Result<Entry>>> {
        let mut entries = Vec::new();
        for directory in &self.directories {
            for directory_entry in read_directory(directory)? {
                let file_name = directory_entry?.file_name();
                let name = file_name.to_str().and_then(|name| name.strip_suffix(".json"));
                if let Some(path) = name.and_then(|name| RecordPath::from_name(directory, name)) {
                    let record = path.read().transpose();
                    entries.extend(record.map(|record| Ok(Entry::new(&path, record?))));
                }
            }
        }
        entries.sort_by_key(|entry| entry.as_ref().ok().map(|entry| entry.since));
        Ok(entries)
    }

    /// Returns the calls that wait for an answer, oldest first. Unreadable records are logged on
    /// stderr.
    pub fn questions(&self) -> io::Result<Vec<Entry>> {
        let log_error = |error: &_| log_warning(escape_message(format_error_chain(error)));
        let entries = self.entries()?.into_iter();
        let readable = entries.filter_map(|entry| entry.inspect_err(log_error).ok());
        Ok(readable.filter(|entry| entry.status == Status::Asking).collect())
    }

    /// Answers the question `id` with "retry". `Ok` means that the answer is flushed to disk.
    ///
    /// # Errors
    ///
    /// Only the first answer to `id` is accepted. A second answer fails with `AlreadyExists`, or
    /// with `NotFound` once the call has processed the first answer.
    pub fn retry(&self, id: impl AsRef<str>) -> io::Result<()> {
        self.write_answer(id.as_ref(), Decision::Retry).map(drop)
    }

    /// Answers the question `id` with "give up". Returns the same errors as [`retry`](Self::retry).
    pub fn give_up(&self, id: impl AsRef<str>) -> io::Result<()> {
        self.write_answer(id.as_ref(), Decision::GiveUp).map(drop)
    }

    /// Stores `decision` for the question `id`. Returns the `Entry` from before the write, because
    /// a live call may end immediately after the write.
    pub(crate) fn write_answer(&self, id: &str, decision: Decision) -> io::Result<Entry> {
        let (name, _) = id.split_once('-').unwrap_or_default();
        for path in self.find_paths_by_name(name) {
            let write_guard = path.lock_for_write(WRITE_LOCK_TIMEOUT)?;
            let Some(mut record) = path.read()?.filter(|record| path.format_id(record) == id)
            else {
                continue;
            };
            let entry = Entry::new(&path, record.clone());
            let State::Asking { answer: answer @ None, .. } = &mut record.state else {
                let message = format!("question \"{}\" is already answered", escape(id));
                return Err(io::Error::new(ErrorKind::AlreadyExists, message));
            };
            *answer = Some(decision);
            write_guard.replace(Some(&record))?;
            return write_guard.commit().map(|()| entry);
        }
        let message =
            format!("no open question has the id \"{}\"; pass the id, not the key", escape(id));
        Err(io::Error::new(ErrorKind::NotFound, message))
    }

    /// Removes the record of `key`, so that its next call starts from the first attempt.
    ///
    /// The key of a damaged record may be unknown. For such a record, `key` can also be its path or
    /// file name, with or without `.json`, as the errors of [`entries`](Self::entries) show it.
    ///
    /// # Errors
    ///
    /// `ResourceBusy` if a live call holds `key`, and `NotFound` if `key` has no record.
    pub fn forget(&self, key: impl AsRef<str>) -> io::Result<()> {
        let key = key.as_ref();
        let key_paths = self.directories.iter().map(|path| RecordPath::from_key(path, key));
        if remove_records(&key_paths.collect::<Vec<_>>(), key)? {
            return Ok(());
        }
        // Only an unreadable record matches by name, so that no key can remove another key's record.
        let file_name = Path::new(key).file_name().and_then(OsStr::to_str).unwrap_or_default();
        let name = file_name.strip_suffix(".json").unwrap_or(file_name);
        let is_unreadable = |path: &RecordPath| path.read().is_err();
        let unreadable_paths: Vec<_> =
            self.find_paths_by_name(name).filter(is_unreadable).collect();
        if remove_records(&unreadable_paths, key)? {
            return Ok(());
        }
        let message =
            format!("no record has the key \"{}\"; pass the key, not the id", escape(key));
        Err(io::Error::new(ErrorKind::NotFound, message))
    }

    fn find_paths_by_name(&self, name: &str) -> impl Iterator<Item = RecordPath> {
        self.directories.iter().filter_map(move |directory| RecordPath::from_name(directory, name))
    }
}

/// Removes the records at `paths`, only if every key lock can be acquired. Returns whether any
/// record existed.
fn remove_records(paths: &[RecordPath], key: &str) -> io::Result<bool> {
    let key_locks = paths.iter().map(|path| acquire_key_lock(path, key));
    let _key_locks = key_locks.collect::<io::Result<Vec<_>>>()?;
    let mut has_removed = false;
    for path in paths.iter().filter(|path| path.get_record_file().symlink_metadata().is_ok()) {
        let write_guard = path.lock_for_write(WRITE_LOCK_TIMEOUT)?;
        write_guard.replace(None)?;
        write_guard.commit()?;
        has_removed = true;
    }
    Ok(has_removed)
}

fn acquire_key_lock(path: &RecordPath, key: &str) -> io::Result<KeyLock> {
    if let Some(key_lock) = KeyLock::try_acquire(path, WRITE_LOCK_TIMEOUT)? {
        return Ok(key_lock);
    }
    // An async call that this process has just dropped releases its key on an I/O thread.
    pollster::block_on(io_pool::run(path, || ()));
    KeyLock::try_acquire(path, WRITE_LOCK_TIMEOUT)?.ok_or_else(|| {
        let message = format!("a live call holds \"{}\"; stop or answer it first", escape(key));
        io::Error::new(ErrorKind::ResourceBusy, message)
    })
}

fn read_directory(directory: &Path) -> io::Result<fs_err::ReadDir> {
    fs_err::read_dir(directory).map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            let message = format!(
                "the state directory {} does not exist; a program creates it at its first durable call",
                directory.display()
            );
            io::Error::new(ErrorKind::NotFound, message)
        }
        _ => error,
    })
}

impl Entry {
    fn new(path: &RecordPath, record: Record) -> Self {
        // The end of the year 9999, which every platform's clock and date format can represent.
        const MAX_UNIX_MS: u64 = 253_402_300_799_000;
        let to_system_time =
            |unix_ms: u64| SystemTime::UNIX_EPOCH + Duration::from_millis(unix_ms.min(MAX_UNIX_MS));
        Self {
            id: path.format_id(&record),
            function: escape(record.function),
            key: record.key,
            failure: record.failure.map(escape),
            attempts: record.attempts,
            since: to_system_time(record.created_ms),
            status: match record.state {
                State::Running => Status::Running,
                State::Waiting { delay_ms, .. } => {
                    Status::Waiting(to_system_time(record.updated_ms.saturating_add(delay_ms)))
                }
                State::Asking { give_up_reason: Some(_), .. } => Status::GivingUp,
                State::Asking { answer: None, .. } => Status::Asking,
                State::Asking { answer: Some(Decision::Retry), .. } => Status::ToldToRetry,
                State::Asking { answer: Some(Decision::GiveUp), .. } => Status::ToldToGiveUp,
            },
            // A lock file that cannot be opened may belong to another user's live call.
            is_live: file_lock::is_held(&path.get_key_lock_file()).unwrap_or(true),
        }
    }
}
