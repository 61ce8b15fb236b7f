//! What the variables that a command sets change about it.

use super::Impact;
use super::command::Scene;
use super::places::{Place, holds_programs};
use crate::effect::Effect;
use crate::shell::Run;
use crate::text::words_of;
use crate::wildcard;
use crate::word::Word;

/// Variables that make programs start or load other code, or act on another place than they seem to.
#[rustfmt::skip]
const STEERING: &[&str] = &[
    "LD_*", "DYLD_*", "GIT_*", "SSH_*", "LESS*", "*PAGER", "*EDITOR", "VISUAL", "BROWSER", "*SHELL", "*ASKPASS", "*_OPTIONS",
    "*_COMMAND", "*_WRAPPER", "*_RUNNER", "*_LINKER", "*_PROXY", "*_proxy", "npm_config_*", "NPM_CONFIG_*", "ENV", "HOME",
    "ZDOTDIR", "XDG_CONFIG_*", "*_CONFIG_PATH", "CURL_HOME", "WGETRC", "PYTHONSTARTUP", "PERL5OPT", "RUBYOPT", "RUSTC",
    "SHELLOPTS", "DOCKER_HOST", "DOCKER_CONTEXT", "TF_CLI_ARGS*", "TAPE", "GZIP", "MAKEFILES", "GOFLAGS",
];

/// Assignments to those variables that are known to be harmless.
const HARMLESS: &[&str] = &[
    "GIT_AUTHOR_*",
    "GIT_COMMITTER_*",
    "GIT_TRACE=1",
    "GIT_CONFIG_NOSYSTEM=1",
    "GIT_CONFIG_GLOBAL=/dev/null",
    "GIT_SEQUENCE_EDITOR=true",
    "GIT_SEQUENCE_EDITOR=:",
    "GIT_LFS_SKIP_SMUDGE=1",
    "GOFLAGS=-mod=*",
    "NO_PROXY=*",
    "no_proxy=*",
    "NODE_OPTIONS=--max-old-space-size=*",
    "NODE_OPTIONS=--experimental-vm-modules",
    "NODE_OPTIONS=--no-warnings",
];

/// Lists of directories that code is looked for in.
const SEARCH_PATHS: &[&str] =
    &["PATH", "path", "PYTHONPATH", "NODE_PATH", "CLASSPATH", "PERL5LIB", "RUBYLIB", "LD_LIBRARY_PATH"];

const CHANGES_WHAT_RUNS: &str = "sets a variable that can change what runs";

impl Scene<'_> {
    /// Judges a command's variables. Call this last, since it depends on the command's other effects.
    pub(super) fn judge_environment(&self, impact: &mut Impact, run: &Run) {
        let wraps = self.script.wraps(self.index);
        // The project's own code may read any variable, but no program is trusted to ignore one.
        let is_trusted = run.words.is_empty()
            || wraps
            || impact.effects.contains(Effect::Run)
            || impact.effects.contains(Effect::Install);
        for word in self.script.risky_environment(run) {
            let (name, value) = word.assignment().unwrap_or_default();
            let is_harmless = |pattern: &&str| {
                wildcard::matches(pattern, &word.text) && (!value.contains(' ') || name.starts_with("GIT_"))
            };
            if run.record().is_some_and(|program| program.variables.has(name))
                || (word.known().is_some() && HARMLESS.iter().any(is_harmless))
            {
                continue;
            } else if SEARCH_PATHS.contains(&name) {
                value.split(':').for_each(|directory| self.judge_searched(impact, name, directory));
            } else if name.is_empty() || !is_trusted || STEERING.iter().any(|pattern| wildcard::matches(pattern, name))
            {
                impact.add_code(CHANGES_WHAT_RUNS);
            }
        }
    }

    fn judge_searched(&self, impact: &mut Impact, variable: &str, directory: &str) {
        let start = |name: &str| {
            [format!("${name}"), format!("${{{name}}}")].iter().find_map(|own| directory.strip_prefix(own))
        };
        let directory = match (start(variable), start("PWD"), start("HOME")) {
            (Some(""), ..) => return,
            (_, Some(rest), _) => format!(".{rest}"),
            (.., Some(rest)) => format!("~{rest}"),
            _ => directory.to_owned(),
        };
        let word = Word { home: true, ..Word::literal(&*directory, 0..0) };
        match Place::of(&self.locate(&word), self.site) {
            _ if directory.contains(['$', '`']) => impact.add_code(CHANGES_WHAT_RUNS),
            Place::Project => impact.add(Effect::Run, None),
            Place::Beyond if holds_programs(&directory) => {}
            _ => impact.add_code(CHANGES_WHAT_RUNS),
        }
    }

    /// The project's own code changes shared data when it migrates or seeds, and a word or a variable points it at
    /// production.
    pub(super) fn judge_target(&self, impact: &mut Impact, run: &Run) {
        let all = || self.script.argv(run).iter().chain(self.script.environment(run));
        let is_named = |word: &Word, names: &[&str]| {
            let could_be =
                names.iter().any(|name| word.text.contains(name) || word.text.contains(&name.to_uppercase()));
            could_be && !word.text.contains('/') && words_of(&word.text).iter().any(|own| names.contains(&&**own))
        };
        if all().any(|word| is_named(word, &["prod", "production"]))
            && self
                .script
                .argv(run)
                .iter()
                .any(|word| is_named(word, &["db", "migrate", "migration", "migrations", "seed", "upgrade"]))
        {
            impact.add(Effect::Publish, Some("changes data in production"));
        }
    }
}
