//! Merges a function's options with the shared options of its enclosing item.

use syn::Result;

use crate::parse::options::{Options, Place, Schedule, Setting, WithError};

/// Adds each shared option that none of `own` replaces. Validation reports remaining conflicts.
pub fn inherit_options(own: &mut Options, mut shared: Options) -> Result<()> {
    own.has_enclosing_item = true;
    let shares_schedule =
        shared.schedule.is_some() || shared.initial.is_some() || shared.factor.is_some();
    if !shares_schedule || own.initial.is_some() {
        own.imply_schedule();
    }
    if own.has_backoff() {
        remove_policy(&mut shared);
    }
    remove_replaced_schedule(own, &mut shared)?;
    remove_replaced_limits(own, &mut shared);

    inherit_error(&mut own.timeout, &mut shared.timeout);
    inherit_error(&mut own.interrupt, &mut shared.interrupt);
    inherit_error(&mut own.until, &mut shared.until);
    remove_overridden_places(&mut shared.keep, own.get_fresh_places());
    remove_overridden_places(&mut shared.fresh, own.get_kept_places());
    append_places(&mut own.keep, &mut shared.keep);
    append_places(&mut own.fresh, &mut shared.fresh);
    own.keeps_forever_cap = shared.keeps_forever_cap;
    own.fill_from(shared);
    Ok(())
}

/// Removes every option that a `Backoff` value holds.
fn remove_policy(shared: &mut Options) {
    *shared = Options {
        schedule: None,
        inherited_limits: None,
        initial: None,
        factor: None,
        step: None,
        jitter: None,
        max_delay: None,
        max_attempts: None,
        max_elapsed: None,
        final_attempt: None,
        forever: None,
        reset_after: None,
        keeps_forever_cap: false,
        ..std::mem::take(shared)
    };
}

fn has_limit(options: &Options) -> bool {
    options.max_attempts.is_some() || options.max_elapsed.is_some() || options.has_delays()
}

fn remove_replaced_schedule(own: &Options, shared: &mut Options) -> Result<()> {
    let Some(own_schedule) = &own.schedule else { return Ok(()) };
    if shared.has_delays() && !has_limit(own) && own.forever.is_none() && shared.forever.is_none() {
        return Err(own_schedule.source.create_error(
            "replaces the shared `delays`, and so drops its limit; \
             add `max_attempts`, `max_elapsed` or `forever`",
        ));
    }
    let Some(Setting { source, value }) = shared.schedule.take() else { return Ok(()) };
    (shared.initial, shared.factor, shared.step) = (None, None, None);
    if let Schedule::Backoff(value) = value {
        shared.inherited_limits = Some(Setting { source, value });
    }
    Ok(())
}

fn remove_replaced_limits(own: &Options, shared: &mut Options) {
    if own.forever.is_some() {
        (shared.max_attempts, shared.max_elapsed) = (None, None);
        (shared.final_attempt, shared.budget) = (None, None);
    } else if shared.forever.is_some() && (has_limit(own) || own.budget.is_some()) {
        // Combined with a limit, the `reset_after` of `forever` would make that limit unreachable.
        (shared.forever, shared.reset_after) = (None, None);
        shared.keeps_forever_cap = true;
    }
}

/// Keeps the shared `error = ..` of an option that the function sets without one.
fn inherit_error<T>(
    own: &mut Option<Setting<WithError<T>>>,
    shared: &mut Option<Setting<WithError<T>>>,
) {
    if let (Some(own), Some(shared)) = (own, shared) {
        if own.value.error.is_none() {
            own.value.error = shared.value.error.take();
            own.source.code.extend(own.value.error.clone());
        }
    }
}

/// A function's `fresh(x)` overrides a shared `keep(x)`, and the reverse.
fn remove_overridden_places(shared: &mut Option<Setting<Vec<Place>>>, overrides: &[Place]) {
    if let Some(shared) = shared {
        shared.value.retain(|place| !overrides.iter().any(|own| own.is_same_place(place)));
    }
}

/// The lists are concatenated, so that `fresh(output)` does not disable `fresh(self.batch)`.
fn append_places(own: &mut Option<Setting<Vec<Place>>>, shared: &mut Option<Setting<Vec<Place>>>) {
    if let (Some(own), Some(shared)) = (own, shared) {
        own.value.append(&mut shared.value);
    }
}
