//! Gathers the assets, compresses them, and writes the table that the server includes.

use std::fmt::Write as _;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::{env, fs};

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::{Result, css, wasm};

pub(crate) fn write() -> Result<()> {
    for input in ["public", "style", "src/ui"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);

    let mut assets = vec![("sayso.css".to_owned(), css::stylesheet()?.into_bytes())];
    for path in files_under(Path::new("public"))? {
        assets.push((path.strip_prefix("public")?.to_string_lossy().replace('\\', "/"), fs::read(&path)?));
    }
    assets.extend(wasm::build(&out)?);

    // One hash names the directory of them all, so that scripts can import each other by relative paths.
    let mut hasher = DefaultHasher::new();
    assets.hash(&mut hasher);
    let mut table = format!("const VERSION: &str = \"{:016x}\";\nstatic ASSETS: &[Asset] = &[\n", hasher.finish());
    for (index, (name, bytes)) in assets.iter().enumerate() {
        let (plain_path, gzip_path) = (out.join(format!("{index}.plain")), out.join(format!("{index}.gz")));
        fs::write(&plain_path, bytes)?;
        fs::write(&gzip_path, gzip(bytes)?)?;
        writeln!(
            table,
            "Asset {{ name: {name:?}, plain: include_bytes!({plain_path:?}), gzip: include_bytes!({gzip_path:?}) }},"
        )?;
    }
    Ok(fs::write(out.join("assets.rs"), table + "];\n")?)
}

fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}

/// Every file below `directory` but hidden ones, in the order of their paths.
pub(crate) fn files_under(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with('.') {
            continue;
        }
        if entry.file_type()?.is_dir() {
            files.extend(files_under(&entry.path())?);
        } else {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}
