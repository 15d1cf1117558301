//! Generates the names that `tests/api/hygiene.rs` defines around an expansion.
//!
//! The list has every lower-case word in the macro's source code, so it includes each variable that
//! the expansion binds and each method that it calls, and needs no maintenance.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const MACRO_SOURCE_DIRECTORY: &str = "../retry-macros/src";
/// Three keywords that have no raw form, and the variable that `core::pin::pin!` binds.
const EXCLUDED_WORDS: [&str; 4] = ["crate", "self", "super", "pinned"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={MACRO_SOURCE_DIRECTORY}");
    let mut words = BTreeSet::new();
    collect_words(Path::new(MACRO_SOURCE_DIRECTORY), &mut words)?;
    // The expansion reserves names that start with `__`.
    let identifiers: String = words
        .iter()
        .filter(|word| word.starts_with(|first: char| first.is_ascii_lowercase()))
        .filter(|word| !EXCLUDED_WORDS.contains(&word.as_str()))
        .map(|word| format!("r#{word}\n"))
        .collect();
    let output_directory = PathBuf::from(env::var_os("OUT_DIR").expect("cargo should set OUT_DIR"));
    fs::write(
        output_directory.join("macro_words.rs"),
        format!("define_conflicting_names! {{\n{identifiers}}}\n"),
    )
}

fn collect_words(directory: &Path, words: &mut BTreeSet<String>) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.is_dir() {
            collect_words(&path, words)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let is_separator =
                |character: char| !character.is_ascii_alphanumeric() && character != '_';
            words.extend(fs::read_to_string(path)?.split(is_separator).map(String::from));
        }
    }
    Ok(())
}
