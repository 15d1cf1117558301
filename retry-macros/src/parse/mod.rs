//! Parses the macro's input into typed values.

pub mod block;
pub mod function;
pub mod options;
