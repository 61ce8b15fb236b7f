//! Allow rules for commands. They need the program as it is written, and what they cannot prove does not match.

use std::collections::HashMap;
use std::ops::ControlFlow;

use super::index::Index;
use crate::catalogue::WordRole;
use crate::paths::Site;
use crate::rules::{Phrase, Stars, is_assignment};
use crate::shell::{Action, Need, Run, Script, Step};
use crate::wildcard;
use crate::word::Word;

/// Why a step may happen, if it may.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cover<'r> {
    No,
    /// It is `echo` or the like.
    Harmless,
    /// Other steps are judged in its place, or the shell does not start it.
    Exempt,
    Rule(&'r str),
}

#[derive(Debug, Default)]
struct Node {
    children: HashMap<Box<str>, usize>,
    exact: Option<Box<str>>,
    open: Option<Box<str>>,
}

#[derive(Debug, Default)]
pub(crate) struct Narrow {
    /// A trie of the rules with no wildcard. The first node is its root.
    nodes: Vec<Node>,
    /// Rules with a wildcard or an assignment, by their program.
    patterns: Index<(Box<str>, Phrase)>,
    /// Rules that only spell out an assignment, by its name.
    assignments: Index<(Box<str>, Phrase)>,
    /// Whole commands, allowed as that very text.
    texts: HashMap<Box<str>, Box<str>>,
}

impl Narrow {
    pub fn insert(&mut self, rule: &str, phrase: Phrase) {
        if phrase.stars == Stars::None {
            self.insert_words(rule, &phrase);
        }
        let exported =
            phrase.words.split_first().filter(|(first, _)| *first == "export").map_or(&*phrase.words, |(_, rest)| rest);
        if !exported.is_empty() && exported.iter().all(|word| is_assignment(word)) {
            for word in exported {
                let alone = Phrase { words: vec![word.clone()], ..phrase };
                self.assignments.insert(word.split(['=', '+']).next(), (rule.into(), alone));
            }
        } else if phrase.stars != Stars::None || !phrase.split().0.is_empty() {
            let program = phrase.split().1.first().filter(|program| !phrase.is_wild(program)).cloned();
            self.patterns.insert(program.as_deref(), (rule.into(), phrase));
        }
    }

    fn insert_words(&mut self, rule: &str, phrase: &Phrase) {
        self.nodes.resize_with(self.nodes.len().max(1), Node::default);
        let mut at = 0;
        for word in &phrase.words {
            let fresh = self.nodes.len();
            at = *self.nodes[at].children.entry(word.as_str().into()).or_insert(fresh);
            self.nodes.resize_with(fresh.max(at + 1), Node::default);
        }
        let node = &mut self.nodes[at];
        (if phrase.open { &mut node.open } else { &mut node.exact }).get_or_insert_with(|| rule.into());
    }

    pub fn insert_text(&mut self, rule: &str, text: &str) {
        self.texts.entry(text.trim().into()).or_insert_with(|| rule.into());
    }

    /// The rule that spells out this whole command.
    pub fn text(&self, command: &str) -> Option<&str> {
        self.texts.get(command.trim_matches([' ', '\t', '\n'])).map(|rule| &**rule)
    }

    /// The rule `*`.
    pub fn everything(&self) -> Option<&str> {
        self.nodes.first()?.open.as_deref()
    }

    /// The first rule with no wildcard that matches these words and spells out at least `spelled` of them.
    /// `None` stands for a word that is only known at run time.
    pub fn words<'w>(&self, words: impl IntoIterator<Item = Option<&'w str>>, spelled: usize) -> Option<&str> {
        self.each_by_words(words, spelled, &mut ControlFlow::Break).break_value()
    }

    /// Gives `visit` each such rule, the widest first.
    fn each_by_words<'s, 'w, T>(
        &'s self,
        words: impl IntoIterator<Item = Option<&'w str>>,
        spelled: usize,
        visit: &mut impl FnMut(&'s str) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        let Some(mut node) = self.nodes.first() else { return ControlFlow::Continue(()) };
        for (depth, word) in words.into_iter().enumerate() {
            if let Some(rule) = node.open.as_deref().filter(|_| depth >= spelled) {
                visit(rule)?;
            }
            let Some(child) = word.and_then(|word| node.children.get(word)) else { return ControlFlow::Continue(()) };
            node = &self.nodes[*child];
        }
        node.exact.iter().chain(&node.open).try_for_each(|rule| visit(rule))
    }

    /// The rule that matches every command that `phrase` does.
    pub fn covers(&self, phrase: &Phrase) -> Option<&str> {
        self.words(phrase.words.iter().map(|word| Some(word.as_str())).chain(phrase.open.then_some(None)), 0)
    }

    /// Whether a command or an opaque step may happen. Reads and writes are not for these rules to say.
    pub fn cover(&self, script: &Script, index: usize, site: &Site) -> Cover<'_> {
        let step = &script.steps[index];
        match &step.action {
            _ if step.delegated => Cover::Exempt,
            Action::Read { .. } | Action::Write { .. } => Cover::Exempt,
            _ if let Some(rule) = self.everything() => Cover::Rule(rule),
            Action::Opaque(_) => Cover::No,
            Action::Run(run) if run.need == Need::Nothing => Cover::Exempt,
            Action::Run(run) => match self.each_for(script, index, run, site, &mut ControlFlow::Break) {
                ControlFlow::Break(rule) => Cover::Rule(rule),
                ControlFlow::Continue(()) => self.cover_without_a_rule(script, step, run, site),
            },
        }
    }

    /// Adds every rule that matches a step.
    pub fn add_rules_for<'s>(&'s self, script: &Script, index: usize, site: &Site, rules: &mut Vec<&'s str>) {
        if let Action::Run(run) = &script.steps[index].action {
            let mut add = |rule| {
                rules.push(rule);
                ControlFlow::<()>::Continue(())
            };
            _ = self.each_for(script, index, run, site, &mut add);
        }
    }

    /// Gives `visit` each rule that matches a simple command.
    fn each_for<'s, T>(
        &'s self,
        script: &Script,
        index: usize,
        run: &Run,
        site: &Site,
        visit: &mut impl FnMut(&'s str) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        if self.nodes.is_empty() && self.patterns.is_empty() {
            return ControlFlow::Continue(());
        }
        // Code on a program's input is as much a part of the command as one more word would be.
        let is_fed = script.is_fed_code(index);
        let command = Command { script, run, argv: script.argv(run), is_fed };
        if !script.risky_environment(run).all(|word| self.assignment(word).is_some()) {
            return self.each_by_pattern(&command, false, visit);
        }
        let input = is_fed.then_some(None);
        self.each_by_words(command.argv.iter().map(Word::known).chain(input), 1, visit)?;
        // `timeout 30 npm test` as a rule names its command, and `timeout *` does not.
        let whole = script.words(run.wrapped_from..run.words.end);
        if whole.len() > command.argv.len() {
            self.each_by_words(
                whole.iter().map(Word::known).chain(input),
                whole.len() - command.argv.len() + 1,
                visit,
            )?;
        }
        self.each_by_pattern(&command, true, visit)?;
        let Some(argv) = without_inert_options(script, index, run, site) else { return ControlFlow::Continue(()) };
        self.each_by_words(argv.iter().map(Word::known).chain(input), 1, visit)?;
        self.each_by_pattern(&Command { argv: &argv, ..command }, true, visit)
    }

    fn cover_without_a_rule(&self, script: &Script, step: &Step, run: &Run, site: &Site) -> Cover<'_> {
        let mut assigned = Cover::Harmless;
        for word in script.risky_environment(run) {
            let Some(rule) = self.assignment(word) else { return Cover::No };
            assigned = Cover::Rule(rule);
        }
        match (run.need, script.argv(run).last()) {
            (Need::Harmless, None) => assigned,
            (Need::Harmless, Some(_)) => Cover::Harmless,
            (Need::Directory, Some(target)) if stays_in_project(script, step, target, site) => Cover::Harmless,
            (Need::Directory | Need::Rule | Need::Nothing, _) => Cover::No,
        }
    }

    fn assignment(&self, word: &Word) -> Option<&str> {
        let mut candidates = self.assignments.candidates(word.assignment().map(|(name, _)| name));
        candidates.find(|(_, phrase)| spells(phrase, &phrase.words[0], word)).map(|(rule, _)| &**rule)
    }

    /// `excused` says that the command's assignments need no rule.
    fn each_by_pattern<'s, T>(
        &'s self,
        &Command { script, run, argv, is_fed }: &Command,
        excused: bool,
        visit: &mut impl FnMut(&'s str) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        let Some(program) = argv.first().and_then(Word::known) else { return ControlFlow::Continue(()) };
        let mut line = None;
        let matches = |(_, phrase): &&(Box<str>, Phrase)| {
            let (assignments, words) = phrase.split();
            let is_spelled = |word: &Word| assignments.iter().any(|pattern| spells(phrase, pattern, word));
            let is_given = |pattern: &String| script.environment(run).any(|word| spells(phrase, pattern, word));
            let by_word = |(pattern, word): (&String, &Word)| word.known().is_some() && spells(phrase, pattern, word);
            let takes_more = phrase.open
                || (phrase.stars == Stars::Anywhere && words.last().is_some_and(|last| last.ends_with('*')));
            (takes_more || !is_fed)
                && (excused || script.risky_environment(run).all(is_spelled))
                && assignments.iter().all(is_given)
                && words.first().is_some_and(|first| names_program(first, program))
                && if phrase.stars == Stars::Anywhere {
                    line.get_or_insert_with(|| Line::of(argv)).matches(words, phrase.open)
                } else {
                    (argv.len() == words.len() || (phrase.open && argv.len() > words.len()))
                        && words.iter().zip(argv).all(by_word)
                }
        };
        self.patterns.candidates([program]).filter(matches).try_for_each(|(rule, _)| visit(rule))
    }
}

/// A simple command, as a rule is matched against it.
#[derive(Clone, Copy)]
struct Command<'c> {
    script: &'c Script<'c>,
    run: &'c Run,
    argv: &'c [Word<'c>],
    /// It takes its input for code.
    is_fed: bool,
}

/// Whether going to this directory surely stays in the project.
fn stays_in_project(script: &Script, step: &Step, target: &Word, site: &Site) -> bool {
    let mut reached =
        script.directories(step, site).map(|from| site.directory(from, target).filter(|_| target.known().is_some()));
    reached.all(|path| path.is_some_and(|path| site.locate(&path).forms.iter().all(|form| site.in_project(form))))
}

/// A command's words without the options at its start that change nothing, if it has any.
fn without_inert_options<'a>(script: &Script<'a>, index: usize, run: &Run, site: &Site) -> Option<Vec<Word<'a>>> {
    let argv = script.argv(run);
    let reading = argv.get(1).filter(|first| first.head().starts_with('-')).and_then(|_| script.reading(run))?;
    let mut directories = reading.with_role(WordRole::Directory).filter(|value| value.at < reading.inert);
    // A second directory would start from the first.
    let stays =
        directories.next().is_none_or(|value| stays_in_project(script, &script.steps[index], &value.word, site));
    (reading.inert > 0 && stays && directories.next().is_none())
        .then(|| [&argv[..1], &argv[1 + reading.inert..]].concat())
}

/// Whether one word of a rule matches one of a command.
fn spells(phrase: &Phrase, pattern: &str, word: &Word) -> bool {
    match word.known() {
        _ if !phrase.is_wild(pattern) => word.is(pattern),
        Some(text) => wildcard::matches(pattern, text),
        None => pattern.ends_with('*') && wildcard::matches(pattern, word.head()),
    }
}

/// A `*` in a program's name may not lead to another directory, as `ls*` would to `ls/../../tmp/x`.
fn names_program(pattern: &str, program: &str) -> bool {
    let leaves = |text: &str| text.split('/').any(|segment| segment == "..");
    (!program.contains('/') || pattern.contains('/') || pattern.starts_with('*'))
        && (!leaves(program) || leaves(pattern))
}

/// A command's words up to the first text that is only known at run time, with NULs between them.
struct Line {
    text: String,
    whole: bool,
}

impl Line {
    fn of(argv: &[Word]) -> Self {
        let known = argv.iter().take_while(|word| word.known().is_some()).count();
        let heads: Vec<&str> = argv.iter().take(known + 1).map(Word::head).collect();
        Self { text: heads.join("\0"), whole: known == argv.len() }
    }

    fn matches(&self, words: &[String], open: bool) -> bool {
        let pattern = words.join("\0");
        let as_it_is = (self.whole || pattern.ends_with('*')) && wildcard::matches(&pattern, &self.text);
        as_it_is || (open && wildcard::matches(&(pattern + "\0*"), &self.text))
    }
}
