//! The browser's half: this library built for wasm with `hydrate`, and its JavaScript bindings.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use wasm_bindgen_cli_support::Bindgen;

use crate::Result;

const TARGET: &str = "wasm32-unknown-unknown";

/// All that the library reads when it is built with `hydrate`.
const INPUTS: [&str; 6] = ["src/lib.rs", "src/ui", "crates/model", "crates/policy/src", "Cargo.toml", "Cargo.lock"];

/// The outer build's settings, which are meant for the host.
const NOT_INHERITED: [&str; 10] = [
    "CARGO_FEATURE_",
    "CARGO_CFG_",
    "CARGO_BUILD_TARGET",
    "CARGO_BUILD_BUILD_DIR",
    "CARGO_BUILD_RUSTFLAGS",
    "CARGO_ENCODED_RUSTFLAGS",
    "RUSTFLAGS",
    "RUSTC_WRAPPER",
    "RUSTC_WORKSPACE_WRAPPER",
    "RUSTC_LINKER",
];

/// The names and contents of the files, or none if no toolchain here can build them.
pub(crate) fn build(out: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    println!("cargo::rerun-if-env-changed=SAYSO_WASM_TOOLCHAIN");
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");
    if env::var_os("CLIPPY_ARGS").is_some() || env::var_os("SAYSO_WASM_TOOLCHAIN").is_some_and(|root| root == "none") {
        return Ok(Vec::new());
    }
    let Some((cargo, rustc)) = toolchain()? else {
        println!(
            "cargo::warning=This Rust has no wasm target. The dashboard's forms work and new asks appear, but it has no \
             keys, notifications or live pages. To get them, use scripts/install, or: rustup target add {TARGET}"
        );
        return Ok(Vec::new());
    };
    for input in INPUTS {
        println!("cargo::rerun-if-changed={input}");
    }

    // The outer build holds the lock on its own target directory. This one sits beside `build/` in it, and so
    // outlives a change of `OUT_DIR`.
    let target_dir = out.ancestors().nth(3).unwrap_or(out).join("wasm");
    let profile = if env::var("PROFILE")? == "release" { "wasm-release" } else { "wasm-dev" };
    let mut command = Command::new(cargo);
    command.args(["rustc", "--lib", "--crate-type", "cdylib", "--no-default-features", "--features", "hydrate"]);
    command.args(["--target", TARGET, "--profile", profile, "--target-dir"]).arg(&target_dir);
    // wasm-bindgen reads a section that the profile's full strip would remove, and then strips the rest itself.
    command.args(["--", "-C", "strip=debuginfo"]);
    for (name, _) in env::vars_os() {
        if NOT_INHERITED.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    if !command.env("RUSTC", rustc).stdout(Stdio::null()).status()?.success() {
        return Err("The dashboard's wasm did not build; the compiler's messages are above.".into());
    }

    let mut output = Bindgen::new()
        .input_path(target_dir.join(TARGET).join(profile).join("sayso.wasm"))
        .web(true)?
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate_output()?;
    let script = output.js().as_bytes().to_vec();
    Ok(vec![("sayso.js".to_owned(), script), ("sayso_bg.wasm".to_owned(), output.wasm_mut().emit_wasm())])
}

/// The `cargo` and `rustc` to build with.
fn toolchain() -> Result<Option<(PathBuf, PathBuf)>> {
    if let Some(root) = env::var_os("SAYSO_WASM_TOOLCHAIN").filter(|root| !root.is_empty()) {
        let bin = Path::new(&root).join("bin");
        if !target_libraries(&bin.join("rustc")).is_ok_and(|directory| directory.is_dir()) {
            return Err(
                format!("SAYSO_WASM_TOOLCHAIN: {} has no rustc with the target {TARGET}.", bin.display()).into()
            );
        }
        return Ok(Some((bin.join("cargo"), bin.join("rustc"))));
    }
    let rustc = PathBuf::from(env::var("RUSTC")?);
    let libraries = target_libraries(&rustc)?;
    if libraries.is_dir() {
        return Ok(Some((env::var("CARGO")?.into(), rustc)));
    }
    // Adding the target changes the toolchain's list of components, and so takes effect at the next build.
    if let Some(list) = libraries.ancestors().nth(2).map(|all| all.join("components")).filter(|list| list.exists()) {
        println!("cargo::rerun-if-changed={}", list.display());
    }
    Ok(None)
}

fn target_libraries(rustc: &Path) -> Result<PathBuf> {
    let output = Command::new(rustc).args(["--print", "target-libdir", "--target", TARGET]).output()?;
    Ok(String::from_utf8(output.stdout)?.trim_end().into())
}
