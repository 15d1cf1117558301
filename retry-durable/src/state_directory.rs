//! Resolves the directory in which a program stores its records.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};
use std::sync::OnceLock;

use etcetera::BaseStrategy;

use crate::fs::create_directory;
use crate::once_map::OnceMap;

/// The suffix that Linux appends to the path of an executable that has been replaced.
const DELETED_SUFFIX: &str = " (deleted)";

pub struct StateDirectory {
    pub path: PathBuf,
    /// `None` if `RETRY_STATE_DIR` sets the path.
    program: Option<Program>,
    legacy_directories: OnceLock<Vec<PathBuf>>,
}

struct Program {
    base_directory: PathBuf,
    name: OsString,
}

impl StateDirectory {
    /// Returns the state directory of this process. The path is cached at first use, so that
    /// replacing the executable or changing the working directory does not change the path.
    pub fn current() -> io::Result<&'static Self> {
        static CACHE: OnceMap<Option<OsString>, io::Result<StateDirectory>> = OnceMap::new();
        let configured_path = get_configured_path();
        let result = CACHE.get_or_init(&configured_path, || match &configured_path {
            Some(path) => Ok(Self::new(path::absolute(path)?, None)),
            None => {
                let executable = env::current_exe()?;
                let name = derive_program_name(get_invocation_path().unwrap_or(&executable));
                Self::resolve(name, |path| create_directory(path).is_ok())
            }
        });
        result.as_ref().map_err(|error| io::Error::new(error.kind(), error.to_string()))
    }

    /// Returns the default directory of the executable `name`. If that directory has no state,
    /// `name` is treated as a program name that contains a dot, such as the `my.app` of
    /// `my.app.exe`.
    pub fn for_program(name: &OsStr) -> io::Result<Self> {
        let derived = Self::resolve(derive_program_name(Path::new(name)), Path::is_dir)?;
        if derived.has_state()? {
            return Ok(derived);
        }
        let verbatim = Self::resolve(name, Path::is_dir)?;
        Ok(if verbatim.has_state()? { verbatim } else { derived })
    }

    /// Resolves `name` under the user's base directory, or under systemd's if `is_usable` rejects
    /// the user's path.
    fn resolve(name: &OsStr, is_usable: impl Fn(&Path) -> bool) -> io::Result<Self> {
        let name = strip_deployment_suffix(name);
        let to_program = |base_directory| Program { base_directory, name: name.into() };
        let user = get_user_base_directory().map(to_program);
        let program = match (user, get_systemd_base_directory().map(to_program)) {
            (user, None) => user?,
            (Ok(user), Some(systemd)) => {
                let user_path = user.get_directory(name);
                // After a fallback, the records are in systemd's directory, which must stay in use.
                let has_fallen_back = !user_path.is_dir() && systemd.get_directory(name).is_dir();
                if !has_fallen_back && is_usable(&user_path) { user } else { systemd }
            }
            (Err(_), Some(systemd)) => systemd,
        };
        Ok(Self::new(program.get_directory(name), Some(program)))
    }

    fn new(path: PathBuf, program: Option<Program>) -> Self {
        Self { path, program, legacy_directories: OnceLock::new() }
    }

    fn has_state(&self) -> io::Result<bool> {
        Ok(self.path.is_dir() || !self.get_legacy_directories()?.is_empty())
    }

    /// The directories in which release 0.1.0 stored this program's records.
    pub fn get_legacy_directories(&self) -> io::Result<&[PathBuf]> {
        let Some(program) = &self.program else { return Ok(&[]) };
        if let Some(directories) = self.legacy_directories.get() {
            return Ok(directories);
        }
        let directories = program.find_legacy_directories()?;
        Ok(self.legacy_directories.get_or_init(|| directories))
    }
}

impl Program {
    fn get_directory(&self, name: &OsStr) -> PathBuf {
        self.base_directory.join(name).join("retry")
    }

    /// Finds the directories named after this program plus a deployment suffix. No current release
    /// uses such a name, whereas `app-1` or a symlink target's name may belong to another program.
    fn find_legacy_directories(&self) -> io::Result<Vec<PathBuf>> {
        let names = match fs_err::read_dir(&self.base_directory) {
            Ok(entries) => entries.flatten().map(|entry| entry.file_name()),
            Err(error) if is_inaccessible(&error) => return Ok(Vec::new()),
            Err(error) => return Err(error),
        };
        // Comparing canonical paths also excludes a symlink to the current directory.
        let current = self.get_directory(&self.name).canonicalize().ok();
        let is_distinct = |path: &PathBuf| path.is_dir() && path.canonicalize().ok() != current;
        let names = names.filter(|name| strip_deployment_suffix(name) == self.name);
        Ok(names.map(|name| self.get_directory(&name)).filter(is_distinct).collect())
    }
}

/// The value of `RETRY_STATE_DIR`, unless it is unset or empty.
pub fn get_configured_path() -> Option<OsString> {
    env::var_os("RETRY_STATE_DIR").filter(|path| !path.is_empty())
}

fn is_inaccessible(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied)
}

/// Returns the path that was passed to `execve`. Unlike `current_exe`, does not resolve symlinks.
fn get_invocation_path() -> Option<&'static Path> {
    #[cfg(target_os = "linux")]
    {
        use std::os::unix::ffi::OsStrExt;

        let path = Path::new(OsStr::from_bytes(rustix::param::linux_execfn().to_bytes()));
        let is_descriptor = ["/proc", "/dev/fd"].iter().any(|prefix| path.starts_with(prefix));
        Some(path).filter(|path| !is_descriptor && path.file_name().is_some())
    }
    #[cfg(not(target_os = "linux"))]
    None
}

/// Returns the file name of `executable` without its version suffix or, if there is no version
/// suffix, without its extension.
fn derive_program_name(executable: &Path) -> &OsStr {
    let unversioned = executable.file_name().and_then(strip_version_suffix);
    unversioned.or(executable.file_stem()).unwrap_or_default()
}

/// Removes the suffixes that a deployment changes: a version, and `DELETED_SUFFIX`.
fn strip_deployment_suffix(name: &OsStr) -> &OsStr {
    let undeleted = name.to_str().and_then(|name| name.strip_suffix(DELETED_SUFFIX));
    strip_version_suffix(name).or(undeleted.map(OsStr::new)).unwrap_or(name)
}

/// Returns the `app` of `app-1.2.3` or `app_v1.2`. A number without a dot is not a version, because
/// `worker-1` and `worker-2` may be different programs.
fn strip_version_suffix(name: &OsStr) -> Option<&OsStr> {
    let name = name.to_str()?;
    let is_digit = |character: char| character.is_ascii_digit();
    let is_version = |text: &str| {
        let numbers = text.strip_prefix('v').unwrap_or(text).split_once('.');
        numbers
            .is_some_and(|(major, rest)| major.parse::<u64>().is_ok() && rest.starts_with(is_digit))
    };
    let mut separators = name.match_indices(['-', '_']).map(|(index, _)| index);
    let end = separators.find(|&index| index > 0 && is_version(&name[index + 1..]))?;
    Some(OsStr::new(&name[..end]))
}

fn get_user_base_directory() -> io::Result<PathBuf> {
    let path = match etcetera::base_strategy::choose_native_strategy() {
        // `cache_dir` is `%LOCALAPPDATA%`, which is not part of a roaming profile.
        Ok(strategy) if cfg!(windows) => Some(strategy.cache_dir()),
        Ok(strategy) => Some(strategy.state_dir().unwrap_or_else(|| strategy.data_dir())),
        // `etcetera` requires a home directory, but a container may set only `XDG_STATE_HOME`.
        Err(_) => env::var_os("XDG_STATE_HOME").map(PathBuf::from),
    };
    let path = path.filter(|path| path.is_absolute());
    path.ok_or_else(|| io::Error::other("the user has no home directory; set RETRY_STATE_DIR"))
}

/// The first path of the systemd unit's `StateDirectory=`.
fn get_systemd_base_directory() -> Option<PathBuf> {
    env::split_paths(&env::var_os("STATE_DIRECTORY")?).next().filter(|path| path.is_absolute())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn program_name_omits_the_version_or_extension() {
        for (executable, expected) in [
            ("app", "app"),
            ("/opt/bin/app.bin", "app"),
            ("my.app.exe", "my.app"),
            ("app-1.2.3", "app"),
            ("app_v1.2", "app"),
            ("app-1.2.exe", "app"),
            ("my-app_v1.2.3-rc.1", "my-app"),
            ("worker-2", "worker-2"),
            ("worker-2-1.0", "worker-2"),
            ("worker-2.exe", "worker-2"),
            ("app-v.1", "app-v"),
            ("-1.2", "-1"),
        ] {
            assert_eq!(derive_program_name(Path::new(executable)), expected, "{executable}");
        }
    }

    #[test]
    fn deployment_suffix_is_a_version_or_the_deleted_marker() {
        for (name, expected) in [
            ("app (deleted)", "app"),
            ("app_v1.2 (deleted)", "app"),
            ("app-1.2", "app"),
            ("app-1", "app-1"),
            ("app-admin", "app-admin"),
            ("my.app", "my.app"),
        ] {
            assert_eq!(strip_deployment_suffix(OsStr::new(name)), expected, "{name}");
        }
    }
}
