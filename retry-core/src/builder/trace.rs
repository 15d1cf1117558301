//! The builder's options for `tracing` events.

use core::fmt::Display;

use super::Retry;
use crate::call::report::FunctionName;
use crate::call::trace::Causes;

impl<Operation, T, E, Hooks, Timer, Signal, Tokens, Classifier>
    Retry<Operation, T, E, Hooks, Timer, Signal, Tokens, Classifier>
{
    /// Sets the `function` field of events to `name`. The default is the function that defines the
    /// closure. Requires the `tracing` feature.
    pub fn name(mut self, name: &'static str) -> Self {
        self.settings.trace[0].0 = FunctionName(name);
        self
    }

    /// Puts the error's `Display` text in events, instead of its type name.
    /// Requires the `tracing` feature.
    pub fn show_error(mut self) -> Self
    where
        E: Display,
    {
        self.settings.trace[0].1 = E::fmt;
        self
    }

    /// Puts the error and its chain of causes in events. It accepts any `std::error::Error`,
    /// `Box<dyn Error>` and `anyhow::Error`. Requires the `tracing` feature.
    pub fn show_causes<Via>(mut self) -> Self
    where
        E: Causes<Via>,
    {
        self.settings.trace[0].1 = E::format_chain;
        self
    }
}
