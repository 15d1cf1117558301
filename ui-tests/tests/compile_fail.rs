//! Checks the diagnostics of the programs in `compile_fail/`.
//!
//! A marker, `//~ substring | another substring`, expects one diagnostic on its line that contains
//! every substring. `//~ twice: substring` expects two. Each program is a binary target in
//! `consumers/compile-fail/Cargo.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

const MANIFEST_DIRECTORY: &str = env!("CARGO_MANIFEST_DIR");

/// A file name and a 1-based line number.
type Location = (String, u64);

/// Snapshots also cover the highlighted columns. Only a program whose errors all come from the
/// macro has one, because rustc's own errors vary with its version and with `rust-src`.
#[test]
fn macro_errors_match_snapshots() {
    let test_cases = trybuild::TestCases::new();
    for snapshot_path in list_files("stderr") {
        let snapshot = fs::read_to_string(&snapshot_path).unwrap();
        assert!(!snapshot.contains("$RUST"), "{snapshot_path:?} quotes the standard library");
        let program_path = snapshot_path.with_extension("rs");
        test_cases.compile_fail(program_path.strip_prefix(MANIFEST_DIRECTORY).unwrap());
    }
}

#[test]
fn diagnostics_match_markers() {
    let mut diagnostics = collect_diagnostics();
    let mut mismatches = String::new();
    for (location, marker) in collect_markers() {
        let actual = diagnostics.remove(&location).unwrap_or_default();
        let (file_name, line_number) = location;
        if !matches_marker(&actual, &marker) {
            mismatches +=
                &format!("{file_name}:{line_number}: expected {marker:?}, got {actual:#?}\n");
        }
        if actual.iter().any(|text| text.contains("consider") && text.contains("`where` clause")) {
            mismatches +=
                &format!("{file_name}:{line_number}: suggests a bound on a hidden trait\n");
        }
    }
    assert!(
        mismatches.is_empty() && diagnostics.is_empty(),
        "{mismatches}diagnostics without a marker: {diagnostics:#?}"
    );
}

fn matches_marker(diagnostics: &[String], marker: &str) -> bool {
    // rustc reports a type that it cannot infer in two errors.
    let (expected_count, substrings) =
        marker.strip_prefix("twice: ").map_or((1, marker), |substrings| (2, substrings));
    let contains_substrings =
        |text: &String| substrings.split(" | ").all(|substring| text.contains(substring));
    diagnostics.len() == expected_count && diagnostics.iter().all(contains_substrings)
}

/// Lists the files in `compile_fail/` that have `extension`.
fn list_files(extension: &str) -> Vec<PathBuf> {
    let paths: Vec<_> = fs::read_dir(Path::new(MANIFEST_DIRECTORY).join("compile_fail"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|actual| actual == extension))
        .collect();
    assert!(!paths.is_empty(), "compile_fail/ has no .{extension} file");
    paths
}

fn get_file_name(path: &Path) -> String {
    path.file_name().unwrap().to_str().unwrap().to_owned()
}

fn collect_markers() -> BTreeMap<Location, String> {
    let mut markers = BTreeMap::new();
    for path in list_files("rs") {
        for (line_number, line) in (1..).zip(fs::read_to_string(&path).unwrap().lines()) {
            if let Some((_, marker)) = line.split_once("//~ ") {
                markers.insert((get_file_name(&path), line_number), marker.to_owned());
            }
        }
    }
    markers
}

/// Checks the programs with default features, and groups the diagnostics by their primary span.
fn collect_diagnostics() -> BTreeMap<Location, Vec<String>> {
    let output = Command::new(env!("CARGO"))
        .args(["check", "--package=compile-fail", "--bins", "--keep-going"])
        .arg("--message-format=json")
        .current_dir(Path::new(MANIFEST_DIRECTORY).join("consumers"))
        .output()
        .unwrap();
    let mut diagnostics = BTreeMap::<_, Vec<_>>::new();
    // Cargo prints identical diagnostics once, but repeats them in its JSON output.
    let unique_lines: BTreeSet<_> = std::str::from_utf8(&output.stdout).unwrap().lines().collect();
    for line in unique_lines {
        let diagnostic = &serde_json::from_str::<Value>(line).unwrap()["message"];
        let mut spans = diagnostic["spans"].as_array().into_iter().flatten();
        let Some(span) = spans.find(|span| span["is_primary"] == true) else { continue };
        let file_name = get_file_name(Path::new(span["file_name"].as_str().unwrap()));
        let line_number = span["line_start"].as_u64().unwrap();
        diagnostics.entry((file_name, line_number)).or_default().push(extract_text(diagnostic));
    }
    assert!(!diagnostics.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    diagnostics
}

/// Joins the message, labels and notes of `diagnostic`, without the source code that it quotes.
fn extract_text(diagnostic: &Value) -> String {
    let get_array = |key| diagnostic[key].as_array().into_iter().flatten();
    let message = diagnostic["message"].as_str().map(String::from);
    let labels = get_array("spans").filter_map(|span| span["label"].as_str()).map(String::from);
    let notes = get_array("children").map(extract_text);
    message.into_iter().chain(labels).chain(notes).collect::<Vec<_>>().join(" ")
}
