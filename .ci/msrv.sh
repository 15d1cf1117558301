# Sourced by other scripts. Installs the minimum supported Rust version, and defines `run_msrv_cargo`.

msrv=1.85
wasm_target=wasm32-unknown-unknown
windows_target=x86_64-pc-windows-msvc
msrv_target_directory="$PWD/target/msrv"

source .ci/conda-forge.sh

if command -v micromamba >/dev/null; then
    install_from_conda_forge "rust-$msrv" "rust=$msrv" "rust-std-$wasm_target=$msrv" "rust-std-$windows_target=$msrv"
    toolchain="$cache_directory/rust-$msrv/bin"
else
    rustup toolchain install "$msrv" --profile minimal --target "$wasm_target,$windows_target"
    toolchain="$(dirname "$(rustup which --toolchain "$msrv" cargo)")"
fi

run_msrv_cargo() {
    PATH="$toolchain:$PATH" CARGO_TARGET_DIR="$msrv_target_directory" cargo "$@"
}

run_msrv_cargo --version | grep "$msrv"
