//! Tests that spawn processes or use the durable store. They run in real time, so they are
//! separate from the quick `api` tests.

mod attended;
mod durable;
#[cfg(unix)]
mod durable_deletion;
#[cfg(target_os = "linux")]
mod durable_directory;
mod durable_faults;
#[cfg(unix)]
mod durable_forks;
mod durable_records;
mod durable_retryctl;
mod durable_scale;
mod durable_shutdown;
#[cfg(unix)]
mod durable_users;
mod process;
#[allow(dead_code, reason = "the `api` tests use the remaining helpers")]
#[path = "../api/support.rs"]
mod support;
mod timer;
