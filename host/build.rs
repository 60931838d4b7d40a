//! Cargo can't see that `include_dir!` reads these folders, so it would miss a file that is added to one.

fn main() {
    for folder in [
        "../guest-sdk/rust/src",
        "../guest-sdk/rust/macros/src",
        "../guest-sdk/python",
        "../guest-sdk/js",
        "rules/src",
        "src/web/page",
    ] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
