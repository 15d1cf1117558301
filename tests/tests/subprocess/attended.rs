//! `attended` without a handler: the terminal prompt and `set_attendant`.

use crate::process::{StateDirectory, assert_contains};

#[test]
fn attendant_replaces_the_inbox_and_does_not_block_the_executor() {
    let output = StateDirectory::new()
        .spawn_worker(&["attended-async"], &[("WORKER_ATTENDANT", "1")])
        .wait_for_exit()
        .text;
    assert_contains(
        &output,
        "attendant: worker::jobs::run_attended_async failed on attempt 2: token revoked\nattempt 3\n",
    );
    assert_contains(&output, "attempt 4: token revoked\noutcome Err(\"token revoked\")");
}

#[test]
fn without_a_terminal_the_call_gives_up_and_logs_the_reason() {
    let output = StateDirectory::new().spawn_worker(&["ask"], &[]).wait_for_exit().text;
    assert_contains(&output, "attempt 1: token revoked\nretry: giving up: no terminal to ask on");
    assert_contains(&output, "outcome Err(\"token revoked\")");
}

const ERROR_WITH_CREDENTIALS: (&str, &str) = ("WORKER_ERROR", "https://u:SECRET@host/?key=SECRET");
const REDACTED_ERROR: &str = "https://***@host/?key=***";

#[test]
fn url_credentials_are_redacted_on_stderr_and_in_the_question() {
    let output = StateDirectory::new()
        .spawn_worker(&["ask"], &[ERROR_WITH_CREDENTIALS])
        .wait_for_exit()
        .text;
    assert_contains(
        &output,
        &format!("retry: worker::ask_terminal failed on attempt 1: {REDACTED_ERROR}\n"),
    );

    let environment = [ERROR_WITH_CREDENTIALS, ("WORKER_ATTENDANT", "1")];
    let output =
        StateDirectory::new().spawn_worker(&["attended-async"], &environment).wait_for_exit().text;
    assert_contains(&output, &format!("failed on attempt 2: {REDACTED_ERROR}\n"));
}

#[test]
fn url_credentials_are_redacted_in_the_durable_record() {
    let state = StateDirectory::new();
    let _worker = state.spawn_worker(&["attended-async"], &[ERROR_WITH_CREDENTIALS]);
    assert_eq!(state.wait_for_question().failure.as_deref(), Some(REDACTED_ERROR));
    assert!(!std::fs::read_to_string(state.get_record_path()).unwrap().contains("SECRET"));
}

#[cfg(unix)]
mod terminal {
    use rexpect::session::{PtySession, spawn_command};

    use crate::process::{StateDirectory, TEST_TIMEOUT};

    fn spawn_in_terminal(scenario: &str, variables: &[(&str, &str)]) -> PtySession {
        spawn_command(
            StateDirectory::new().create_command(&[scenario], variables),
            Some(TEST_TIMEOUT.as_millis() as u64),
        )
        .unwrap()
    }

    #[test]
    fn prompt_repeats_on_invalid_input_and_escapes_control_characters() {
        let mut terminal = spawn_in_terminal("ask", &[("WORKER_ERROR", "bad\x1b[2J")]);
        terminal.exp_string(r"worker::ask_terminal failed on attempt 1: bad\u{1b}[2J").unwrap();
        for (input, expected) in [
            ("what", "Type y"),
            ("", "Type y"),
            (" Y ", "failed on attempt 2"),
            ("n", "outcome Err"),
        ] {
            terminal.exp_string("Retry? [y/n] ").unwrap();
            terminal.send_line(input).unwrap();
            terminal.exp_string(expected).unwrap();
        }
    }

    #[test]
    fn at_end_of_input_the_call_gives_up_and_logs_the_reason() {
        let mut terminal = spawn_in_terminal("ask", &[]);
        terminal.exp_string("Retry? [y/n] ").unwrap();
        terminal.send_control('d').unwrap();
        terminal.exp_string("giving up: end of input").unwrap();
    }

    #[test]
    fn prompts_are_serialized_and_do_not_block_the_executor() {
        let mut terminal = spawn_in_terminal("ask-twice", &[]);
        terminal.exp_string("one broke").unwrap();
        let output = terminal.exp_string("tick").unwrap() + &terminal.exp_string("tick").unwrap();
        assert!(!output.contains("two broke"), "{output}");
        terminal.send_line("n").unwrap();
        terminal.exp_string("two broke").unwrap();
        terminal.send_line("n").unwrap();
        terminal.exp_string("outcome").unwrap();
    }

    #[test]
    fn dropped_question_does_not_consume_the_next_answer() {
        let mut terminal = spawn_in_terminal("ask-after-dropped-question", &[]);
        terminal.exp_string("two broke").unwrap();
        terminal.send_line("n").unwrap();
        terminal.exp_string("outcome Err(\"two broke\")").unwrap();
    }
}
