//! A worker whose token is revoked. It retries, stores a question and parks. After a restart it
//! parks on the same question. Write the token and answer "retry", and it finishes.

use std::path::Path;
use std::{env, fs, io};

use retry_core::retry;

#[retry(
    exponential(initial = 500ms, max_attempts = 3),
    attended,
    durable = "nightly-upload",
    notify = |failure, delay| println!("{failure}; trying again in {delay:?}"),
)]
fn upload(token_file: &Path) -> io::Result<()> {
    // Read in the body, so that each attempt sees the newest token.
    match fs::read_to_string(token_file) {
        Ok(token) if token.trim() == "renewed" => Ok(()),
        _ => Err(io::Error::new(io::ErrorKind::PermissionDenied, "the token was revoked")),
    }
}

fn main() -> io::Result<()> {
    let token_file = env::current_exe()?.with_file_name("reauthorise.token");
    println!("to re-authorise: echo renewed > {}", token_file.display());
    upload(&token_file)?;
    println!("uploaded");
    // Revoke the token again for the next run.
    fs::remove_file(token_file)
}
