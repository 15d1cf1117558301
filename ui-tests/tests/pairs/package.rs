//! Compiles and runs generated modules. Each is on one line, so a line number identifies it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use serde_json::Value;

const MANIFEST_DIRECTORY: &str = env!("CARGO_MANIFEST_DIR");
/// The modules are distributed round-robin over this many programs, which build and run in parallel.
const PROGRAM_COUNT: usize = 4;

pub struct Package {
    name: &'static str,
    directory: PathBuf,
}

impl Package {
    pub fn new(name: &'static str) -> Self {
        let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("pairs").join(name);
        fs::create_dir_all(directory.join("src/bin")).unwrap();
        let manifest = format!(
            "[workspace]\n\
             [package]\nname = '{name}'\nedition = '2024'\n\
             [dependencies]\n\
             pairs.path = '{MANIFEST_DIRECTORY}/consumers/pairs'\n\
             retry-core.path = '{MANIFEST_DIRECTORY}/../retry-core'\n\
             [profile.dev]\ndebug = false\nincremental = false\n\
             [profile.dev.package.{name}]\ndebug-assertions = false\n"
        );
        fs::write(directory.join("Cargo.toml"), manifest).unwrap();
        fs::copy(
            Path::new(MANIFEST_DIRECTORY).join("consumers/Cargo.lock"),
            directory.join("Cargo.lock"),
        )
        .unwrap();
        Self { name, directory }
    }

    /// Compiles `modules`, and returns the error messages of those that fail.
    pub fn collect_errors<'a>(
        &self,
        modules: &BTreeSet<&'a String>,
    ) -> BTreeMap<&'a String, String> {
        let modules = Vec::from_iter(modules.iter().copied());
        (0..PROGRAM_COUNT).for_each(|program_index| self.write_program(program_index, &modules));
        let output = Command::new(env!("CARGO"))
            .args(["build", "--quiet", "--keep-going", "--message-format=json"])
            .args(["--target-dir", "../target"])
            .current_dir(&self.directory)
            .output()
            .unwrap();
        let mut errors = BTreeMap::<_, String>::new();
        for line in std::str::from_utf8(&output.stdout).unwrap().lines() {
            let report: Value = serde_json::from_str(line).unwrap();
            let (message, span) = (&report["message"], &report["message"]["spans"][0]);
            let Some(file) = span["file_name"].as_str().filter(|_| message["level"] == "error")
            else {
                continue;
            };
            let program_index = (0..PROGRAM_COUNT)
                .find(|&program_index| file.ends_with(&format!("{}{program_index}.rs", self.name)))
                .unwrap_or_else(|| panic!("{}", message["rendered"]));
            let line = span["line_start"].as_u64().unwrap() as usize;
            *errors.entry(modules[(line - 1) * PROGRAM_COUNT + program_index]).or_default() +=
                message["message"].as_str().unwrap();
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.success(), errors.is_empty(), "{stderr}");
        errors
    }

    /// Returns the trace of each of `modules`, or its compile error.
    pub fn collect_traces<'a>(
        &self,
        mut modules: BTreeSet<&'a String>,
    ) -> BTreeMap<&'a String, Result<String, String>> {
        let mut traces = BTreeMap::new();
        // Remove the modules that fail to compile, so that the others can still run.
        loop {
            let errors = self.collect_errors(&modules);
            if errors.is_empty() {
                break;
            }
            modules.retain(|module| !errors.contains_key(module));
            traces.extend(errors.into_iter().map(|(module, error)| (module, Err(error))));
        }
        let _ = fs::remove_dir_all(self.directory.join("state"));
        let outputs = thread::scope(|scope| {
            let threads: [_; PROGRAM_COUNT] =
                std::array::from_fn(|index| scope.spawn(move || self.run_program(index)));
            threads.map(|thread| thread.join().unwrap())
        });
        let mut lines = outputs.each_ref().map(|output| output.lines());
        for (index, module) in modules.into_iter().enumerate() {
            traces.insert(module, Ok(lines[index % PROGRAM_COUNT].next().unwrap().to_owned()));
        }
        traces
    }

    fn write_program(&self, program_index: usize, modules: &[&String]) {
        let (mut source, mut calls) = (String::new(), String::new());
        for (index, module) in modules.iter().skip(program_index).step_by(PROGRAM_COUNT).enumerate()
        {
            source += &format!("mod m{index} {{ {module} }}\n");
            calls += &format!("m{index}::run, ");
        }
        source += &format!("fn main() {{ pairs::print_traces(&[{calls}]) }}\n");
        // Skip an unchanged file, so that cargo does not rebuild it.
        let file = self.directory.join(format!("src/bin/{}{program_index}.rs", self.name));
        if !fs::read_to_string(&file).is_ok_and(|existing| existing == source) {
            fs::write(file, source).unwrap();
        }
    }

    fn run_program(&self, program_index: usize) -> String {
        let output = Command::new(
            self.directory.join(format!("../target/debug/{}{program_index}", self.name)),
        )
        .env("RETRY_STATE_DIR", self.directory.join(format!("state/{program_index}")))
        .output()
        .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}
