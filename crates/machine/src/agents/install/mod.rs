//! Putting the hook into an agent's settings, checking it there, and taking it out.
//!
//! It goes in the person's own settings, which every agent reads in each subdirectory and git worktree. Which
//! directories it gates is in Sayso's configuration, so the hook never changes and holds no token.

mod entries;
mod own_file;

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

pub(super) use self::entries::Entries;
use self::entries::EntriesFile;
pub(super) use self::own_file::{OwnFile, module, module_answer, module_tell};
use super::Agent;
use super::switches::{Scene, Switch};
use crate::project::real_path;

/// The small program that is the hook and nothing else. It starts sooner than `sayso` does.
pub const HOOK_PROGRAM: &str = "sayso-hook";

/// What an agent hears when the hook's program did not run. It goes inside shell quotes, so it holds none.
pub(super) const NOT_RUN: &str = "Sayso denied this call because its program is missing or was killed. Tell the user to \
    install Sayso here and run sayso install; in a dev container, follow the recipe in docs/agents.md of Sayso.";

/// Where an agent looks for a hook.
pub(super) enum HookPlace {
    /// Among the entries of a JSON file.
    Entries(PathBuf, Entries),
    /// In a file of Sayso's own, whose text is made from a line that marks it and the hook's command.
    OwnFile(PathBuf, own_file::Text),
}

/// The command that an agent runs before each call.
#[derive(PartialEq, Eq)]
pub struct HookCommand {
    /// `sayso` or [`HOOK_PROGRAM`].
    pub program: PathBuf,
    /// Sayso's `config.json`.
    pub config: Option<PathBuf>,
}

impl HookCommand {
    fn words(&self, agent: &Agent) -> anyhow::Result<Vec<String>> {
        let text = |path: &Path| {
            let text = path.to_str().map(str::to_owned);
            text.with_context(|| format!("{} is not UTF-8, so JSON cannot hold it", path.display()))
        };
        let mut words = vec![text(&self.program)?];
        words.extend((!self.program.ends_with(HOOK_PROGRAM)).then(|| "hook".to_owned()));
        words.push(agent.name.to_owned());
        if let Some(config) = &self.config {
            words.extend(["--config".to_owned(), text(config)?]);
        }
        Ok(words)
    }

    /// The command that these words are, if they run Sayso's hook for that agent.
    fn from_words(words: &[String], agent: &Agent) -> Option<Self> {
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let (program, name, rest) = match words.as_slice() {
            [program, name, rest @ ..] if Path::new(program).ends_with(HOOK_PROGRAM) => (program, name, rest),
            [program, "hook", name, rest @ ..] => (program, name, rest),
            _ => return None,
        };
        let is_sayso = Path::new(program).file_name()?.to_string_lossy().starts_with("sayso");
        let config = rest.strip_prefix(&["--config"]).and_then(<[_]>::first).map(PathBuf::from);
        (is_sayso && *name == agent.name).then(|| Self { program: program.into(), config })
    }

    fn is_gone(&self) -> bool {
        self.program.is_absolute() && !self.program.is_file()
    }
}

/// A file that can hold the hook. Changes stay in memory until they are saved.
trait HookFile {
    fn path(&self) -> &Path;

    /// Leaves exactly one hook of Sayso's, which runs that command.
    fn add(&mut self, command: &HookCommand) -> anyhow::Result<()>;

    fn remove(&mut self);

    fn has_changed(&self) -> bool;

    /// Writes the file if it has changed, and says whether it had.
    fn save(&self) -> anyhow::Result<bool>;

    /// The command of each of Sayso's hooks in it, with the text that the agent knows it by.
    fn hooks(&self) -> Vec<(HookCommand, String)>;

    /// Why the hook would not work as it is written, if so.
    fn fault(&self) -> Option<String>;

    /// Whether the agent has an after-call event at which the hook does not run.
    fn lacks_after_hook(&self) -> bool {
        false
    }
}

/// The hook of one agent, in the person's own settings.
pub struct HookSettings {
    pub agent: &'static Agent,
    directory: PathBuf,
    /// The file that the agent reads the hook from.
    file: Box<dyn HookFile>,
    /// Other files that may hold the hook from an earlier install.
    others: Vec<Box<dyn HookFile>>,
}

impl HookSettings {
    pub fn open(agent: &'static Agent) -> anyhow::Result<Self> {
        Self::open_in(agent, agent.directory()?)
    }

    /// The same in a directory that a variable had moved.
    pub fn open_in(agent: &'static Agent, directory: PathBuf) -> anyhow::Result<Self> {
        let mut files = (agent.places)(&directory).into_iter().map(|place| -> anyhow::Result<Box<dyn HookFile>> {
            Ok(match place {
                HookPlace::Entries(path, form) => Box::new(EntriesFile::open(agent, path, form)?),
                HookPlace::OwnFile(path, text) => Box::new(OwnFile::open(agent, path, text)?),
            })
        });
        let file = files.next().with_context(|| format!("{} has no place for a hook", agent.title))??;
        Ok(Self { agent, file, others: files.collect::<anyhow::Result<_>>()?, directory })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// Fails if the change could not be saved, so that `install` knows before it promises anything.
    pub fn add(&mut self, command: &HookCommand) -> anyhow::Result<()> {
        self.others.iter_mut().for_each(|file| file.remove());
        self.file.add(command)?;
        let mut changed = [&self.file].into_iter().chain(&self.others).filter(|file| file.has_changed());
        changed.try_for_each(|file| ensure_writable(file.path()))
    }

    pub fn remove(&mut self) {
        self.others.iter_mut().chain([&mut self.file]).for_each(|file| file.remove());
    }

    /// Writes what has changed, and says whether anything had.
    pub fn save(&self) -> anyhow::Result<bool> {
        [&self.file].into_iter().chain(&self.others).try_fold(false, |changed, file| Ok(file.save()? || changed))
    }

    /// The command that the agent runs, if the hook is there.
    pub fn command(&self) -> Option<HookCommand> {
        self.file.hooks().into_iter().map(|(command, _)| command).next()
    }

    /// Why the hook would not work as it is installed, if so.
    pub fn fault(&self) -> Option<String> {
        let gone = || self.file.hooks().into_iter().find(|(command, _)| command.is_gone());
        self.file.fault().or_else(|| Some(format!("the hook runs {}, which is gone", gone()?.0.program.display())))
    }

    /// Whether the hook runs only before calls, so that a loss is not noticed until the next one.
    pub fn lacks_after_hook(&self) -> bool {
        self.file.lacks_after_hook()
    }

    /// The settings that keep the agent from running the hook in a checkout.
    pub fn switches(&self, root: &Path) -> Vec<Switch> {
        let commands: Vec<String> = self.file.hooks().into_iter().map(|(_, text)| text).collect();
        (self.agent.switches)(&Scene { directory: &self.directory, root, commands: &commands })
    }
}

/// A file is replaced and not written in place, so its directory must take a new file. That would also replace a file
/// that is read-only, such as one that Nix links into its store.
fn ensure_writable(path: &Path) -> anyhow::Result<()> {
    let real = real_path(path);
    let shown = if path.is_symlink() {
        format!("{} (a link to {})", path.display(), real.display())
    } else {
        path.display().to_string()
    };
    let is_read_only = real.metadata().is_ok_and(|file| file.permissions().readonly());
    ensure!(!is_read_only, "{shown} is read-only. Make it writable, and try again");
    let directory = real.ancestors().skip(1).find(|directory| directory.exists()).unwrap_or(&real);
    tempfile::tempfile_in(directory).map(drop).with_context(|| format!("cannot write {shown}"))
}
