//! Runs the examples in the README and the docs as doctests.

#![cfg(doctest)]

macro_rules! include_pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!($path)]
        mod $name {}
    )*};
}

include_pages! {
    readme: "../../README.md",
    arguments: "../../docs/arguments.md",
    closures: "../../docs/closures.md",
    config: "../../docs/config.md",
    durable: "../../docs/durable.md",
    events: "../../docs/events.md",
    expansion: "../../docs/expansion.md",
    guide: "../../docs/guide.md",
    migrating: "../../docs/migrating.md",
    platforms: "../../docs/platforms.md",
    reference: "../../docs/reference.md",
    shared_options: "../../docs/shared-options.md",
    testing: "../../docs/testing.md",
    troubleshooting: "../../docs/troubleshooting.md",
}

#[cfg(feature = "recipes")]
include_pages! {
    recipes: "../../docs/recipes.md",
}
