//! The option names that are valid in each position. In rust-analyzer, the expansion imports each
//! name from one of these modules, which makes it complete and gives it hover text.

/// Every option except `crate`, which is a keyword and so cannot name an item.
pub mod top_level {
    pub use super::exponential::*;
    pub use crate::options::{
        attempt, attended, backoff, budget, cancel, catch_panics, classify, clock, constant,
        delays, durable, exponential, fallback, fibonacci, forever, fresh, interrupt, keep, linear,
        map_err, notify, on_discard, on_give_up, on_recover, progress, retry_after, sleep, step,
        timeout, until, when,
    };
}

/// Inside any schedule.
pub mod schedule {
    pub use crate::options::{
        final_attempt, jitter, max_attempts, max_delay, max_elapsed, reset_after,
    };
}

pub mod fibonacci {
    pub use super::schedule::*;
    pub use crate::options::initial;
}

pub mod exponential {
    pub use super::schedule::*;
    pub use crate::options::{factor, initial};
}

pub mod linear {
    pub use super::schedule::*;
    pub use crate::options::{initial, step};
}

pub mod forever {
    pub use crate::options::{factor, initial, jitter, max_delay, reset_after};
}

/// Inside `timeout`, `interrupt` and `until`.
pub mod with_error {
    pub use crate::options::error;
}

pub mod durable {
    pub use crate::options::name;
}
