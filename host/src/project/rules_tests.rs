//! Keeps the checked-in `rules` component in step with its sources. Builds differ by toolchain, so a stamp records
//! what it was built from. `scripts/build-rules` runs this test in the mode that writes both.

use std::path::{Path, PathBuf};
use std::{env, fs};

use include_dir::{Dir, include_dir};
use xxhash_rust::xxh3::xxh3_128;

use super::cargo::Cargo;
use super::toolchain::Toolchain;
use super::{Language, sdk};

static SOURCE: Dir = include_dir!("$CARGO_MANIFEST_DIR/rules/src");

#[test]
fn the_rules_component_is_built_from_the_present_sources() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let rules = repository.join("host/rules");
    if env::var_os("SILKPEN_BUILD_RULES").is_some() {
        fs::write(rules.join("rules.wasm"), build(repository, &rules)).unwrap();
        fs::write(rules.join("rules.stamp"), stamp(repository)).unwrap();
    }
    let recorded = fs::read_to_string(rules.join("rules.stamp")).unwrap();
    assert_eq!(recorded, stamp(repository), "host/rules/rules.wasm is stale: run scripts/build-rules");

    let component = fs::read(rules.join("rules.wasm")).unwrap();
    for folder in [repository, &cargo_home()] {
        let found = memchr::memmem::find(&component, folder.join("").as_os_str().as_encoded_bytes());
        assert_eq!(found, None, "rules.wasm holds the path {}", folder.display());
    }
}

fn build(repository: &Path, rules: &Path) -> Vec<u8> {
    // The folder of each registry is named after its host.
    let registries = fs::read_dir(cargo_home().join("registry/src")).unwrap().map(|entry| entry.unwrap().path());
    let folders = registries.chain([repository.into()]);
    let cargo = Cargo {
        toolchain: Toolchain::find(repository).unwrap(),
        target_folder: env::current_exe().unwrap().with_file_name("rules"),
        rustflags: folders.map(|folder| format!("--remap-path-prefix={}=", folder.display())).collect(),
    };
    cargo.component(rules).unwrap()
}

fn cargo_home() -> PathBuf {
    env::var_os("CARGO_HOME").map_or_else(|| env::home_dir().unwrap().join(".cargo"), PathBuf::from)
}

fn stamp(repository: &Path) -> String {
    let embedded =
        sdk::files(Language::Rust).into_iter().chain(sdk::files_in("host/rules/src", &SOURCE)).map(|(path, _)| path);
    let mut sources: Vec<_> =
        embedded.chain(["host/rules/Cargo.toml".into(), "host/rules/Cargo.lock".into()]).collect();
    sources.sort();
    let hash = |path: &Path| xxh3_128(&fs::read(repository.join(path)).unwrap());
    let hashes: Vec<u8> = sources.iter().flat_map(|path| hash(path).to_le_bytes()).collect();
    format!("sources {:032x}\ncomponent {:032x}\n", xxh3_128(&hashes), hash("host/rules/rules.wasm".as_ref()))
}
