//! Quick ways with bytes, for the scans and look-ups that every command goes through.

use std::cmp::Ordering;

/// Orders two names as `str` does. Names differ within a few bytes, so this is quicker than a call to `memcmp`.
pub(crate) fn order(one: &[u8], other: &[u8]) -> Ordering {
    let difference = one.iter().zip(other).find(|(one, other)| one != other);
    difference.map_or_else(|| one.len().cmp(&other.len()), |(one, other)| one.cmp(other))
}

/// A table has no branches to mispredict.
pub(crate) struct ByteSet([bool; 256]);

impl ByteSet {
    pub const fn of(members: &[u8]) -> Self {
        Self([false; 256]).and(members)
    }

    pub const fn and(mut self, members: &[u8]) -> Self {
        let mut at = 0;
        while at < members.len() {
            self.0[members[at] as usize] = true;
            at += 1;
        }
        self
    }

    pub const fn has(&self, byte: u8) -> bool {
        self.0[byte as usize]
    }

    /// Where the first member is in `text`.
    pub fn find(&self, text: &str) -> Option<usize> {
        text.bytes().position(|byte| self.has(byte))
    }
}
