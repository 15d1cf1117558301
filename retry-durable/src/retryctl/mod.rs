//! The `retryctl` program, which lists and answers the `durable` calls in a state directory.

mod listing;

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::state_directory::get_configured_path;
use crate::text::{escape_message, format_error_chain};
use crate::{Decision, Inbox};

const EXIT_STORE_ERROR: u8 = 1;
const EXIT_REJECTED: u8 = 3;
const EXIT_CODES_HELP: &str = "\
Exit codes:
  0  success
  1  the directory or a record could not be read or written (`list` still shows the other records)
  2  invalid command line
  3  no such question or key, already answered, or a live call holds the key";

/// List and answer the calls that `#[retry(durable = ..)]` stores on disk
#[derive(Parser)]
#[command(name = "retryctl", version, after_help = EXIT_CODES_HELP)]
struct Arguments {
    /// The state directory; defaults to RETRY_STATE_DIR
    #[arg(long = "dir", global = true, value_name = "DIRECTORY")]
    directory: Option<PathBuf>,
    /// Use the default state directory of the executable with this name instead
    #[arg(long, global = true, value_name = "NAME")]
    program: Option<OsString>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show the open questions and the pending retries
    List {
        /// Print a JSON array, with untruncated keys
        #[arg(long)]
        json: bool,
    },
    /// Answer a question: run the function again
    Retry {
        /// The question's id, as `list` shows it
        id: String,
    },
    /// Answer a question: give up
    GiveUp {
        /// The question's id, as `list` shows it
        id: String,
    },
    /// Remove a key's record, so that its next call starts from the first attempt
    Forget {
        /// The key, or the name or path that `list` prints for a damaged record; put `--` before a
        /// key that starts with a dash
        key: String,
    },
}

/// Runs the program with the process's command-line arguments.
pub fn main() -> ExitCode {
    let Arguments { directory, program, command } = Arguments::parse();
    let directory = directory.or(get_configured_path().map(PathBuf::from));
    let Some(inbox) = program.map(Inbox::for_program).or_else(|| directory.map(Inbox::open)) else {
        let message = "specify the state directory with --dir, --program or RETRY_STATE_DIR";
        Arguments::command().error(clap::error::ErrorKind::MissingRequiredArgument, message).exit()
    };
    let inbox = match inbox {
        Ok(inbox) => inbox,
        Err(error) => return report_error(&error, EXIT_STORE_ERROR),
    };
    run_command(&inbox, command).unwrap_or_else(|error| match error.kind() {
        // The reader closed the pipe, as in `retryctl list | head`.
        ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        ErrorKind::NotFound | ErrorKind::AlreadyExists | ErrorKind::ResourceBusy => {
            report_error(&error, EXIT_REJECTED)
        }
        _ => report_error(&error, EXIT_STORE_ERROR),
    })
}

fn run_command(inbox: &Inbox, command: Command) -> io::Result<ExitCode> {
    let confirmation = match command {
        Command::List { json } => return list_entries(inbox, json),
        Command::Retry { id } => {
            answer_question(inbox, &id, Decision::Retry).map(|()| "answered: retry")
        }
        Command::GiveUp { id } => {
            answer_question(inbox, &id, Decision::GiveUp).map(|()| "answered: give up")
        }
        Command::Forget { key } => inbox.forget(key).map(|()| "forgotten"),
    };
    writeln!(io::stdout(), "{}", confirmation?).map(|()| ExitCode::SUCCESS)
}

fn answer_question(inbox: &Inbox, id: &str, decision: Decision) -> io::Result<()> {
    if !inbox.write_answer(id, decision)?.is_live {
        write_stderr(
            "no live call holds this key; the answer takes effect when the program next calls the \
             function with it",
        );
    }
    Ok(())
}

fn list_entries(inbox: &Inbox, is_json: bool) -> io::Result<ExitCode> {
    let mut exit_code = ExitCode::SUCCESS;
    let mut entries = Vec::new();
    for entry in inbox.entries()? {
        match entry {
            Ok(entry) => entries.push(entry),
            Err(error) => exit_code = report_error(&error, EXIT_STORE_ERROR),
        }
    }
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    let write_entries = if is_json { listing::write_json } else { listing::write_table };
    write_entries(&mut stdout, &entries)?;
    stdout.flush().map(|()| exit_code)
}

fn report_error(error: &io::Error, exit_code: u8) -> ExitCode {
    write_stderr(&escape_message(format_error_chain(error)));
    exit_code.into()
}

fn write_stderr(message: &str) {
    // If the write to stderr fails, the exit code still reports the result.
    let _ = writeln!(io::stderr(), "retryctl: {message}");
}
