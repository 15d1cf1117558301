//! The value of one config key.

use core::fmt::{self, Formatter};
use core::str::FromStr;
use core::time::Duration;
use std::format;
use std::string::{String, ToString};
use std::vec::Vec;

use retry_policy::{JitterSpec, Value};
use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::ParseResult;
use super::duration::parse_duration;
use crate::backoff::DelayList;

const MAX_LIST_LEN: usize = DelayList::INLINE_CAPACITY;

/// With its `arbitrary_precision` feature, serde_json presents a number as a map with this key.
const SERDE_JSON_NUMBER_KEY: &str = "$serde_json::private::Number";

/// A value before it is parsed as its key's type, so that a type error can name the key.
#[derive(Default)]
pub enum ConfigValue {
    /// A missing key or an explicit null.
    #[default]
    Null,
    /// A string, number or boolean, as text: environment variables do not distinguish them.
    Scalar(String),
    List(Vec<ConfigValue>),
    /// A map or a nested list. No key accepts one, so the contents are discarded.
    Nested,
}

impl ConfigValue {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    fn as_text(&self) -> ParseResult<&str> {
        match self {
            Self::Scalar(text) => Ok(text.trim()),
            _ => Err("expected a single value".into()),
        }
    }

    /// Parses case-insensitively. `expected` describes `T` in the error message.
    pub fn parse_scalar<T: FromStr>(&self, expected: &str) -> ParseResult<T> {
        let text = self.as_text()?;
        text.to_lowercase().parse().map_err(|_| format!("expected {expected}, found {text:?}"))
    }

    pub fn parse_duration(&self) -> ParseResult<Duration> {
        parse_duration(self.as_text()?)
    }

    pub fn parse_delays(&self) -> ParseResult<Vec<Duration>> {
        match self {
            Self::List(entries) if (1..=MAX_LIST_LEN).contains(&entries.len()) => {
                entries.iter().map(Self::parse_duration).collect()
            }
            _ => Err(format!(
                "expected a list of 1 to {MAX_LIST_LEN} durations, such as [\"1s\", \"5s\"]"
            )),
        }
    }

    pub fn parse_jitter(&self) -> ParseResult<JitterSpec> {
        if self.as_text()?.eq_ignore_ascii_case("full") {
            return Ok(JitterSpec::Full);
        }
        let fraction = self.parse_scalar("a fraction from 0 (none) to 1, or \"full\"")?;
        Ok(JitterSpec::Fraction(Value::Literal(fraction)))
    }
}

/// A scalar that parses as a number or a boolean is written as one. No name or duration does.
impl Serialize for ConfigValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Scalar(text) => match (text.parse(), text.parse(), text.parse()) {
                (Ok(integer), _, _) => serializer.serialize_u32(integer),
                (_, Ok(float), _) => serializer.serialize_f64(float),
                (_, _, Ok(boolean)) => serializer.serialize_bool(boolean),
                _ => serializer.serialize_str(text),
            },
            Self::List(entries) => entries.serialize(serializer),
            Self::Null | Self::Nested => serializer.serialize_none(),
        }
    }
}

/// `#[serde(untagged)]` would buffer a whole list before it checked the length.
impl<'de> Deserialize<'de> for ConfigValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

macro_rules! visit_scalars {
    ($($method:ident: $scalar:ty),*) => {$(
        fn $method<E>(self, value: $scalar) -> Result<ConfigValue, E> {
            Ok(ConfigValue::Scalar(value.to_string()))
        }
    )*};
}

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = ConfigValue;

    fn expecting(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("the value of a retry option")
    }

    visit_scalars!(visit_bool: bool, visit_str: &str, visit_f32: f32, visit_f64: f64);
    visit_scalars!(visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128);

    fn visit_none<E>(self) -> Result<ConfigValue, E> {
        Ok(ConfigValue::Null)
    }

    fn visit_unit<E>(self) -> Result<ConfigValue, E> {
        Ok(ConfigValue::Null)
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<ConfigValue, D::Error> {
        ConfigValue::deserialize(inner)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<ConfigValue, D::Error> {
        ConfigValue::deserialize(inner)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<ConfigValue, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = seq.next_element()? {
            if entries.len() == MAX_LIST_LEN {
                return Err(de::Error::custom(format_args!(
                    "the list is too long; `delays` accepts 1 to {MAX_LIST_LEN} durations, \
                     and no other key accepts a list"
                )));
            }
            entries.push(if let ConfigValue::List(_) = entry {
                ConfigValue::Nested
            } else {
                entry
            });
        }
        Ok(ConfigValue::List(entries))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<ConfigValue, A::Error> {
        match map.next_entry::<ConfigValue, ConfigValue>()? {
            Some((key, number)) if key.as_text() == Ok(SERDE_JSON_NUMBER_KEY) => {
                self.visit_f64(number.parse_scalar("a number").map_err(de::Error::custom)?)
            }
            Some(_) => IgnoredAny.visit_map(map).map(|_| ConfigValue::Nested),
            None => Ok(ConfigValue::Nested),
        }
    }
}
