//! Keeps a bounded part of an output of any length.

use std::collections::VecDeque;

use tokio::io::{AsyncRead, AsyncReadExt};

use crate::masking::Patterns;

/// The limit on the stdout and stderr that `run_command` returns, together.
const MAX_OUTPUT_BYTES: usize = 200_000;
/// Room for the line that marks where output was left out.
const NOTE_BYTES: usize = 64;

/// The last bytes of a stream.
pub(super) struct Tail {
    bytes: VecDeque<u8>,
    capacity: usize,
    total: u64,
}

impl Tail {
    pub(super) fn new(capacity: usize) -> Self {
        Self { bytes: VecDeque::new(), capacity, total: 0 }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        self.bytes.extend(bytes);
        self.bytes.drain(..self.bytes.len().saturating_sub(self.capacity));
    }

    pub(super) fn total(&self) -> u64 {
        self.total
    }

    /// Returns the retained bytes from `position` on, aligned to a character, with the position where they start.
    pub(super) fn since(&mut self, position: u64) -> (u64, &[u8]) {
        let oldest = self.total - self.bytes.len() as u64;
        let start = position.clamp(oldest, self.total);
        let bytes = &self.bytes.make_contiguous()[(start - oldest) as usize..];
        let partial = bytes.iter().take(3).take_while(|&&byte| start > 0 && byte & 0xC0 == 0x80).count();
        (start + partial as u64, &bytes[partial..])
    }
}

/// The head and the tail of a stream, where a build's first error and its summary usually are.
pub(super) struct Ends {
    head: Vec<u8>,
    tail: Tail,
}

impl Ends {
    pub(super) fn new() -> Self {
        Self { head: Vec::new(), tail: Tail::new(MAX_OUTPUT_BYTES) }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.head.extend_from_slice(&bytes[..bytes.len().min(MAX_OUTPUT_BYTES - self.head.len())]);
        self.tail.push(bytes);
    }

    /// Fits two streams into one limit, and says whether any text was cut. Each stream may use the other's spare room.
    pub(super) fn share(mut first: Self, mut second: Self) -> (String, String, bool) {
        let beside = |other: &Self| MAX_OUTPUT_BYTES - other.head.len().min(MAX_OUTPUT_BYTES / 2);
        let (for_first, for_second) = (beside(&second), beside(&first));
        let truncated = first.tail.total + second.tail.total > MAX_OUTPUT_BYTES as u64;
        (first.text(for_first), second.text(for_second), truncated)
    }

    fn text(&mut self, budget: usize) -> String {
        let total = self.tail.total;
        if total <= budget as u64 {
            return String::from_utf8_lossy(&self.head).into();
        }
        let each = (budget - NOTE_BYTES) / 2;
        let head = &self.head[..whole_characters(&self.head[..each])];
        let (start, tail) = self.tail.since(total - each as u64);
        let left_out = start - head.len() as u64;
        format!("{}\n[{left_out} bytes left out]\n{}", String::from_utf8_lossy(head), String::from_utf8_lossy(tail))
    }
}

/// The length of `bytes`, without an incomplete UTF-8 character at the end.
pub(super) fn whole_characters(bytes: &[u8]) -> usize {
    let last = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    let cut_short = str::from_utf8(last).is_err_and(|error| error.error_len().is_none());
    bytes.len() - if cut_short { last.len() } else { 0 }
}

/// Reads `reader` to its end, and passes each chunk to `keep`, with these secrets masked.
pub(super) async fn drain(mut reader: impl AsyncRead + Unpin, secrets: Option<&Patterns>, mut keep: impl FnMut(&[u8])) {
    let (mut pending, mut has_ended) = (Vec::with_capacity(64 << 10), false);
    while !has_ended {
        has_ended = !matches!(reader.read_buf(&mut pending).await, Ok(1..));
        match secrets {
            Some(secrets) => keep(&secrets.take_masked(&mut pending, has_ended)),
            None => keep(pending.drain(..).as_slice()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ends(text: &str) -> Ends {
        let mut ends = Ends::new();
        text.as_bytes().chunks(4099).for_each(|chunk| ends.push(chunk));
        ends
    }

    #[test]
    fn two_streams_share_the_limit_and_no_character_is_cut() {
        for (out, err) in [(0, 0), (66_666, 0), (66_667, 0), (60_000, 6_666), (10, 500_000), (40_000, 40_000)] {
            let (out, err) = ("€".repeat(out), "€".repeat(err));
            let (kept_out, kept_err, truncated) = Ends::share(ends(&out), ends(&err));
            assert!(kept_out.len() + kept_err.len() <= MAX_OUTPUT_BYTES);
            assert_eq!(truncated, (&kept_out, &kept_err) != (&out, &err));
            assert!(!kept_out.contains('\u{FFFD}') && !kept_err.contains('\u{FFFD}'));
        }
    }
}
