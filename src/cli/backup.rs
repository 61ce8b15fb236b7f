//! `sayso backup`: a consistent copy of the database, made while the server runs.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::local::Data;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The file to write: a SQLite database, or SQL from pg_dump
    file: PathBuf,
    #[command(flatten)]
    data: Data,
}

pub(super) fn run(Args { file, data }: Args) -> anyhow::Result<ExitCode> {
    data.require_database()?;
    ensure!(!file.exists(), "{} exists already, and a backup never replaces a file", file.display());
    let cannot_write = || format!("cannot write {}", file.display());
    // Write to a temporary name first, so that a failed backup cannot be mistaken for a complete one.
    let partial =
        tempfile::NamedTempFile::new_in(file.parent().unwrap_or(Path::new("."))).with_context(cannot_write)?;
    data.administer(async |admin| Ok(admin.back_up(partial.path()).await?))?;
    partial.persist_noclobber(&file).with_context(cannot_write)?;
    println!("Wrote {}", file.display());
    Ok(ExitCode::SUCCESS)
}
