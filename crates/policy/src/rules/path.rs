//! Rules about paths, in gitignore's patterns.

use icu_normalizer::ComposingNormalizerBorrowed;

use super::Hit;
use super::index::Index;
use super::wildcard::{glob_matches, glob_names, is_glob};
use crate::paths::{Location, Site, beneath, has_drive, join, segments};
use crate::tools::{Kind, Tool};

/// A pattern's segments are followed as the bits of a `u64`.
const MAX_SEGMENTS: usize = 62;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Anchor {
    FileSystem,
    Home,
    /// So many directories above the root.
    Root(usize),
    /// One slash: the root, though people also mean the file system.
    Slash,
    /// Nothing: the root to allow, and any depth to deny.
    Bare,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct PathPattern {
    anchor: Anchor,
    segments: Vec<String>,
    /// It ends in `/` or `/**`, and so is about what a directory holds.
    inside: bool,
    /// The segments before the first wildcard, as they were written, each after a `/`.
    fixed: String,
}

impl PathPattern {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let drive = has_drive(text).then(|| join("/", text, true));
        let (mut anchor, rest) = match text.as_bytes() {
            [b'!', ..] => return Err("a pattern cannot be negated; put the path in the other list"),
            _ if let Some(path) = &drive => (Anchor::FileSystem, path.as_str()),
            [b'/', b'/', ..] => (Anchor::FileSystem, text),
            [b'/', ..] => (Anchor::Slash, text),
            [b'~'] | [b'~', b'/', ..] => (Anchor::Home, &text[1..]),
            [b'.'] | [b'.', b'/', ..] | [b'.', b'.'] | [b'.', b'.', b'/', ..] => (Anchor::Root(0), text),
            _ => (Anchor::Bare, text),
        };
        let mut parts: Vec<String> = Vec::new();
        for segment in segments(rest) {
            match (segment, &mut anchor) {
                ("..", _) if parts.pop().is_some() => {}
                ("..", Anchor::Root(above)) => *above += 1,
                ("..", _) => return Err("its `..` leads out of the directory that it starts in"),
                _ => parts.push(segment.to_owned()),
            }
        }
        let fixed = parts.iter().take_while(|part| !is_glob(part)).flat_map(|part| ["/", part]).collect();
        if anchor == Anchor::Bare && parts.len() == 1 {
            parts.insert(0, "**".into());
        }
        let inside = parts.pop_if(|last| last == "**").is_some() || text.ends_with('/');
        parts.dedup_by(|a, b| a == "**" && b == "**");
        if parts.len() > MAX_SEGMENTS {
            Err("its path is too deep")
        } else {
            Ok(Self { anchor, segments: parts, inside, fixed })
        }
    }

    /// What is left of `path` under each directory that the pattern may start from.
    fn remainders<'p>(&self, path: &'p str, site: &Site, wide: bool) -> Vec<&'p str> {
        let under = |directory: &str| match path.get(..directory.len()) {
            Some(start) if wide && start.eq_ignore_ascii_case(directory) => beneath(start, path),
            _ => beneath(directory, path),
        };
        let above = |root: &'_ String, levels| root.rsplitn(levels + 1, '/').last().and_then(under);
        let mut found: Vec<&str> = match self.anchor {
            Anchor::FileSystem => vec![path],
            Anchor::Home => site.homes().iter().filter_map(|home| under(home)).collect(),
            Anchor::Root(levels) => site.roots().iter().filter_map(|root| above(root, levels)).collect(),
            Anchor::Slash | Anchor::Bare => site.roots().iter().filter_map(|root| under(root)).collect(),
        };
        // The directories above the project are not part of it: `src/**` says nothing of a checkout in `~/src`.
        if wide && (self.anchor == Anchor::Slash || (found.is_empty() && self.floats(site))) {
            found.push(path);
        }
        found
    }

    /// How many levels beneath its [`starts`](Self::starts) its wildcards reach.
    pub fn depth(&self) -> usize {
        let wild = self.segments.iter().skip_while(|segment| !is_glob(segment));
        if wild.clone().any(|segment| segment == "**") { usize::MAX } else { wild.count() }
    }

    /// The part before its first wildcard, from each directory that a deny or ask rule may start in.
    pub fn starts(&self, site: &Site) -> Vec<String> {
        let above = |root: &'_ String, levels| root.rsplitn(levels + 1, '/').last().unwrap_or_default().to_owned();
        let bases = match self.anchor {
            Anchor::FileSystem => vec![String::new()],
            Anchor::Home => site.homes().to_vec(),
            Anchor::Root(levels) => site.roots().iter().map(|root| above(root, levels)).collect(),
            Anchor::Slash if !self.fixed.is_empty() => site.roots().iter().cloned().chain([String::new()]).collect(),
            Anchor::Slash | Anchor::Bare => site.roots().to_vec(),
        };
        bases.into_iter().map(|base| base + &self.fixed).collect()
    }

    /// Whether it is about all that one directory holds, and has no wildcard before that.
    pub fn names_a_directory(&self) -> bool {
        self.inside && self.segments.iter().all(|segment| !is_glob(segment))
    }

    /// Whether a deny or ask rule matches at any depth.
    fn floats(&self, site: &Site) -> bool {
        self.anchor == Anchor::Bare || (self.anchor == Anchor::Home && site.home().is_none())
    }

    /// Bit `n` of the state says that the first `n` segments of the pattern may have been matched.
    fn reach(&self, path: &str, wide: bool, floats: bool, same: impl Fn(&str, &str) -> bool) -> Reach {
        let deep =
            self.segments.iter().enumerate().fold(0_u64, |bits, (at, segment)| bits | u64::from(segment == "**") << at);
        let (done, start) = (1 << self.segments.len(), u64::from(floats));
        let mut state = 1 | (1 & deep) << 1;
        for name in segments(path) {
            // A directory's match holds for what is in it, but `docs/*` does not allow all of `docs/a`.
            if state & done != 0 && (self.inside || self.segments.last().is_none_or(|last| wide || !is_glob(last))) {
                return Reach::Inside;
            }
            let open = self.segments.iter().enumerate().filter(|(at, _)| (state & !deep) >> at & 1 == 1);
            state = open
                .filter(|(_, segment)| same(segment, name))
                .fold(state & deep | start, |bits, (at, _)| bits | 2 << at);
            state |= (state & deep) << 1;
        }
        if state & done == 0 {
            Reach::Outside
        } else if self.inside {
            Reach::Directory
        } else {
            Reach::Inside
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Outside,
    /// The path is the directory whose contents the pattern is about.
    Directory,
    Inside,
}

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
        let access = Access { tool: Tool::named("read_file"), denies: false, is_path: true };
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

/// A disk may tell neither letter cases apart, nor the two ways of writing an accent.
fn folded(path: &str) -> String {
    ComposingNormalizerBorrowed::new_nfc().normalize(path).to_lowercase()
}
