//! The paths of one key's files in a state directory, and reading and writing its record.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use fs_err::File;
use sha2::{Digest, Sha256};

use crate::file_lock::FileLock;
use crate::fs::{ignore_not_found, sync_directory, with_path};
use crate::permissions;
use crate::record::{MAX_RECORD_BYTES, Record, State};
use crate::text::escape;

const NAME_LENGTH: usize = 20;
/// The write lock is held for one small write, so a holder that exceeds this timeout has stalled.
pub const WRITE_LOCK_TIMEOUT: Duration = Duration::from_secs(5);

/// Hashes `key` to a short file name, which prevents path traversal.
fn hash_key(key: &str) -> String {
    format!("{:.NAME_LENGTH$x}", Sha256::digest(key))
}

/// Distributes record names evenly over `0..bucket_count`.
pub fn get_bucket_index(name: &str, bucket_count: usize) -> usize {
    let hash = name.get(..4).and_then(|prefix| usize::from_str_radix(prefix, 16).ok());
    hash.unwrap_or(0) % bucket_count
}

/// The location of one key's record, which need not exist.
#[derive(PartialEq)]
pub struct RecordPath {
    pub directory: PathBuf,
    /// The file stem that all of the key's files share.
    pub name: String,
}

impl RecordPath {
    pub fn from_key(directory: &Path, key: &str) -> Self {
        Self { directory: directory.into(), name: hash_key(key) }
    }

    /// Returns `None` unless `name` has the form of a hashed key.
    pub fn from_name(directory: &Path, name: &str) -> Option<Self> {
        let is_valid =
            name.len() == NAME_LENGTH && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_valid.then(|| Self { directory: directory.into(), name: name.into() })
    }

    pub fn get_record_file(&self) -> PathBuf {
        self.with_extension("json")
    }

    pub fn get_temp_file(&self) -> PathBuf {
        self.with_extension("draft")
    }

    pub fn get_key_lock_file(&self) -> PathBuf {
        self.with_extension("lock")
    }

    pub fn get_write_lock_file(&self) -> PathBuf {
        self.with_extension("edit")
    }

    fn with_extension(&self, extension: &str) -> PathBuf {
        self.directory.join(&self.name).with_extension(extension)
    }

    /// Returns the id by which an operator refers to `record`, including the `question_id`, if any.
    pub fn format_id(&self, record: &Record) -> String {
        match &record.state {
            State::Asking { question_id, give_up_reason: None, .. } => {
                format!("{}-{}", self.name, escape(question_id))
            }
            _ => self.name.clone(),
        }
    }

    /// An `InvalidData` error that names the record's file.
    pub fn create_record_error(&self, message: String) -> io::Error {
        with_path(&self.get_record_file(), io::Error::new(ErrorKind::InvalidData, message))
    }

    /// Reads the record regardless of its owner.
    pub fn read(&self) -> io::Result<Option<Record>> {
        self.open()?.map(|file| self.parse_file(file)).transpose()
    }

    /// Reads the record for a call that will act on it, which requires a trusted owner.
    pub fn read_trusted(&self, assigned_owner: Option<u32>) -> io::Result<Option<Record>> {
        let Some(file) = self.open()? else { return Ok(None) };
        permissions::verify_record_owner(&file, assigned_owner)?;
        self.parse_file(file).map(Some)
    }

    fn open(&self) -> io::Result<Option<File>> {
        ignore_not_found(permissions::get_open_options().open(self.get_record_file()))
    }

    fn parse_file(&self, file: File) -> io::Result<Record> {
        let mut bytes = Vec::with_capacity(1024);
        file.take(MAX_RECORD_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        let cause = match Record::parse(&bytes) {
            Ok(record) if hash_key(&record.key) == self.name => return Ok(record),
            Ok(_) => "damaged record: its key does not match its file name".into(),
            Err(cause) => cause,
        };
        Err(self.create_record_error(format!(
            "{cause}; to discard it, delete the file or run `retryctl forget {}`",
            self.name
        )))
    }

    /// Waits up to `timeout` for the lock that serializes all changes to this key's files.
    pub fn lock_for_write(&self, timeout: Duration) -> io::Result<WriteGuard<'_>> {
        let (path, start) = (self.get_write_lock_file(), Instant::now());
        loop {
            let open_error = match FileLock::try_acquire(&path) {
                Ok(Some(lock)) => return Ok(WriteGuard { record_path: self, _lock: lock }),
                Ok(None) => None,
                // Another user may hold the lock, as with `sudo retryctl`.
                Err(error)
                    if error.kind() == ErrorKind::PermissionDenied
                        && permissions::is_writable(&self.directory) =>
                {
                    Some(error)
                }
                Err(error) => return Err(error),
            };
            if start.elapsed() > timeout {
                let path = path.display();
                let message =
                    format!("timed out after {timeout:?} waiting for the write lock on {path}");
                return Err(open_error.unwrap_or(io::Error::new(ErrorKind::TimedOut, message)));
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
}

pub struct WriteGuard<'a> {
    record_path: &'a RecordPath,
    _lock: FileLock,
}

impl WriteGuard<'_> {
    /// Atomically replaces the record, or removes the record if `record` is `None`. The change is
    /// durable only after [`commit`](Self::commit). On an error the record is unchanged.
    pub fn replace(&self, record: Option<&Record>) -> io::Result<()> {
        let path = self.record_path.get_record_file();
        let Some(record) = record else {
            return ignore_not_found(fs_err::remove_file(path)).map(drop);
        };
        let temp_path = self.record_path.get_temp_file();
        let write_and_rename = || {
            // A writer that was killed may have left its temporary file.
            ignore_not_found(fs_err::remove_file(&temp_path))?;
            let mut temp_file =
                permissions::get_open_options().write(true).create_new(true).open(&temp_path)?;
            permissions::preserve_record_owner(&temp_file, &path)?;
            temp_file.write_all((serde_json::to_string_pretty(record)? + "\n").as_bytes())?;
            temp_file.sync_all()?;
            fs_err::rename(&temp_path, &path)
        };
        write_and_rename().inspect_err(|_| drop(fs_err::remove_file(&temp_path)))
    }

    /// Flushes the directory and releases the write lock.
    pub fn commit(self) -> io::Result<()> {
        sync_directory(&self.record_path.directory)
    }
}
