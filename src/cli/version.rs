//! Which version a server or a program is.

use std::ffi::OsStr;
use std::process::{Command, Stdio};

use sayso_machine::client::Api;
use serde_json::Value;

pub(super) const THIS_VERSION: &str = env!("CARGO_PKG_VERSION");

/// The server's version, if it answers and is older than this program.
pub(super) fn older_version(api: &Api) -> Option<String> {
    // Every release has this route, needs no token for it, and names its version there.
    let description: Value = api.get("/openapi.json").ok()?;
    description["info"]["version"].as_str().filter(|version| is_older(version, THIS_VERSION)).map(str::to_owned)
}

/// The last word that a program prints for `--version`.
pub(super) fn version_of(program: impl AsRef<OsStr>) -> Option<String> {
    let output = Command::new(program).arg("--version").stdin(Stdio::null()).output().ok()?;
    String::from_utf8_lossy(&output.stdout).split_whitespace().last().map(str::to_owned)
}

/// Compares two versions by their numbers. One that has none is not older.
pub(super) fn is_older(version: &str, than: &str) -> bool {
    let numbers = |version: &str| -> Vec<u64> {
        version.split(['-', '+']).next().unwrap_or_default().split('.').map_while(|part| part.parse().ok()).collect()
    };
    let own = numbers(version);
    !own.is_empty() && own < numbers(than)
}

#[cfg(test)]
mod tests {
    use super::is_older;

    #[test]
    fn versions_are_compared_by_their_numbers() {
        assert!(is_older("0.2.0", "0.3.0") && is_older("0.9.1", "0.10.0") && is_older("0.153.0-alpha.5", "0.177.3"));
        assert!(!is_older("0.3.0", "0.3.0") && !is_older("1.0.0", "0.3.0") && !is_older("nightly", "0.3.0"));
    }
}
