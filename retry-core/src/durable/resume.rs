//! Restores a call's state from the record of an earlier call on its key.

use core::borrow::Borrow;

use retry_durable::{Activity, ResumedCall};

use super::Journal;
use crate::backoff::Limits;
use crate::call::resumption::Resumption;
use crate::{Backoff, Clock, GiveUp, Retries};

/// The values of a record's `give_up_reason`. The remaining reasons leave the record unchanged.
const REASON_NAMES: [(GiveUp, &str); 6] = [
    (GiveUp::Attempts, "attempts"),
    (GiveUp::Elapsed, "elapsed"),
    (GiveUp::Permanent, "permanent"),
    (GiveUp::Budget, "budget"),
    (GiveUp::Declined, "declined"),
    (GiveUp::OutcomeUnknown, "outcome_unknown"),
];

pub(super) fn get_reason_name(reason: GiveUp) -> Option<&'static str> {
    REASON_NAMES.into_iter().find(|entry| entry.0 == reason).map(|(_, name)| name)
}

/// An operator's answer has no name, and a later release may write one that is unknown here.
fn parse_reason(name: Option<&str>) -> GiveUp {
    let entry = REASON_NAMES.into_iter().find(|entry| Some(entry.1) == name);
    entry.map_or(GiveUp::Declined, |(reason, _)| reason)
}

impl Journal {
    /// Restores `retries` from the record, and returns where the failure handler continues.
    /// Returns `None` for a new call.
    pub fn resume(
        &mut self,
        retries: &mut Retries<impl Clock, impl Borrow<Backoff>>,
    ) -> Option<Resumption> {
        let state = &mut *self.0;
        let Some(ResumedCall { mut snapshot, downtime, activity }) = state.store.get_resumed_call()
        else {
            // The record's elapsed time must be right if a later deployment adds a time limit.
            if !retries.policy().needs_start() {
                retries.restart_timers();
            }
            return None;
        };
        // The default limit bounds the time spent retrying, which excludes downtime.
        if retries.policy().limits != Limits::Default {
            snapshot.elapsed = snapshot.elapsed.saturating_add(downtime);
        }
        retries.restore(snapshot);
        let resumption = match activity {
            Activity::Running => Resumption::Running { downtime },
            Activity::Waiting(delay) => Resumption::Sleeping { delay, downtime },
            Activity::NeedsAnswer => Resumption::LimitReached,
            Activity::ToldToRetry => Resumption::RetryApproved,
            Activity::GivingUp(name) if state.is_fallible => Resumption::GiveUp(parse_reason(name)),
            // Only the body can produce a value of this return type.
            Activity::GivingUp(_) => Resumption::RetryApproved,
        };
        if let Resumption::Running { .. } = resumption {
            let failure = "outcome unknown: the call stopped during this attempt";
            state.store.set_last_failure(failure.into());
        }
        state.is_resuming = true;
        Some(resumption)
    }
}
