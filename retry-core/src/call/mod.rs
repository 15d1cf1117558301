//! One call: its attempts, its state, and the steps between one attempt and the next.

pub mod attempt;
pub mod decision;
pub mod failed_attempt;
pub mod fast_path;
pub mod handler;
pub mod report;
#[cfg(all(feature = "durable", not(target_family = "wasm")))]
pub mod resumption;
pub mod retries;
pub mod return_kind;
mod sequence;
pub mod state;
pub mod step;
mod timers;
#[cfg(feature = "tracing")]
pub mod trace;
pub mod waits;
