//! The store behind `#[retry(durable = ..)]`: records, locks, the directory watcher and the inbox.
//!
//! Depend on `retry-core` with its `durable` feature, which re-exports [`Inbox`], [`Entry`] and
//! [`Status`]. The other items are internal to that crate and may change in any release.

#![warn(missing_docs)]

mod cleanup;
mod file_lock;
mod fs;
mod function_name;
mod inbox;
mod io_pool;
mod journal;
mod key_lock;
mod once_map;
mod permissions;
mod record;
mod record_path;
#[cfg(feature = "cli")]
pub mod retryctl;
mod semaphore;
mod state_directory;
mod text;
mod watcher;

pub use inbox::{Entry, Inbox, Status};
pub use journal::{
    Abort, Activity, CallOptions, Journal, KeyScope, NextAction, ResumedCall, Snapshot,
};
pub use record::Decision;
