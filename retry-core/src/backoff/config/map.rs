//! Presents `BackoffConfig` to a format as a map with string keys, not as a struct.
//!
//! As a struct, it would ignore a misspelled key under `#[serde(flatten)]`, accept a list of
//! positional values, and reject RON's map syntax.

use core::fmt::{self, Formatter};
use std::string::{String, ToString};

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, Error, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::BackoffConfig;
use crate::sanitize::Sanitized;

/// The map has no declared length, so a format that is not self-describing fails here instead of
/// writing data that cannot be loaded.
pub fn serialize_config<S: Serializer>(
    config: &BackoffConfig,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Flattened<'a> {
        #[serde(flatten)]
        config: &'a BackoffConfig,
    }
    Flattened { config }.serialize(serializer)
}

pub fn deserialize_config<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BackoffConfig, D::Error> {
    deserializer.deserialize_any(MapVisitor)
}

struct MapVisitor;

impl<'de> Visitor<'de> for MapVisitor {
    type Value = BackoffConfig;

    fn expecting(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("a table of retry options, such as `initial` and `max_attempts`")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<BackoffConfig, A::Error> {
        BackoffConfig::deserialize(MapAccessDeserializer::new(StringKeys(map)))
    }
}

/// Reads each key as a string, and escapes it because the unknown-field error quotes it verbatim.
struct StringKeys<A>(A);

impl<'de, A: MapAccess<'de>> MapAccess<'de> for StringKeys<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        let Some(key) = self.0.next_key::<String>()? else { return Ok(None) };
        let key = Sanitized(key).to_string();
        if key.contains("retries") {
            return Err(Error::custom(format_args!(
                "unknown field `{key}`; use `max_attempts`, which includes the first attempt"
            )));
        }
        seed.deserialize(key.into_deserializer()).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.0.next_value_seed(seed)
    }
}
