//! The syntax tree of a command: only what decides which programs start, and where.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use crate::word::Word;

pub(super) type List<'a> = Vec<Chain<'a>>;

/// Commands joined by `&&`, `||` and `|`.
#[derive(Clone)]
pub(super) struct Chain<'a> {
    pub links: Vec<Joined<'a>>,
    pub background: bool,
}

#[derive(Clone)]
pub(super) struct Joined<'a> {
    pub joint: Joint,
    /// Its pipeline starts with `!`.
    pub negated: bool,
    /// A pipe follows it.
    pub feeds: bool,
    pub command: Command<'a>,
}

/// What joins a command to the one before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Joint {
    Then,
    And,
    Or,
    Pipe,
    /// The command before it is a wrapper that starts it.
    Wraps,
}

#[derive(Clone)]
pub(super) struct Command<'a> {
    pub span: Range<usize>,
    /// It is read from text that was made from the command's, as that between backticks is, so its spans are rough.
    pub is_reread: bool,
    /// What expanding its words does.
    pub effects: Vec<SideEffect<'a>>,
    pub redirects: Vec<Redirect<'a>>,
    pub form: Form<'a>,
}

#[derive(Clone)]
pub(super) enum Form<'a> {
    Simple {
        assignments: Vec<Word<'a>>,
        words: Vec<Word<'a>>,
    },
    Group(List<'a>),
    Subshell(List<'a>),
    If {
        branches: Vec<(List<'a>, List<'a>)>,
        otherwise: List<'a>,
    },
    /// `for`, `while` or `until`. A `for` assigns its variable as `name=..`.
    Loop {
        variable: Option<Word<'a>>,
        values: Vec<Word<'a>>,
        body: List<'a>,
    },
    Case {
        subject: Word<'a>,
        arms: Vec<Arm<'a>>,
    },
    /// `[[ .. ]]` or `(( .. ))`, which do nothing but expand. The former has its words, if it is one comparison.
    Test(Vec<Word<'a>>),
    Function {
        name: Cow<'a, str>,
        body: Box<Command<'a>>,
    },
}

/// One arm of a `case`.
#[derive(Clone)]
pub(super) struct Arm<'a> {
    pub patterns: Vec<Word<'a>>,
    pub body: List<'a>,
    /// It ends with `;&` or `;;&`, so a later arm may run too.
    pub falls_through: bool,
}

/// Something that happens while a word is expanded.
#[derive(Clone)]
pub(super) enum SideEffect<'a> {
    /// A command or process substitution.
    Runs(List<'a>),
    /// Arithmetic reads this variable. Bash evaluates its value, so an array index in it can run a command.
    Evaluates(Cow<'a, str>),
    /// A variable is set, as in `${name:=..}` or `((name = 1))`. `surely` is false if it may be skipped.
    Assigns { variable: Word<'a>, surely: bool },
    /// Some other value is run as code.
    RunsValue,
}

#[derive(Clone)]
pub(super) struct Redirect<'a> {
    pub span: Range<usize>,
    pub descriptor: u32,
    pub target: Target<'a>,
}

#[derive(Clone)]
pub(super) enum Target<'a> {
    Read(Word<'a>),
    Write {
        file: Word<'a>,
        appends: bool,
    },
    /// `>&` or `<&`.
    Copy(Word<'a>),
    HereString(Word<'a>),
    /// Its body comes after the line, so the parser fills it in later.
    HereDocument(Rc<OnceCell<Document<'a>>>),
}

#[derive(Clone, Default)]
pub(super) struct Document<'a> {
    pub body: Word<'a>,
    /// Where the body is written, without its delimiter's line.
    pub span: Range<usize>,
    pub effects: Vec<SideEffect<'a>>,
}
