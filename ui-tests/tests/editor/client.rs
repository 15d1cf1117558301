//! An LSP client for the `rust-analyzer` on `PATH`.

use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{fs, thread};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

/// The first response needs the proc macros to be built, and the standard library to be indexed.
const MESSAGE_TIMEOUT: Duration = Duration::from_secs(300);

/// Marks the cursor position in a source text.
const CURSOR: &str = "$0";

/// The server exits when this process closes its stdin.
pub struct Client {
    server: Child,
    messages: Receiver<Message>,
    document_uri: String,
    /// Numbers both the requests and the document versions.
    sequence_number: i32,
}

impl Client {
    /// Starts the server on a new package, and waits until it has loaded that package.
    pub fn start() -> Self {
        let directory = create_package();
        let mut server = Command::new("rust-analyzer")
            .current_dir(&directory)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(fs::File::create(directory.join("server.log")).unwrap())
            .spawn()
            .expect("`rust-analyzer` must be on PATH; `.ci/editor` installs it");
        let mut stdout = BufReader::new(server.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            while let Some(message) = Message::read(&mut stdout).unwrap() {
                sender.send(message).unwrap();
            }
        });
        let root_uri = format!("file://{}", directory.display());
        let document_uri = format!("{root_uri}/src/lib.rs");
        let mut client = Self { server, messages, document_uri, sequence_number: 0 };
        client.initialize(&root_uri);
        client
    }

    fn initialize(&mut self, root_uri: &str) {
        let parameters = json!({
            "rootUri": root_uri,
            "capabilities": { "experimental": { "serverStatusNotification": true } },
            "initializationOptions": { "checkOnSave": false, "cachePriming": { "enable": false } },
        });
        self.send_request("initialize", parameters);
        self.send_notification("initialized", json!({}));
        loop {
            let Message::Notification(status) = self.receive_message() else { continue };
            if status.params["quiescent"] == true {
                assert_eq!(status.params["health"], "ok", "{}", status.params);
                break;
            }
        }
        let document =
            json!({ "uri": self.document_uri, "languageId": "rust", "version": 0, "text": "" });
        self.send_notification("textDocument/didOpen", json!({ "textDocument": document }));
    }

    /// Returns the sorted completions at the cursor in `source`.
    pub fn get_completions(&mut self, source: &str) -> Vec<String> {
        let response = self.send_request_at_cursor("textDocument/completion", source);
        let items = response["items"].as_array().into_iter().flatten();
        let mut names: Vec<_> =
            items.map(|item| item["filterText"].as_str().unwrap().to_owned()).collect();
        names.sort();
        names
    }

    /// Returns the hover text at the cursor in `source`, which is empty if there is none.
    pub fn get_hover_text(&mut self, source: &str) -> String {
        let response = self.send_request_at_cursor("textDocument/hover", source);
        response["contents"]["value"].as_str().unwrap_or_default().to_owned()
    }

    /// Returns the message of each error and warning that rust-analyzer itself finds in `source`.
    pub fn get_diagnostics(&mut self, source: &str) -> Vec<String> {
        self.replace_document(source);
        let parameters = json!({ "textDocument": { "uri": self.document_uri } });
        let response = self.send_request("textDocument/diagnostic", parameters);
        let items = response["items"].as_array().unwrap().iter();
        items.map(|item| item["message"].as_str().unwrap().to_owned()).collect()
    }

    fn send_request_at_cursor(&mut self, method: &str, source: &str) -> Value {
        let (before, after) = source.split_once(CURSOR).unwrap();
        self.replace_document(&format!("{before}{after}"));
        let (line, character) =
            (before.matches('\n').count(), before.rsplit('\n').next().unwrap().len());
        let parameters = json!({
            "textDocument": { "uri": self.document_uri },
            "position": { "line": line, "character": character },
        });
        self.send_request(method, parameters)
    }

    fn replace_document(&mut self, text: &str) {
        let parameters = json!({
            "textDocument": { "uri": self.document_uri, "version": self.sequence_number },
            "contentChanges": [{ "text": text }],
        });
        self.send_notification("textDocument/didChange", parameters);
    }

    fn send_request(&mut self, method: &str, parameters: Value) -> Value {
        self.sequence_number += 1;
        self.send_message(Request::new(self.sequence_number.into(), method.into(), parameters));
        loop {
            if let Message::Response(response) = self.receive_message() {
                return response.response_result.unwrap();
            }
        }
    }

    fn send_notification(&mut self, method: &str, parameters: Value) {
        self.send_message(Notification::new(method.into(), parameters));
    }

    fn send_message(&mut self, message: impl Into<Message>) {
        message.into().write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn receive_message(&self) -> Message {
        self.messages.recv_timeout(MESSAGE_TIMEOUT).expect("rust-analyzer sent no message")
    }
}

/// Creates a package in its own workspace, so that retry-core is not a member, as for a user.
fn create_package() -> PathBuf {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("editor");
    let manifest = format!(
        "[workspace]\n[package]\nname = \"editor\"\nedition = \"2024\"\n\
         [dependencies]\nretry-core.path = {:?}\n",
        repository.join("retry-core")
    );
    fs::create_dir_all(directory.join("src")).unwrap();
    fs::write(directory.join("Cargo.toml"), manifest).unwrap();
    fs::write(directory.join("src/lib.rs"), "").unwrap();
    fs::copy(repository.join("Cargo.lock"), directory.join("Cargo.lock")).unwrap();
    directory
}
