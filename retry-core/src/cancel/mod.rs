//! Cancellation signals, for `cancel` and `interrupt`.

#[cfg(feature = "std")]
pub mod flag;
pub mod select;
