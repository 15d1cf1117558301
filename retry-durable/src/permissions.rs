//! File modes and ownership: who can write to a state directory, and whose records a call trusts.

use std::path::Path;

pub use platform::*;

use crate::text::{escape, log_warning};

/// Logs a warning if other users can write to `directory`. Does not change the mode, which the
/// directory's creator chose; [`verify_record_owner`] protects the records.
pub fn warn_if_shared(directory: &Path) {
    if is_writable_by_others(directory) {
        let directory = escape(directory.display());
        log_warning(format_args!("{directory}: other users can write to this state directory"));
    }
}

#[cfg(unix)]
mod platform {
    use std::fs::Permissions;
    use std::io::{self, ErrorKind};
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
    use std::path::Path;

    use fs_err::os::unix::fs::OpenOptionsExt;
    use fs_err::{File, OpenOptions};
    use rustix::fs::{Access, OFlags};
    use rustix::process::geteuid;

    use crate::fs::{ignore_not_found, with_path};

    const ROOT_UID: u32 = 0;
    const PRIVATE_FILE_MODE: u32 = 0o600;
    const GROUP_OR_OTHER_WRITE: u32 = 0o022;

    /// Options that create files with mode 0600, do not follow symlinks and do not block on a FIFO.
    pub fn get_open_options() -> OpenOptions {
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK;
        let mut options = OpenOptions::new();
        options.read(true).mode(PRIVATE_FILE_MODE).custom_flags(flags.bits() as i32);
        options
    }

    /// If root created `file`, transfers ownership to the directory's owner, who otherwise could
    /// not open `file`.
    pub fn chown_to_directory_owner(file: &File) {
        if let Some(owner) = get_directory_owner_if_root(file.path()) {
            // Without `CAP_CHOWN`, `fchown` fails, but root can still use `file`.
            let _ = fchown(file.file(), Some(owner), None);
        }
    }

    /// When root replaces the record at `record_path`, assigns that record's owner to `temp_file`.
    /// Thus `sudo retryctl` neither denies a call access to its record nor makes an untrusted
    /// record trusted.
    pub fn preserve_record_owner(temp_file: &File, record_path: &Path) -> io::Result<()> {
        if !geteuid().is_root() {
            return Ok(());
        }
        match ignore_not_found(fs_err::symlink_metadata(record_path))? {
            None => chown_to_directory_owner(temp_file),
            Some(previous) if previous.uid() == temp_file.metadata()?.uid() => {}
            Some(previous) => fchown(temp_file.file(), Some(previous.uid()), None)
                .map_err(|error| with_path(temp_file.path(), error))?,
        }
        Ok(())
    }

    /// The owner of the directory that contains `path`, if this process is root and the owner is not.
    fn get_directory_owner_if_root(path: &Path) -> Option<u32> {
        let directory = path.parent().filter(|_| geteuid().is_root())?;
        Some(fs_err::metadata(directory).ok()?.uid()).filter(|&owner| owner != ROOT_UID)
    }

    pub fn get_owner(file: &File) -> Option<u32> {
        Some(file.metadata().ok()?.uid())
    }

    /// Rejects a record that an untrusted user owns, and revokes other users' write permission.
    /// `assigned_owner` is the owner of this process's new files, which some file systems remap.
    pub fn verify_record_owner(file: &File, assigned_owner: Option<u32>) -> io::Result<()> {
        let metadata = file.metadata()?;
        let owner = metadata.uid();
        let trusted_owners = [Some(ROOT_UID), Some(geteuid().as_raw()), assigned_owner];
        if !trusted_owners.contains(&Some(owner))
            && Some(owner) != get_directory_owner_if_root(file.path())
        {
            let message = format!(
                "the record is owned by untrusted user {owner}; check it and change its owner, \
                 or delete it"
            );
            return Err(with_path(file.path(), io::Error::new(ErrorKind::InvalidData, message)));
        }
        if metadata.mode() & GROUP_OR_OTHER_WRITE != 0 {
            // Some file systems do not support modes.
            let _ = file.set_permissions(Permissions::from_mode(PRIVATE_FILE_MODE));
        }
        Ok(())
    }

    pub fn is_writable(directory: &Path) -> bool {
        rustix::fs::access(directory, Access::WRITE_OK | Access::EXEC_OK).is_ok()
    }

    pub fn is_writable_by_others(directory: &Path) -> bool {
        directory.metadata().is_ok_and(|metadata| metadata.mode() & GROUP_OR_OTHER_WRITE != 0)
    }
}

/// On Windows a file inherits its directory's access control list, which this crate does not read.
#[cfg(not(unix))]
mod platform {
    use std::io;
    use std::path::Path;

    use fs_err::{File, OpenOptions};

    pub fn get_open_options() -> OpenOptions {
        OpenOptions::new().read(true).clone()
    }

    pub fn chown_to_directory_owner(_: &File) {}

    pub fn preserve_record_owner(_: &File, _: &Path) -> io::Result<()> {
        Ok(())
    }

    pub fn get_owner(_: &File) -> Option<u32> {
        None
    }

    pub fn verify_record_owner(_: &File, _: Option<u32>) -> io::Result<()> {
        Ok(())
    }

    pub fn is_writable(_: &Path) -> bool {
        true
    }

    pub fn is_writable_by_others(_: &Path) -> bool {
        false
    }
}
