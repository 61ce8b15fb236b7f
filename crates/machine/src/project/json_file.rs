//! Changing a JSON settings file while its order, layout and comments stay as they are.

use std::io;
use std::path::PathBuf;

use anyhow::Context;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstObject, CstRootNode};
use sayso_policy::SETTINGS_SYNTAX;

use super::{read_optional, write_text};

/// A JSON object on disk. A file that is missing or blank is an empty one.
pub struct JsonFile {
    pub path: PathBuf,
    pub object: CstObject,
    root: CstRootNode,
    as_read: String,
}

impl JsonFile {
    /// Accepts no more than the file's own program does, since that program would ignore all of a file it cannot read.
    pub fn open(path: PathBuf, allow_comments: bool) -> anyhow::Result<Self> {
        Self::read(path, &ParseOptions { allow_comments, allow_trailing_commas: false, ..SETTINGS_SYNTAX })
    }

    /// Opens a file that only Sayso reads.
    pub fn open_own(path: PathBuf) -> anyhow::Result<Self> {
        Self::read(path, &SETTINGS_SYNTAX)
    }

    fn read(path: PathBuf, options: &ParseOptions) -> anyhow::Result<Self> {
        let text = read_optional(&path)?.filter(|text| !text.trim().is_empty()).unwrap_or_else(|| "{}\n".to_owned());
        // The syntax tree's own parser keeps comments whatever the options say.
        let root = jsonc_parser::parse_to_value(&text, options)
            .and_then(|_| CstRootNode::parse(&text, options))
            .map_err(|cause| anyhow::anyhow!("{} is not valid JSON: {cause}. Fix it and try again", path.display()))?;
        let object =
            root.object_value_or_create().with_context(|| format!("{} is not a JSON object", path.display()))?;
        Ok(Self { path, object, as_read: root.to_string(), root })
    }

    /// The object under a top-level key, made if it is missing.
    pub fn section(&self, key: &str) -> anyhow::Result<CstObject> {
        self.object
            .object_value_or_create(key)
            .with_context(|| format!("{}: \"{key}\" is not an object", self.path.display()))
    }

    /// Writes the file if it has changed, and says whether it had.
    pub fn save(&self) -> io::Result<bool> {
        let text = self.root.to_string();
        if text == self.as_read {
            return Ok(false);
        }
        write_text(&self.path, &text).map(|()| true)
    }
}
