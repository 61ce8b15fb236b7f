//! The git commands in a call, for code that looks at the repository to tell what they would do.

use crate::call::{Call, Facts};
use crate::catalogue::Catalogue;
use crate::paths::Site;
use crate::shell::{Action, Script, Step};
use crate::subject::Subject;
use crate::word::{Word, looks_like_a_path};

/// One use of git.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GitCommand {
    /// Such as `push`.
    pub subcommand: String,
    /// The words after the subcommand that are options or their values.
    pub options: Vec<String>,
    /// The other words after the subcommand.
    pub operands: Vec<String>,
    /// These words tell all that it does: each is literal, no variable or option of git's own comes first, and it runs once.
    pub is_plain: bool,
}

/// An entry for each step of a call's command that starts a program, in order. One that is not git is `None`.
pub fn git_commands(call: &Call, facts: &Facts) -> Vec<Option<GitCommand>> {
    let found = Subject::inspect(call, facts, Catalogue::BUILT_IN, |subject| {
        let script = subject.script?;
        let programs = script.steps.iter().filter(|step| matches!(step.action, Action::Run(_) | Action::Opaque(_)));
        Some(programs.map(|step| git_command(script, step)).collect())
    });
    found.unwrap_or_default()
}

fn git_command(script: &Script, step: &Step) -> Option<GitCommand> {
    let Action::Run(run) = &step.action else { return None };
    let reading = script.reading(run).filter(|reading| reading.program.form.names.has("git"))?;
    let arguments = script.arguments(run);
    let places: Vec<usize> = reading.operands().map(|value| value.at).collect();
    let (operands, options) = (reading.named_by..arguments.len()).partition(|at| places.binary_search(at).is_ok());
    let texts = |places: Vec<usize>| places.into_iter().map(|at| arguments[at].text.to_string()).collect();
    Some(GitCommand {
        subcommand: arguments[reading.named_by.checked_sub(1)?].text.to_string(),
        options: texts(options),
        operands: texts(operands),
        is_plain: reading.named_by == 1
            && run.environment.is_empty()
            && !step.delegated
            && !script.repeats
            && arguments.iter().all(|word| word.known().is_some()),
    })
}

/// What a git command discards. Paths are pathspecs, and none means all.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum GitDiscard {
    /// It writes files anew, from the index or from a commit.
    Checkout {
        /// The commit.
        source: Option<String>,
        /// The files.
        paths: Vec<String>,
    },
    /// `git rm --force`.
    Remove {
        /// The files.
        paths: Vec<String>,
    },
    /// `git reset --hard`.
    Reset {
        /// The commit that the branch moves to.
        target: String,
    },
    /// `git clean`.
    Clean {
        /// Only those that choose the files.
        options: Vec<String>,
        /// The files.
        paths: Vec<String>,
    },
    /// It deletes these branches.
    Branches(Vec<String>),
    /// It drops one entry of the stash, or all.
    Stash {
        /// It is `git stash clear`.
        is_all: bool,
    },
}

/// A step that runs git in one known directory, with none of git's own options that change what it does.
pub(crate) struct GitUse {
    pub directory: String,
    pub subcommand: String,
    /// The words after the subcommand, if they are all literal.
    arguments: Option<Vec<String>>,
}

impl GitUse {
    pub fn of(script: &Script, step: &Step, site: &Site) -> Option<Self> {
        let Action::Run(run) = &step.action else { return None };
        run.record()
            .filter(|program| program.form.names.has("git") && script.risky_environment(run).next().is_none())?;
        let [Some(start)] = script.directories(step, site).collect::<Vec<_>>()[..] else { return None };
        let (mut directory, mut words) = (start.to_owned(), script.arguments(run));
        loop {
            words = match words {
                [option, to, rest @ ..] if option.is("-C") => {
                    directory = site.directory(Some(&directory), to).filter(|_| to.known().is_some())?;
                    rest
                }
                [option, rest @ ..] if option.is("--no-pager") => rest,
                [subcommand, rest @ ..] => {
                    let subcommand = subcommand.known().filter(|word| !word.starts_with('-'))?.to_owned();
                    let literal =
                        |word: &Word| word.known().filter(|_| !word.home && !step.delegated).map(str::to_owned);
                    return Some(Self { directory, subcommand, arguments: rest.iter().map(literal).collect() });
                }
                [] => return None,
            };
        }
    }

    /// What it discards. Any option that is not listed here could change that, and gives `None`.
    pub fn discard(&self) -> Option<GitDiscard> {
        let valued: &[&str] = if self.subcommand == "clean" { &["-e", "--exclude"] } else { &["-s", "--source"] };
        let Words { flags, values, mut operands, after_dashes } = Words::of(self.arguments.as_ref()?, valued)?;
        let only =
            |known: &[&str]| flags.iter().all(|flag| known.contains(&&**flag) || flag == "-q" || flag == "--quiet");
        let has = |names: &[&str]| flags.iter().any(|flag| names.contains(&&**flag));
        let is_forced = has(&["-f", "--force", "--discard-changes"]);
        let all = |operands: Vec<String>| [operands, after_dashes.clone().unwrap_or_default()].concat();
        Some(match &*self.subcommand {
            "clean" if only(&["-f", "--force", "-d", "-x", "-X"]) => {
                let choosing = flags.iter().filter(|flag| !matches!(&***flag, "-q" | "--quiet")).cloned();
                let options = choosing.chain(values.iter().map(|pattern| format!("--exclude={pattern}"))).collect();
                GitDiscard::Clean { options, paths: all(operands) }
            }
            "restore" if only(&["-W", "--worktree", "-S", "--staged"]) => {
                GitDiscard::Checkout { source: values.last().cloned(), paths: all(operands) }
            }
            _ if !values.is_empty() => return None,
            "checkout" | "switch" if only(&["-f", "--force", "--discard-changes"]) => {
                // With no `--`, git takes the first operand for a commit if it can.
                let is_path = |first: &String| !is_forced && (operands.len() == 1 || looks_like_a_path(first));
                let has_source = operands.first().is_some_and(|first| after_dashes.is_some() || !is_path(first));
                GitDiscard::Checkout { source: has_source.then(|| operands.remove(0)), paths: all(operands) }
            }
            "rm" if only(&["-f", "--force", "-r"]) => GitDiscard::Remove { paths: all(operands) },
            "reset" if only(&["--hard"]) && operands.len() <= 1 && after_dashes.is_none() => {
                GitDiscard::Reset { target: operands.pop().unwrap_or_else(|| "HEAD".to_owned()) }
            }
            "branch" if only(&["-D", "-d", "--delete", "-f", "--force"]) && has(&["-D", "-d", "--delete"]) => {
                GitDiscard::Branches(all(operands))
            }
            "stash" if only(&[]) => GitDiscard::Stash { is_all: operands.first()? == "clear" },
            _ => return None,
        })
    }
}

/// A subcommand's arguments, with bundles such as `-fdx` taken apart.
#[derive(Default)]
struct Words {
    flags: Vec<String>,
    /// The values of the options that take one.
    values: Vec<String>,
    operands: Vec<String>,
    after_dashes: Option<Vec<String>>,
}

impl Words {
    /// `valued` is the short and the long name of the one option that takes a value.
    fn of(arguments: &[String], valued: &[&str]) -> Option<Self> {
        let (mut words, mut rest) = (Self::default(), arguments.iter());
        while let Some(word) = rest.next() {
            match word.split_once('=') {
                _ if word == "--" => words.after_dashes = Some(rest.by_ref().cloned().collect()),
                _ if valued.contains(&&**word) => words.values.push(rest.next()?.clone()),
                Some((name, value)) if name.starts_with("--") && valued.contains(&name) => {
                    words.values.push(value.to_owned())
                }
                _ if word.starts_with("--") || word == "-" => words.flags.push(word.clone()),
                _ if word.starts_with('-') => {
                    words.flags.extend(word.chars().skip(1).map(|letter| format!("-{letter}")))
                }
                _ => words.operands.push(word.clone()),
            }
        }
        // A value goes back to git as an argument of its own, where it must not be taken for an option.
        words.values.iter().all(|value| !value.starts_with('-')).then_some(words)
    }
}
