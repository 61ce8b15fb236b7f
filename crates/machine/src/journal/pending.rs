//! A call that has not run yet, as the journal sees it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Context;
use sayso_policy::{Call, Facts, Stake, footprint};

use super::Journal;
use super::entries::{Entry, Kind};
use super::report::Report;
use super::saving::{Cause, Gap};
use super::scope::{Project, Scope};
use super::stakes::Scales;

/// How long one call waits for version 0.2.0's snapshots to be moved. The next call goes on with the rest.
const TIME_TO_MIGRATE: Duration = Duration::from_secs(2);

/// One conversation of one agent.
#[derive(Debug, Clone)]
pub struct Session(pub(super) String);

impl Session {
    pub fn new(agent: &str, id: Option<&str>) -> Self {
        Self(format!("{agent} {}", id.unwrap_or_default()))
    }
}

/// What came of saving for a call.
#[derive(Default)]
pub struct Begun {
    /// On the session's earlier calls whose end was not reported.
    pub reports: Vec<Report>,
    /// What undo does not cover, and nobody has been told of yet.
    pub gaps: Vec<Gap>,
}

/// One call of an agent's, which may hold several commands or files.
pub struct Pending<'a> {
    /// Sayso's `config.json`.
    config: &'a Path,
    session: Session,
    scopes: Vec<Scope>,
    titles: Vec<String>,
    root: Option<PathBuf>,
    too_wide: Option<Gap>,
    is_promised: bool,
}

impl<'a> Pending<'a> {
    pub const fn new(config: &'a Path, session: Session) -> Self {
        Self { config, session, scopes: Vec::new(), titles: Vec::new(), root: None, too_wide: None, is_promised: false }
    }

    /// What the part's deletions, overwrites and git commands would really lose, for [`Facts::stakes`].
    pub fn stakes(&self, part: &Call, facts: &Facts) -> BTreeMap<String, Stake> {
        Scales::new(self.config, &self.session, facts).stakes(&footprint(part, facts))
    }

    /// The same in words for the part's card, and whether those say that undo covers it.
    pub fn loss(&self, part: &Call, facts: &Facts) -> (String, bool) {
        Scales::new(self.config, &self.session, facts).loss(&footprint(part, facts))
    }

    /// Notes that a person has approved a card which said that undo covers some of the call.
    pub const fn promise(&mut self) {
        self.is_promised = true;
    }

    /// Whether a card has said that undo covers some of the call.
    pub const fn is_promised(&self) -> bool {
        self.is_promised
    }

    /// Adds a part that has been allowed.
    pub fn add(&mut self, part: &Call, facts: &Facts) {
        let (footprint, project) = (footprint(part, facts), Project::of(facts));
        let cwd = Path::new(facts.cwd.as_deref().unwrap_or_default());
        let Some(root) = project.root_of(cwd).or(project.roots.first()) else { return };
        if footprint.is_open && project.is_too_wide(root) {
            self.too_wide = Some(Gap::new(root, Cause::TooWide));
        }
        let inside = |path: &&str| {
            Path::new(path).strip_prefix(root).map_or(path.to_string(), |path| path.display().to_string())
        };
        let files = || part.paths().iter().map(inside).fold(part.tool.clone(), |title, path| title + " " + &path);
        self.titles.push(part.command().map_or_else(files, str::to_owned));
        self.scopes.push(Scope::of(&footprint, facts));
        self.root = Some(root.clone());
    }

    /// Whether the call can change no file.
    pub fn only_reads(&self) -> bool {
        self.scopes.iter().all(Scope::is_empty) && self.too_wide.is_none()
    }

    /// Saves all that the call can change. `call` is what [`Journal::end`] will be given, and `decision` is the row of
    /// the server's log that allowed the call.
    pub fn begin(self, call: &str, decision: Option<i64>) -> anyhow::Result<Begun> {
        let root = self.root.context("the project's root is not known")?;
        let journal = Journal::open(self.config)?;
        journal.enter(&root)?;
        let scope = Scope {
            replaced: self.scopes.iter().flat_map(|scope| scope.replaced.clone()).collect(),
            has_background: self.scopes.iter().any(|scope| scope.has_background),
            ..Scope::joined(self.scopes.iter())
        };
        let is_whole = !scope.trees.is_empty() || self.too_wide.is_some();
        if is_whole {
            // The snapshots stay where they are if this fails, and `sayso undo` then says why.
            _ = journal.migrate_snapshots(&root, self.config, Some(Instant::now() + TIME_TO_MIGRATE));
        }
        let entry = Entry::new(Kind::Call, &root, &self.titles.join("; "), scope)?;
        let mut gaps =
            journal.begin(Entry { session: self.session.0.clone(), call: call.to_owned(), decision, ..entry })?;
        gaps.extend(self.too_wide);
        if !is_whole {
            let known = journal.gaps(&root)?;
            gaps.retain(|gap| !known.contains(gap));
            gaps.splice(..0, known);
        }
        let gaps = journal.set_gaps(&root, gaps)?;
        journal.commit()?;
        let reports = journal.take_reports(&self.session)?;
        journal.commit()?;
        Ok(Begun { reports, gaps })
    }
}
