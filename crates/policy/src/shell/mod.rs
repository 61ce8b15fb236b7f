//! Reads a shell command into a flat list of what it would do.

mod documents;
mod excerpt;
mod names;
mod parse;
mod shown;
mod starts;
mod syntax;
mod walk;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

pub use documents::written_documents;
pub(crate) use excerpt::{Citation, Trust};
pub(crate) use names::is_builtin;
pub use shown::Shown;
pub(crate) use shown::shown_by_command;
pub(crate) use syntax::Joint;
pub(crate) use walk::{Places, find};

use self::names::is_harmless_variable;
use crate::catalogue::{Inside, Program, Reading};
use crate::paths::Site;
use crate::sources::{Sources, Unread};
use crate::word::Word;

/// The longest command that is judged, in bytes.
pub const MAX_COMMAND: usize = 256 * 1024;

/// The deepest that substitutions, blocks, quoted scripts and wrappers may nest.
const MAX_DEPTH: usize = 16;

/// The most words that one command is spelled out into, over all that its variables may hold.
const MAX_FOLLOWED_WORDS: usize = 256;

/// How the path that stands for a process substitution starts.
pub(crate) const PIPE: &str = "/dev/fd/";

/// A limit that a command is past.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Limit {
    Length,
    Nesting,
    /// Its wrappers, braces and directories multiply into too much to judge.
    Work,
}

/// Why a piece of a command cannot be analysed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Doubt {
    Syntax,
    NotBash,
    /// The program is only known at run time.
    Program,
    /// A shell runs a script that is not in the command.
    Script,
    /// The shell would run a value as code.
    Value,
    /// An unquoted variable could give `test` an index to evaluate, though the command assigns nothing like one.
    /// No allow rule can cover that, but it is no more a way around a deny rule than a script file is.
    Splitting,
    /// A wrapper has an option that Sayso does not know.
    Option,
    /// A run-time word could be a wrapper's option or a `find` action.
    Argument,
    /// A name is given a new meaning.
    Rebinding,
}

const SYNTAX: &str = "!\"$&'()*;<>?[\\]`{|}~\n\r";

/// The first character that makes a command more than plain words.
pub(crate) fn shell_syntax(command: &str) -> Option<char> {
    command.chars().find(|c| SYNTAX.contains(*c))
}

/// Everything that a command would do, in order.
#[derive(Debug, Default)]
pub(crate) struct Script<'a> {
    pub steps: Vec<Step>,
    words: Vec<Word<'a>>,
    /// The directories that `cd` leads to.
    directories: Vec<String>,
    /// The possible values of each word that holds an expansion, where they are known.
    values: BTreeMap<usize, Vec<Word<'static>>>,
    /// The functions that it defines.
    pub functions: Vec<Cow<'a, str>>,
    /// The steps whose program may instead be a script of the package, as in `pnpm lint`.
    pub may_be_scripts: Vec<usize>,
    /// The words that name a file which a redirection adds to, and does not empty.
    pub appended: Vec<usize>,
    /// Some of it runs in the background.
    pub has_background: bool,
    /// If the caller can confine: the steps of each command that the agent's own shell starts, and that stands in the
    /// text as it is read.
    pub started: Vec<Range<usize>>,
    /// The command has a loop or a function, so a step may run again after a later one.
    pub repeats: bool,
    /// The steps that run a file which was read.
    pub read_files: Vec<usize>,
    /// The steps that sign a commit.
    pub signing: Vec<usize>,
    /// The steps whose inline code provably does nothing but the steps after them.
    pub proven: Vec<usize>,
    /// The steps that run a file which was not read, with the cause.
    pub unread: BTreeMap<usize, Unread>,
    /// The text of each file of SQL that a step is given, if it was read.
    pub sql: BTreeMap<usize, Vec<Option<String>>>,
    /// What was read from the caller's disk, if the walk had one.
    pub sources: Sources,
}

#[derive(Debug, Clone)]
pub(crate) struct Step {
    pub action: Action,
    pub span: Range<usize>,
    /// The directories that it may happen in.
    pub places: Places,
    pub joint: Joint,
    /// A runner such as `npx` starts this step, so the step needs no allow rule of its own.
    pub delegated: bool,
    /// The step comes from the command's leading words.
    pub leading: bool,
    /// The step comes from a quoted script, so its span covers that whole script.
    pub quoted: bool,
    pub inside: Inside,
    /// A program that only a team's record describes starts it, so the hook has not read the files that it runs.
    pub is_unseen: bool,
    /// It runs only if the file that this word names does not exist.
    pub absent_file: Option<usize>,
    /// If it is delegated: the step of the outermost runner.
    owner: Option<usize>,
    /// Its place in a script or a recipe, if it is not in the command itself. Such a step is always delegated.
    pub citation: Option<Citation>,
}

impl Step {
    /// Whether it happens on the agent's own machine, outside any container.
    pub fn is_here(&self) -> bool {
        self.inside == Inside::ThisMachine
    }

    /// Whether it comes from a file, where what cannot be told is taken for the project's own code.
    pub fn is_in_a_file(&self) -> bool {
        self.citation.as_ref().is_some_and(|citation| citation.excerpt.trust != Trust::Inline)
    }
}

/// Words are indexes into the script's.
#[derive(Debug, Clone)]
pub(crate) enum Action {
    Run(Run),
    /// A file is written, as if by this tool.
    Write {
        target: usize,
        tool: &'static str,
    },
    /// A file is read or, with `held`, a variable is given a word that may name one.
    Read {
        source: usize,
        held: bool,
    },
    Opaque(Doubt),
}

/// A simple command or, with no words, the export of a variable.
#[derive(Debug, Clone)]
pub(crate) struct Run {
    /// The assignments that it runs under.
    pub environment: Vec<usize>,
    pub words: Range<usize>,
    /// Where its words start with those of the transparent wrappers around it.
    pub wrapped_from: usize,
    /// Where the words start that belong to the command that it wraps.
    pub own_end: usize,
    pub need: Need,
    /// Its program's record.
    pub program: Option<Arc<Program>>,
    pub input: Input,
}

impl Run {
    pub fn record(&self) -> Option<&Program> {
        self.program.as_deref()
    }
}

/// Where a command's standard input comes from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Input {
    /// The command gives it none.
    #[default]
    Nothing,
    /// A here-document or a here-string, which is this word.
    Text(usize),
    /// The output of this step.
    Pipe(usize),
    /// The file that this word names.
    File(usize),
    Other,
}

/// Whether a command needs an allow rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    Rule,
    /// It needs no allow rule if the other commands have one, as with `echo`.
    Harmless,
    /// It is `cd` to its last word, and needs a rule only if that leaves the project.
    Directory,
    /// It needs no rule, because the steps after it are judged in its place.
    Nothing,
}

impl<'a> Script<'a> {
    /// Reads a command as bash would.
    pub fn read(command: &'a str, site: &Site) -> Result<Self, Limit> {
        if is_plain(command) { walk::words(split(command), site) } else { walk::command(command, site) }
    }

    /// Reads a command of another shell, which is only understood if it is plain words.
    pub fn read_foreign(command: &'a str, site: &Site) -> Result<Self, Limit> {
        if is_plain(command) { Self::read(command, site) } else { Ok(walk::opaque(command, Doubt::NotBash)) }
    }

    /// Reads a command as words between blanks, whatever syntax it holds.
    pub fn read_words(command: &'a str, site: &Site) -> Result<Self, Limit> {
        walk::words(split(command), site)
    }

    /// Reads one simple command that is already words.
    pub fn of_words(words: Vec<Word<'a>>, site: &Site) -> Result<Self, Limit> {
        walk::words(words, site)
    }

    pub fn word(&self, index: usize) -> &Word<'a> {
        &self.words[index]
    }

    pub fn words(&self, range: Range<usize>) -> &[Word<'a>] {
        &self.words[range]
    }

    pub fn argv(&self, run: &Run) -> &[Word<'a>] {
        self.words(run.words.clone())
    }

    /// The arguments that are its own, and not those of a command or script that it wraps.
    pub fn arguments(&self, run: &Run) -> &[Word<'a>] {
        self.words((run.words.start + 1).min(run.own_end)..run.own_end)
    }

    /// The words of a step of any kind.
    pub fn words_of(&self, step: &Step) -> &[Word<'a>] {
        match &step.action {
            Action::Run(run) => self.argv(run),
            Action::Write { target: word, .. } | Action::Read { source: word, .. } => self.words(*word..*word + 1),
            Action::Opaque(_) => &[],
        }
    }

    /// Every list of words that these words may expand to, if any of their values are known.
    pub fn followed(&self, words: Range<usize>) -> Option<Vec<Vec<Word<'a>>>> {
        let mut followed = self.values.range(words.clone()).peekable();
        followed.peek()?;
        let mut lists = vec![self.words(words.clone()).to_vec()];
        for (index, values) in followed {
            if values.len() > 1 && lists.len() * values.len() * words.len() > MAX_FOLLOWED_WORDS {
                continue;
            }
            if let [value] = &values[..] {
                lists.iter_mut().for_each(|list| list[index - words.start] = value.clone());
                continue;
            }
            let with = |list: &[Word<'a>], value: &Word<'a>| {
                [&list[..index - words.start], std::slice::from_ref(value), &list[index - words.start + 1..]].concat()
            };
            lists = lists.iter().flat_map(|list| values.iter().map(|value| with(list, value))).collect();
        }
        Some(lists)
    }

    /// The words that one word may expand to. That is the word itself if its value is not known.
    pub fn values(&self, word: usize) -> &[Word<'a>] {
        self.values.get(&word).map_or(std::slice::from_ref(self.word(word)), Vec::as_slice)
    }

    /// How a command's own arguments fit its program's record.
    pub fn reading<'s>(&'s self, run: &'s Run) -> Option<Reading<'s>> {
        Some(Reading::of(run.record()?, self.arguments(run)))
    }

    /// Whether the step after it is the command that this one starts.
    pub fn wraps(&self, step: usize) -> bool {
        self.steps.get(step + 1).is_some_and(|next| next.joint == Joint::Wraps)
    }

    /// Whether a step only prepares for others: it wraps a command, or sets a variable.
    pub fn only_leads_on(&self, step: usize) -> bool {
        match &self.steps[step].action {
            Action::Run(run) => run.words.is_empty() || run.need == Need::Nothing || self.wraps(step),
            Action::Read { held, .. } => *held,
            Action::Write { .. } | Action::Opaque(_) => false,
        }
    }

    /// The step that the shell itself starts, and that leads to this step.
    pub fn owner(&self, step: usize) -> usize {
        self.steps[step].owner.unwrap_or(step)
    }

    /// A step, and those that its program starts by itself, as a runner does.
    pub fn with_delegates(&self, step: usize) -> Range<usize> {
        step..step + 1 + self.steps[step + 1..].iter().take_while(|later| later.owner == Some(step)).count()
    }

    /// Whether a step is given input that its program, or one that it starts, takes for code or orders.
    pub fn is_fed_code(&self, step: usize) -> bool {
        let is_fed = |step: &Step| matches!(&step.action, Action::Run(run) if run.input != Input::Nothing);
        let obeys = |step: &Step| match &step.action {
            Action::Run(run) => self.reading(run).is_some_and(|reading| reading.obeys_its_input()),
            Action::Opaque(doubt) => *doubt == Doubt::Script,
            Action::Read { .. } | Action::Write { .. } => false,
        };
        is_fed(&self.steps[step])
            && self.steps[self.with_delegates(step)].iter().filter(|step| step.citation.is_none()).any(obeys)
    }

    pub fn environment<'s>(&'s self, run: &'s Run) -> impl Iterator<Item = &'s Word<'a>> + Clone {
        run.environment.iter().map(|index| self.word(*index))
    }

    /// The assignments that could change what the program is or loads.
    pub fn risky_environment<'s>(&'s self, run: &'s Run) -> impl Iterator<Item = &'s Word<'a>> + Clone {
        // `IFS= read` only says how that builtin splits its line.
        let reads = self.argv(run).first().is_some_and(|program| program.is("read"));
        self.environment(run).filter(move |word| is_risky(word) && !(reads && word.text.starts_with("IFS=")))
    }

    /// Each directory that a step may happen in. `None` is one that is only known at run time.
    pub fn directories<'s>(
        &'s self,
        step: &Step,
        site: &'s Site,
    ) -> impl Iterator<Item = Option<&'s str>> + use<'s, 'a> {
        step.places.directories(&self.directories, site)
    }

    /// A step as a person should see it.
    pub fn text(&self, step: &Step, command: &'a str) -> Cow<'a, str> {
        match &step.action {
            Action::Run(run) if step.quoted => {
                let words: Vec<&str> = self.environment(run).chain(self.argv(run)).map(|word| &*word.text).collect();
                words.join(" ").into()
            }
            Action::Write { target, .. } if step.quoted => format!("> {}", self.word(*target).text).into(),
            Action::Read { source, held } if step.quoted => {
                format!("{}{}", if *held { "" } else { "< " }, self.word(*source).text).into()
            }
            _ if let Some(citation) = &step.citation => citation.text().to_owned().into(),
            _ => command[step.span.clone()].into(),
        }
    }
}

fn is_risky(assignment: &Word) -> bool {
    let harmless = |(name, value): (&str, &str)| {
        let replaces = assignment.text.as_bytes()[name.len()] == b'=';
        is_harmless_variable(name, assignment.known().filter(|_| replaces).map(|_| value))
    };
    !assignment.assignment().is_some_and(harmless)
}

/// Whether bash would read the command as one simple command whose words are those between its blanks.
fn is_plain(command: &str) -> bool {
    shell_syntax(command).is_none()
        && !command.contains(['#', '\0'])
        && !blank_separated(command).next().is_some_and(parse::is_keyword)
}

pub(crate) fn blank_separated(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split([' ', '\t']).filter(|word| !word.is_empty())
}

fn split(command: &str) -> Vec<Word<'_>> {
    let mut words = Vec::with_capacity(8);
    let mut start = 0;
    for bytes in command.as_bytes().split(|byte| matches!(byte, b' ' | b'\t')) {
        let span = start..start + bytes.len();
        start = span.end + 1;
        if !span.is_empty() {
            words.push(Word::literal(&command[span.clone()], span));
        }
    }
    words
}
