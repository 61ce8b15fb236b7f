//! Which directories the shell may be in.

use std::ops::{BitOr, BitOrAssign};

use super::Walker;
use crate::paths::Site;
use crate::word::Word;

/// The most directories that are followed at once, and the longest.
const MAX_PLACES: u32 = 8;
const MAX_PATH: usize = 1024;

/// A set of directories: an unknown one, the call's own, and then the script's by index.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Places(u64);

impl Places {
    /// The shell never gets here.
    pub(super) const NONE: Self = Self(0);
    pub(super) const UNKNOWN: Self = Self(1);
    pub(super) const START: Self = Self(2);

    /// The same directories without the unknown one.
    pub(super) const fn known(self) -> Self {
        Self(self.0 & !Self::UNKNOWN.0)
    }

    pub(in crate::shell) fn directories<'s>(
        self,
        known: &'s [String],
        site: &'s Site,
    ) -> impl Iterator<Item = Option<&'s str>> {
        let bits = (0..(u64::BITS - self.0.leading_zeros()) as usize).filter(move |bit| self.0 >> bit & 1 == 1);
        bits.map(|bit| bit.checked_sub(1).map(|index| index.checked_sub(1).map_or(site.cwd(), |index| &known[index])))
    }
}

impl BitOr for Places {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Places {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// Where the shell may be after a command, by whether it succeeded.
#[derive(Debug, Clone, Copy)]
pub(super) struct Flow {
    pub passed: Places,
    pub failed: Places,
}

impl Flow {
    pub fn either(places: Places) -> Self {
        Self { passed: places, failed: places }
    }

    pub fn any(self) -> Places {
        self.passed | self.failed
    }
}

impl Walker<'_, '_> {
    /// Where `cd` to this word leads. With no word, it could be any place that the shell has been, or another.
    pub(super) fn change_directory(&mut self, target: Option<&Word>, at: Places) -> Flow {
        let mut passed = Places::NONE;
        match target.filter(|word| word.known().is_some()) {
            Some(word) => {
                let from = at.directories(&self.script.directories, self.site);
                let reached: Vec<_> = from.map(|directory| self.site.directory(directory, word)).collect();
                for directory in reached {
                    let room = passed.0.count_ones() < MAX_PLACES;
                    passed |= directory.filter(|_| room).map_or(Places::UNKNOWN, |path| self.place(path));
                }
            }
            None => passed = self.visited | at | Places::START | Places::UNKNOWN,
        }
        self.visited |= passed | at;
        self.moves += 1;
        // A script is written for its project, so its directories exist.
        Flow { passed, failed: if self.script_shell.is_some() && target.is_some() { Places::NONE } else { at } }
    }

    pub(super) fn place(&mut self, path: String) -> Places {
        let known = &mut self.script.directories;
        if path == self.site.cwd() {
            Places::START
        } else if let Some(index) = known.iter().position(|other| *other == path) {
            Places(4 << index)
        } else if known.len() < 62 && path.len() <= MAX_PATH {
            known.push(path);
            Places(2 << known.len())
        } else {
            Places::UNKNOWN
        }
    }
}
