//! The scripts of a Node package, by which `npm run NAME` is judged.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::read_text;
use crate::policy::PACKAGE_FILE;

/// Scripts longer than this are left out, so that they cannot push a call past the server's limit.
const LARGEST: usize = 256 * 1024;

/// Only this much of the file leaves the machine.
#[derive(Deserialize, Serialize)]
struct Package {
    #[serde(default)]
    scripts: Map<String, Value>,
}

/// The entry of `Facts::files` for the package that holds `directory`, which is the nearest one, as it is to npm.
pub(super) fn scripts(directory: &Path) -> Option<(String, String)> {
    let file = directory.ancestors().map(|directory| directory.join(PACKAGE_FILE)).find(|file| file.is_file())?;
    let package: Package = serde_json::from_str(&read_text(&file).ok()?).ok()?;
    let text = serde_json::to_string(&package).ok().filter(|text| text.len() <= LARGEST)?;
    Some((PACKAGE_FILE.to_owned(), text))
}
