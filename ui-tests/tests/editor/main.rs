//! Completion, hover and diagnostics in rust-analyzer, over LSP. `.ci/editor` runs these tests.
//!
//! In each source text, `$0` is the cursor.

mod client;
#[allow(dead_code)]
#[path = "../../../retry-macros/src/parse/options/spec.rs"]
mod spec;

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use client::Client;

const PRELUDE: &str = "
use retry_core::{retry, retrying};
use std::time::Duration;

const DELAY: Duration = Duration::ZERO;

pub struct Error;
impl Error {
    /// Whether a retry may succeed.
    fn is_transient(&self) -> bool { true }
}
";

const SCHEDULE_OPTIONS: &[&str] =
    &["final_attempt", "jitter", "max_attempts", "max_delay", "max_elapsed", "reset_after"];

/// The tests share one server, because it takes seconds to start.
fn lock_client() -> MutexGuard<'static, Client> {
    static CLIENT: LazyLock<Mutex<Client>> = LazyLock::new(|| Mutex::new(Client::start()));
    CLIENT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns a source text for each position in which `options` can be written.
fn create_sources(options: &str) -> [String; 4] {
    let function = "async fn get_value(&self, key: String) -> Result<String, Error> { Ok(key) }";
    [
        format!("#[retry({options})] async fn get_value(key: u8) -> Result<u8, Error> {{ Ok(key) }}"),
        format!("impl Error {{ #[retry({options})] {function} }}"),
        format!("#[retry({options})] impl Error {{ #[retry] {function} }}"),
        format!("fn get_value() {{ let _ = retrying!({options}, async || -> Result<u8, Error> {{ Ok(1) }}); }}"),
    ]
    .map(|item| format!("{PRELUDE}{item}"))
}

#[track_caller]
fn assert_option_completions(options: &str, expected: &[&str]) {
    let mut expected = expected.to_vec();
    expected.sort_unstable();
    for source in create_sources(options) {
        assert_eq!(lock_client().get_completions(&source), expected, "in {source}");
    }
}

#[track_caller]
fn assert_completions_include(source: &str, expected: &str) {
    let completions = lock_client().get_completions(source);
    assert!(completions.iter().any(|name| name == expected), "{completions:?} in {source}");
}

#[track_caller]
fn assert_hover_includes(source: &str, expected: &str) {
    let text = lock_client().get_hover_text(source);
    assert!(text.contains(expected), "expected {expected:?} in {text:?} for {source}");
}

#[test]
#[ignore = "needs rust-analyzer"]
fn top_level_names_complete() {
    let names = spec::OPTIONS.iter().map(|option| option.name);
    let expected: Vec<_> = names.filter(|&name| name != "crate").collect();
    for options in [
        "$0",
        "ma$0",
        "for$0",
        "when$0",
        "max_attempts = 3, $0",
        "no$0, max_attempts = 3",
        "wh$0 max_attempts = 3",
        "wh$0 = |error| true",
        "notify = |failure, delay| (), on$0",
        "max_attempts = 0, timeout = , ji$0",
    ] {
        assert_option_completions(options, &expected);
    }
}

#[test]
#[ignore = "needs rust-analyzer"]
fn nested_names_complete() {
    for (options, own_names) in [
        ("exponential($0)", &["factor", "initial"][..]),
        ("exponential(initial = 1s, fa$0), max_attempts = 3", &["factor", "initial"]),
        ("linear(in$0)", &["initial", "step"]),
        ("fibonacci(i$0)", &["initial"]),
        ("constant(DELAY, ma$0)", &[]),
        ("delays(DELAY, DELAY, jitter = 0.5, ma$0)", &[]),
    ] {
        assert_option_completions(options, &[SCHEDULE_OPTIONS, own_names].concat());
    }
    let forever_options = ["factor", "initial", "jitter", "max_delay", "reset_after"];
    assert_option_completions("forever(re$0)", &forever_options);
    assert_option_completions("timeout(5s, $0)", &["error"]);
    assert_option_completions("interrupt(signal(1, 2), e$0)", &["error"]);
    assert_option_completions("until(|value| true, er$0)", &["error"]);
    assert_option_completions("durable(\"key\", n$0)", &["name"]);
}

#[test]
#[ignore = "needs rust-analyzer"]
fn names_complete_when_the_attribute_changes_the_signature_or_the_crate_path() {
    for item in [
        "#[retry(keep(out), $0)] fn get_value((a, b): (u8, u8), out: Option<&mut String>) { drop(out) }",
        "#[retry(max_attempts = 3, $0)] fn get_value() { #![allow(unused)] }",
        "use retry_core as renamed; #[retry(crate = renamed, no$0)] fn get_value() {}",
        "#[retry(max_attempts = 3)] impl Error { #[retry(no$0)] fn get_value(&self) {} }",
        "#[retry(no$0)] mod inner { #[retry_core::retry] fn get_value() {} }",
        "fn get_value() { retrying!(no$0) }",
    ] {
        assert_completions_include(&format!("{PRELUDE}{item}"), "notify");
    }
}

#[test]
#[ignore = "needs rust-analyzer"]
fn hover_shows_only_the_documentation_of_the_option() {
    for (options, expected) in [
        ("wh$0en = |error| error.is_transient()", "Retries only the errors that pass"),
        ("expo$0nential(initial = 1s)", "Multiplies the delay"),
        ("exponential(ini$0tial = DELAY)", "Sets the first delay"),
        ("time$0out(5s, error = Error)", "Drops an attempt that runs longer"),
        ("timeout(5s, er$0ror = Error)", "Sets the error with which"),
        ("can$0cel = std::future::pending::<()>()", "Stops retrying when a signal"),
        ("prog$0ress = 1", "Resets the schedule and the attempt count"),
        ("wh$0en = |_| true, unknown", "Retries only the errors that pass"),
    ] {
        for source in create_sources(options) {
            let text = lock_client().get_hover_text(&source);
            assert!(text.contains(expected), "expected {expected:?} in {text:?} for {source}");
            // Hover concatenates the items that a token resolves to, each under its module path.
            assert!(text.starts_with("retry_core::options\n"), "{text:?} for {source}");
            assert_eq!(text.matches("retry_core::options").count(), 1, "{text:?} for {source}");
            assert!(!text.contains("__"), "{text:?} for {source}");
        }
    }
}

#[test]
#[ignore = "needs rust-analyzer"]
fn hooks_and_values_have_completion_and_hover() {
    for options in [
        "when = |error| error.is_$0",
        "when = |error| error.$0",
        "max_attempts = 3, when = |error| bool::from(error.$0), jitter = full",
    ] {
        for source in create_sources(options) {
            assert_completions_include(&source, "is_transient");
        }
    }
    for source in create_sources("constant(DEL$0)") {
        assert_completions_include(&source, "DELAY");
    }
    for source in create_sources("when = |error| error.is_tran$0sient(), unknown") {
        assert_hover_includes(&source, "Whether a retry may succeed");
    }
}

#[test]
#[ignore = "needs rust-analyzer"]
fn bodies_have_completion_and_hover() {
    for template in [
        "#[retry(max_attempts = 3)] fn get_value(error: &Error) -> Option<u8> { error.METHOD; None }",
        "#[retry(max_attempts = 0)] fn get_value(error: &Error) -> Option<u8> { error.METHOD; None }",
        "#[retry(forever)] impl Error { #[retry] async fn get_value(&self) { self.METHOD; } }",
        "fn get_value(error: Error) { retrying!(max_attempts = 3, || { error.METHOD; }); }",
    ] {
        let create_source = |method| format!("{PRELUDE}{}", template.replace("METHOD", method));
        assert_completions_include(&create_source("$0"), "is_transient");
        assert_completions_include(&create_source("is_$0"), "is_transient");
        assert_hover_includes(&create_source("is_tran$0sient()"), "Whether a retry may succeed");
    }
}

#[test]
#[ignore = "needs rust-analyzer"]
fn only_invalid_options_have_diagnostics() {
    let options = "exponential(initial = DELAY, max_attempts = 3), timeout(5s, error = Error), \
                   when = |error| error.is_transient(), notify = |_failure, _delay| ()";
    for source in create_sources(options) {
        assert_eq!(lock_client().get_diagnostics(&source), [""; 0], "in {source}");
    }
    for source in create_sources("max_atempts = 3") {
        let diagnostics = lock_client().get_diagnostics(&source);
        let has_suggestion =
            diagnostics.iter().any(|message| message.contains("`max_attempts = 5`"));
        assert!(has_suggestion, "{diagnostics:?} in {source}");
    }
}
