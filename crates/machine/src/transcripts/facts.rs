//! The facts that the hook would give the engine for a past call. They come from the disk as it is today.
//!
//! Stakes are left out. What a deletion would have lost then is not on the disk now, so it is judged by its words.

use std::cell::RefCell;
use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use sayso_policy::{Call, Committing, Content, Disk, Facts};

use super::{PastCall, pushes};
use crate::agents::{Agent, HOOK_PROGRAM, protect_settings};
use crate::client::{Config, FirstSight, Stored};
use crate::project::{self, Checkout, LocalDisk, real_path};

/// A cache is emptied when it holds this many answers. Calls come a session at a time, so few are needed again.
const MOST_CACHED: usize = 512;

/// A checkout with the facts that all of its calls share, or why it could not be read.
type Found = Result<Rc<(Checkout, Facts)>, String>;

/// The checkouts that past calls were made in. What is read of the disk is cached, since it is the same for many calls.
pub struct Checkouts {
    config: Config,
    has_sandbox: bool,
    known: Cache<(&'static str, Arc<Path>), Found>,
    scripts: Cache<PathBuf, Option<(String, String)>>,
    disk: CachedDisk,
}

impl Checkouts {
    /// `has_sandbox` says whether a sandbox starts on this machine.
    pub fn new(config: Config, has_sandbox: bool) -> Self {
        Self { config, has_sandbox, known: Cache::default(), scripts: Cache::default(), disk: CachedDisk::default() }
    }

    /// The facts for one of a past call's commands or files. It fails where the hook could not read the checkout.
    pub fn facts(&self, past: &PastCall, part: &Call) -> anyhow::Result<Facts> {
        let survey = || self.survey(past.agent, &past.start).map(Rc::new).map_err(|error| format!("{error:#}"));
        let known = self.known.get(&(past.agent.name, past.start.clone()), survey).map_err(anyhow::Error::msg)?;
        let (checkout, own) = &*known;
        let scripts = |directory: &Path| self.scripts.get(directory, || project::package_scripts(directory));
        let mut facts = checkout.facts_on(&self.disk, scripts, own.clone(), part, past.cwd.as_deref());
        if let Some(spares) = pushes::spares_default_branch(part, past.branch.as_deref()) {
            facts.destinations.spares_default_branch = spares;
        }
        Ok(Facts { phase: past.phase, can_confine: own.can_confine && part.command().is_some(), ..facts })
    }

    /// The checkout that the hook finds for an agent that was started there, and its own facts.
    fn survey(&self, agent: &Agent, start: &Path) -> anyhow::Result<(Checkout, Facts)> {
        let start = real_path(start);
        let mut checkout = match self.config.checkouts_around(&start).into_iter().next() {
            Some(registered) => registered,
            None => Checkout::at(FirstSight::of(&start, &Config::path()?)?.root),
        };
        protect_settings(&mut checkout, &self.config);
        let running = env::current_exe()?;
        ["sayso", HOOK_PROGRAM].into_iter().for_each(|name| checkout.protect(running.with_file_name(name)));

        let mut facts = checkout.own_facts()?;
        if agent.reads_claude_settings {
            project::without_claude_modes(&mut facts.files);
        }
        let holds_home = project::home().is_some_and(|home| home.starts_with(&checkout.root));
        facts.can_confine = self.has_sandbox && !holds_home && agent.check_rewriting(&checkout.root).is_ok();
        Ok((checkout, facts))
    }
}

struct Cache<K, V>(RefCell<HashMap<K, V>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: std::hash::Hash + Eq, V: Clone> Cache<K, V> {
    fn get<Q>(&self, key: &Q, find: impl FnOnce() -> V) -> V
    where
        K: std::borrow::Borrow<Q>,
        Q: std::hash::Hash + Eq + ToOwned<Owned = K> + ?Sized,
    {
        if let Some(known) = self.0.borrow().get(key) {
            return known.clone();
        }
        let found = find();
        let mut all = self.0.borrow_mut();
        if all.len() >= MOST_CACHED {
            all.clear();
        }
        all.insert(key.to_owned(), found.clone());
        found
    }
}

#[derive(Default)]
struct CachedDisk {
    contents: Cache<(String, usize), Content>,
    real_paths: Cache<PathBuf, PathBuf>,
    globs: Cache<String, Vec<String>>,
    untracked: Cache<String, Vec<String>>,
    committing: Cache<String, Option<Committing>>,
}

impl CachedDisk {
    /// Many paths share their directories, so only the last name is new.
    fn resolve(&self, path: &Path) -> PathBuf {
        self.real_paths.get(path, || {
            let Some((parent, name)) = path.parent().zip(path.file_name()) else { return real_path(path) };
            let known = self.real_paths.get(parent, || real_path(parent)).join(name);
            if known.is_symlink() { real_path(&known) } else { known }
        })
    }
}

impl Disk for CachedDisk {
    fn read(&self, path: &str, limit: usize) -> Content {
        self.contents.get(&(path.to_owned(), limit), || LocalDisk.read(path, limit))
    }

    fn real_path(&self, path: &str) -> String {
        self.resolve(Path::new(path)).to_string_lossy().into_owned()
    }

    fn glob(&self, pattern: &str) -> Vec<String> {
        self.globs.get(pattern, || LocalDisk.glob(pattern))
    }

    fn untracked(&self, path: &str) -> Vec<String> {
        // This starts git, which is slow, and many past calls name files that are gone.
        self.untracked.get(path, || if Path::new(path).exists() { LocalDisk.untracked(path) } else { Vec::new() })
    }

    fn environment(&self) -> Vec<(String, String)> {
        LocalDisk.environment()
    }

    fn committing(&self, directory: &str) -> Option<Committing> {
        self.committing.get(directory, || LocalDisk.committing(directory))
    }
}
