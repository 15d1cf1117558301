//! One module a topic, in one binary so that it is linked once.

mod arguments;
mod attended;
mod blocks;
mod budget;
mod builder;
mod cancel;
mod classify;
mod config;
mod cost;
mod differential;
mod durable;
#[cfg(target_os = "linux")]
mod durable_deploys;
mod durable_faults;
#[cfg(unix)]
mod durable_folder;
#[cfg(unix)]
mod durable_forks;
mod durable_retryctl;
mod durable_scale;
mod durable_shutdown;
#[cfg(unix)]
mod durable_users;
mod executors;
mod failures;
mod hooks;
mod http;
mod hygiene;
mod interrupt;
mod limits;
mod map_err;
mod model;
mod other_attributes;
mod process;
mod retries;
mod schedule_properties;
mod schedules;
mod shared_options;
mod signatures;
mod support;
mod timeout;
mod undo;
mod virtual_time;
