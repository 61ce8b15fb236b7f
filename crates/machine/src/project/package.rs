//! The scripts of a Node package, by which `npm run NAME` is judged.

use std::path::Path;

use sayso_policy::{PACKAGE_FILE, read_settings};
use serde_json::json;

use super::read_text;

/// Scripts longer than this are left out, so that they cannot push a call past the server's limit.
const LARGEST: usize = 256 * 1024;

/// The entry of `Facts::files` for the package that holds `directory`, which is the nearest one, as it is to npm.
pub(crate) fn scripts(directory: &Path) -> Option<(String, String)> {
    let file = directory.ancestors().map(|directory| directory.join(PACKAGE_FILE)).find(|file| file.is_file())?;
    // Only the scripts leave the machine.
    let scripts = read_settings(&read_text(&file).ok()?).ok()?.shift_remove("scripts").unwrap_or_else(|| json!({}));
    let text = Some(json!({ "scripts": scripts }).to_string()).filter(|text| text.len() <= LARGEST)?;
    Some((PACKAGE_FILE.to_owned(), text))
}
