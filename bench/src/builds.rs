//! Build time and code size, measured on generated programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection};

use crate::program::Implementation::*;
use crate::program::{Hooks, Implementation, Program};
use crate::table::{format_integer, print_header, print_row};

const BENCH_DIRECTORY: &str = env!("CARGO_MANIFEST_DIR");
const GENERATED_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/generated");
const CHECK: &[&str] = &["check"];
const RELEASE_BUILD: &[&str] = &["build", "--release"];
const FUNCTION_COUNT: usize = 300;
const CHECK_ROUNDS: usize = 7;
const RELEASE_ROUNDS: usize = 3;
const COLD_BUILD_ROUNDS: usize = 2;

/// The dependencies that a typical service has before it adds a retry crate.
const SERVICE_DEPENDENCIES: &str = r#"
tokio = { version = "1", features = ["macros", "net", "rt-multi-thread", "time"] }
serde = { version = "1", features = ["derive"] }
"#;

#[derive(Clone, Copy, Debug)]
enum PackageKind {
    Standalone,
    Service,
}

struct Package {
    implementation: Implementation,
    name: String,
    directory: PathBuf,
}

impl Package {
    fn create(implementation: Implementation, kind: PackageKind) -> Result<Self> {
        let name = format!("{implementation:?}-{kind:?}").to_lowercase();
        let directory = Path::new(GENERATED_DIRECTORY).join(&name);
        fs::create_dir_all(directory.join("src"))?;
        let manifest = format!(
            "[package]\nname = \"{name}\"\nedition = \"2024\"\n[workspace]\n\
             [profile.release]\ncodegen-units = 1\n[dependencies]\n{}",
            generate_dependencies(implementation, kind)
        );
        fs::write(directory.join("Cargo.toml"), manifest)?;
        Ok(Self { implementation, name, directory })
    }

    /// Returns the seconds that cargo takes on `program`. Writing the source forces a rebuild.
    fn time_cargo(
        &self,
        program: Program,
        arguments: &[&str],
        target_directory: &Path,
    ) -> Result<f64> {
        let source = program.generate_source(self.implementation);
        fs::write(self.directory.join("src/main.rs"), source)?;
        let mut command = Command::new(env!("CARGO"));
        command.args(arguments).arg("--quiet").current_dir(&self.directory);
        command.env("CARGO_INCREMENTAL", "0").env("CARGO_TARGET_DIR", target_directory);
        let start = Instant::now();
        let status = command.status()?;
        ensure!(status.success(), "{command:?} failed with {status}");
        Ok(start.elapsed().as_secs_f64())
    }

    /// Uses a target directory that all packages share, so that each dependency is built once.
    fn time_rebuild(&self, program: Program, arguments: &[&str]) -> Result<f64> {
        self.time_cargo(program, arguments, &Path::new(GENERATED_DIRECTORY).join("target"))
    }

    fn time_cold_build(&self) -> Result<f64> {
        let program = Program::Functions { function_count: 1, hooks: Hooks::None };
        self.time_cargo(program, &["build"], tempfile::tempdir()?.path())
    }

    /// Returns the size in bytes of `.text` in the latest release build.
    fn read_code_size(&self) -> Result<f64> {
        let path = Path::new(GENERATED_DIRECTORY).join("target/release").join(&self.name);
        let binary = fs::read(&path)?;
        let object_file = object::File::parse(&*binary)?;
        let section = (object_file.section_by_name(".text"))
            .with_context(|| format!("{} has no `.text` section", path.display()))?;
        Ok(section.size() as f64)
    }
}

fn generate_dependencies(implementation: Implementation, kind: PackageKind) -> String {
    let retry_core = |features: &str| {
        format!(
            "retry-core = {{ path = '{BENCH_DIRECTORY}/../retry-core', features = {features} }}"
        )
    };
    let dependencies = match (implementation, kind) {
        (Bare, _) | (ManualLoop, PackageKind::Service) => String::new(),
        (ManualLoop, _) => "tokio = { version = '1', features = ['time'] }".into(),
        (Attribute, PackageKind::Standalone) => retry_core("[]"),
        (Attribute, PackageKind::Service) => retry_core("['tokio']"),
        (AttributeWithTracing, _) => retry_core("['tracing']"),
        (BackonMacros, _) => "backon = '1.7'\nbackon-macros = '1'".into(),
    };
    match kind {
        PackageKind::Standalone => dependencies,
        PackageKind::Service => dependencies + SERVICE_DEPENDENCIES,
    }
}

fn create_packages(implementations: &[Implementation], kind: PackageKind) -> Result<Vec<Package>> {
    implementations.iter().map(|implementation| Package::create(*implementation, kind)).collect()
}

/// Returns each package's minimum over `round_count` rounds. Each round measures every package, so
/// that a period of high load affects them all.
fn measure_minimums(
    packages: &[Package],
    round_count: usize,
    measure: impl Fn(&Package) -> Result<f64>,
) -> Result<Vec<f64>> {
    let mut minimums = vec![f64::MAX; packages.len()];
    for _ in 0..round_count {
        for (minimum, package) in minimums.iter_mut().zip(packages) {
            *minimum = minimum.min(measure(package)?);
        }
    }
    Ok(minimums)
}

/// One value per package, for [`FUNCTION_COUNT`] functions. The first package is the bare one.
struct FunctionCosts {
    /// Above the bare function.
    bytes_per_function: Vec<f64>,
    check_seconds: Vec<f64>,
    release_seconds: Vec<f64>,
}

fn measure_function_costs(packages: &[Package], hooks: Hooks) -> Result<FunctionCosts> {
    // One blocking and one async function link the shared library code, which is then subtracted.
    let small_program = Program::Functions { function_count: 2, hooks };
    let fixed_sizes = measure_minimums(packages, 1, |package| {
        package.time_rebuild(small_program, RELEASE_BUILD)?;
        package.read_code_size()
    })?;

    let program = Program::Functions { function_count: FUNCTION_COUNT, hooks };
    let time_rebuilds = |round_count, arguments| {
        measure_minimums(packages, round_count, |package| package.time_rebuild(program, arguments))
    };
    let release_seconds = time_rebuilds(RELEASE_ROUNDS, RELEASE_BUILD)?;
    let check_seconds = time_rebuilds(CHECK_ROUNDS, CHECK)?;

    let function_sizes = (packages.iter().zip(fixed_sizes))
        .map(|(package, fixed_size)| {
            Ok((package.read_code_size()? - fixed_size) / (FUNCTION_COUNT - 2) as f64)
        })
        .collect::<Result<Vec<_>>>()?;
    let bytes_per_function = function_sizes.iter().map(|size| size - function_sizes[0]).collect();
    Ok(FunctionCosts { bytes_per_function, check_seconds, release_seconds })
}

fn format_seconds(values: &[f64]) -> Vec<String> {
    values.iter().map(|seconds| format!("{seconds:.2}")).collect()
}

/// Leaves the first cell empty, since sizes are relative to the bare function.
fn format_code_sizes(values: &[f64]) -> Vec<String> {
    let cells = values[1..].iter().map(|size| format_integer(*size));
    [String::new()].into_iter().chain(cells).collect()
}

pub fn print_builds_table() -> Result<()> {
    let implementations = [Bare, ManualLoop, Attribute, BackonMacros];
    let packages = create_packages(&implementations, PackageKind::Standalone)?;
    print_header("Builds", "", &["Bare", "Hand-written loop", "`#[retry]`", "backon-macros"]);

    let costs = measure_function_costs(&packages, Hooks::None)?;
    print_row("Code per function, bytes", &format_code_sizes(&costs.bytes_per_function));
    print_row("Release build of 300, s", &format_seconds(&costs.release_seconds));
    print_row("`cargo check` of 300, s", &format_seconds(&costs.check_seconds));

    let impl_program = Program::Impl { function_count: FUNCTION_COUNT };
    let large_program = Program::Functions { function_count: 3000, hooks: Hooks::None };
    for (label, program, round_count) in [
        ("`cargo check` of an `impl` of 300, s", impl_program, CHECK_ROUNDS),
        ("`cargo check` of 3,000, s", large_program, 2),
        ("`cargo check` of a 2,000-line body, s", Program::LongBody { line_count: 2000 }, 3),
    ] {
        let time_check = |package: &Package| package.time_rebuild(program, CHECK);
        print_row(label, &format_seconds(&measure_minimums(&packages, round_count, time_check)?));
    }

    let services = create_packages(&implementations, PackageKind::Service)?;
    for (label, packages) in [
        ("Cold debug build, default features, s", packages),
        ("Cold debug build of a service with tokio and serde, s", services),
    ] {
        let seconds = measure_minimums(&packages, COLD_BUILD_ROUNDS, Package::time_cold_build)?;
        print_row(label, &format_seconds(&seconds));
    }
    Ok(())
}

pub fn print_hooks_table() -> Result<()> {
    let columns = ["Bare", "`#[retry]`", "backon-macros", "Ratio"];
    print_header("Builds with hooks", "", &columns);

    let implementations = [Bare, Attribute, BackonMacros, AttributeWithTracing];
    let packages = create_packages(&implementations, PackageKind::Standalone)?;
    let costs = measure_function_costs(&packages, Hooks::Paths)?;
    print_hook_rows("Paths", &costs, [0, 1, 2]);
    print_hook_rows("Paths and `tracing`", &costs, [0, 3, 2]);

    let costs = measure_function_costs(&packages[..3], Hooks::Closures)?;
    print_hook_rows("Closures", &costs, [0, 1, 2]);
    Ok(())
}

/// `package_indices` selects the bare, `#[retry]` and backon-macros values of `costs`.
fn print_hook_rows(variant: &str, costs: &FunctionCosts, package_indices: [usize; 3]) {
    let print_ratio_row = |label, values: &[f64], format_values: fn(&[f64]) -> Vec<String>| {
        let selected @ [bare, attribute, backon] = package_indices.map(|index| values[index]);
        let mut cells = format_values(&selected);
        cells.push(format!("{:.2}", (attribute - bare) / (backon - bare)));
        print_row(&format!("{variant}: {label}"), &cells);
    };
    print_ratio_row("code per function, bytes", &costs.bytes_per_function, format_code_sizes);
    print_ratio_row("release build of 300, s", &costs.release_seconds, format_seconds);
    print_ratio_row("`cargo check` of 300, s", &costs.check_seconds, format_seconds);
}
