//! Delays that an iterator supplies during one call.

use core::iter::Fuse;
use core::time::Duration;

use crate::backoff::{Delays, ScheduledDelay};

/// The iterator of `delays = expr`.
pub struct DelayIterator<I> {
    remaining: Fuse<I>,
    consumed_count: u32,
    last_delay: Option<Duration>,
    /// The unconsumed iterator and its `clone`, if the schedule can be reset.
    original: Option<Cloneable<I>>,
}

type Cloneable<I> = (I, fn(&I) -> I);

#[diagnostic::on_unimplemented(
    message = "`forever`, `attended`, `progress` and `reset_after` restart `delays`, so its iterator must be `Clone`",
    label = "collect it first, or pass an array or a `Vec`"
)]
pub trait Restartable<U>: Clone {}

#[diagnostic::do_not_recommend]
impl<I: Clone, U> Restartable<U> for I {}

impl<I: Iterator<Item = Duration>> DelayIterator<I> {
    pub fn once(delays: impl IntoIterator<IntoIter = I>) -> Self {
        let remaining = delays.into_iter().fuse();
        Self { remaining, consumed_count: 0, last_delay: None, original: None }
    }

    pub fn restartable<U>(delays: impl IntoIterator<IntoIter = I>, _: U) -> Self
    where
        I: Restartable<U>,
    {
        let delays = delays.into_iter();
        Self { original: Some((delays.clone(), I::clone)), ..Self::once(delays) }
    }
}

impl<I: Iterator<Item = Duration>> Delays for DelayIterator<I> {
    fn get_delay(&mut self, index: u32) -> ScheduledDelay {
        if let Some((original, clone)) =
            self.original.as_ref().filter(|_| index < self.consumed_count)
        {
            self.remaining = clone(original).fuse();
            self.consumed_count = 0;
        }
        // This consumes more than one entry only when a durable call resumes.
        let mut entry = None;
        for _ in self.consumed_count.min(index)..=index {
            entry = self.remaining.next();
            self.last_delay = entry.or(self.last_delay);
        }
        self.consumed_count = index.saturating_add(1);
        ScheduledDelay::from_list(entry, self.last_delay)
    }
}
