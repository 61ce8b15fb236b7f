//! `read_file`, `edit_file` and `write_file`.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};

use cap_std::fs::{Dir, OpenOptions};
use parking_lot::Mutex;

use super::output::whole_characters;
use super::root::{Inside, Root, open_file};
use super::tools::{EditFile, FileEdited, FileRead, FileWritten, ReadFile, WriteFile};

const MAX_READ_BYTES: usize = 500_000;
const MAX_EDIT_BYTES: u64 = 8 << 20;

/// This lock is held from an edit's read to its write, so that concurrent edits cannot overwrite each other.
static WRITING: Mutex<()> = Mutex::new(());

pub(super) fn read(root: &Root, file: &Inside, input: &ReadFile) -> io::Result<FileRead> {
    let (dir, name) = root.parent(file)?;
    let mut reader = BufReader::with_capacity(64 << 10, open_file(&dir, name)?);
    if reader.fill_buf()?.contains(&0) {
        return Err(io::Error::other("it holds NUL bytes, so it is binary or UTF-16, not UTF-8 text"));
    }
    let mut total_lines = 0;
    while total_lines + 1 < input.offset.unwrap_or(1) && reader.skip_until(b'\n')? > 0 {
        total_lines += 1;
    }

    let (mut content, mut truncated) = (Vec::new(), false);
    for _ in 0..input.limit.unwrap_or(u64::MAX) {
        let start = content.len();
        if reader.by_ref().take((MAX_READ_BYTES + 1 - start) as u64).read_until(b'\n', &mut content)? == 0 {
            break;
        }
        total_lines += 1;
        if content.len() > MAX_READ_BYTES {
            if !content.ends_with(b"\n") {
                reader.skip_until(b'\n')?;
            }
            // End on a whole line, so that the next read can start after it, unless one line is over the limit.
            content.truncate(if start > 0 { start } else { whole_characters(&content[..MAX_READ_BYTES]) });
            truncated = true;
            break;
        }
    }
    while reader.skip_until(b'\n')? > 0 {
        total_lines += 1;
        truncated = true;
    }
    Ok(FileRead { path: input.path.clone(), content: String::from_utf8_lossy(&content).into(), truncated, total_lines })
}

pub(super) fn edit(root: &Root, file: &Inside, input: &EditFile) -> io::Result<FileEdited> {
    let _writing = WRITING.lock();
    let (dir, name) = root.parent(file)?;
    let existing = open_file(&dir, name)?;
    if existing.metadata()?.len() > MAX_EDIT_BYTES {
        return Err(io::Error::other("it is over 8 MiB, the most that edit_file takes"));
    }
    let before = io::read_to_string((&existing).take(2 * MAX_EDIT_BYTES))?;
    let after = replace_once(&before, &input.old_string, &input.new_string).map_err(io::Error::other)?;
    replace(&dir, name, Some(&existing), &after)?;

    let mut diff = crate::diff::unified(&before, &after);
    if !diff.is_empty() {
        diff.insert_str(0, &format!("--- {0}\n+++ {0}\n", input.path));
    }
    if diff.len() > MAX_READ_BYTES {
        diff.truncate(diff.floor_char_boundary(MAX_READ_BYTES));
        diff.push_str("\n[the rest of the diff is left out]\n");
    }
    Ok(FileEdited { path: input.path.clone(), replacements: 1, diff })
}

fn replace_once(text: &str, old: &str, new: &str) -> Result<String, &'static str> {
    if old.is_empty() {
        return Err("oldString is empty; write_file replaces a whole file");
    }
    // Models write LF line endings, even for a file that has CRLF.
    let all_crlf = text.contains("\r\n") && text.matches('\n').count() == text.matches("\r\n").count();
    let fit = |part: &str| if all_crlf { part.replace("\r\n", "\n").replace('\n', "\r\n") } else { part.to_owned() };
    let old = fit(old);
    match text.find(&old) {
        None => Err("oldString does not occur in it; read the file and copy the text exactly"),
        first if first != text.rfind(&old) => Err("oldString occurs more than once; add the lines around it"),
        Some(_) => Ok(text.replacen(&old, &fit(new), 1)),
    }
}

pub(super) fn write(root: &Root, file: &Inside, input: &WriteFile) -> io::Result<FileWritten> {
    let _writing = WRITING.lock();
    let (dir, name) = root.make_parent(file)?;
    let existing = match open_file(&dir, name) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        other => Some(other?),
    };
    replace(&dir, name, existing.as_ref(), &input.content)?;
    Ok(FileWritten { path: input.path.clone(), bytes_written: input.content.len(), created: existing.is_none() })
}

/// Writes a temporary file and renames it, so that the change is atomic.
fn replace(dir: &Dir, name: &OsStr, existing: Option<&File>, text: &str) -> io::Result<()> {
    let permissions = existing.map(File::metadata).transpose()?.map(|metadata| metadata.permissions());
    if permissions.as_ref().is_some_and(|permissions| permissions.readonly()) {
        return Err(io::Error::other("it is read-only"));
    }
    let draft_name = format!(".sayso-{:016x}.tmp", getrandom::u64().map_err(io::Error::other)?);
    let mut draft = dir.open_with(&draft_name, OpenOptions::new().write(true).create_new(true))?.into_std();
    permissions
        .map_or(Ok(()), |permissions| draft.set_permissions(permissions))
        .and_then(|()| draft.write_all(text.as_bytes()))
        .and_then(|()| draft.sync_all())
        .and_then(|()| dir.rename(&draft_name, dir, name))
        .inspect_err(|_| _ = dir.remove_file(&draft_name))
}
