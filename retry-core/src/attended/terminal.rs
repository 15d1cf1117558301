//! Prompts on the terminal, for one question at a time.

use core::convert::Infallible;
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex};
use std::{format, process, string::String};

use event_listener::Event;

use super::blocking_task::BlockingTask;
use super::question::Question;
use crate::{Answer, panic::lock};

/// A read from stdin cannot be cancelled, so the next question reuses that of a dropped question.
type PendingRead = Option<Arc<BlockingTask<io::Result<String>>>>;

struct TerminalState {
    /// The process that last acquired the terminal.
    process_id: u32,
    is_locked: bool,
    pending_read: PendingRead,
}

static TERMINAL: Mutex<TerminalState> =
    Mutex::new(TerminalState { process_id: 0, is_locked: false, pending_read: None });
static TERMINAL_RELEASED: Event = Event::new();

/// Exclusive access to the terminal.
struct TerminalGuard {
    pending_read: PendingRead,
}

impl TerminalGuard {
    async fn acquire() -> io::Result<Self> {
        loop {
            let released = TERMINAL_RELEASED.listen();
            if let Some(guard) = Self::try_acquire()? {
                return Ok(guard);
            }
            released.await;
        }
    }

    /// Returns `None` while another question in this process holds the terminal.
    fn try_acquire() -> io::Result<Option<Self>> {
        let mut state = lock(&TERMINAL);
        // A forked child lacks the threads that would release the lock or complete the read.
        if state.process_id != process::id() && (state.is_locked || state.pending_read.is_some()) {
            return Err(io::Error::other(
                "the parent process has the terminal; call `set_attendant` in the forked child",
            ));
        }
        if state.is_locked {
            return Ok(None);
        }
        (state.process_id, state.is_locked) = (process::id(), true);
        // Discards a line that was typed before this question was displayed.
        let pending_read = state.pending_read.take().filter(|read| !read.is_finished());
        Ok(Some(Self { pending_read }))
    }

    async fn read_line(&mut self) -> io::Result<String> {
        let read_stdin = || {
            io::stdin()
                .lines()
                .next()
                .unwrap_or_else(|| Err(io::Error::other("end of input on stdin")))
        };
        let read = self.pending_read.take().map_or_else(|| BlockingTask::spawn(read_stdin), Ok)?;
        let line = self.pending_read.insert(read).join().await;
        self.pending_read = None;
        line
    }
}

impl Drop for TerminalGuard {
    fn drop(&mut self) {
        let mut state = lock(&TERMINAL);
        (state.is_locked, state.pending_read) = (false, self.pending_read.take());
        drop(state);
        TERMINAL_RELEASED.notify(1);
    }
}

pub async fn prompt_for_answer(question: &Question) -> io::Result<Answer<Infallible>> {
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Err(io::Error::other(
            "no terminal to ask on; `attended` needs stdin and stderr to be terminals, \
             so call `set_attendant`, or add `durable` to store the question",
        ));
    }
    let mut terminal = TerminalGuard::acquire().await?;
    let mut message = format!("retry: {question}\n");
    loop {
        io::stderr().write_all(format!("{message}Retry? [y/n] ").as_bytes())?;
        match terminal.read_line().await?.trim().to_lowercase().as_str() {
            "y" | "yes" | "r" | "retry" => return Ok(Answer::Retry),
            "n" | "no" | "g" | "give up" | "give-up" => return Ok(Answer::GiveUp),
            _ => message = "Type y to retry, or n to give up.\n".into(),
        }
    }
}
