//! Builds and runs crates that depend on retry-core with its default features, or with none.

use std::process::{Command, Output};

/// Runs cargo in the consumers' workspace. Pass one package, so that features are not unified.
fn run_cargo(arguments: &[&str]) -> Output {
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/consumers");
    let mut command = Command::new(env!("CARGO"));
    command.args(arguments).arg("--quiet").current_dir(directory).output().unwrap()
}

#[track_caller]
fn assert_cargo_succeeds(arguments: &[&str]) {
    let output = run_cargo(arguments);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[track_caller]
fn assert_cargo_fails(arguments: &[&str], expected_substrings: &[&str]) {
    let output = run_cargo(arguments);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success(), "cargo {arguments:?} should fail");
    for expected in expected_substrings {
        assert!(stderr.contains(expected), "expected {expected:?} in:\n{stderr}");
    }
}

#[test]
fn earlier_editions_work_with_a_renamed_dependency() {
    assert_cargo_succeeds(&["run", "--package=edition-2018"]);
    assert_cargo_succeeds(&["run", "--package=edition-2021"]);
}

#[test]
fn expansion_passes_strict_lints() {
    assert_cargo_succeeds(&["run", "--package=strict"]);
}

#[test]
fn errors_are_retried_under_panic_abort() {
    assert_cargo_succeeds(&["run", "--package=edition-2021", "--profile=abort"]);
}

#[test]
fn retry_works_without_std_or_an_allocator() {
    assert_cargo_succeeds(&["build", "--package=no-std", "--profile=abort"]);
    assert_cargo_succeeds(&["test", "--package=no-std", "--lib"]);
}

#[test]
fn options_that_need_std_are_rejected_without_it() {
    assert_cargo_fails(
        &["check", "--package=no-std", "--profile=abort", "--features=compile-errors"],
        &[
            "there is no default without the `std` feature",
            "#[retry(constant(1ms, max_elapsed = 1s), sleep",
            "would never be retried",
            "`timeout` needs the feature `std`",
            "`attended` needs a handler here",
            "`durable` needs the feature `durable`",
        ],
    );
}

#[test]
fn supported_attribute_combinations_work() {
    assert_cargo_succeeds(&["test", "--package=attribute-interop", "--lib"]);
    assert_cargo_succeeds(&["test", "--package=attribute-interop", "--lib", "--features=blocking"]);
}

#[test]
fn unsupported_attribute_combinations_do_not_compile() {
    let examples =
        ["below_wasm_bindgen", "exported_method", "inside_automock", "above_maybe_async"];
    for example in examples {
        assert_cargo_fails(
            &["check", "--package=attribute-interop", "--features=blocking", "--example", example],
            &[&format!("{example}.rs")],
        );
    }
}

#[test]
fn retry_below_cached_is_rejected() {
    assert_cargo_fails(
        &["check", "--package=attribute-interop", "--features=blocking", "--example=below_cached"],
        &["above `#[cached]`", "due to 1 previous error"],
    );
}
