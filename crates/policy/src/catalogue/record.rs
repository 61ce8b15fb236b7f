//! The shape of a record. `catalogue/README.md` says what each key means.

use std::sync::OnceLock;

use serde::Deserialize;

use super::names::{Named, Names, Table};
use crate::effect::Effects;

/// The record of one program.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Program {
    pub form: Form,
    pub style: Style,
    pub help: Names,
    pub versioned: bool,
    pub ignore_case: bool,
    pub variables: Names,
    pub client_commands: Table<Form>,
    pub walks: bool,
    pub only_operands: bool,
    pub interprets: bool,
    pub runs_tests: bool,
    pub confinable: Option<bool>,
    pub needs: Option<Dependency>,
    pub search: Searching,
    pub reader: Option<Reader>,
    pub wraps: Option<Wrapper>,
    /// A team wrote it, so the hook does not have it.
    #[serde(skip)]
    pub is_taught: bool,
    #[serde(skip)]
    runs_commands: OnceLock<bool>,
    #[serde(skip)]
    runs_scripts: OnceLock<bool>,
}

impl Program {
    /// How it starts a command, unless its first argument is a subcommand that does something else.
    pub fn wrapper(&self, first: Option<&str>) -> Option<&Wrapper> {
        let acts =
            || first.and_then(|name| self.form.commands.find(name).next()).is_some_and(|form| !form.effects.is_empty());
        self.wraps.as_ref().filter(|wrapper| !wrapper.subcommands.is_empty() || !acts())
    }

    /// Whether an option among a wrapper's own words is known to take a value. A runner's forms know more of them.
    pub fn wrapper_takes_value(&self, option: &str) -> bool {
        let Some(wrapper) = &self.wraps else { return false };
        let running = wrapper.subcommands.iter().filter_map(|name| self.form.commands.find(name).next());
        let lists_it = |form: &Form| {
            form.valued.has_exactly(option) || form.options.find(option).any(|own| own.value.is_some() && !own.optional)
        };
        [&wrapper.valued, &wrapper.scripts, &wrapper.moves].iter().any(|list| list.has(option))
            || (wrapper.role == WrapperRole::Runner && running.chain([&self.form]).any(lists_it))
    }

    /// Whether an option before the subcommand takes the next word as its value, if that is known.
    pub fn takes_value(&self, option: &str) -> Option<bool> {
        let Form { flags, valued, options, commands, .. } = &self.form;
        let listed = options.find(option).map(|option| option.value.is_some() && !option.optional).max();
        match option {
            _ if option.contains('=') || option.starts_with('+') => Some(false),
            _ if commands.is_empty() => None,
            _ => listed.or(flags.has_exactly(option).then_some(false)).or(valued.has_exactly(option).then_some(true)),
        }
    }

    /// Every spelling of an option, itself too.
    pub fn spellings(&self, subcommand: Option<&str>, option: &str) -> Option<&[String]> {
        let forms = [&self.form].into_iter().chain(subcommand.and_then(|name| self.form.commands.find(name).next()));
        forms.flat_map(|form| &form.spellings).find(|same| same.iter().any(|own| own == option)).map(Vec::as_slice)
    }

    /// Whether some form of it starts a command that deny and ask rules must see, apart from a wrapper's.
    pub fn runs_commands(&self) -> bool {
        *self.runs_commands.get_or_init(|| self.form.runs_commands())
    }

    /// Whether some form of it runs a script of `package.json`.
    pub fn runs_scripts(&self) -> bool {
        *self.runs_scripts.get_or_init(|| self.form.runs_scripts())
    }

    /// Whether it may be given a file of code or SQL, or finds tests to run.
    pub fn runs_files(&self) -> bool {
        self.interprets
            || self.runs_tests
            || self.form.input == Some(WordRole::Sql)
            || self.form.first == Some(WordRole::Run)
    }
}

/// A program or a subcommand, with its options and operands.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Form {
    pub names: Names,
    pub effects: Effects,
    pub says: Option<Box<str>>,
    pub commands: Table<Form>,
    pub flags: Names,
    pub valued: Names,
    pub options: Table<Switch>,
    pub dry_runs: Names,
    pub overwrites_unless: Option<Names>,
    pub other_options: Option<OtherOptions>,
    pub first: Option<WordRole>,
    pub operands: Vec<WordRole>,
    pub last: Option<WordRole>,
    pub cases: Vec<Case>,
    pub input: Option<WordRole>,
    pub inside: Inside,
    pub scripts: Vec<Box<str>>,
    pub prints: Option<Prints>,
    pub groups: usize,
    pub local_options: bool,
    pub changes_shell: bool,
    pub options_first: bool,
    pub on_page: bool,
    pub spares_operands: bool,
    pub spellings: Vec<Vec<String>>,
}

impl Form {
    /// Every role that an operand of it may have.
    pub fn operand_roles(&self) -> impl Iterator<Item = WordRole> {
        let outcomes = self.options.all().iter().map(|option| &option.outcome);
        let changed = outcomes.chain(self.cases.iter().map(|case| &case.outcome));
        let listed = self.operands.iter().chain(changed.flat_map(|outcome| &outcome.operands));
        listed.copied().chain(self.first).chain(self.last)
    }

    fn runs_scripts(&self) -> bool {
        let values = self.options.all().iter().filter_map(|option| option.value);
        !self.scripts.is_empty()
            || self.operand_roles().chain(values).any(|role| role == WordRole::Script)
            || self.commands.all().iter().any(Self::runs_scripts)
    }

    /// Whether it, or a subcommand of it, can start a command.
    pub fn runs_commands(&self) -> bool {
        let values = self.options.all().iter().filter_map(|option| option.value);
        self.operand_roles().chain(values).chain(self.input).any(WordRole::is_command)
            || self.options.all().iter().any(|option| option.rebinds)
            || self.commands.all().iter().any(Self::runs_commands)
    }
}

impl Named for Form {
    fn names(&self) -> &Names {
        &self.names
    }
}

/// An option that matters.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Switch {
    pub names: Names,
    pub value: Option<WordRole>,
    pub optional: bool,
    pub takes: Option<usize>,
    pub when: Names,
    pub replaces: Option<End>,
    pub inert: bool,
    pub rebinds: bool,
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl Named for Switch {
    fn names(&self) -> &Names {
        &self.names
    }
}

/// Effects that depend on several words.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Case {
    pub with: Names,
    pub and_with: Names,
    pub without: Names,
    pub operand: Names,
    pub at: Option<usize>,
    pub min: usize,
    pub max: Option<usize>,
    pub path_like: bool,
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// What an option or a case changes.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Outcome {
    pub adds: Effects,
    pub becomes: Option<Effects>,
    pub dry_run: bool,
    pub operands: Vec<WordRole>,
    pub says: Option<Box<str>>,
    pub prints: Option<Prints>,
}

/// What a word is to its program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WordRole {
    Word,
    Text,
    Shown,
    Name,
    List,
    Read,
    Write,
    Checkout,
    Move,
    Delete,
    DeleteTree,
    Directory,
    Mount,
    Url,
    Send,
    Data,
    Source,
    Destination,
    Run,
    Code,
    Instructions,
    Sql,
    SqlFile,
    Sed,
    Awk,
    Perl,
    Database,
    Shell,
    ShellWords,
    Command,
    Task,
    Script,
    ScriptOrProgram,
    Variable,
    Process,
}

impl WordRole {
    /// Whether the word starts a command of its own.
    pub const fn is_command(self) -> bool {
        matches!(self, Self::Shell | Self::ShellWords | Self::Command | Self::ScriptOrProgram)
    }

    /// Whether the words after it belong to it, and not to the program.
    pub const fn takes_the_rest(self) -> bool {
        matches!(self, Self::Run | Self::ShellWords | Self::Command | Self::ScriptOrProgram)
    }

    /// Whether the word could make the program run anything.
    pub const fn is_code(self) -> bool {
        self.is_command()
            || matches!(self, Self::Run | Self::Code | Self::Sql | Self::SqlFile | Self::Sed | Self::Awk | Self::Perl)
    }

    /// Whether the program neither reads nor changes a file that the word names.
    pub const fn only_names(self) -> bool {
        matches!(self, Self::Text | Self::Shown | Self::Name | Self::List)
    }

    /// Whether a word in this role can give the command an effect beyond ordinary work.
    pub const fn can_harm(self) -> bool {
        !matches!(self, Self::Word | Self::Text | Self::Name | Self::List | Self::Read | Self::Url)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Style {
    #[default]
    Gnu,
    Words,
    Tar,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OtherOptions {
    Unknown,
    Harmless,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum End {
    First,
    Last,
}

/// Where a command runs, from the nearest to the farthest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Inside {
    #[default]
    ThisMachine,
    Container,
    Remote,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Prints {
    Temporary,
    Root,
    Repository,
    Installed,
    Directory,
    Word,
    Paths,
    Input,
    Arguments,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reader {
    /// A shell whose `-c` scripts are read as bash, which it may not be.
    Shell,
    /// One that reads them as bash does.
    Bash,
    Find,
    Patch,
    /// An interpreter whose inline code is Python.
    Python,
    /// One whose inline code is JavaScript.
    #[serde(rename = "javascript")]
    JavaScript,
}

/// Which of a wrapper and its command need an allow rule. Deny and ask rules always see both.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WrapperRole {
    /// Only the command.
    Transparent,
    #[default]
    Both,
    /// Only the wrapper, which is a runner such as `npx`.
    Runner,
}

/// How a program starts the command that follows its own words.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Wrapper {
    pub role: WrapperRole,
    /// One of these must come first, as in `uv run`.
    pub subcommands: Names,
    /// One of these may come first, as in `rtk proxy`.
    pub fillers: Names,
    /// Options that take no value.
    pub flags: Names,
    /// Options that take one.
    pub valued: Names,
    /// Options whose value is a shell script.
    pub scripts: Names,
    /// It splits such a script by rules of its own, as `env -S` does.
    pub splits: bool,
    /// Options whose value is a directory to start in.
    pub moves: Names,
    /// How many operands of its own come before the command.
    pub operands: usize,
    /// Its own operands run up to one of these, as to the `--` of `mise x node@22 --`.
    pub until: Names,
    /// `NAME=value` may come before the command.
    pub assigns: bool,
    /// It joins the command's words and gives them to a shell.
    pub joins: bool,
    /// It adds words from its input to the command, as `xargs` does.
    pub fills: bool,
    /// The shell itself runs the command, so it may be a builtin.
    pub same_shell: bool,
    /// With no command, it starts a shell that reads its input.
    pub is_shell: bool,
    /// The options with which it does that.
    pub shells: Names,
    /// What it does when it is given no command.
    pub alone: Effects,
}

/// The options that say which files a program reads when it walks a directory.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Searching {
    /// It walks only with one of these.
    pub walks_with: Option<Names>,
    /// It reads hidden files only with one of these.
    pub hidden_with: Option<Names>,
    /// It reads what git ignores only with one of these.
    pub ignored_with: Option<Names>,
    /// The value of each is a glob for the only files to read, or with a `!` for files to leave out.
    pub only: Names,
    /// The value of each is a glob for files to leave out.
    pub except: Names,
}

/// What a program needs, and the sandbox keeps from it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Dependency {
    /// A container engine.
    Containers,
    /// Another process of the machine's, such as tmux's server.
    Daemon,
    /// The person's credentials for a service.
    Login,
}
