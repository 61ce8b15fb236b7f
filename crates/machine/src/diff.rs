//! Line diffs in the unified format.
//!
//! imara-diff finds the changes. Its own printer misnumbers a first hunk that starts on line 5, 6 or 7, and does not
//! mark a missing final newline.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, Hunk, InternedInput, Token};

/// How many unchanged lines are shown on each side of a change.
const CONTEXT: u32 = 3;

/// The hunks that turn `old` into `new`, without the two lines that name the files.
pub fn unified(old: &str, new: &str) -> String {
    let input = InternedInput::new(old, new);
    let changes: Vec<Hunk> = Diff::compute(Algorithm::Myers, &input).hunks().collect();
    let lines = |sign: char, side: &[Token], range: Range<u32>| -> String {
        let line = |token: &Token| match input.interner[*token] {
            text if text.ends_with('\n') => format!("{sign}{text}"),
            text => format!("{sign}{text}\n\\ No newline at end of file\n"),
        };
        side[range.start as usize..range.end as usize].iter().map(line).collect()
    };
    let mut text = String::new();
    for group in changes.chunk_by(|earlier, later| later.before.start - earlier.before.end <= 2 * CONTEXT) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let (above, below) =
            (first.before.start.min(CONTEXT), (input.before.len() as u32 - last.before.end).min(CONTEXT));
        let before = first.before.start - above..last.before.end + below;
        text += &format!("@@ -{} +{} @@\n", span(&before), span(&(first.after.start - above..last.after.end + below)));
        let mut shown = before.start;
        for change in group {
            text += &lines(' ', &input.before, shown..change.before.start);
            text += &lines('-', &input.before, change.before.clone());
            text += &lines('+', &input.after, change.after.clone());
            shown = change.before.end;
        }
        text += &lines(' ', &input.before, shown..before.end);
    }
    text
}

/// A range of lines as a hunk's header gives it. An empty range is named by the line before it.
fn span(lines: &Range<u32>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        length => format!("{},{length}", lines.start + 1),
    }
}

#[cfg(test)]
mod tests {
    use super::unified;

    #[test]
    fn a_hunk_has_the_lines_that_its_header_names() {
        assert_eq!(unified("1\n2\n3\n4\n5\n6\n", "1\n2\n3\n4\nx\n6\n"), "@@ -2,5 +2,5 @@\n 2\n 3\n 4\n-5\n+x\n 6\n");
        assert_eq!(unified("a\n", ""), "@@ -1 +0,0 @@\n-a\n");
        assert_eq!(unified("a\n", "a"), "@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n");
        assert_eq!(unified("a\n", "a\n"), "");
    }
}
