//! Builds the catalogue, unless the crate is built without the judge.

#[cfg(feature = "judge")]
mod pack;

fn main() {
    println!("cargo::rerun-if-changed=build");
    #[cfg(feature = "judge")]
    if let Err(error) = pack::write() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}
