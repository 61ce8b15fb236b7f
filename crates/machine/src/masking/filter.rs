//! Replaces secrets in a stream of bytes, even where a secret is split between two reads.

use aho_corasick::{AhoCorasick, MatchKind};

use super::secrets::Secrets;

/// The secrets, compiled.
pub(crate) struct Patterns {
    automaton: AhoCorasick,
    /// Each secret and its replacement, sorted.
    secrets: Vec<(String, String)>,
    longest: usize,
}

impl Patterns {
    pub(super) fn new(Secrets(secrets): Secrets) -> anyhow::Result<Self> {
        Ok(Self {
            automaton: AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(secrets.keys())?,
            longest: secrets.keys().map(String::len).max().unwrap_or(0),
            secrets: secrets.into_iter().collect(),
        })
    }

    /// Takes from `pending` all that can be shown, masked. Unless the stream has ended, the start of a secret stays behind.
    pub(crate) fn take_masked(&self, pending: &mut Vec<u8>, has_ended: bool) -> Vec<u8> {
        let (mut masked, mut done) = (Vec::with_capacity(pending.len()), 0);
        let mut held = if has_ended { pending.len() } else { self.start_of_unfinished(pending, 0) };
        for found in self.automaton.find_iter(&pending[..]) {
            if found.start() >= held {
                break;
            }
            masked.extend_from_slice(&pending[done..found.start()]);
            masked.extend_from_slice(self.secrets[found.pattern().as_usize()].1.as_bytes());
            done = found.end();
            if done > held {
                held = self.start_of_unfinished(pending, done);
            }
        }
        masked.extend_from_slice(&pending[done..held]);
        pending.drain(..held);
        masked
    }

    /// The first offset, at `from` or later, from which the bytes could still grow into a secret.
    fn start_of_unfinished(&self, bytes: &[u8], from: usize) -> usize {
        let could_grow = |start: &usize| {
            let end = &bytes[*start..];
            let next = self.secrets.partition_point(|(secret, _)| secret.as_bytes() <= end);
            self.secrets.get(next).is_some_and(|(secret, _)| secret.as_bytes().starts_with(end))
        };
        (from.max(bytes.len().saturating_sub(self.longest))..bytes.len()).find(could_grow).unwrap_or(bytes.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_result_is_the_same_wherever_the_reads_end() {
        let secrets = ["abcabd", "abcabdxy", "dxyz12"].map(|secret| (secret.to_owned(), "*".to_owned()));
        let patterns = Patterns::new(Secrets(secrets.into())).unwrap();
        let stream = b"\xff abcabcabd abcabdxyz12 dxyz12abcabd\nabca";
        for size in 1..=stream.len() {
            let (mut pending, mut shown) = (Vec::new(), Vec::new());
            for chunk in stream.chunks(size) {
                pending.extend(chunk);
                shown.extend(patterns.take_masked(&mut pending, false));
            }
            shown.extend(patterns.take_masked(&mut pending, true));
            assert_eq!(shown, b"\xff abc* *z12 **\nabca", "reads of {size}");
        }
    }

    #[test]
    fn a_prompt_with_no_line_break_is_shown_at_once() {
        let patterns = Patterns::new(Secrets([("k7Qp2Zx9".to_owned(), "*".to_owned())].into())).unwrap();
        assert_eq!(patterns.take_masked(&mut b"Continue? ".to_vec(), false), b"Continue? ");
    }
}
