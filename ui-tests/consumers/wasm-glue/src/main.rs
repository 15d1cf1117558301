//! `wasm-glue MODULE OUTPUT_DIRECTORY` generates Node bindings, as the wasm-bindgen CLI does. It is a
//! member of this workspace so that its version always matches the wasm-bindgen library's.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, module, output_directory] = <[String; 3]>::try_from(Vec::from_iter(std::env::args()))
        .expect("usage: wasm-glue MODULE OUTPUT_DIRECTORY");
    Ok(wasm_bindgen_cli_support::Bindgen::new()
        .input_path(module)
        .nodejs(true)?
        .generate(output_directory)?)
}
