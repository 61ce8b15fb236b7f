//! Where a step comes from, when that is a file that the command runs and not the command itself.

use std::ops::Range;
use std::rc::Rc;

use super::Places;

/// How much Sayso takes on trust in a piece of text that it cannot wholly analyse.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trust {
    /// A recipe, or a file that git tracks. What cannot be told of it is the project's own code.
    Committed,
    /// A file that git does not track. Its unknown programs and inline code are as unknown as in a command.
    New,
    /// What inline code does. It is judged as the command's own words are.
    Inline,
}

/// One passage of shell that a command runs.
#[derive(Debug)]
pub(crate) struct Excerpt {
    pub text: String,
    /// The absolute path of its file. Inline code has none.
    pub file: String,
    pub first_line: u32,
    pub trust: Trust,
    /// It stands for what Python or JavaScript does.
    pub is_code: bool,
    /// The bytes of the command that run it.
    pub(super) span: Range<usize>,
    /// The directory that it starts in.
    pub(super) start: Places,
}

/// The place of a step in an [`Excerpt`].
#[derive(Debug, Clone)]
pub(crate) struct Citation {
    pub excerpt: Rc<Excerpt>,
    pub(super) offset: usize,
    /// The step is in a command substitution, so its output is not shown.
    pub is_captured: bool,
}

impl Citation {
    /// The step's line in its file.
    pub fn line(&self) -> u32 {
        let newlines = self.excerpt.text.bytes().take(self.offset).filter(|byte| *byte == b'\n').count();
        self.excerpt.first_line.saturating_add(newlines as u32)
    }

    /// The text from the step to the end of its line.
    pub fn text(&self) -> &str {
        self.excerpt.text.get(self.offset..).and_then(|rest| rest.lines().next()).unwrap_or_default()
    }
}
