//! A word of a command, and how much of it is known before the command runs.

use std::borrow::Cow;
use std::ops::Range;

/// How many words a word expands to, from the most certain to the least.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Shape {
    /// One word: its text.
    #[default]
    Literal,
    /// One word, with the fixed start and end.
    One,
    /// Several words, each with the fixed start and end.
    Glob,
    /// Any number of any words.
    Split,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Word<'a> {
    /// The word without its quotes. Expansions stay as they were written.
    pub text: Cow<'a, str>,
    pub span: Range<usize>,
    pub shape: Shape,
    /// The bytes of `text` that are only known at run time, from the first to the last.
    pub unknown: Range<usize>,
    /// It starts with a `~` that stands for the home.
    pub home: bool,
    /// The word is one expansion, with no other text.
    pub lone: bool,
    /// It is digits, or assigns digits.
    pub numeric: bool,
    /// It assigns to an array.
    pub array: bool,
    /// The word is never an option, whatever its value.
    pub operand: bool,
    /// The step whose output it is, if that may be a list of processes.
    pub printed_by: Option<u32>,
}

impl<'a> Word<'a> {
    pub fn literal(text: impl Into<Cow<'a, str>>, span: Range<usize>) -> Self {
        Self { text: text.into(), span, ..Self::default() }
    }

    /// The assignment of a value that the command does not show.
    pub fn unknown_value(name: &str, span: Range<usize>, numeric: bool) -> Self {
        let text = format!("{name}=…");
        let unknown = name.len() + 1..text.len();
        Self { shape: Shape::One, unknown, numeric, ..Self::literal(text, span) }
    }

    /// The value of a variable, which is only known at run time.
    pub fn unknown(name: &str) -> Self {
        Self { shape: Shape::One, unknown: 0..name.len() + 1, ..Self::literal(format!("${name}"), 0..0) }
    }

    /// `"$@"`.
    pub fn all_arguments() -> Self {
        Self { shape: Shape::Split, lone: true, ..Self::unknown("@") }
    }

    /// A name or a number that is only known at run time, and is never an option.
    pub fn any_name() -> Self {
        Self { shape: Shape::Glob, unknown: 0..1, operand: true, ..Self::literal("*", 0..0) }
    }

    /// The rest of the word from an offset in its literal prefix, such as an option's attached value.
    pub fn rest(&self, from: usize) -> Word<'_> {
        let text = &self.text[from..];
        let unknown = self.unknown.start.saturating_sub(from)..self.unknown.end.saturating_sub(from);
        // Many programs expand a `~` there themselves.
        let home = if from == 0 { self.home } else { text == "~" || text.starts_with("~/") };
        Word { text: text.into(), span: self.span.clone(), unknown, home, ..*self }
    }

    pub fn owned(&self) -> Word<'static> {
        Word { text: self.text.to_string().into(), span: self.span.clone(), unknown: self.unknown.clone(), ..*self }
    }

    /// This word with more text after it. With `as_glob`, the shell matches that text against files.
    pub fn joined(&self, piece: &Word, as_glob: bool) -> Word<'static> {
        let mut word = self.owned();
        let start = word.text.len();
        word.text.to_mut().push_str(&piece.text);
        if !piece.text.is_empty() {
            word.printed_by = piece.printed_by.filter(|_| start == 0);
        }
        if start == 0 {
            (word.home, word.operand) = (word.home || piece.home, piece.operand);
        }
        if piece.shape != Shape::Literal {
            word.blur(start + piece.unknown.start..start + piece.unknown.end, piece.shape);
        } else if as_glob {
            let first = piece.text.find(['*', '?', '[']).unwrap_or(0);
            word.blur(start + first..word.text.len(), Shape::Glob);
        }
        word
    }

    /// The paths beneath this directory that match a glob.
    pub fn beneath(&self, glob: &str) -> Word<'static> {
        Word { operand: true, ..self.joined(&Word::literal(format!("/{glob}"), 0..0), true) }
    }

    /// Whether it names a file of code, or could, where it may also name a script or a program.
    pub fn is_a_file_of_code(&self) -> bool {
        // A script may be called `test`, `docs` or `build:app.web`.
        self.known().is_none_or(|text| text.contains(['/', '.']) && !text.contains(':'))
    }

    /// Whether a variable or a substitution is part of it.
    pub fn is_expanded(&self) -> bool {
        self.shape != Shape::Literal && self.text[self.unknown.clone()].contains(['$', '`'])
    }

    pub fn known(&self) -> Option<&str> {
        (self.shape == Shape::Literal).then_some(&self.text)
    }

    pub fn is(&self, text: &str) -> bool {
        self.known() == Some(text)
    }

    /// The literal prefix.
    pub fn head(&self) -> &str {
        self.known().unwrap_or_else(|| &self.text[..self.unknown.start])
    }

    /// The literal suffix.
    pub fn tail(&self) -> &str {
        self.known().unwrap_or_else(|| &self.text[self.unknown.end..])
    }

    pub fn could_be(&self, text: &str) -> bool {
        match self.shape {
            Shape::Literal => self.text == text,
            Shape::One | Shape::Glob => text.strip_prefix(self.head()).is_some_and(|rest| rest.ends_with(self.tail())),
            Shape::Split => true,
        }
    }

    /// Whether run time could make it an option whose name cannot be read here.
    pub fn could_hide_an_option(&self) -> bool {
        let head = self.head();
        match self.shape {
            Shape::Literal => false,
            Shape::One | Shape::Glob if self.operand || self.numeric => false,
            Shape::One | Shape::Glob => head.is_empty() || (head.starts_with('-') && !head.contains('=')),
            Shape::Split => true,
        }
    }

    /// Marks `range` of the text as known only at run time.
    pub fn blur(&mut self, range: Range<usize>, shape: Shape) {
        self.unknown = match self.shape {
            Shape::Literal => range,
            _ => self.unknown.start.min(range.start)..self.unknown.end.max(range.end),
        };
        self.shape = self.shape.max(shape);
    }

    /// The name and value, if it reads `NAME=value` or `NAME+=value`.
    pub fn assignment(&self) -> Option<(&str, &str)> {
        let name = leading_name(self.head());
        let rest = &self.text[name.len()..];
        let value = rest.strip_prefix('=').or_else(|| rest.strip_prefix("+="))?;
        (!name.is_empty()).then_some((name, value))
    }

    pub fn starts_at_home(&self) -> bool {
        self.operand && self.text.starts_with('$')
    }

    /// The name, if it is `$name` or `${name}` and no more.
    pub fn variable(&self) -> Option<&str> {
        let name = self.text.strip_prefix('$').filter(|_| self.lone)?;
        Some(name.strip_prefix('{').and_then(|name| name.strip_suffix('}')).unwrap_or(name))
            .filter(|name| is_name(name))
    }

    /// The file name of the program that it would start.
    pub fn program(&self) -> Option<Cow<'_, str>> {
        match self.shape {
            Shape::Literal => Some(program_name(&self.text)),
            Shape::One => self.tail().contains('/').then(|| program_name(self.tail())),
            Shape::Glob | Shape::Split => None,
        }
    }
}

/// A program's name without what does not change which program it is: directory, letter case, `.exe` and `@version`.
pub(crate) fn program_name(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-') {
        return Cow::Borrowed(text);
    }
    // zsh finds `=sudo` on the path.
    let name = text.rsplit(['/', '\\']).next().unwrap_or(text).trim_start_matches('=');
    let name = name.split_once('@').map_or(name, |(name, _)| name).to_lowercase();
    Cow::Owned(name.strip_suffix(".exe").map(str::to_owned).unwrap_or(name))
}

/// The variable name that `text` starts with, or nothing.
pub(crate) fn leading_name(text: &str) -> &str {
    let length = text.bytes().take_while(|b| b.is_ascii_alphanumeric() || *b == b'_').count();
    if text.starts_with(|c: char| c.is_ascii_digit()) { "" } else { &text[..length] }
}

pub(crate) fn is_name(text: &str) -> bool {
    !text.is_empty() && leading_name(text).len() == text.len()
}

pub(crate) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit())
}

/// Whether a word looks like a file or a directory, and not like a branch or a script's name.
pub(crate) fn looks_like_a_path(word: &str) -> bool {
    #[rustfmt::skip]
    const USUAL: &[&str] = &[
        "src", "lib", "app", "apps", "pkg", "cmd", "internal", "packages", "crates", "public", "assets", "scripts",
        "config", "tests", "spec", "vendor", "bin", "include", "Makefile", "Dockerfile", "Gemfile", "LICENSE", "README",
    ];
    let name = word.rsplit('/').next().unwrap_or(word);
    // The `x` of `release/1.x` is no extension.
    let is_extension =
        |text: &str| text != "x" && text.starts_with(char::is_alphabetic) && text.chars().all(char::is_alphanumeric);
    word.starts_with(['.', '/', '~', ':'])
        || word.ends_with('/')
        || word.contains(['*', '?', ' '])
        || name.rsplit_once('.').is_some_and(|(_, extension)| is_extension(extension))
        || word.split('/').next().is_some_and(|first| USUAL.contains(&first))
        || matches!(word, "docs" | "test")
}
