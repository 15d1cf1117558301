#[wasm_bindgen::prelude::wasm_bindgen]
#[retry_core::retry]
pub async fn run_exported_function() -> Option<u32> {
    None
}

fn main() {}
