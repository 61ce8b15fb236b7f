//! Keeps the project's secrets out of what the agent is shown. It needs no sandbox.
//!
//! The hook puts `sayso-hook mask LIST STREAMS --` in front of each program whose output could hold one. `LIST` names
//! the files of credentials, and the wrapper reads their values only when it starts, so none is ever stored.

mod filter;
mod relay;
mod secrets;

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};

use anyhow::{Context, bail};
use sayso_policy::{Facts, Masking, Search, Shown, visible};

pub(crate) use self::filter::Patterns;
use self::secrets::{Secrets, text_of};
use crate::project::{digest, read_text, write_private};
use crate::sandbox::{NOT_STARTED, credential_files, store_of};

/// The subcommand that runs a command behind a mask. Both `sayso` and `sayso-hook` have it.
pub const SUBCOMMAND: &str = "mask";

/// How each choice of streams is spelled in the wrapper's arguments.
pub(crate) const STREAMS: [(&str, Shown); 3] =
    [("1", Shown { output: true, errors: false }), ("2", Shown { output: false, errors: true }), ("12", Shown::BOTH)];

/// The secrets that one call could show.
pub(crate) struct Exposure {
    /// The project's files of credentials.
    files: Vec<String>,
    /// Those of them from which a search in the call would print a secret.
    pub(crate) searched: Vec<String>,
}

impl Exposure {
    /// It is `None` if the call could show no secret, as when the project and the environment have none.
    pub(crate) fn of(masking: &Masking, facts: &Facts, config: &Path) -> Option<Self> {
        let may_find_one = masking.runs_code || !masking.searches.is_empty();
        if !may_find_one || !masking.shows_anything() {
            return None;
        }
        let files: Vec<String> = credential_files(facts, config).into_iter().flat_map(files_in).collect();
        let is_searched = |file: &&String| masking.searches.iter().any(|search| prints_a_secret(search, file));
        let searched: Vec<String> = files.iter().filter(is_searched).cloned().collect();
        let has_secrets = || {
            !Secrets::of_environment().is_empty()
                || files.iter().any(|file| !Secrets::of_file(Path::new(file)).is_empty())
        };
        (!searched.is_empty() || (masking.runs_code && has_secrets())).then_some(Self { files, searched })
    }

    /// The secrets, for a caller that reads the command's output itself.
    pub(crate) fn patterns(&self) -> anyhow::Result<Patterns> {
        patterns(&self.files)
    }

    /// Writes the list of files for the wrapper, and returns its path.
    pub(crate) fn save(&self, root: &Path, config: &Path) -> anyhow::Result<PathBuf> {
        let text = serde_json::to_string(&self.files)?;
        let list = store_of(root, config).join(digest(text.as_bytes()));
        if !list.exists() {
            write_private(&list, &text)?;
        }
        Ok(list)
    }
}

/// The file itself, or the files in a directory of credentials such as `.secrets`.
fn files_in(path: String) -> Vec<String> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flatten().filter_map(|entry| entry.path().into_os_string().into_string().ok()).collect(),
        Err(_) => vec![path],
    }
}

fn prints_a_secret(search: &Search, file: &str) -> bool {
    let path = Path::new(file);
    let prints_one = || {
        let (secrets, text) = (Secrets::of_file(path), text_of(path));
        text.lines().any(|line| search.may_print(line) && secrets.occur_in(line))
    };
    search.may_read(file) && prints_one() && !(search.skips_ignored && is_ignored(path))
}

fn is_ignored(file: &Path) -> bool {
    let mut git = Command::new("git");
    git.current_dir(file.parent().unwrap_or(file)).args([
        "-c",
        "core.fsmonitor=",
        "check-ignore",
        "--quiet",
        "--no-index",
    ]);
    git.arg(file).stdin(Stdio::null()).stderr(Stdio::null()).status().is_ok_and(|status| status.success())
}

/// Runs the command after `LIST STREAMS --`, and exits as it does. If the mask cannot be set up, the command does not run.
pub fn run(arguments: &[OsString]) -> ! {
    let Err(error) = start(arguments);
    _ = writeln!(
        io::stderr(),
        "Sayso did not run this, as it could not mask its output: {}.",
        visible(&format!("{error:#}"))
    );
    process::exit(NOT_STARTED.into())
}

fn start(arguments: &[OsString]) -> anyhow::Result<std::convert::Infallible> {
    let [list, streams, end, program, rest @ ..] = arguments else { bail!("it was given no command") };
    let shown = STREAMS.iter().find(|(name, _)| streams == name && end == "--").map(|(_, shown)| *shown);
    let shown = shown.context("its arguments are not `LIST STREAMS -- COMMAND`")?;
    let files: Vec<String> = serde_json::from_str(&read_text(Path::new(list))?)?;
    relay::run(&patterns(&files)?, list, shown, program, rest)
}

/// The secrets of those files and of this process's environment.
fn patterns(files: &[String]) -> anyhow::Result<Patterns> {
    let mut secrets = Secrets::of_environment();
    files.iter().for_each(|file| secrets.add(Secrets::of_file(Path::new(file))));
    Patterns::new(secrets)
}
