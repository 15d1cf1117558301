use wasm_bindgen::prelude::wasm_bindgen;

#[wasm_bindgen]
pub struct Exported;

#[wasm_bindgen]
impl Exported {
    #[retry_core::retry]
    pub async fn run_exported_method(&self) -> Option<u32> {
        None
    }
}

fn main() {}
