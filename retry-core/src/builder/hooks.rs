//! The builder chains its hooks into one value, so that they need one type parameter.

use core::time::Duration;

use crate::call::step::Inspection;
use crate::{Failure, GiveUp, Verdict};

/// What the loop passes to the hooks. A hook replies through the `&mut` fields.
pub enum Event<'a, T, E> {
    Returned(&'a Result<T, E>, &'a mut Verdict),
    Inspect(Option<&'a E>, &'a mut Inspection),
    Notify(&'a Failure<E>, Duration),
    GiveUp(&'a Failure<E>, GiveUp),
    Recovered(u32),
}

/// The hooks that a [`Retry`](super::Retry) has so far.
pub trait HookChain<T, E> {
    /// Whether there is any hook.
    const HAS_HOOKS: bool;

    fn handle_event(&mut self, event: &mut Event<'_, T, E>);
}

impl<T, E> HookChain<T, E> for () {
    const HAS_HOOKS: bool = false;

    #[inline]
    fn handle_event(&mut self, _: &mut Event<'_, T, E>) {}
}

impl<T, E, Earlier: HookChain<T, E>, F: FnMut(&mut Event<'_, T, E>)> HookChain<T, E>
    for (Earlier, F)
{
    const HAS_HOOKS: bool = true;

    #[inline]
    fn handle_event(&mut self, event: &mut Event<'_, T, E>) {
        self.0.handle_event(event);
        self.1(event);
    }
}
