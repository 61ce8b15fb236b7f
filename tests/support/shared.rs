//! Other people's files, which are in `shared/` beside the checkout.

use std::io::Write;
use std::path::{Path, PathBuf};

/// The path of one, if it is there. If not, the test says that it skipped, and in CI it fails.
pub fn shared(name: &str) -> Option<PathBuf> {
    let mut above = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    let checkout = above.find(|directory| directory.join("Cargo.lock").exists()).unwrap();
    let path = checkout.join("../shared").join(name);
    if !path.exists() {
        assert!(std::env::var_os("CI").is_none(), "CI needs {}", path.display());
        // The test runner would hide what `eprintln!` prints.
        _ = writeln!(std::io::stderr(), "SKIPPED a test, as there is no {}", path.display());
    }
    path.exists().then_some(path)
}
