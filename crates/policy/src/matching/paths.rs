//! Finds the rule that matches a path.

use icu_normalizer::ComposingNormalizerBorrowed;

use super::Hit;
use super::index::Index;
use crate::families::Kind;
use crate::paths::{Location, Site, segments};
use crate::rules::{PathPattern, Reach};
use crate::tools::Tool;
use crate::wildcard::{glob_matches, glob_names, is_glob};

#[derive(Debug)]
struct PathRule {
    text: Box<str>,
    tool: Box<str>,
    pattern: PathPattern,
}

/// The path rules of one list.
#[derive(Debug, Default)]
pub(crate) struct PathRules(Index<PathRule>);

/// What is done to a path.
#[derive(Clone, Copy)]
pub(crate) struct Access<'a> {
    pub tool: Tool<'a>,
    /// The list denies, so its `Read` rules stop edits too.
    pub denies: bool,
    /// The path is surely meant as one, and is not a bare word that happens to be a directory's name.
    pub is_path: bool,
}

impl PathRule {
    fn covers(&self, access: Access, wide: bool) -> bool {
        match (&*self.tool, access.tool.kind) {
            ("Read" | "read_file", Kind::Read) | ("Edit" | "edit_file", Kind::Edit) => true,
            ("Read" | "read_file", Kind::Edit) => access.denies,
            ("Write" | "write_file", Kind::Edit) if wide => true,
            (name, _) => access.tool.answers_to(name),
        }
    }
}

impl PathRules {
    pub fn insert(&mut self, text: &str, tool: &str, mut pattern: PathPattern, wide: bool) {
        if wide {
            pattern.segments.iter_mut().for_each(|segment| *segment = folded(segment));
        }
        let key = pattern.segments.iter().rfind(|segment| !is_glob(segment) && !segment.contains('\\')).cloned();
        self.0.insert(key.as_deref(), PathRule { text: text.into(), tool: tool.into(), pattern });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn patterns(&self) -> impl Iterator<Item = &PathPattern> {
        self.0.all().iter().map(|rule| &rule.pattern)
    }

    /// The first deny or ask rule that is about this access at all.
    pub fn any_about(&self, access: Access) -> Option<&str> {
        self.0.all().iter().find(|rule| rule.covers(access, true)).map(|rule| &*rule.text)
    }

    /// The deny or ask rule that matches some form of a path.
    pub fn find(&self, access: Access, location: &Location, site: &Site) -> Hit<'_> {
        let least = if access.is_path { Reach::Directory } else { Reach::Inside };
        let mut hit = Hit::No;
        for form in location.forms.iter().filter(|_| !self.is_empty()) {
            let path = folded(form);
            let reaches = |rule: &&PathRule, same: fn(&str, &str) -> bool| {
                let pattern = &rule.pattern;
                let reach = |rest: &str| pattern.reach(&folded(rest), true, pattern.floats(site), same);
                rule.covers(access, true)
                    && pattern.remainders(form, site, true).into_iter().any(|rest| reach(rest) >= least)
            };
            if let Some(rule) = self.0.candidates(segments(&path)).find(|rule| reaches(rule, glob_matches)) {
                return Hit::Yes(&rule.text);
            } else if location.glob && hit == Hit::No {
                let overlaps = |pattern: &str, name: &str| glob_matches(pattern, name) || glob_names(name, pattern);
                hit = self
                    .0
                    .all()
                    .iter()
                    .find(|rule| reaches(rule, overlaps))
                    .map_or(Hit::No, |rule| Hit::Maybe(&rule.text));
            }
        }
        hit
    }

    /// The deny or ask rule that is about what a directory holds, and matches a path that is listed.
    pub fn find_listed(&self, location: &Location, site: &Site) -> Hit<'_> {
        let access = Access { tool: Tool::READ_FILE, denies: false, is_path: true };
        let hit = self.find(access, location, site);
        let is_about_a_directory =
            |text: &str| self.0.all().iter().any(|rule| *rule.text == *text && rule.pattern.inside);
        match hit {
            Hit::Yes(rule) | Hit::Maybe(rule) if is_about_a_directory(rule) => hit,
            Hit::Yes(_) | Hit::Maybe(_) | Hit::No => Hit::No,
        }
    }

    /// The allow rule that matches, if every form of a path has one among those that `count`.
    pub fn allow(&self, tool: Tool, location: &Location, site: &Site, count: impl Fn(&str) -> bool) -> Option<&str> {
        let access = Access { tool, denies: false, is_path: true };
        let rules = location.forms.iter().map(|form| {
            let reaches = |rule: &PathRule| {
                let least = if tool.kind == Kind::Read { Reach::Directory } else { Reach::Inside };
                rule.pattern
                    .remainders(form, site, false)
                    .into_iter()
                    .any(|rest| rule.pattern.reach(rest, false, false, glob_matches) >= least)
            };
            self.0
                .candidates(segments(form))
                .find(|rule| rule.covers(access, false) && reaches(rule) && count(&rule.text))
        });
        rules.reduce(|all, rule| rule.and(all)).flatten().filter(|_| !location.uncertain).map(|rule| &*rule.text)
    }
}

/// Folds case and Unicode normalisation, since a file system may ignore both.
fn folded(path: &str) -> String {
    ComposingNormalizerBorrowed::new_nfc().normalize(path).to_lowercase()
}
