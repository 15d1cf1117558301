//! Combines every option on an `impl` with every option on a method. Each pair must be a compile
//! error, or behave like the flat list of options that `model` predicts.

mod model;
mod package;

use std::collections::{BTreeMap, BTreeSet};

use model::{FlatOptions, get_option_name, merge_options};
use package::Package;

/// `{a|b}` expands to `a`, except on a method whose `impl` uses the same template. A pair and its
/// reverse then often share a flat list, which is compiled once. `consumers/pairs` defines the values.
const TEMPLATES: &[&str] = &[
    "",
    "exponential",
    "exponential(initial = {2s|3s}, factor = {3.0|4.0})",
    "constant({4s|5s})",
    "constant({6s|7s}, max_attempts = {7|8})",
    "constant({14s|15s}); budget = create_budget::<{3|4}>()",
    "linear(initial = {8s|9s}, step = {21s|22s})",
    "linear(step = {11s|12s}, jitter = {0.1|0.2}, max_delay = {26s|27s}, max_elapsed = {6m|7m})",
    "fibonacci(initial = {10s|11s})",
    "delays({12s|13s}, 25s, 14s, 15s)",
    "delays = create_delays::<{1|2}>()",
    "backoff = create_policy::<{1|2}>()",
    "initial = {16s|17s}",
    "factor = {5.0|6.0}",
    "step = {18s|19s}",
    "jitter = {0.3|full}",
    "max_delay = {30s|40s}",
    // The first value is below the length of the `delays` lists. With the second value, the
    // delays grow to `max_delay`.
    "max_attempts = {3|4}",
    "max_attempts = {13|14}",
    "max_elapsed = {4m|9m}",
    "final_attempt",
    "max_elapsed = {5m|8m}; final_attempt",
    "forever",
    "forever(initial = {1200ms|1300ms})",
    "forever(max_delay = {35s|45s})",
    "forever(reset_after = {15s|35s})",
    "forever; delays({23s|24s}, 20s)",
    "forever; backoff = create_policy::<{3|4}>()",
    "reset_after = {25s|45s}",
    "progress = get_progress::<{1|2}>()",
    "budget = create_budget::<{15|16}>()",
    "cancel = get_signal::<{1|2}>()",
    "interrupt = get_signal::<{3|4}>()",
    "interrupt(get_signal::<{5|6}>(), error = create_error::<{5|6}>())",
    "timeout = {1s|2s}",
    "timeout({3s|4s}, error = create_error::<{3|4}>())",
    "when = is_transient::<{1|2}>",
    "until = check_ready::<{1|2}>",
    "until(check_ready::<{3|4}>, error = create_error::<{7|8}>())",
    "retry_after = get_hint::<{1|2}>",
    "classify = classify_outcome::<{1|2}>",
    "notify = log_retry::<{1|2}>",
    "on_give_up = log_give_up::<{1|2}>",
    "map_err = map_error::<{1|2}>",
    "fallback = run_fallback::<{1|2}>",
    "on_discard = log_discard::<{1|2}>",
    "sleep = log_sleep::<{1|2}>",
    "on_recover = log_recovery::<{1|2}>",
    "attended = answer_prompt::<{1|2}>",
    "catch_panics = {false|true}",
    "catch_panics = {true|false}",
    "attempt = {n|m}",
    "keep({a|b})",
    "fresh({a|b})",
    "fresh({c|d})",
    "durable = create_key::<{1|2}>()",
    "clock = &Clock::<{1|2}>",
    "crate = {first|second}",
];

#[derive(Clone, Copy)]
enum Variant {
    First,
    Second,
}

fn expand_template(template: &str, variant: Variant) -> String {
    template
        .split(['{', '}'])
        .map(|part| part.split('|').nth(variant as usize).unwrap_or(part))
        .collect()
}

/// Generates a one-line module whose `run` calls a method with the `shared` and `own` options.
///
/// It declares only the names in `expected`. `keep`, `attempt` and `crate` do not affect the trace,
/// so a wrong merge of those options is detected as a compile error.
fn generate_module(shared: Option<&str>, own: &str, expected: &FlatOptions) -> String {
    let (mut import, mut parameters, mut arguments, mut body) = <[String; 4]>::default().into();
    if let Some(alias) = expected.get_value("crate") {
        import = format!("#[deny(unused_imports)] use retry_core as {alias};");
    }
    if let Some(number) = expected.get_value("attempt") {
        body += &format!("log_event(format_args!(\"number {{}}\", {number}));");
    }
    let lists =
        expected.0.iter().filter(|option| matches!(get_option_name(option), "keep" | "fresh"));
    let lists = lists.filter_map(|option| option.split(['(', ')']).nth(1));
    for parameter in lists.flat_map(|list| list.split(", ")).collect::<BTreeSet<_>>() {
        parameters += &format!("{parameter}: &mut Vec<u8>,");
        arguments += "&mut Vec::new(),";
        body += &format!(
            "{parameter}.push(0); log_event(format_args!(\"{parameter} {{}}\", {parameter}.len()));"
        );
    }
    // Prefer a blocking function, which compiles faster.
    let (qualifier, attempt, call) = if expected.contains_any(&["timeout", "interrupt"]) {
        (
            "async",
            "run_async_attempt().await",
            format!("block_on(Box::pin(S::call_method({arguments})))"),
        )
    } else {
        ("", "run_attempt()", format!("S::call_method({arguments})"))
    };
    let format_attribute = |options: &str| format!("#[retry({})]", options.replace(';', ","));
    let (shared, own) = (shared.map(format_attribute).unwrap_or_default(), format_attribute(own));
    format!(
        "use pairs::*; {import} struct S; {shared} impl S {{ \
         {own} {qualifier} fn call_method({parameters}) -> Outcome {{ {body} {attempt} }} }} \
         pub fn run() -> Outcome {{ {call} }}"
    )
}

fn generate_flat_module(flat: &FlatOptions) -> String {
    generate_module(None, &flat.0.join("; "), flat)
}

#[test]
fn templates_cover_every_option() {
    let module = generate_module(None, "qqqqqqqq = 1", &FlatOptions::default());
    let errors = Package::new("unknown").collect_errors(&[&module].into());
    let (_, list) = errors[&module].split_once("the options are").expect(&errors[&module]);
    let known: BTreeSet<_> = list
        .split(|c: char| !c.is_alphabetic() && c != '_')
        .filter(|word| !word.is_empty())
        .collect();
    assert_eq!(
        known,
        TEMPLATES[1..]
            .iter()
            .map(|template| get_option_name(template).trim_end_matches(';'))
            .collect()
    );
}

#[test]
fn each_pair_is_rejected_or_matches_the_model() {
    let (mut rejected, mut accepted) = (Vec::new(), Vec::new());
    for shared in &TEMPLATES[1..] {
        for own in TEMPLATES {
            let own_variant = if own == shared { Variant::Second } else { Variant::First };
            let (shared, own) =
                (expand_template(shared, Variant::First), expand_template(own, own_variant));
            let label = format!("shared `{shared}`, own `{own}`");
            match merge_options(&shared, &own) {
                Ok(flat) => {
                    accepted.push((label, generate_module(Some(&shared), &own, &flat), flat))
                }
                Err(names) => {
                    let both = FlatOptions(
                        [FlatOptions::parse(&shared).0, FlatOptions::parse(&own).0].concat(),
                    );
                    rejected.push((label, generate_module(Some(&shared), &own, &both), names));
                }
            }
        }
    }
    println!("{} pairs to reject, {} to run", rejected.len(), accepted.len());

    let mut mismatches = Vec::new();
    let errors =
        Package::new("rejected").collect_errors(&rejected.iter().map(|pair| &pair.1).collect());
    for (label, module, names) in &rejected {
        let error = errors.get(module);
        if !error.is_some_and(|text| names.iter().all(|name| text.contains(&format!("`{name}`")))) {
            mismatches
                .push(format!("{label}: should be rejected, naming {names:?}; got {error:?}"));
        }
    }

    let flats: Vec<_> = accepted.iter().map(|pair| generate_flat_module(&pair.2)).collect();
    let modules = accepted.iter().map(|pair| &pair.1).chain(&flats).collect();
    let traces: BTreeMap<_, _> = Package::new("accepted").collect_traces(modules);
    for ((label, module, flat), flat_module) in accepted.iter().zip(&flats) {
        let mismatch = match (&traces[module], &traces[flat_module]) {
            (Err(error), _) => format!("the pair is rejected: {error}"),
            (_, Err(error)) => format!("the flat list is rejected: {error}"),
            (Ok(actual), Ok(expected)) if actual == expected => continue,
            (Ok(actual), Ok(expected)) => {
                let difference = actual.split("; ").zip(expected.split("; ")).find(|(a, b)| a != b);
                format!("(actual, expected) = {:?}", difference.unwrap())
            }
        };
        mismatches.push(format!("{label}: should equal `{}`, but {mismatch}", flat.0.join(", ")));
    }
    // The scripts must distinguish a template's two values. `generate_module` covers the exceptions.
    let is_traced = |template: &&&str| {
        template.contains('|') && !matches!(get_option_name(template), "attempt" | "crate")
    };
    for template in TEMPLATES.iter().filter(is_traced) {
        let (first, second) =
            (expand_template(template, Variant::First), expand_template(template, Variant::Second));
        let get_trace =
            |own| merge_options(&first, own).map(|flat| &traces[&generate_flat_module(&flat)]);
        if get_trace("").is_ok() && get_trace("") == get_trace(&second) {
            mismatches.push(format!("no script distinguishes the values of `{template}`"));
        }
    }
    assert!(
        mismatches.is_empty(),
        "{} pairs do not match the model:\n{}",
        mismatches.len(),
        mismatches.join("\n")
    );
}
