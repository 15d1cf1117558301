//! Decides when the virtual clock may advance.
//!
//! It should advance once every call is sleeping. Executors do not report that, and a call that has
//! returned is indistinguishable from one in a long attempt. So the clock advances after an idle
//! period in which no sleep started or expired. That period is counted in polls and then, if other
//! threads share the clock, in real sleeps of `IDLE_SLEEP`.

use std::time::Duration;

/// The threads that share a timeline.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    CurrentThread,
    AllThreads,
}

pub const IDLE_SLEEP: Duration = Duration::from_millis(1);

/// Large, because tokio polls a task up to 61 times for each `yield_now` of another task.
const MAX_IDLE_POLLS: u32 = 1024;

/// The length of the idle period. It starts at the maximum and shrinks towards the minimum with
/// each advance, so that a test with thousands of sleeps stays fast.
struct IdleLimits {
    min_polls: u32,
    min_sleeps: u32,
    max_sleeps: u32,
}

const LIMITS_WITH_RUNNING_TASK: IdleLimits =
    IdleLimits { min_polls: MAX_IDLE_POLLS, min_sleeps: 10, max_sleeps: 100 };
const LIMITS_WITHOUT_RUNNING_TASK: IdleLimits =
    IdleLimits { min_polls: 16, min_sleeps: 0, max_sleeps: 20 };

#[derive(Debug, Default)]
pub struct IdleDetector {
    /// The number of calls whose sleep has expired and that have not started another.
    running_count: usize,
    /// Whether a new call has started to sleep. Calls spawned with it may still be running.
    has_new_sleeper: bool,
    idle_poll_count: u32,
    advances_with_running_task: u32,
    advances_without_running_task: u32,
}

pub enum PollAction {
    Yield,
    SleepThread,
    AdvanceClock,
}

impl IdleDetector {
    pub fn record_sleep_start(&mut self) {
        self.has_new_sleeper |= self.running_count == 0;
        self.running_count = self.running_count.saturating_sub(1);
        self.idle_poll_count = 0;
    }

    pub fn record_sleep_expiry(&mut self) {
        self.running_count += 1;
        self.idle_poll_count = 0;
    }

    /// Counts one poll of the driver, and returns the driver's next action.
    pub fn record_poll(&mut self, scope: Scope) -> PollAction {
        let may_have_running_task = self.has_new_sleeper || self.running_count > 0;
        let (advance_count, limits) = if may_have_running_task {
            (&mut self.advances_with_running_task, LIMITS_WITH_RUNNING_TASK)
        } else {
            (&mut self.advances_without_running_task, LIMITS_WITHOUT_RUNNING_TASK)
        };
        let divisor = advance_count.saturating_add(1);
        let poll_limit = (MAX_IDLE_POLLS / divisor).max(limits.min_polls);
        let sleep_limit = match scope {
            Scope::CurrentThread => 0,
            Scope::AllThreads => (limits.max_sleeps / divisor).max(limits.min_sleeps),
        };

        self.idle_poll_count += 1;
        if self.idle_poll_count <= poll_limit {
            PollAction::Yield
        } else if self.idle_poll_count <= poll_limit + sleep_limit {
            PollAction::SleepThread
        } else {
            *advance_count = advance_count.saturating_add(1);
            (self.running_count, self.has_new_sleeper) = (0, false);
            PollAction::AdvanceClock
        }
    }
}
