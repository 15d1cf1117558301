//! How the failure handler continues a call that an earlier process recorded.

use core::borrow::Borrow;
use core::time::Duration;

use super::decision::Decision;
use crate::backoff::Limits;
use crate::{Backoff, Clock, GiveUp, Retries};

/// What a durable call was doing when its process stopped. `downtime` is the time since then.
#[derive(Clone, Copy)]
pub enum Resumption {
    /// An attempt was running, and has not been counted.
    Running {
        downtime: Duration,
    },
    Sleeping {
        delay: Duration,
        downtime: Duration,
    },
    /// A limit was reached, and the handler or attendant had not answered.
    LimitReached,
    /// The operator answered "retry".
    RetryApproved,
    /// The record holds this decision, or the call could not open its record.
    GiveUp(GiveUp),
}

impl Resumption {
    /// Returns the number of the attempt that the hooks refer to.
    pub fn get_attempt_number<C>(&self, retries: &Retries<C, impl Borrow<Backoff>>) -> u32 {
        match self {
            Self::Running { .. } => retries.attempt_number(),
            _ => retries.failure_count().max(1),
        }
    }

    /// Returns the decision in the record, or the limit that now overrides it. Returns `None` for
    /// a running attempt, which counts as an ordinary failure.
    pub(super) fn get_recorded_decision(
        self,
        retries: &mut Retries<impl Clock, impl Borrow<Backoff>>,
    ) -> Option<Result<Decision, GiveUp>> {
        Some(match self {
            Self::Running { .. } => return None,
            Self::Sleeping { delay, downtime } => {
                retries.check_delay(delay.saturating_sub(downtime)).map(|()| Decision::Retry(delay))
            }
            Self::LimitReached => Err(GiveUp::Attempts),
            Self::RetryApproved => Ok(retries.restart_limits()),
            Self::GiveUp(reason) => Ok(Decision::GiveUp(reason)),
        })
    }

    /// Subtracts the downtime from a delay, and reports that a last attempt may have succeeded.
    pub(super) fn adjust_decision(
        self,
        decision: Decision,
        retries: &mut Retries<impl Clock, impl Borrow<Backoff>>,
    ) -> Decision {
        match (self, decision) {
            (Self::Running { .. }, Decision::GiveUp(_)) => Decision::GiveUp(GiveUp::OutcomeUnknown),
            (
                Self::Running { downtime } | Self::Sleeping { downtime, .. },
                Decision::Retry(delay),
            ) => {
                // The default limit excludes downtime, but must include the delay. Otherwise a
                // call that is always stopped during its delays would never end.
                if retries.policy().limits == Limits::Default {
                    let mut snapshot = retries.take_snapshot();
                    snapshot.elapsed = snapshot.elapsed.saturating_add(delay.min(downtime));
                    retries.restore(snapshot);
                }
                Decision::Resume(delay.saturating_sub(downtime))
            }
            _ => decision,
        }
    }
}
