//! The record format, which `docs/durable.md` specifies.
//!
//! Every release must read the records of all earlier releases. A new field must be optional, and a
//! release that ignores the field must still act safely. Any other change needs a new version and a
//! migration.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

pub const FORMAT_VERSION: u64 = 1;
pub const MAX_KEY_BYTES: usize = 128 << 10;
/// Large enough for a key of `MAX_KEY_BYTES`, even if JSON escapes each byte as six bytes.
pub const MAX_RECORD_BYTES: usize = 1 << 20;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub version: u64,
    pub key: String,
    pub function: String,
    /// The number of attempts started, including a running attempt.
    pub attempts: u32,
    /// The number of failures since the schedule was last reset.
    #[serde(rename = "round")]
    pub schedule_index: u32,
    pub panics: u8,
    pub failure: Option<String>,
    pub created_ms: u64,
    pub updated_ms: u64,
    /// The time counted toward the time limit, as of `updated_ms`.
    pub elapsed_ms: u64,
    #[serde(flatten)]
    pub state: State,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum State {
    Running,
    Waiting {
        /// A duration rather than a deadline, so that setting the clock back cannot extend the
        /// delay.
        #[serde(rename = "wait_ms")]
        delay_ms: u64,
        /// Whether a limit is exhausted and the call awaits an answer from a handler or attendant.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        needs_answer: bool,
    },
    Asking {
        #[serde(rename = "question")]
        question_id: String,
        answer: Option<Decision>,
        /// Set if the call itself decided to give up. That decision is stored as an answered
        /// question, so a release that ignores this field does not run the body either.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        give_up_reason: Option<String>,
    },
}

/// An operator's answer to a question.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// Run the function again.
    Retry,
    /// End the call.
    GiveUp,
}

impl Record {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            version: u64,
        }

        if bytes.len() > MAX_RECORD_BYTES {
            return Err(format!("the record exceeds the limit of {MAX_RECORD_BYTES} bytes"));
        }
        let format_error = |error| format!("damaged record: {error}");
        match serde_json::from_slice::<Header>(bytes).map_err(format_error)?.version {
            FORMAT_VERSION => serde_json::from_slice(bytes).map_err(format_error),
            0 => Err("damaged record: format version 0 does not exist".into()),
            version => Err(format!(
                "record from a newer version: it has format version {version}, and this program \
                 reads version {FORMAT_VERSION}"
            )),
        }
    }
}

/// Rounds `duration` up to milliseconds, so that a resumed delay is never shorter than scheduled.
pub fn to_millis(duration: Duration) -> u64 {
    duration.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(u64::MAX)
}

pub fn get_unix_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn to_millis_rounds_up_and_saturates() {
        let durations = [Duration::ZERO, Duration::from_nanos(1_000_001), Duration::MAX];
        assert_eq!(durations.map(to_millis), [0, 2, u64::MAX]);
    }

    #[test]
    fn parse_distinguishes_damaged_newer_and_oversized_records() {
        let oversized = " ".repeat(MAX_RECORD_BYTES + 1);
        for (contents, expected_prefix) in [
            ("", "damaged record"),
            (r#"{"version": 0}"#, "damaged record"),
            (r#"{"version": 1}"#, "damaged record"),
            (r#"{"version": 2}"#, "record from a newer version"),
            (&oversized, "the record exceeds the limit"),
        ] {
            let message = Record::parse(contents.as_bytes()).err().unwrap();
            assert!(message.starts_with(expected_prefix), "{message}");
        }
    }
}
