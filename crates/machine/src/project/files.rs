//! Reading and writing the text files that people keep.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::real_path;

/// Bytes as text: UTF-8, or whatever a byte-order mark says.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// A short name for these bytes, to call a file by.
pub fn digest(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..8])
}

/// A file's text. An error names the file.
pub fn read_text(path: &Path) -> io::Result<String> {
    fs::read(path).map(|bytes| decode(&bytes)).map_err(|error| naming("read", path, &error))
}

/// A file's text, if there is such a file.
pub(crate) fn read_optional(path: &Path) -> io::Result<Option<String>> {
    match read_text(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        read => read.map(Some),
    }
}

/// Replaces a file in one step, keeping its permissions and any symlink to it.
pub fn write_text(path: &Path, text: &str) -> io::Result<()> {
    let permissions = fs::metadata(path).map_or(Permissions::from_mode(0o644), |file| file.permissions());
    replace(path, text, permissions).map_err(|error| naming("write", path, &error))
}

/// Replaces a file in one step with one that only its owner can read.
pub fn write_private(path: &Path, text: &str) -> io::Result<()> {
    replace(path, text, Permissions::from_mode(0o600)).map_err(|error| naming("write", path, &error))
}

/// Replaces a file in one step with one that can be run.
pub(crate) fn write_executable(path: &Path, text: &str) -> io::Result<()> {
    replace(path, text, Permissions::from_mode(0o755)).map_err(|error| naming("write", path, &error))
}

fn replace(path: &Path, text: &str, permissions: Permissions) -> io::Result<()> {
    let path = real_path(&std::path::absolute(path)?);
    let directory = path.parent().ok_or(ErrorKind::IsADirectory)?;
    fs::create_dir_all(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(text.as_bytes())?;
    file.as_file().set_permissions(permissions)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}

fn naming(verb: &str, path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot {verb} {}: {error}", path.display()))
}
