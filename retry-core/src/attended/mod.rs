//! Prompts an operator after a failure, for `attended` without a handler.

pub mod attendant;
mod blocking_task;
pub mod question;
mod terminal;
