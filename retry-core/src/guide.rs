// The text is docs/guide.md, whose relative links do not resolve in rustdoc. Markdown uses the first
// definition of a link label, so these definitions override them.

//! [`attempt`]: crate::options::attempt
//! [`backoff`]: crate::options::backoff
//! [`cancel`]: crate::options::cancel
//! [`classify`]: crate::options::classify
//! [`constant`]: crate::options::constant
//! [`delays`]: crate::options::delays
//! [`exponential`]: crate::options::exponential
//! [`fallback`]: crate::options::fallback
//! [`forever`]: crate::options::forever
//! [`fresh`]: crate::options::fresh
//! [`interrupt`]: crate::options::interrupt
//! [`jitter`]: crate::options::jitter
//! [`keep`]: crate::options::keep
//! [`max_attempts`]: crate::options::max_attempts
//! [`max_delay`]: crate::options::max_delay
//! [`max_elapsed`]: crate::options::max_elapsed
//! [`notify`]: crate::options::notify
//! [`on_give_up`]: crate::options::on_give_up
//! [`timeout`]: crate::options::timeout
//! [`until`]: crate::options::until
//! [`when`]: crate::options::when
//! [reference]: crate::options
//! [arguments]: #further-reading
//! [closures]: #further-reading
//! [config file]: #further-reading
//! [events]: #further-reading
//! [recipes]: #further-reading
//! [shared options]: #further-reading
//! [testing]: #further-reading
//! [troubleshooting]: #further-reading
//!
#![doc = include_str!("../guide.md")]
