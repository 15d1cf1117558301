//! The `tracing` events. This is a separate binary because it installs a global subscriber.

use std::cell::RefCell;
use std::fmt::{self, Display};
use std::io;
use std::sync::Once;
use std::time::Duration;

use retry_core::{Backoff, Cancel, Inbox, Verdict, retry, retrying};

thread_local! {
    static LOG: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Appends to the current thread's `LOG`, so that tests can run in parallel.
struct LogWriter;

impl io::Write for LogWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LOG.with_borrow_mut(|log| log.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn capture_events<T>(call: impl FnOnce() -> T) -> Vec<String> {
    static INSTALL_SUBSCRIBER: Once = Once::new();
    INSTALL_SUBSCRIBER.call_once(|| {
        let builder = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
        builder.without_time().with_writer(|| LogWriter).init();
    });
    call();
    let log = String::from_utf8(LOG.take()).unwrap();
    log.lines().map(|line| line.trim_start().into()).collect()
}

/// Returns the events' levels, separated by spaces.
fn capture_levels<T>(call: impl FnOnce() -> T) -> String {
    let events = capture_events(call);
    events.iter().filter_map(|event| event.split(' ').next()).collect::<Vec<_>>().join(" ")
}

/// Returns the `error` field of the first event.
fn capture_error_field<T>(call: impl FnOnce() -> T) -> String {
    capture_events(call)[0].split_once("error=").unwrap().1.to_owned()
}

/// Returns the `error` field that is logged for `error`.
fn log_error(error: impl Display) -> String {
    #[retry(max_attempts = 1)]
    fn return_error(error: &dyn Display) -> Result<(), &dyn Display> {
        Err(error)
    }
    capture_error_field(|| return_error(&error).is_ok())
}

/// As `log_error`, for a concrete type. The attribute selects the formatting trait by that type.
macro_rules! log_typed_error {
    ($error_type:ty, $error:expr) => {{
        #[retry(max_attempts = 1)]
        fn return_error() -> Result<(), $error_type> {
            Err($error)
        }
        capture_error_field(return_error)
    }};
}

struct Client;

impl Client {
    #[retry(constant(1ms, max_attempts = 2))]
    async fn log_in(&self, password: &str) -> Result<(), &'static str> {
        if password == "correct" { Ok(()) } else { Err("denied") }
    }
}

#[derive(Debug)]
struct DebugOnlyError;

struct OpaqueError;

#[derive(Debug, thiserror::Error)]
#[error("db error")]
struct DatabaseError(#[source] io::Error);

const DATABASE_ERROR_CHAIN: &str = "db error: connection refused";

fn create_database_error() -> DatabaseError {
    DatabaseError(io::ErrorKind::ConnectionRefused.into())
}

/// Returns the element of `responses` at the attempt's index.
#[retry(constant(0s), when = |status| *status >= 500, attempt = attempt)]
fn send_request(responses: &[Result<(), u16>]) -> Result<(), u16> {
    responses[attempt as usize - 1]
}

#[test]
fn events_have_the_documented_fields_and_no_arguments() {
    assert_eq!(
        capture_events(|| pollster::block_on(Client.log_in("correct"))),
        [r#"TRACE retry: succeeded function="tracing_events::Client::log_in" attempts=1"#]
    );
    assert_eq!(
        capture_events(|| pollster::block_on(Client.log_in("hunter2"))),
        [
            r#"WARN retry: retrying function="tracing_events::Client::log_in" attempt=1 wait=1ms error=denied"#,
            r#"WARN retry: giving up function="tracing_events::Client::log_in" attempt=2 reason=Attempts error=denied"#,
        ]
    );
    assert_eq!(
        capture_events(|| send_request(&[Err(503), Ok(())]))[1],
        r#"INFO retry: recovered function="tracing_events::send_request" attempts=2"#
    );
}

#[test]
fn error_field_falls_back_to_debug_and_then_to_the_type_name() {
    assert_eq!(log_typed_error!(DebugOnlyError, DebugOnlyError), "DebugOnlyError");
    assert_eq!(
        log_typed_error!(OpaqueError, OpaqueError),
        "an error of type tracing_events::OpaqueError"
    );
}

#[test]
fn error_field_includes_the_source_chain() {
    assert_eq!(log_typed_error!(DatabaseError, create_database_error()), DATABASE_ERROR_CHAIN);
    assert_eq!(
        log_typed_error!(Box<dyn std::error::Error>, create_database_error().into()),
        DATABASE_ERROR_CHAIN
    );
    assert_eq!(
        log_typed_error!(
            anyhow::Error,
            anyhow::Error::new(create_database_error()).context("saving")
        ),
        format!("saving: {DATABASE_ERROR_CHAIN}")
    );
}

#[test]
fn permanent_error_is_debug_only_on_the_first_attempt() {
    assert_eq!(capture_levels(|| send_request(&[Err(404)])), "DEBUG");
    assert_eq!(capture_levels(|| send_request(&[Err(503), Err(404)])), "WARN WARN");
    assert_eq!(capture_levels(|| send_request(&[Ok(())])), "TRACE");
}

#[test]
fn polling_is_debug_until_it_gives_up() {
    assert_eq!(capture_levels(|| retrying!(delays(0s), || None::<u8>)), "DEBUG WARN");
    assert_eq!(
        capture_levels(|| {
            retrying!(delays(0s), attempt = n, until = |n| *n == 2, || io::Result::Ok(n))
        }),
        "DEBUG INFO"
    );
    assert_eq!(
        capture_levels(|| retrying!(delays(0s), classify = |_| Verdict::Retry, || 503)),
        "WARN WARN"
    );

    let backoff = Backoff::constant(Duration::ZERO).max_attempts(2);
    let build_retry = || backoff.retry(|| io::Result::Ok(()));
    assert_eq!(capture_levels(|| build_retry().call()), "TRACE");
    assert_eq!(capture_levels(|| build_retry().until(|()| false).call()), "DEBUG WARN");
    assert_eq!(capture_levels(|| build_retry().classify(|_| Verdict::Retry).call()), "WARN WARN");
}

#[test]
fn cancelled_call_gives_up_at_info() {
    #[retry(cancel = cancel)]
    fn return_error(cancel: &Cancel) -> io::Result<()> {
        Err(io::Error::other("busy"))
    }
    #[retry(interrupt = cancel)]
    async fn hang_forever(cancel: &Cancel) -> io::Result<()> {
        cancel.cancel();
        std::future::pending().await
    }
    let cancel = Cancel::new();
    assert_eq!(capture_levels(|| pollster::block_on(hang_forever(&cancel))), "INFO");

    let events = capture_events(|| return_error(&cancel));
    assert!(events.len() == 1 && events[0].starts_with("INFO retry: giving up"), "{events:?}");
    assert!(events[0].ends_with("reason=Cancelled error=busy"), "{events:?}");

    let retry = Backoff::standard().retry(|| Err::<(), _>("busy")).cancel(&cancel);
    assert_eq!(capture_levels(|| retry.call()), "INFO");
}

#[test]
fn builder_methods_set_the_function_and_error_fields() {
    let build_retry =
        || Backoff::standard().max_attempts(1).retry(|| Err::<(), _>(create_database_error()));
    let format_event = |name, error| {
        [format!(
            r#"WARN retry: giving up function="{name}" attempt=1 reason=Attempts error={error}"#
        )]
    };
    assert_eq!(
        capture_events(|| build_retry().call()),
        format_event(
            "tracing_events::builder_methods_set_the_function_and_error_fields",
            "an error of type tracing_events::DatabaseError"
        )
    );
    assert_eq!(
        capture_events(|| build_retry().name("save").show_error().call()),
        format_event("save", "db error")
    );
    assert_eq!(
        capture_events(|| build_retry().show_causes().name("save").call()),
        format_event("save", DATABASE_ERROR_CHAIN)
    );

    let mut responses = vec![Ok(()), Err(anyhow::anyhow!("busy"))];
    let events = capture_events(|| {
        Backoff::constant(Duration::ZERO).retry(|| responses.pop().unwrap()).show_causes().call()
    });
    assert!(events[0].ends_with("error=busy") && events[1].ends_with("attempts=2"), "{events:?}");
}

/// Implements `Display` with a closure.
struct DisplayFn<F>(F);

impl<F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result> Display for DisplayFn<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0(f)
    }
}

mod escaping {
    use super::*;

    #[test]
    fn control_and_invisible_characters_are_escaped() {
        assert_eq!(log_error("a\nWARN forged\x1b[2J"), r"a\nWARN forged\u{1b}[2J");
        let invisible = "a\u{200b}\u{feff}\u{e0041}\u{202e}\u{3164}\u{fe0f}";
        assert_eq!(log_error(invisible), r"a\u{200b}\u{feff}\u{e0041}\u{202e}\u{3164}\u{fe0f}");
    }

    #[test]
    fn printable_text_is_unchanged() {
        let text = "C:\\tmp \"a\" 'b' cafe\u{301} नमस्ते 日本語 🦀";
        assert_eq!(log_error(text), text);
    }

    #[test]
    fn long_text_is_truncated() {
        assert_eq!(log_error("é".repeat(500)), "é".repeat(500));
        assert_eq!(log_error("é".repeat(501)), "é".repeat(500) + "…");
        let endless = DisplayFn(|f: &mut fmt::Formatter<'_>| {
            loop {
                f.write_str("日")?;
            }
        });
        assert_eq!(log_error(endless), "日".repeat(500) + "…");
    }

    /// The store's escaper is observed through the error for an unknown question ID.
    #[test]
    fn runtime_and_store_escape_identically() {
        let state_directory = tempfile::tempdir().unwrap();
        let inbox = Inbox::open(state_directory.path()).unwrap();
        // The other planes contain only ideographs, private use and unassigned code points.
        let characters: Vec<_> =
            ('\0'..='\u{20100}').chain('\u{e0000}'..='\u{e0fff}').chain([char::MAX]).collect();
        for chunk in characters.chunks(16) {
            // A combining mark is escaped after a quote, but not after a letter.
            let text = String::from_iter(chunk.iter().flat_map(|&item| ['x', item, '\'', item]));
            let store_message = inbox.retry(format!("<{text}>")).unwrap_err().to_string();
            let runtime_text = log_error(format!("<{text}>"));
            assert!(store_message.contains(&runtime_text), "{store_message}\n{runtime_text}");
        }
    }
}

mod redaction {
    use rand::SeedableRng;
    use rand::rngs::SmallRng;
    use rand::seq::IndexedRandom;

    use super::*;

    /// Checks each `(input, expected)` pair, also when `input` is written one character at a time.
    #[track_caller]
    fn assert_redacts(cases: &[(&str, &str)]) {
        for (input, expected) in cases {
            assert_eq!(log_error(input), *expected, "input: {input}");
            let split_input = DisplayFn(|f: &mut fmt::Formatter<'_>| {
                input.chars().try_for_each(|character| write!(f, "{character}"))
            });
            assert_eq!(log_error(split_input), *expected, "split input: {input}");
            assert_eq!(log_error(expected), *expected, "redaction should be idempotent");
        }
    }

    #[test]
    fn userinfo_is_redacted() {
        assert_redacts(&[
            ("postgres://user:SECRET@db:5432/app", "postgres://***@db:5432/app"),
            ("https://SECRET@host/repo.git", "https://***@host/repo.git"),
            ("redis://:SECRET@[::1]:6379", "redis://***@[::1]:6379"),
            ("mongodb+srv://u:SECRET@a:1,b:2/app", "mongodb+srv://***@a:1,b:2/app"),
            ("amqp://u:123456@host", "amqp://***@host"),
            ("smtp://me@example.test:SECRET@host", "smtp://***@host"),
            ("ftp://ü:pässwörd@höst/", "ftp://***@höst/"),
            (r#"{"url":"https:\/\/u:SECRET@host\/"}"#, r#"{"url":"https:\/\/***@host\/"}"#),
        ]);
    }

    #[test]
    fn password_with_any_unencoded_characters_is_redacted() {
        let special_characters = || (' '..='~').filter(|item| !item.is_ascii_alphanumeric());
        for first in special_characters() {
            for second in special_characters() {
                // A space after `user:` or after an `@` is indistinguishable from the end of a URL.
                if first == ' ' || (first == '@' && second == ' ') {
                    continue;
                }
                for password in [format!("S{first}E{second}C"), format!("{first}SE{second}")] {
                    let url = format!("postgres://user:{password}@db/app?ssl=on");
                    assert_eq!(log_error(&url), "postgres://***@db/app?ssl=***", "input: {url}");
                }
            }
        }
    }

    #[test]
    fn query_values_and_fragments_are_redacted() {
        assert_redacts(&[
            ("https://host/a?key=SECRET&page=2", "https://host/a?key=***&page=***"),
            ("https://host?key=SE=C/R?E#T", "https://host?key=***"),
            ("https://host/?SECRET", "https://host/?***"),
            ("https://host/?U0VDUkVUMQ==&a=1", "https://host/?***&a=***"),
            ("https://host/#token=SECRET&a=1", "https://host/#token=***&a=***"),
            ("https://host/#SECRET", "https://host/#***"),
            ("https://host/?to=a@b.test&key=SECRET", "https://host/?to=***&key=***"),
            ("https://u:p@host/?to=a@b.test", "https://***@host/?to=***"),
            ("https://host/?next=https://u:SECRET@b/?k=SECRET", "https://host/?next=***"),
            ("https://host/?q=a b&key=SECRET", "https://host/?q=*** b&key=***"),
            (r#"https://host/?key="SECRET"&a=1"#, r#"https://host/?key=***"&a=***"#),
            (r#"https://host/?filter={"a":"SECRET"}"#, r#"https://host/?filter=***"}"#),
            ("GET /quote?key=SECRET failed", "GET /quote?key=*** failed"),
        ]);
    }

    #[test]
    fn every_url_is_redacted_and_the_surrounding_text_is_preserved() {
        assert_redacts(&[
            ("for url (http://a/?k=SECRET): timed out", "for url (http://a/?k=***): timed out"),
            ("http://a/?k=SECRET to ws://u:SECRET@b.", "http://a/?k=*** to ws://***@b."),
            ("nats://a:1,nats://u:SECRET@b:2", "nats://a:1,nats://***@b:2"),
            ("nats://u:SECRET@a,nats://u:SECRET@b", "nats://***@a,nats://***@b"),
            ("http://proxy/http://u:SECRET@b", "http://proxy/http://***@b"),
            (r#"{"url":"http://a?k=SECRET","n":5}"#, r#"{"url":"http://a?k=***","n":5}"#),
        ]);
        assert_eq!(log_error("http://a/?k=SECRET\nnext line"), r"http://a/?k=***\nnext line");
    }

    #[test]
    fn text_without_credentials_is_unchanged() {
        for text in [
            "https://registry.test/@scope/package",
            "http://host:8080/users/a@b.test",
            "http://host: connection refused, contact a@b.test",
            "(http://[::1]:80): contact a@b.test",
            r#"{"url":"http://host:80","email":"a@b.test"}"#,
            "file://C:/data/file.txt",
            "is https://host reachable? see issue #12 & a=b, R&D",
            r#"Statement { query: "SELECT ?" }"#,
            "://",
        ] {
            assert_redacts(&[(text, text)]);
        }
    }

    #[test]
    fn debug_formatted_url_is_redacted() {
        /// Has the `Debug` output of `url::Url`, whose dependencies are slow to build.
        #[derive(Debug)]
        #[expect(dead_code, reason = "the fields are read through `Debug`")]
        struct Url {
            scheme: &'static str,
            username: &'static str,
            password: Option<&'static str>,
            path: &'static str,
            query: Option<&'static str>,
            fragment: Option<&'static str>,
        }
        let create_url = |secret| Url {
            scheme: "https",
            username: secret,
            password: Some(secret),
            path: "/quote",
            query: Some(secret),
            fragment: None,
        };
        let (url, redacted) = (create_url("a=SECRET&b"), create_url("***"));
        assert_eq!(log_error(format!("{url:?}")), format!("{redacted:?}"));
        assert_eq!(log_error(format!("{url:#?}")), format!("{redacted:#?}").replace('\n', r"\n"));
        let format_twice = |url| format!("{:?}", format!("{url:?}"));
        assert_eq!(log_error(format_twice(&url)), format_twice(&redacted));
    }

    #[test]
    fn truncation_at_any_offset_reveals_no_secret() {
        let url = "https://QQ:QQ@QQ@host/?key=QQ#QQ";
        for length in 0..=url.len() {
            let failing_display = DisplayFn(|f: &mut fmt::Formatter<'_>| {
                f.write_str(&url[..length])?;
                Err(fmt::Error)
            });
            let outputs = [log_error(failing_display), log_error("x".repeat(500 - length) + url)];
            assert!(!outputs.concat().contains('Q'), "{outputs:?}");
        }
        let long_secret = "Q".repeat(100_000);
        assert_eq!(log_error(format!("https://{long_secret}@host")), "https://***…");
        assert_eq!(log_error(format!("https://host?k={long_secret}")), "https://host?k=***…");
        assert_eq!(log_error("invalid URL postgres://user:SEC"), "invalid URL postgres://user:***");
    }

    #[test]
    fn url_is_redacted_after_any_malformed_text() {
        let tokens =
            ["://", ":", "@", "/", "?", "=", "&", "#", "\"", "\\", " ", "[", "é", "1", ")"];
        let mut rng = SmallRng::seed_from_u64(1);
        for _ in 0..5000 {
            let prefix = String::from_iter((0..12).map(|_| *tokens.choose(&mut rng).unwrap()));
            let output = log_error(format!("{prefix} http://QQ:QQ@host/?key=QQ&QQ"));
            assert!(!output.contains('Q'), "prefix: {prefix}, output: {output}");
        }
    }

    #[test]
    fn cause_after_a_long_signed_url_is_preserved() {
        let error = format!("https://host/?signature={}: timed out", "Q".repeat(4000));
        assert_eq!(log_error(error), "https://host/?signature=***: timed out");
    }

    #[test]
    fn source_chains_and_panic_messages_are_redacted() {
        const URL: &str = "http://host/?key=SECRET";
        assert_eq!(
            log_typed_error!(DatabaseError, DatabaseError(io::Error::other(URL))),
            "db error: http://host/?key=***"
        );

        #[retry(constant(0s), attempt = attempt)]
        fn panic_once() {
            if attempt == 1 {
                std::panic::resume_unwind(Box::new(URL));
            }
        }
        assert_eq!(capture_error_field(panic_once), "panicked: http://host/?key=***");
    }

    #[test]
    fn hooks_and_the_caller_receive_the_original_error() {
        const URL: &str = "http://u:SECRET@host/?key=SECRET";
        #[retry(delays(0s), notify = |failure, _| notified.push(failure.to_string()))]
        fn return_error(notified: &mut Vec<String>) -> Result<(), &'static str> {
            Err(URL)
        }
        let mut notified = Vec::new();
        let events = capture_events(|| assert_eq!(return_error(&mut notified), Err(URL)));
        assert_eq!(notified, [URL]);
        assert!(events.len() == 2 && !events.concat().contains("SECRET"), "{events:?}");
    }
}
