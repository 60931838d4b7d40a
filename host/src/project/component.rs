//! Wraps the core module that rustc makes into a component.

use anyhow::{Context, Result, bail, ensure};
use wasmparser::{Parser, Payload};
use wit_component::ComponentEncoder;

/// Wraps a bare core module. A component comes back as it is.
pub fn componentize(wasm: &[u8]) -> Result<Vec<u8>> {
    if Parser::is_component(wasm) {
        return Ok(wasm.to_vec());
    }
    ensure!(Parser::is_core_wasm(wasm), "this is not a WebAssembly file");
    let survey = Survey::of(wasm).context("the WebAssembly module is damaged or cut short")?;
    if survey.imports_wasm_bindgen {
        bail!(
            "the spider imports wasm-bindgen's functions, which need a JavaScript engine. Find the dependency with \
             `cargo tree --target wasm32-unknown-unknown -i wasm-bindgen` and turn off its JavaScript feature: \
             `wasmbind` in chrono, where it is a default; `wasm_js` or `js` in getrandom; `js` in uuid"
        );
    }
    ensure!(
        survey.has_contract,
        "the WebAssembly module is not a spider: it doesn't use the Silkpen SDK, or its custom sections were stripped"
    );
    ComponentEncoder::default()
        .validate(true)
        .module(wasm)
        .and_then(ComponentEncoder::encode)
        .context("can't wrap the WebAssembly module as a component")
}

#[derive(Default)]
struct Survey {
    imports_wasm_bindgen: bool,
    has_contract: bool,
}

impl Survey {
    fn of(module: &[u8]) -> Result<Self> {
        let mut survey = Self::default();
        for payload in Parser::new(0).parse_all(module) {
            match payload? {
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        survey.imports_wasm_bindgen |= import?.module.starts_with("__wbindgen");
                    }
                }
                Payload::CustomSection(section) => survey.has_contract |= section.name().starts_with("component-type"),
                _ => {}
            }
        }
        Ok(survey)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EMPTY_MODULE: &[u8] = b"\0asm\x01\0\0\0";

    fn problem(wasm: &[u8]) -> String {
        componentize(wasm).unwrap_err().to_string()
    }

    #[test]
    fn a_component_is_left_as_it_is() {
        let rules = include_bytes!("../../rules/rules.wasm");
        assert_eq!(componentize(rules).unwrap(), rules);
    }

    #[test]
    fn a_file_that_is_no_spider_is_refused_with_the_reason() {
        assert!(problem(b"").contains("not a WebAssembly file"));
        assert!(problem(&[EMPTY_MODULE, b"\x02\x7f"].concat()).contains("cut short"));
        assert!(problem(EMPTY_MODULE).contains("not a spider"));
    }

    #[test]
    fn a_wasm_bindgen_import_is_explained() {
        let types = b"\x01\x04\x01\x60\0\0";
        let imports = b"\x02\x1e\x01\x18__wbindgen_placeholder__\x01f\0\0";
        assert!(problem(&[EMPTY_MODULE, types, imports].concat()).contains("`wasmbind` in chrono"));
    }
}
