//! An append-only map whose values are initialized once per key.
//!
//! With the process id in the key, a forked child creates its own threads and locks. A lookup takes
//! no lock, because a fork could copy a lock while another thread holds it.

use std::sync::OnceLock;

pub struct OnceMap<K, V>(OnceLock<Box<(K, V, Self)>>);

impl<K: Clone + PartialEq, V> OnceMap<K, V> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// Concurrent threads may each call `init` for `key`, but every thread receives the same value.
    pub fn get_or_init(&self, key: &K, init: impl Fn() -> V) -> &V {
        let mut node = self;
        loop {
            match node.0.get().map(Box::as_ref) {
                Some((node_key, value, _)) if node_key == key => return value,
                Some((_, _, next)) => node = next,
                None => drop(node.0.set(Box::new((key.clone(), init(), Self::new())))),
            }
        }
    }
}
