//! `Backoff` in config files, with the attribute's option names and validation rules.

mod duration;
mod map;
mod read;
mod value;
mod write;

use std::format;
use std::string::String;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::Backoff;
use crate::sanitize::Sanitized;
use value::ConfigValue;

/// A parsed value, or an error message.
type ParseResult<T> = Result<T, String>;

/// The serialized form of a `Backoff`.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
struct BackoffConfig {
    #[serde(skip_serializing_if = "ConfigValue::is_null")]
    schedule: ConfigValue,
    #[serde(skip_serializing_if = "ConfigValue::is_null")]
    initial: ConfigValue,
    #[serde(skip_serializing_if = "ConfigValue::is_null")]
    delay: ConfigValue,
    #[serde(skip_serializing_if = "ConfigValue::is_null")]
    factor: ConfigValue,
    #[serde(skip_serializing_if = "ConfigValue::is_null")]
    step: ConfigValue,
    #[serde(skip_serializing_if = "ConfigValue::is_null")]
    delays: ConfigValue,
    #[serde(skip_serializing_if = "ConfigValue::is_null")]
    jitter: ConfigValue,
    #[serde(skip_serializing_if = "ConfigValue::is_null")]
    max_delay: ConfigValue,
    #[serde(skip_serializing_if = "ConfigValue::is_null")]
    max_attempts: ConfigValue,
    #[serde(skip_serializing_if = "ConfigValue::is_null")]
    max_elapsed: ConfigValue,
    #[serde(skip_serializing_if = "ConfigValue::is_null")]
    final_attempt: ConfigValue,
    #[serde(skip_serializing_if = "ConfigValue::is_null")]
    forever: ConfigValue,
    #[serde(skip_serializing_if = "ConfigValue::is_null")]
    reset_after: ConfigValue,
}

impl Serialize for Backoff {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let config = BackoffConfig::from(self);
        // The setters accept policies that validation rejects, and those could not be loaded again.
        if let Err(message) = Self::try_from(&config) {
            return Err(ser::Error::custom(format!("cannot serialize this `Backoff`: {message}")));
        }
        map::serialize_config(&config, serializer)
    }
}

impl<'de> Deserialize<'de> for Backoff {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let config = map::deserialize_config(deserializer)?;
        Self::try_from(&config).map_err(|message| de::Error::custom(Sanitized(message)))
    }
}
