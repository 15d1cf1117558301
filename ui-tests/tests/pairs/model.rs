//! The rules for shared options, derived from the documentation and not from the macro.

const SCHEDULES: &[&str] = &["exponential", "constant", "linear", "fibonacci", "delays", "backoff"];
/// The parameters that are replaced together with their schedule.
const SCHEDULE_PARAMETERS: &[&str] = &["initial", "factor", "step"];
const POLICY_PARAMETERS: &[&str] =
    &["jitter", "max_delay", "max_attempts", "max_elapsed", "reset_after", "final_attempt"];
const LIMITS: &[&str] = &["max_attempts", "max_elapsed", "budget"];

/// Each option on the left conflicts with each option on the right.
const CONFLICTS: &[(&[&str], &[&str])] = &[
    (&["initial"], &["delays", "backoff"]),
    (&["factor"], &["constant", "linear", "fibonacci", "delays", "backoff"]),
    (&["step"], &["exponential", "constant", "fibonacci", "delays", "backoff"]),
    (&["attended"], &["forever"]),
    (&["map_err"], &["fallback"]),
    (&["classify"], &["when", "until", "retry_after"]),
];

/// A list of options in which a schedule has no nested parameters.
#[derive(Clone, Default)]
pub struct FlatOptions(pub Vec<String>);

/// The options that the compile error must name.
pub type ExpectedError = Vec<&'static str>;

pub fn get_option_name(option: &str) -> &str {
    option.split([' ', '(']).next().unwrap()
}

impl FlatOptions {
    /// Parses options separated by `; `. The separator `, ` occurs only inside parentheses.
    pub fn parse(source: &str) -> Self {
        let mut flat = Vec::new();
        for option in source.split_terminator("; ") {
            let nested = option.split_once('(').map(|(_, rest)| rest.trim_end_matches(')'));
            match (get_option_name(option), nested) {
                (
                    name @ ("exponential" | "constant" | "linear" | "fibonacci" | "forever"),
                    Some(nested),
                ) => {
                    flat.push(name.to_owned());
                    flat.extend(nested.split(", ").map(|parameter| {
                        if parameter.contains('=') {
                            parameter.into()
                        } else {
                            format!("initial = {parameter}")
                        }
                    }));
                }
                _ => flat.push(option.to_owned()),
            }
        }
        Self(flat)
    }

    pub fn get_option(&self, name: &str) -> Option<&str> {
        self.0.iter().map(String::as_str).find(|option| get_option_name(option) == name)
    }

    /// Returns the text in the option's parentheses, or after its `=`.
    pub fn get_value(&self, name: &str) -> Option<&str> {
        Some(self.get_option(name)?[name.len()..].trim_matches([' ', '=', '(', ')']))
    }

    fn find_any(&self, names: &[&'static str]) -> Option<&'static str> {
        names.iter().copied().find(|name| self.get_option(name).is_some())
    }

    pub fn contains_any(&self, names: &[&'static str]) -> bool {
        self.find_any(names).is_some()
    }

    fn remove_options(&mut self, names: &[&str]) {
        self.0.retain(|option| !names.contains(&get_option_name(option)));
    }

    /// Rejects the combinations that are compile errors on a single function.
    fn validate(self) -> Result<Self, ExpectedError> {
        let mut conflicts = CONFLICTS.to_vec();
        if !self.contains_any(&["when", "classify", "cancel", "interrupt"]) {
            conflicts.push((&["on_give_up", "map_err", "fallback"], &["forever"]));
        }
        // Without a policy option, `attended` never sleeps.
        let mut policy_options =
            [SCHEDULES, SCHEDULE_PARAMETERS, POLICY_PARAMETERS, LIMITS].concat();
        policy_options.retain(|name| *name != "reset_after");
        if !self.contains_any(&policy_options) {
            conflicts.push((
                &["notify", "retry_after", "progress", "sleep", "reset_after"],
                &["attended"],
            ));
        }
        for (left, right) in conflicts {
            if let (Some(left), Some(right)) = (self.find_any(left), self.find_any(right)) {
                return Err(vec![left, right]);
            }
        }
        if self.contains_any(&["step"]) && !self.contains_any(&["linear"]) {
            return Err(vec!["step"]);
        }
        let may_have_time_limit =
            self.contains_any(&["max_elapsed", "backoff"]) && !self.contains_any(&["forever"]);
        if self.contains_any(&["final_attempt"]) && !may_have_time_limit {
            return Err(vec!["final_attempt"]);
        }
        Ok(self)
    }
}

/// Returns whether a literal `max_attempts` in `limits` exceeds what `delays(..)` in `schedule` allows.
fn exceeds_delay_list(limits: &FlatOptions, schedule: &FlatOptions) -> bool {
    let max_attempts = limits.get_value("max_attempts").and_then(|value| value.parse().ok());
    let delay_list = schedule.get_option("delays").filter(|option| option.starts_with("delays("));
    delay_list.is_some_and(|list| max_attempts > Some(list.split(',').count() + 1))
}

/// Returns the effective options of a function with `own` options in an `impl` with `shared` ones.
pub fn merge_options(shared: &str, own: &str) -> Result<FlatOptions, ExpectedError> {
    let implies_exponential =
        |source: &str| source.starts_with("forever(") && !source.contains("reset_after");
    let implied = (implies_exponential(shared), implies_exponential(own));
    let (mut shared, mut own) = (FlatOptions::parse(shared), FlatOptions::parse(own));
    if implied.0 {
        shared.0.push("exponential".into());
    }
    if implied.1
        && (own.contains_any(&["initial"])
            || !shared.contains_any(SCHEDULES) && !shared.contains_any(&["initial", "factor"]))
    {
        own.0.push("exponential".into());
    }

    let has_own_limit = own.contains_any(LIMITS) || own.contains_any(&["delays"]);
    if own.contains_any(&["backoff"]) {
        shared.remove_options(
            &[SCHEDULES, SCHEDULE_PARAMETERS, POLICY_PARAMETERS, &["forever"]].concat(),
        );
    }
    if let (Some(old), Some(new)) = (shared.find_any(SCHEDULES), own.find_any(SCHEDULES)) {
        let had_limit = old == "delays" && !shared.contains_any(&["forever"]);
        if had_limit && !own.contains_any(&["max_attempts", "max_elapsed", "delays", "forever"]) {
            return Err(vec![old, new]);
        }
        let stays_unlimited = shared.contains_any(&["forever"]) && !has_own_limit;
        if let Some(policy) = shared.get_value("backoff").filter(|_| !stays_unlimited) {
            // `create_policy::<ID>()` has the limit `get_max_attempts::<ID>()`.
            let limit = policy.replace("create_policy", "get_max_attempts");
            shared.0.push(format!("max_attempts = {limit}()"));
        }
        shared.remove_options(&[SCHEDULES, SCHEDULE_PARAMETERS].concat());
    }
    if own.contains_any(&["forever"]) {
        shared.remove_options(&[LIMITS, &["final_attempt"]].concat());
    } else if shared.contains_any(&["forever"]) && has_own_limit {
        shared.remove_options(&["forever", "reset_after"]);
        if !shared.contains_any(&["delays", "max_delay"]) && !own.contains_any(&["delays"]) {
            shared.0.push("max_delay = 60s".into());
        }
    }
    if exceeds_delay_list(&own, &shared) {
        return Err(vec!["max_attempts", "delays"]);
    }
    // A shared `max_attempts` is only an upper bound, so the function's shorter list ends the call.
    if exceeds_delay_list(&shared, &own) {
        shared.remove_options(&["max_attempts"]);
    }
    for (shared_name, own_name) in [("keep", "fresh"), ("fresh", "keep")] {
        if shared.get_value(shared_name) == own.get_value(own_name) {
            shared.remove_options(&[shared_name]);
        }
    }
    for option in &mut own.0 {
        let name = get_option_name(option).to_owned();
        let error = shared.get_option(&name).and_then(|shared| shared.split_once(", error = "));
        if let Some((_, error)) = error.filter(|_| !option.contains("error = ")) {
            *option = format!("{}, error = {error}", option.replacen(" = ", "(", 1));
        }
        if let Some(list) = shared.get_value(&name).filter(|_| name == "keep" || name == "fresh") {
            *option = option.replace(')', &format!(", {list})"));
        }
        shared.remove_options(&[&name]);
    }
    shared.0.extend(own.0);
    shared.0.sort();
    shared.validate()
}
