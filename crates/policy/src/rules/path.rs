//! The pattern of a rule about paths, in gitignore's syntax.

use crate::paths::{Site, beneath, has_drive, join, segments};
use crate::wildcard::is_glob;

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
    pub segments: Vec<String>,
    /// It ends in `/` or `/**`, and so is about what a directory holds.
    pub inside: bool,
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
    pub fn remainders<'p>(&self, path: &'p str, site: &Site, wide: bool) -> Vec<&'p str> {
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

    /// Whether a deny or ask rule matches at any depth.
    pub fn floats(&self, site: &Site) -> bool {
        self.anchor == Anchor::Bare || (self.anchor == Anchor::Home && site.home().is_none())
    }

    /// Bit `n` of the state says that the first `n` segments of the pattern may have been matched.
    pub fn reach(&self, path: &str, wide: bool, floats: bool, same: impl Fn(&str, &str) -> bool) -> Reach {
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
pub(crate) enum Reach {
    Outside,
    /// The path is the directory whose contents the pattern is about.
    Directory,
    Inside,
}
