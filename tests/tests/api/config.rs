use std::time::Duration;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use retry_core::Backoff;
use serde::Deserialize;
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde_json::json;

use crate::support::{ms, secs};

fn parse_toml(text: &str) -> Backoff {
    toml::from_str(text).unwrap()
}

#[test]
fn toml_json_and_yaml_agree() {
    let expected =
        Backoff::exponential(ms(100), 2.0).max_attempts(3).max_elapsed(secs(90)).full_jitter();
    let toml = "schedule = 'exponential'\ninitial = '100ms'\nfactor = 2\nmax_attempts = 3\nmax_elapsed = '1m 30s'\njitter = 'full'";
    let json = r#"{"schedule": "exponential", "initial": "0.1s", "factor": 2.0, "max_attempts": 3,
        "max_elapsed": "90s", "jitter": "full", "max_delay": null}"#;
    let yaml = "schedule: exponential\ninitial: 100 ms\nmax_attempts: 3\nmax_elapsed: 1m30s\njitter: full\nmax_delay:";
    assert_eq!(parse_toml(toml), expected);
    assert_eq!(serde_json::from_str::<Backoff>(json).unwrap(), expected);
    assert_eq!(serde_yaml_ng::from_str::<Backoff>(yaml).unwrap(), expected);
}

#[test]
fn omitted_keys_have_the_attribute_defaults() {
    assert_eq!(parse_toml(""), Backoff::standard());
    assert_eq!(parse_toml("max_delay = '100ms'"), Backoff::standard().max_delay(ms(100)));
    assert_eq!(parse_toml("schedule = 'exponential'"), Backoff::exponential(ms(500), 2.0));
    assert_eq!(
        parse_toml("schedule = 'linear'\ninitial = '2s'"),
        Backoff::linear(secs(2), secs(2))
    );
    assert_eq!(parse_toml("delays = ['1s', '5m']").waits().collect::<Vec<_>>(), [1, 300].map(secs));
    assert_ne!(parse_toml("delays = ['1s', '5m']"), parse_toml("delays = ['1s']"));
    let adjusted = parse_toml("initial = '40s'\nfactor = 1.25\njitter = 0\nmax_attempts = 4");
    assert_eq!(adjusted.waits().collect::<Vec<_>>(), [40, 50, 60].map(secs));
}

#[test]
fn case_whitespace_and_quoted_scalars_are_accepted() {
    let config = "schedule = ' Constant'\ninitial = '1_500MS '\nmax_attempts = '3'\nforever = 'False'\nmax_elapsed = '2 minutes'";
    assert_eq!(
        parse_toml(config),
        Backoff::constant(ms(1500)).max_attempts(3).max_elapsed(secs(120))
    );
}

fn parse_delay(text: &str) -> Result<Duration, String> {
    let policy = serde_json::from_value::<Backoff>(json!({ "delays": [text] }));
    Ok(policy.map_err(|error| error.to_string())?.waits().next().unwrap())
}

#[test]
fn duration_is_the_sum_of_its_components() {
    for (text, expected) in [
        ("0", Duration::ZERO),
        ("0.001h", ms(3600)),
        ("0.00001d", ms(864)),
        (".5s", ms(500)),
        ("1.0ns", Duration::from_nanos(1)),
        ("0.30000000000000004s", ms(300)),
        ("0.99999999999999999999999999999999999999999s", secs(1)),
        ("1 hour\u{a0}2 Mins 3.5sec", ms(3_723_500)),
        ("1000\u{b5}s 1000\u{3bc}s 1000us", ms(3)),
        ("2weeks", secs(14 * 86_400)),
        ("500ms 500ms", secs(1)),
        ("18446744073709551615s 1000ms", Duration::MAX),
        ("9999999999999999999999999999999999999999999years", Duration::MAX),
    ] {
        assert_eq!(parse_delay(text), Ok(expected), "{text}");
    }
}

#[test]
fn ambiguous_duration_is_rejected_with_the_cause() {
    for (text, cause) in [
        ("1 30s", "1 has no unit"),
        ("1 000ms", "1 has no unit"),
        ("1.2 5s", "1.2 has no unit"),
        ("1m 30", "30 has no unit"),
        ("1,5s", "`1,5` is not a number"),
        ("1.2.3s", "`1.2.3` is not a number"),
        (".s", "`.` is not a number"),
        ("1:30", "`1:30` is not a number"),
        ("1m -30s", "-30 is negative"),
        ("1e3ms", "`e` is not a unit"),
        ("1m s", "a number is missing"),
        ("", "a number is missing"),
    ] {
        let error = parse_delay(text).unwrap_err();
        assert!(error.contains(cause), "{text:?} gave: {error}");
    }
}

#[test]
fn figment_values_of_any_type_are_accepted() {
    let figment = figment::Figment::new()
        .merge(figment::providers::Serialized::defaults(Backoff::exponential(secs(1), 2.0)))
        .merge(("max_delay", None::<String>))
        .merge(("max_attempts", Some(3u128)))
        .merge(("factor", 1.1f32));
    let expected = Backoff::exponential(secs(1), 1.1).max_attempts(3);
    assert_eq!(figment.extract::<Backoff>().unwrap(), expected);
}

#[test]
fn policy_can_be_flattened_into_a_struct() {
    #[derive(Debug, Deserialize)]
    struct Upstream {
        host: String,
        #[serde(flatten)]
        backoff: Backoff,
    }
    let upstream: Upstream = toml::from_str("host = 'db'\nmax_attempts = 3").unwrap();
    assert_eq!(
        (upstream.host.as_str(), upstream.backoff),
        ("db", Backoff::standard().max_attempts(3))
    );
    let error = toml::from_str::<Upstream>("host = 'db'\nmax_atempts = 3").unwrap_err();
    assert!(error.to_string().contains("unknown field `max_atempts`"), "{error}");
}

#[test]
fn typical_policies_round_trip() {
    const DELAYS: &[Duration] = &[Duration::from_nanos(1), Duration::from_secs(40 * 86_400)];
    for policy in [
        Backoff::standard(),
        Backoff::standard().jitter(0.0).max_delay(ms(100)),
        Backoff::exponential(Duration::from_nanos(1_234_567_891), 1.1).jitter(0.1).max_attempts(7),
        Backoff::constant(ms(500)).full_jitter().max_elapsed(secs(86_400 * 400)),
        Backoff::constant(Duration::ZERO).jitter(1.0),
        Backoff::linear(secs(1), secs(2)).forever().reset_after(secs(600)),
        Backoff::fibonacci(secs(1)),
        Backoff::fibonacci(secs(1)).forever().max_attempts(3).reset_after(secs(60)),
        Backoff::constant(secs(9)).max_elapsed(secs(5)).final_attempt(),
        Backoff::delays(DELAYS),
    ] {
        assert_eq!(parse_toml(&toml::to_string(&policy).unwrap()), policy);
        assert_eq!(
            serde_json::from_value::<Backoff>(serde_json::to_value(policy).unwrap()).unwrap(),
            policy
        );
    }
}

#[test]
fn invalid_policy_is_not_serialized() {
    for (policy, cause) in [
        (Backoff::constant(secs(3600)), "add `max_attempts`"),
        (Backoff::constant(secs(2)).max_delay(secs(1)), "raise `max_delay`"),
        (Backoff::delays(&[Duration::ZERO; 13]), "1 to 12 durations"),
        (Backoff::exponential(secs(1), f64::INFINITY), "`factor` must be a finite number"),
        (Backoff::standard().max_attempts(u32::MAX), "use `forever`"),
    ] {
        let error = serde_json::to_string(&policy).unwrap_err().to_string();
        assert!(
            error.contains("cannot serialize this `Backoff`") && error.contains(cause),
            "{error}"
        );
    }
}

fn sample_duration(rng: &mut SmallRng) -> Duration {
    let arbitrary = Duration::from_nanos(rng.random::<u64>() >> rng.random_range(0..64));
    *[arbitrary, arbitrary, arbitrary, Duration::ZERO, ms(500), secs(900), Duration::MAX]
        .choose(rng)
        .unwrap()
}

fn sample_policy(rng: &mut SmallRng) -> Backoff {
    let (first, step) = (sample_duration(rng), sample_duration(rng));
    let mut policy = match rng.random_range(0..6) {
        0 => Backoff::standard(),
        1 => {
            let factors = [0.5, 1.0, 1.1, 2.0, 1e20, f64::INFINITY, f64::NAN];
            Backoff::exponential(first, *factors.choose(rng).unwrap())
        }
        2 => Backoff::constant(first),
        3 => Backoff::linear(first, step),
        4 => Backoff::fibonacci(first),
        _ => {
            let delays = (0..rng.random_range(0..15)).map(|_| sample_duration(rng));
            Backoff::delays(delays.collect::<Vec<_>>().leak())
        }
    };
    for _ in 0..rng.random_range(0..5) {
        policy = match rng.random_range(0..8) {
            0 => policy.jitter(f64::from(rng.random_range(-10..110)) / 100.0),
            1 => policy.full_jitter(),
            2 => policy.max_delay(sample_duration(rng)),
            3 => policy.max_attempts(rng.random::<u32>() >> rng.random_range(0..32)),
            4 => policy.max_elapsed(sample_duration(rng)),
            5 => policy.forever(),
            6 => policy.max_elapsed(sample_duration(rng)).final_attempt(),
            _ => policy.reset_after(sample_duration(rng)),
        };
    }
    policy
}

#[test]
fn every_serializable_policy_round_trips() {
    let observe_behaviour = |policy: Backoff| {
        let _time = retry_core::testing::VirtualTime::seeded(1);
        (policy.waits().take(20).collect::<Vec<_>>(), toml::to_string(&policy).unwrap())
    };
    let rng = &mut SmallRng::seed_from_u64(1);
    let mut serialized_count = 0;
    for policy in (0..2000).map(|_| sample_policy(rng)) {
        let Ok(toml) = toml::to_string(&policy) else { continue };
        let (json, yaml) = (serde_json::to_string(&policy), serde_yaml_ng::to_string(&policy));
        let parsed = parse_toml(&toml);
        assert_eq!(observe_behaviour(parsed), observe_behaviour(policy), "{policy:?}");
        assert_eq!(serde_json::from_str::<Backoff>(&json.unwrap()).unwrap(), parsed);
        assert_eq!(serde_yaml_ng::from_str::<Backoff>(&yaml.unwrap()).unwrap(), parsed);
        serialized_count += 1;
    }
    assert!((1000..2000).contains(&serialized_count), "{serialized_count} were serialized");
}

#[test]
fn max_elapsed_must_exceed_the_shortest_first_delay() {
    for (schedule, min_delay_ms) in [
        ("", 250),
        ("max_delay = '100ms'", 50),
        ("max_delay = '1h'", 250),
        ("delays = ['2s', '1s']", 2000),
        ("schedule = 'constant'\ndelay = '1s'\njitter = 0.25", 750),
    ] {
        let parse_with_limit =
            |limit| toml::from_str::<Backoff>(&format!("{schedule}\nmax_elapsed = '{limit}ms'"));
        assert!(
            parse_with_limit(min_delay_ms + 1).is_ok() && parse_with_limit(min_delay_ms).is_err(),
            "{schedule}"
        );
    }
}

#[test]
fn each_error_names_its_key() {
    let oversized_list = format!(r#"{{"delays": {:?}}}"#, ["1s"; 13]);
    for (json, expected) in [
        (r#"{"max_atempts": 3}"#, "unknown field `max_atempts`, expected one of"),
        (r#"{"\u001b[2J": 3}"#, r"unknown field `\u{1b}[2J`"),
        (r#"{"initial": "1s", "initial": "2s"}"#, "duplicate field `initial`"),
        (r#"{"initial": 100}"#, "in `initial`: expected a duration with a unit"),
        (r#"{"initial": "-1s"}"#, "in `initial`: expected a duration"),
        (r#"{"initial": {"secs": 1}}"#, "in `initial`: expected a single value"),
        (r#"{"max_delay": "5M"}"#, "`M` is ambiguous"),
        (r#"{"factor": 0.5}"#, "`factor` must be a finite number of at least 1"),
        (r#"{"factor": "inf"}"#, "`factor` must be a finite number"),
        (r#"{"factor": "1,5"}"#, "in `factor`: expected a number"),
        (r#"{"jitter": 50}"#, "`jitter` must be a fraction from 0 to 1"),
        (r#"{"jitter": -0.1}"#, "`jitter` must be a fraction from 0 to 1"),
        (r#"{"jitter": true}"#, "in `jitter`: expected a fraction"),
        (r#"{"max_attempts": 0}"#, "for no limit, use `forever`"),
        (r#"{"max_attempts": -1}"#, "for no limit, use `forever`"),
        (r#"{"max_attempts": 10000001}"#, "from 1 to 10000000, but is 10000001"),
        (r#"{"max_attempts": 2.5}"#, "in `max_attempts`: expected an integer"),
        (r#"{"schedule": "expo"}"#, "unknown `schedule` \"expo\""),
        (r#"{"schedule": "constant"}"#, "set `delay`"),
        (
            r#"{"schedule": "linear", "factor": 2}"#,
            "`factor` does not apply to the `linear` schedule",
        ),
        (r#"{"delays": []}"#, "in `delays`: expected a list of 1 to 12"),
        (&oversized_list, "`delays` accepts 1 to 12 durations"),
        (r#"{"delays": "1s, 5s"}"#, "in `delays`: expected a list"),
        (
            r#"{"forever": true, "max_attempts": 3}"#,
            "`max_attempts` cannot be combined with `forever`",
        ),
        (r#"{"reset_after": "0s"}"#, "`reset_after` is zero"),
        (r#"{"final_attempt": true}"#, "requires `max_elapsed`"),
        (r#"{"final_attempt": "yes"}"#, "in `final_attempt`: expected true or false"),
        (r#"{"max_elapsed": "0s"}"#, "replace it with `forever`"),
        (r#"{"delay": "1s"}"#, "`delay` does not apply to the `standard` schedule"),
        (r#"{"schedule": "constant", "delay": "1s", "initial": "1s"}"#, "`delay` and `initial`"),
        (r#"{"schedule": "linear", "delays": ["1s"]}"#, "`delays` does not apply"),
        (r#"{"schedule": "delays"}"#, "add `delays`"),
        (r#"{"delays": [["1s"]]}"#, "in `delays`: expected a single value"),
        ("[]", "expected a table of retry options"),
        (r#"{"initial": "2s", "max_delay": "1s"}"#, "lower `initial` or raise `max_delay`"),
        (
            r#"{"initial": "2s", "jitter": 0, "max_elapsed": "1s"}"#,
            "(2s) reaches `max_elapsed` (1s)",
        ),
        (r#"{"max_retries": 3}"#, "use `max_attempts`, which includes the first attempt"),
        (
            r#"{"schedule": "constant", "delay": "20m"}"#,
            "in `delay`: the first delay (1200s) reaches",
        ),
        (r#"{"initial": "15m"}"#, "add `max_attempts`"),
        (r#""fast""#, "expected a table of retry options"),
    ] {
        let error = serde_json::from_str::<Backoff>(json).unwrap_err().to_string();
        assert!(error.contains(expected), "{json} gave: {error}");
    }
}

#[test]
fn max_delay_may_not_shorten_an_explicit_delay_or_cause_a_busy_loop() {
    let get_error = |config: &str| toml::from_str::<Backoff>(config).unwrap_err().to_string();
    assert!(get_error("max_delay = 0").contains("`max_delay` is zero"));
    assert!(get_error("schedule = 'linear'\nmax_delay = '0s'").contains("`max_delay` is zero"));
    assert!(get_error("delays = ['1s', '5m']\nmax_delay = '1m'").contains("exceeds `max_delay`"));
    let zero_delays: Backoff =
        toml::from_str("initial = 0\nmax_delay = 0\nmax_attempts = 2").unwrap();
    assert_eq!(zero_delays.waits().collect::<Vec<_>>(), [Duration::ZERO]);
}

#[test]
fn keys_that_equal_their_default_are_omitted() {
    const DELAYS: &[Duration] = &[Duration::from_secs(1)];
    for (policy, expected) in [
        (Backoff::standard(), json!({})),
        (Backoff::standard().jitter(0.0), json!({"jitter": 0})),
        (Backoff::exponential(ms(500), 2.0), json!({"schedule": "exponential"})),
        (Backoff::exponential(ms(500), 3.0), json!({"schedule": "exponential", "factor": 3.0})),
        (Backoff::linear(secs(1), secs(1)), json!({"schedule": "linear", "initial": "1s"})),
        (Backoff::fibonacci(ms(500)).forever(), json!({"schedule": "fibonacci", "forever": true})),
        (Backoff::delays(DELAYS), json!({"delays": ["1s"]})),
    ] {
        assert_eq!(serde_json::to_value(policy).unwrap(), expected);
    }
}

#[test]
fn serialized_defaults_do_not_affect_a_schedule_from_another_layer() {
    let defaults = figment::providers::Serialized::defaults(Backoff::standard().max_attempts(4));
    let figment = figment::Figment::from(defaults).merge(("schedule", "exponential"));
    let expected = Backoff::exponential(ms(500), 2.0).max_attempts(4);
    assert_eq!(figment.extract::<Backoff>().unwrap(), expected);
}

/// Enabling `arbitrary_precision` would affect every other test, so this test constructs the map
/// that serde_json substitutes for a number.
#[test]
fn arbitrary_precision_numbers_are_accepted() {
    let encode_number = |text| json!({ "$serde_json::private::Number": text });
    let config = json!({
        "schedule": "exponential",
        "factor": encode_number("1.50"),
        "max_attempts": encode_number("3.0"),
    });
    let expected = Backoff::exponential(ms(500), 1.5).max_attempts(3);
    assert_eq!(serde_json::from_value::<Backoff>(config).unwrap(), expected);
}

#[test]
fn oversized_list_is_rejected_at_its_thirteenth_entry() {
    let mut read_count = 0;
    let entries = std::iter::repeat_n("1s", 1_000_000).inspect(|_| read_count += 1);
    let list = SeqDeserializer::<_, serde::de::value::Error>::new(entries);
    let config = MapDeserializer::new([("delays", list)].into_iter());
    let error = Backoff::deserialize(config).unwrap_err().to_string();
    assert!(error.contains("`delays` accepts 1 to 12 durations"), "{error}");
    assert_eq!(read_count, 13);
}
