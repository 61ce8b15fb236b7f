//! Deny and ask rules for commands. They match any spelling of a command, and report when a match is only possible.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::HashMap;

use super::Hit;
use super::chain::Chains;
use super::index::Index;
use super::options::Requirements;
use super::syntax::OptionSyntax;
use crate::catalogue::Catalogue;
use crate::paths::{Site, beneath};
use crate::rules::{CommandForm, Phrase, Stars};
use crate::shell::{Run, Script};
use crate::wildcard;
use crate::word::{Shape, Word, program_name};

#[derive(Debug, Default)]
pub(crate) struct Wide {
    by_program: HashMap<Box<str>, Index<Rule>>,
    /// Rules whose program is a pattern, or that only name an assignment.
    others: Vec<Rule>,
    everything: Option<Box<str>>,
    pub chains: Chains,
}

#[derive(Debug)]
struct Rule {
    text: Box<str>,
    phrase: Phrase,
    syntax: OptionSyntax,
    /// For a rule that ends in `*`: what must be among the arguments.
    requirements: Option<Requirements>,
    /// For a rule with wildcards: its arguments, or all of it if its program is one, as one pattern.
    pattern: Option<String>,
}

impl Wide {
    pub fn insert(&mut self, text: &str, form: CommandForm, catalogue: &Catalogue) {
        let phrase = match form {
            CommandForm::Compound(tokens) => return self.chains.insert(text, &tokens),
            CommandForm::Simple(phrase) if phrase.is_everything() => {
                self.everything.get_or_insert_with(|| text.into());
                return;
            }
            CommandForm::Simple(phrase) => phrase,
        };
        let words = phrase.split().1;
        let mut rule = Rule {
            text: text.into(),
            phrase: phrase.clone(),
            syntax: OptionSyntax::default(),
            requirements: None,
            pattern: None,
        };
        let Some((program, arguments)) = words.split_first().filter(|(program, _)| !phrase.is_wild(program)) else {
            rule.pattern = (!words.is_empty()).then(|| words.join(" "));
            return self.others.push(rule);
        };
        let program = program_name(program);
        rule.syntax = OptionSyntax::of(&program, catalogue);
        rule.pattern = (phrase.stars != Stars::None).then(|| arguments.join(" "));
        if phrase.open || arguments.last().is_some_and(|last| phrase.is_wild(last) && last.ends_with('*')) {
            rule.requirements = Some(Requirements::new(arguments, &phrase, rule.syntax.clone()));
        }
        // A word after an option may be joined to it in the command, and a path may start with the home's other name.
        let subcommands =
            arguments.iter().take_while(|word| !word.starts_with(['-', '+', '~', '/']) && !word.contains(['*', '=']));
        self.by_program.entry(program.into()).or_default().insert(subcommands.last().map(String::as_str), rule);
    }

    /// The rule `*`.
    pub fn everything(&self) -> Option<&str> {
        self.everything.as_deref()
    }

    /// `by_effects` says that the policy has that key. Without it, only a word that stands for one literal is followed.
    pub fn find(&self, script: &Script, run: &Run, site: &Site, by_effects: bool) -> Hit<'_> {
        let argv = script.argv(run);
        let program = argv.first().and_then(Word::program);
        let mut hit = self.everything().map_or(Hit::No, Hit::Yes);
        let applies = |rule: &&Rule| {
            rule.phrase
                .split()
                .0
                .iter()
                .all(|pattern| script.environment(run).any(|word| rule.word(pattern, word, true)))
        };
        if let Some(rules) = program.as_ref().and_then(|program| self.by_program.get(&**program)) {
            for arguments in
                [Some(argv[1..].into()), respelled(&argv[1..], site, true), respelled(&argv[1..], site, false)]
                    .iter()
                    .flatten()
            {
                let arguments: &Cow<[Word]> = arguments;
                let candidates = rules.candidates(arguments.iter().map(|word| &*word.text));
                if let Some(rule) = candidates.filter(applies).find(|rule| rule.matches(arguments, false)) {
                    return Hit::Yes(&rule.text);
                }
            }
            if rules.all()[0].syntax.has_a_script() || argv[1..].iter().any(|word| word.known().is_none()) {
                // A word with known values is in doubt only if one of those values matches the rule.
                let followed = LazyCell::new(|| {
                    let is_literal = |word: &Word| word.known().is_some_and(|text| !text.starts_with('.'));
                    let is_sure = |at: usize| {
                        by_effects
                            || script.word(at).known().is_some()
                            || matches!(script.values(at), [only] if is_literal(only))
                    };
                    let arguments = run.words.start + 1..run.words.end;
                    script.followed(arguments.clone()).filter(|_| arguments.into_iter().all(is_sure))
                });
                let could_match = |rule: &Rule, arguments: &[Word]| {
                    let spellings =
                        [Some(arguments.into()), respelled(arguments, site, true), respelled(arguments, site, false)];
                    spellings
                        .iter()
                        .flatten()
                        .any(|words: &Cow<[Word]>| rule.matches(words, false) || rule.matches(words, true))
                };
                let possible = rules.all().iter().filter(applies).find(|rule| {
                    rule.matches(&argv[1..], true)
                        && followed.as_ref().is_none_or(|lists| lists.iter().any(|list| could_match(rule, list)))
                });
                hit = hit.or(possible.map_or(Hit::No, |rule| Hit::Maybe(&rule.text)));
            }
        }
        if let Some(program) = program.filter(|_| !self.others.is_empty()) {
            let lines = LazyCell::new(|| {
                let named = [&[Word::literal(&*program, 0..0)], &argv[1..]].concat();
                [Line::of(argv), Line::of(&named), Line::of(&without_options(&named, site.catalogue))]
            });
            let may_start = |rule: &&Rule| rule.may_start_with(argv[0].head()) || rule.may_start_with(&program);
            for rule in self.others.iter().filter(may_start).filter(applies) {
                let matches = |loosely| {
                    rule.pattern
                        .as_ref()
                        .is_none_or(|pattern| lines.iter().any(|line| line.matches(pattern, rule.phrase.open, loosely)))
                };
                if matches(false) {
                    return Hit::Yes(&rule.text);
                } else if hit == Hit::No && matches(true) {
                    hit = Hit::Maybe(&rule.text);
                }
            }
        } else if let Some(rule) = self.others.iter().filter(applies).find(|rule| rule.pattern.is_none()) {
            return Hit::Yes(&rule.text);
        }
        hit
    }
}

impl Rule {
    /// With `loosely`, whether it could match once the run-time words are known.
    fn matches(&self, arguments: &[Word], loosely: bool) -> bool {
        if let Some(requirements) = &self.requirements {
            if requirements.met_by(arguments, loosely) {
                return true;
            } else if loosely || self.pattern.is_none() {
                return !loosely && self.is_prefix_of(arguments);
            }
        }
        let [short, long] = [false, true].map(|greedy| &arguments[subcommand_at(&self.syntax, arguments, greedy)..]);
        [arguments, short, long].into_iter().any(|arguments| match &self.pattern {
            Some(pattern) => Line::of(arguments).matches(pattern, self.phrase.open, loosely),
            None => self.is_exactly(arguments, loosely),
        })
    }

    /// Whether its pattern could match a command whose text starts so.
    fn may_start_with(&self, start: &str) -> bool {
        let fixed = self.pattern.as_deref().unwrap_or_default().bytes().take_while(|byte| *byte != b'*');
        fixed.zip(start.bytes()).all(|(own, other)| own == other)
    }

    fn is_prefix_of(&self, arguments: &[Word]) -> bool {
        arguments.get(..self.phrase.split().1.len() - 1).is_some_and(|start| self.is_exactly(start, false))
    }

    fn is_exactly(&self, arguments: &[Word], loosely: bool) -> bool {
        let wanted = &self.phrase.split().1[1..];
        let same = |(pattern, word): (&String, &Word)| self.word(pattern, word, loosely);
        let is_single = |word: &&Word| word.shape <= Shape::One;
        if !loosely || arguments.iter().all(|word| is_single(&word)) {
            return wanted.len() == arguments.len() && wanted.iter().zip(arguments).all(same);
        }
        // The words that may be several make up the difference between the two ends.
        let (before, after) =
            (arguments.iter().take_while(is_single).count(), arguments.iter().rev().take_while(is_single).count());
        arguments.iter().filter(|word| word.shape != Shape::Split).count() <= wanted.len()
            && wanted.iter().zip(arguments).take(before + 1).all(same)
            && wanted.iter().rev().zip(arguments.iter().rev()).take(after + 1).all(same)
    }

    fn word(&self, pattern: &str, word: &Word, loosely: bool) -> bool {
        word_matches(pattern, self.phrase.is_wild(pattern), word, loosely)
    }
}

/// A run-time word surely matches a rule that writes it the same way, as `rm -rf $HOME` does.
pub(super) fn word_matches(pattern: &str, is_wild: bool, word: &Word, loosely: bool) -> bool {
    if !is_wild {
        return word.text == pattern || (loosely && word.could_be(pattern));
    }
    let could = || word.shape == Shape::Split || wildcard::could_match(pattern, word.head(), word.tail());
    wildcard::matches(pattern, &word.text) || (loosely && word.known().is_none() && could())
}

/// Where the subcommand is, past options such as git's `-C dir`. With `greedy`, an unknown option takes a value.
fn subcommand_at(syntax: &OptionSyntax, arguments: &[Word], greedy: bool) -> usize {
    let mut at = 0;
    while let Some(word) =
        arguments.get(at).filter(|word| syntax.has_subcommands() && word.head().starts_with(['-', '+']))
    {
        at += 1 + usize::from(syntax.takes_value(&word.text).unwrap_or(greedy));
    }
    at.min(arguments.len())
}

/// A command without the options before its subcommand.
fn without_options<'w>(argv: &[Word<'w>], catalogue: &Catalogue) -> Vec<Word<'w>> {
    let skipped = subcommand_at(&OptionSyntax::of(&argv[0].text, catalogue), &argv[1..], false);
    [&argv[..1], &argv[1 + skipped..]].concat()
}

/// The arguments with the home written out, or else as `~`, if any of them names it.
fn respelled<'s, 'w>(arguments: &'s [Word<'w>], site: &Site, written_out: bool) -> Option<Cow<'s, [Word<'w>]>> {
    let home = site.home().filter(|_| written_out).unwrap_or("~");
    let respell = |word: &Word| {
        let by_variable =
            ["$HOME", "${HOME}"].iter().filter(|_| word.known().is_none()).find_map(|name| beneath(name, &word.text));
        let by_path =
            site.home().filter(|home| home.len() > 1 && !written_out).and_then(|home| beneath(home, &word.text));
        let by_tilde = (word.home && written_out).then(|| &word.text[1..]);
        by_variable.or(by_path).or(by_tilde).map(|rest| Word::literal(format!("{home}{rest}"), 0..0))
    };
    let any = arguments.iter().any(|word| respell(word).is_some());
    any.then(|| arguments.iter().map(|word| respell(word).unwrap_or_else(|| word.clone())).collect())
}

/// Words with spaces between them.
struct Line {
    text: String,
    /// How much of its start and its end is fixed, if not all.
    fixed: Option<(usize, usize)>,
    only_globs: bool,
}

impl Line {
    fn of(words: &[Word]) -> Self {
        let mut line = Self { text: String::new(), fixed: None, only_globs: true };
        for (position, word) in words.iter().enumerate() {
            line.text.extend((position > 0).then_some(' '));
            if word.known().is_none() {
                let start = line.fixed.map_or(line.text.len() + word.unknown.start, |(start, _)| start);
                line.fixed = Some((start, line.text.len() + word.unknown.end));
                line.only_globs &= word.shape == Shape::Glob;
            }
            line.text.push_str(&word.text);
        }
        line
    }

    fn matches(&self, pattern: &str, open: bool, loosely: bool) -> bool {
        let holds = |pattern: &str| match self.fixed {
            // `*secret*` is about what a command says, and not about which files are there.
            Some(_) if loosely && self.only_globs && pattern.starts_with('*') => false,
            Some((start, end)) if loosely => wildcard::could_match(pattern, &self.text[..start], &self.text[end..]),
            Some(_) | None => wildcard::matches(pattern, &self.text),
        };
        holds(pattern) || (open && holds(&format!("{pattern} *")))
    }
}
