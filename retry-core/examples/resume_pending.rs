//! Resumes pending durable calls at start-up: `resume_pending [FILE..]`.
//!
//! It imports each file, and retries while the file is missing. Stop it during a delay and start it
//! with no arguments, and it continues every unfinished import.

use std::{env, fs, io, thread};

use retry_core::{Inbox, retry};

const KEY_PREFIX: &str = "import ";

// The key contains every argument, so the call can be reconstructed from the key alone.
#[retry(exponential(initial = 1s, max_attempts = 10), durable = format!("{KEY_PREFIX}{path}"))]
fn import_file(path: &str) -> io::Result<usize> {
    Ok(fs::read_to_string(path)?.lines().count())
}

/// The arguments of the calls that an earlier process left unfinished.
fn list_pending_paths() -> io::Result<Vec<String>> {
    let mut paths = Vec::new();
    for entry in Inbox::current()?.entries()? {
        match entry {
            // Another process is running this call.
            Ok(entry) if entry.is_live => {}
            Ok(entry) => paths.extend(entry.key.strip_prefix(KEY_PREFIX).map(String::from)),
            // One damaged record must not prevent the other calls from resuming.
            Err(error) => eprintln!("{error}"),
        }
    }
    Ok(paths)
}

fn main() -> io::Result<()> {
    let mut paths = list_pending_paths()?;
    paths.extend(env::args().skip(1));
    paths.sort();
    paths.dedup();
    // One thread per call, so that one call's delay does not hold up the others.
    thread::scope(|scope| {
        for path in &paths {
            scope.spawn(move || match import_file(path) {
                Ok(line_count) => println!("imported {path:?}: {line_count} lines"),
                Err(error) => println!("failed to import {path:?}: {error}"),
            });
        }
    });
    Ok(())
}
