//! Runs random scenarios through each interface and through a reference model of the documented
//! rules. They must agree on the attempts, the delays, the hook order and the `GiveUp` reason.

mod fixture;
mod reference;
mod scenario;

use std::collections::HashSet;

use rand::SeedableRng;
use rand::rngs::SmallRng;
use retry_core::{GiveUp, Verdict, retry, retrying};

use fixture::{
    Fixture, Interface, Outcome, classify_outcome, get_hint, is_transient, record_events,
};
use reference::{Coverage, predict_events};
use scenario::{FailureKind, Features, Scenario, SignalTiming};

const SCENARIO_COUNT: u32 = 1000;

/// Returns two async interfaces that use `$options`: the attribute and `retrying!`.
macro_rules! create_async_interfaces {
    ($fixture:ident, $($options:tt)*) => {{
        #[retry(backoff = $fixture.policy, $($options)*)]
        async fn call_async($fixture: &Fixture<'_>) -> Outcome {
            $fixture.run_async_attempt().await
        }
        let interfaces: [Interface; 2] = [
            |fixture| fixture.poll_to_completion(call_async(fixture)),
            |$fixture| $fixture.poll_to_completion(retrying!(
                backoff = $fixture.policy, $($options)* async || $fixture.run_async_attempt().await
            )),
        ];
        interfaces.to_vec()
    }};
}

/// Returns the attribute and `retrying!` with these options, each blocking and async.
macro_rules! create_macro_interfaces {
    ($fixture:ident, $($options:tt)*) => {{
        #[retry(backoff = $fixture.policy, $($options)*)]
        fn call_blocking($fixture: &Fixture) -> Outcome {
            $fixture.run_attempt()
        }
        let interfaces: [Interface; 2] = [
            call_blocking,
            |$fixture| retrying!(backoff = $fixture.policy, $($options)* || $fixture.run_attempt()),
        ];
        [interfaces.to_vec(), create_async_interfaces!($fixture, $($options)*)].concat()
    }};
}

/// Returns the blocking and the async builder with these method calls.
macro_rules! create_builder_interfaces {
    ($fixture:ident $($methods:tt)*) => {{
        let interfaces: [Interface; 2] = [
            |$fixture| $fixture.policy.retry(|| $fixture.run_attempt()) $($methods)* .call(),
            |$fixture| $fixture.poll_to_completion(
                $fixture.policy.retry(|| async { $fixture.run_attempt() }) $($methods)*
            ),
        ];
        interfaces.to_vec()
    }};
}

/// Adds `catch_panics`, `budget` and the observer hooks to an invocation of a macro above.
macro_rules! add_observers {
    ($create:ident!($fixture:ident, $($options:tt)*)) => {
        $create!($fixture, catch_panics = true, budget = &$fixture.budget,
            notify = |failure, delay| $fixture.record_notify(failure, delay),
            on_give_up = |failure, reason| $fixture.record_give_up(failure, reason),
            on_recover = |attempt_count| $fixture.record_recovery(attempt_count), $($options)*)
    };
    (create_builder_interfaces!($fixture:ident $($methods:tt)*)) => {
        create_builder_interfaces!($fixture.catch_panics(true).budget(&$fixture.budget)
            .notify(|failure, delay| $fixture.record_notify(failure, delay))
            .on_give_up(|failure, reason| $fixture.record_give_up(failure, reason))
            .on_recover(|attempt_count| $fixture.record_recovery(attempt_count)) $($methods)*)
    };
}

/// Returns the rules that the scenarios must exercise for an interface with `features`.
fn get_expected_coverage(features: Features) -> HashSet<Coverage> {
    let rules = [
        (Coverage::GiveUp(GiveUp::Attempts), true),
        (Coverage::GiveUp(GiveUp::Elapsed), true),
        (Coverage::GiveUp(GiveUp::Permanent), features.hooks),
        (Coverage::GiveUp(GiveUp::Budget), features.has_budget()),
        (Coverage::GiveUp(GiveUp::Cancelled), features.has_signal()),
        (Coverage::JitterShortenedDelay, true),
        (Coverage::JitterLengthenedDelay, true),
        (Coverage::JitterLengthenedHint, features.hooks),
        (Coverage::Signal(SignalTiming::AtAttemptEnd), features.has_signal()),
        (Coverage::Signal(SignalTiming::DuringNotify), features.has_signal()),
        (Coverage::Signal(SignalTiming::BeforeCall), features.interrupt),
        (Coverage::Signal(SignalTiming::DuringAttempt), features.interrupt),
        (Coverage::Signal(SignalTiming::HalfwayThroughSleep), features.has_signal_during_sleep()),
        (Coverage::FinalAttempt, true),
        (Coverage::ResetUnderLimit, true),
        (Coverage::ElapsedAfterHook, features.has_slow_hooks()),
    ];
    rules.into_iter().filter_map(|(rule, is_reachable)| is_reachable.then_some(rule)).collect()
}

#[track_caller]
fn assert_matches_model(features: Features, interfaces: &[Vec<Interface>]) {
    for (index, &interface) in interfaces.iter().flatten().enumerate() {
        let mut rng = SmallRng::seed_from_u64(1);
        let mut coverage = HashSet::new();
        for _ in 0..SCENARIO_COUNT {
            let scenario = Scenario::generate_random(&mut rng, features);
            let actual = record_events(&scenario, interface);
            let expected = predict_events(&scenario, &actual, &mut coverage);
            assert_eq!(actual, expected, "interface {index}: {scenario:?}");
        }
        assert_eq!(coverage, get_expected_coverage(features), "interface {index}");
    }
}

fn get_hook_features() -> Features {
    Features { hooks: true, ..Features::default() }
}

fn get_verdict_features() -> Features {
    Features { verdicts: true, ..get_hook_features() }
}

#[test]
fn policy_without_hooks_matches_the_model() {
    let interfaces = [create_macro_interfaces!(fixture,), create_builder_interfaces!(fixture)];
    assert_matches_model(Features::default(), &interfaces);
}

#[test]
fn hooks_match_the_model() {
    let interfaces = [
        add_observers!(create_macro_interfaces!(
            fixture,
            when = is_transient,
            until = |is_ready| *is_ready,
            retry_after = get_hint,
        )),
        add_observers!(create_macro_interfaces!(fixture, classify = classify_outcome,)),
        add_observers!(create_builder_interfaces!(
            fixture.when(is_transient).until(|is_ready| *is_ready).retry_after(get_hint)
        )),
        add_observers!(create_builder_interfaces!(fixture.classify(classify_outcome))),
    ];
    assert_matches_model(get_hook_features(), &interfaces);
}

#[test]
fn cancel_matches_the_model() {
    let interfaces = [
        add_observers!(create_macro_interfaces!(
            fixture,
            when = is_transient,
            until = |is_ready| *is_ready,
            retry_after = get_hint,
            cancel = &fixture.cancel,
        )),
        add_observers!(create_builder_interfaces!(
            fixture
                .when(is_transient)
                .until(|is_ready| *is_ready)
                .retry_after(get_hint)
                .cancel(&fixture.cancel)
        )),
        add_observers!(create_builder_interfaces!(
            fixture.classify(classify_outcome).cancel(&fixture.cancel)
        )),
    ];
    assert_matches_model(Features { cancel: true, ..get_hook_features() }, &interfaces);
}

#[test]
fn progress_matches_the_model() {
    let interfaces = add_observers!(create_macro_interfaces!(
        fixture,
        classify = classify_outcome,
        cancel = &fixture.cancel,
        progress = fixture.progress.get(),
    ));
    let features = Features { cancel: true, progress: true, ..get_verdict_features() };
    assert_matches_model(features, &[interfaces]);
}

#[test]
fn exact_delays_match_the_model() {
    let interfaces = [
        add_observers!(create_macro_interfaces!(fixture, classify = classify_outcome,)),
        add_observers!(create_builder_interfaces!(fixture.classify(classify_outcome))),
    ];
    assert_matches_model(get_verdict_features(), &interfaces);
}

#[test]
fn interrupt_matches_the_model() {
    let interfaces = [
        add_observers!(create_async_interfaces!(
            fixture,
            classify = classify_outcome,
            interrupt = &fixture.cancel,
        )),
        add_observers!(create_async_interfaces!(
            fixture,
            classify = classify_outcome,
            interrupt = fixture.wait_for_signal(),
        )),
    ];
    assert_matches_model(Features { interrupt: true, ..get_verdict_features() }, &interfaces);
}

#[test]
fn map_err_with_classify_matches_the_model() {
    let interfaces = add_observers!(create_macro_interfaces!(
        fixture,
        classify = classify_outcome,
        cancel = &fixture.cancel,
        map_err = |error, reason| fixture.map_error(error, reason),
    ));
    let features = Features { map_err: true, cancel: true, ..get_verdict_features() };
    assert_matches_model(features, &[interfaces]);
}

#[test]
fn map_err_with_synthetic_errors_matches_the_model() {
    let interfaces = add_observers!(create_async_interfaces!(
        fixture,
        when = is_transient,
        until = |is_ready| *is_ready,
        retry_after = get_hint,
        interrupt = &fixture.cancel,
        map_err = |error, reason| fixture.map_error(error, reason),
    ));
    let features = Features { map_err: true, interrupt: true, ..get_hook_features() };
    assert_matches_model(features, &[interfaces]);
}

#[test]
fn fallback_and_on_discard_match_the_model() {
    let interfaces = add_observers!(create_macro_interfaces!(
        fixture,
        classify = classify_outcome,
        on_discard = |error| fixture.record_discard(error),
        fallback = |error, reason| fixture.run_fallback(error, reason),
    ));
    let features = Features { fallback: true, on_discard: true, ..get_verdict_features() };
    assert_matches_model(features, &[interfaces]);
}

#[test]
fn async_hooks_with_interrupt_match_the_model() {
    let interfaces = add_observers!(create_async_interfaces!(
        fixture,
        when = is_transient,
        until(|is_ready| *is_ready, error = FailureKind::NotReady),
        retry_after = get_hint,
        interrupt = &fixture.cancel,
        on_discard = async |error| fixture.record_discard(error),
        fallback = async |error, reason| fixture.run_fallback(error, reason),
    ));
    let features =
        Features { interrupt: true, fallback: true, on_discard: true, ..get_hook_features() };
    assert_matches_model(features, &[interfaces]);
}

#[test]
fn sleep_hook_matches_the_model() {
    let interfaces = add_observers!(create_macro_interfaces!(
        fixture,
        classify = classify_outcome,
        cancel = &fixture.cancel,
        sleep = |delay| fixture.record_sleep(delay),
        on_discard = |error| fixture.record_discard(error),
    ));
    let features =
        Features { cancel: true, sleep: true, on_discard: true, ..get_verdict_features() };
    assert_matches_model(features, &[interfaces]);
}

#[test]
fn manual_loop_matches_the_model() {
    let from_start: Interface = |fixture| fixture.run_manual_loop(fixture.policy.start());
    let after_reset: Interface = |fixture| {
        let mut retries = fixture.policy.start();
        let _ = [Verdict::Retry; 3].map(|verdict| retries.failed(verdict));
        retries.reset();
        fixture.run_manual_loop(retries)
    };
    let features = Features { manual_loop: true, ..get_verdict_features() };
    assert_matches_model(features, &[vec![from_start, after_reset]]);
}
