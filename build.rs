//! Builds what the dashboard sends to a browser (CSS, scripts, wasm), for the crate to embed.

#[cfg(feature = "ssr")]
#[path = "build/bundle.rs"]
mod bundle;
#[cfg(feature = "ssr")]
#[path = "build/css.rs"]
mod css;
#[cfg(feature = "ssr")]
#[path = "build/wasm.rs"]
mod wasm;

#[cfg(feature = "ssr")]
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "ssr")]
    if let Err(error) = bundle::write() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}
