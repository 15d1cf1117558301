//! The storage of a `delays` schedule.

use core::time::Duration;

/// A list of delays. `Backoff` is `Copy`, so it cannot own a `Vec`.
#[derive(Clone, Copy)]
pub enum DelayList {
    Static(&'static [Duration]),
    /// A list that was deserialized.
    #[cfg(feature = "serde")]
    Inline {
        nanos: [u64; Self::INLINE_CAPACITY],
        len: u8,
    },
}

impl DelayList {
    #[cfg(feature = "serde")]
    pub const INLINE_CAPACITY: usize = 12;

    /// `delays` must have at most `INLINE_CAPACITY` entries.
    #[cfg(feature = "serde")]
    pub fn inline(delays: &[Duration]) -> Self {
        let mut nanos = [0; Self::INLINE_CAPACITY];
        for (entry, &delay) in nanos.iter_mut().zip(delays) {
            *entry = super::nanos::to_nanos(delay);
        }
        Self::Inline { nanos, len: delays.len() as u8 }
    }

    pub const fn len(&self) -> usize {
        match self {
            Self::Static(delays) => delays.len(),
            #[cfg(feature = "serde")]
            Self::Inline { len, .. } => *len as usize,
        }
    }

    pub const fn get(&self, index: usize) -> Option<Duration> {
        match self {
            _ if index >= self.len() => None,
            Self::Static(delays) => Some(delays[index]),
            #[cfg(feature = "serde")]
            Self::Inline { nanos, .. } => Some(Duration::from_nanos(nanos[index])),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Duration> {
        (0..).map_while(|index| self.get(index))
    }
}

impl PartialEq for DelayList {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}
