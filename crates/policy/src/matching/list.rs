//! One list of tool rules, compiled.

use std::cell::LazyCell;

use serde_json::Value;

use super::Hit;
use super::index::Index;
use super::narrow::{Cover, Narrow};
use super::paths::{Access, PathRules};
use super::wide::Wide;
use crate::catalogue::{Catalogue, WordRole};
use crate::families::{Kind, ToolRole, current_name};
use crate::paths::{Location, Site};
use crate::rules::{CommandForm, Form, PathPattern, Phrase, Stars, ToolRule, domain, subject_fields};
use crate::shell::{Action, Doubt, Run, Script, Step, blank_separated};
use crate::subject::Subject;
use crate::tools::Tool;
use crate::wildcard;

/// An allow list.
pub(crate) type Grants = RuleList<Narrow>;
/// A deny or ask list.
pub(crate) type Guards = RuleList<Wide>;

/// What an allow list makes of one step of a command.
pub(crate) enum Claim<'r> {
    /// The step writes a file on this machine, which is judged as a call of that tool.
    Write(Tool<'static>, Location),
    Command(Cover<'r>),
}

#[derive(Debug, Default)]
pub(crate) struct RuleList<C> {
    /// Each rule as written, and its pattern.
    names: Index<(Box<str>, Box<str>)>,
    /// The rules about commands, by the tool that they name.
    commands: Vec<(Box<str>, C)>,
    paths: PathRules,
    domains: Index<(Box<str>, String)>,
    /// Rules about a subject or a field, by their tool.
    inputs: Index<(Box<str>, Box<str>, Form)>,
}

impl<C: Default> RuleList<C> {
    /// `report` is called with each rule that cannot be parsed, and the cause.
    fn compile<'r>(
        rules: &'r [String],
        parse: impl Fn(&'r str) -> Result<ToolRule<'r>, &'static str>,
        wide: bool,
        mut report: impl FnMut(&str, &'static str),
        add_command: impl Fn(&mut C, &str, &str, CommandForm),
    ) -> Self {
        let mut list = Self::default();
        for text in rules.iter().filter(|text| !text.trim().is_empty()) {
            let Ok(ToolRule { tool, inside, forms }) = parse(text).map_err(|why| report(text, why)) else {
                continue;
            };
            let tool = current_name(tool);
            for form in forms {
                match form {
                    Form::Name => list
                        .names
                        .insert(Some(tool).filter(|tool| !tool.contains('*')), (text.as_str().into(), tool.into())),
                    Form::Command(command) => {
                        let position =
                            list.commands.iter().position(|(name, _)| **name == *tool).unwrap_or_else(|| {
                                list.commands.push((tool.into(), C::default()));
                                list.commands.len() - 1
                            });
                        add_command(&mut list.commands[position].1, text, &inside, command);
                    }
                    Form::Path(pattern) => list.paths.insert(text, tool, pattern, wide),
                    Form::Domain(host) => list
                        .domains
                        .insert(Some(&*host).filter(|host| !host.contains('*')), (text.as_str().into(), host.clone())),
                    Form::Subject(_) | Form::Field { .. } => {
                        list.inputs.insert(Some(tool), (text.as_str().into(), tool.into(), form))
                    }
                }
            }
        }
        list
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
            && self.commands.is_empty()
            && self.paths.is_empty()
            && self.domains.is_empty()
            && self.inputs.is_empty()
    }

    /// The rule about every call of a tool.
    pub fn name(&self, tool: Tool) -> Option<&str> {
        let matches = |pattern: &str| tool.names().any(|name| wildcard::matches(pattern, name));
        self.names.candidates(tool.names()).find(|(_, pattern)| matches(pattern)).map(|(rule, _)| &**rule)
    }

    /// The rule about this call's tool, agent, skill or fields.
    fn call(&self, subject: &Subject) -> Option<&str> {
        let (tool, call) = (subject.tool, subject.call);
        let holds = |form: &Form| match form {
            Form::Subject(pattern) => subject.name().is_some_and(|name| names(pattern, &name)),
            Form::Field { name, value } => match call.input.get(name) {
                Some(Value::String(text)) => wildcard::matches(value, text),
                Some(other) => wildcard::matches(value, &other.to_string()),
                None => false,
            },
            Form::Name | Form::Command(_) | Form::Path(_) | Form::Domain(_) => false,
        };
        let by_input =
            || self.inputs.candidates(tool.names()).find(|(_, name, form)| tool.answers_to(name) && holds(form));
        self.name(tool).or_else(|| by_input().map(|(rule, ..)| &**rule))
    }

    fn commands<'s>(&'s self, tool: Tool) -> impl Iterator<Item = &'s C> {
        self.commands.iter().filter(move |(name, _)| tool.answers_to(name)).map(|(_, commands)| commands)
    }

    fn domain(&self, host: &str) -> Option<&str> {
        self.domains.candidates([host]).find(|(_, pattern)| domain::matches(pattern, host)).map(|(rule, _)| &**rule)
    }
}

/// Whether a pattern matches an agent's or a skill's name, with or without the arguments after it.
fn names(pattern: &str, subject: &str) -> bool {
    let (pattern, subject) = (pattern.trim_start_matches('/'), subject.trim().trim_start_matches('/'));
    let name = subject.split_whitespace().next().unwrap_or("");
    let stem = pattern.strip_suffix(":*").or(pattern.strip_suffix(" *"));
    [subject, name].iter().any(|text| wildcard::matches(pattern, text))
        || stem.is_some_and(|stem| wildcard::matches(stem, name))
}

impl Subject<'_> {
    /// The agent or skill that the call is about.
    pub(crate) fn name(&self) -> Option<String> {
        let given = subject_fields(self.tool.name).iter().find_map(|field| self.call.text(field));
        let name = given.or(self.tool.has_role(ToolRole::StartsSubagent).then_some("general-purpose"))?;
        Some(self.call.text("args").map_or_else(|| name.to_owned(), |arguments| format!("{name} {arguments}")))
    }
}

impl Grants {
    pub fn new(rules: &[String], report: impl FnMut(&str, &'static str)) -> Self {
        Self::compile(rules, |rule| ToolRule::parse(rule, false), false, report, Self::add_command)
    }

    pub fn of_command_rules(rules: &[String]) -> Self {
        Self::compile(rules, ToolRule::of_command_rule, false, |_, _| {}, Self::add_command)
    }

    fn add_command(narrow: &mut Narrow, rule: &str, inside: &str, form: CommandForm) {
        if !matches!(&form, CommandForm::Simple(phrase) if phrase.open || phrase.stars == Stars::Anywhere && inside.ends_with('*'))
        {
            narrow.insert_text(rule, inside);
        }
        if let CommandForm::Simple(phrase) = form {
            narrow.insert(rule, phrase);
        }
    }

    /// The rule that matches a command's blank-separated words, whatever shell syntax is among them.
    pub fn leading_words(&self, tool: Tool, command: &str) -> Option<&str> {
        self.commands(tool).find_map(|narrow| narrow.words(blank_separated(command).map(Some), 0))
    }

    /// The rule that matches every command that a command rule does.
    pub fn covers(&self, rule: &str) -> Option<&str> {
        let phrase = Phrase::of_command_rule(rule)?;
        self.commands.iter().find_map(|(_, narrow)| narrow.covers(&phrase))
    }

    /// The rule that allows a call, apart from its files and its command's steps.
    pub fn whole(&self, subject: &Subject) -> Option<&str> {
        let by_host = || {
            subject.call.hosts().iter().map(|host| self.domain(host.as_deref()?)).reduce(|all, rule| rule.and(all))?
        };
        self.call(subject).or_else(by_host)
    }

    /// The rule that allows a destination, such as the `Database` with some host.
    pub fn destination(&self, kind: &str, name: &str) -> Option<&str> {
        let matches = |form: &Form| matches!(form, Form::Subject(pattern) if domain::matches(pattern, name));
        self.inputs
            .candidates([kind])
            .find(|(_, tool, form)| **tool == *kind && matches(form))
            .map(|(rule, ..)| &**rule)
    }

    /// The rule that spells out a whole command.
    pub fn text(&self, subject: &Subject) -> Option<&str> {
        self.commands(subject.tool).find_map(|narrow| narrow.text(subject.command?))
    }

    pub fn lists_commands(&self, tool: Tool) -> bool {
        self.commands(tool).next().is_some()
    }

    pub fn file(&self, tool: Tool, location: &Location, site: &Site) -> Option<&str> {
        self.name(tool).or_else(|| self.path(tool, location, site))
    }

    /// The rule that allows a file by its path.
    pub fn path(&self, tool: Tool, location: &Location, site: &Site) -> Option<&str> {
        self.paths.allow(tool, location, site, |_| true)
    }

    /// The same among the rules that `count`.
    pub fn path_among(
        &self,
        tool: Tool,
        location: &Location,
        site: &Site,
        count: impl Fn(&str) -> bool,
    ) -> Option<&str> {
        self.paths.allow(tool, location, site, count)
    }

    /// Every rule about commands that matches a step.
    pub fn rules_for(&self, subject: &Subject, script: &Script, step: usize) -> Vec<&str> {
        let mut rules = Vec::new();
        self.commands(subject.tool).for_each(|narrow| narrow.add_rules_for(script, step, subject.site, &mut rules));
        rules
    }

    /// What one step of a command needs in order to be allowed.
    pub fn step(&self, subject: &Subject, script: &Script, index: usize) -> Claim<'_> {
        let step = &script.steps[index];
        if let (Action::Write { target, tool }, true) = (&step.action, step.is_here() && step.citation.is_none()) {
            return Claim::Write(Tool::named(tool), subject.locate(script, step, *target));
        }
        static NONE: std::sync::LazyLock<Narrow> = std::sync::LazyLock::new(Narrow::default);
        let covers = self.commands(subject.tool).map(|narrow| narrow.cover(script, index, subject.site));
        Claim::Command(covers.max().unwrap_or_else(|| NONE.cover(script, index, subject.site)))
    }
}

impl Guards {
    pub fn new(rules: &[String], report: impl FnMut(&str, &'static str)) -> Self {
        Self::knowing(rules, Catalogue::BUILT_IN, report)
    }

    /// The same, where these records tell how a program spells its options.
    pub fn knowing(rules: &[String], catalogue: &Catalogue, report: impl FnMut(&str, &'static str)) -> Self {
        Self::compile(
            rules,
            |rule| ToolRule::parse(rule, true),
            true,
            report,
            |wide, rule, _, form| wide.insert(rule, form, catalogue),
        )
    }

    pub fn of_command_rules(rules: &[String], catalogue: &Catalogue) -> Self {
        Self::compile(
            rules,
            ToolRule::of_command_rule,
            true,
            |_, _| {},
            |wide, rule, _, form| wide.insert(rule, form, catalogue),
        )
    }

    /// The rule that matches a call, apart from its files and its command's steps.
    pub fn whole(&self, subject: &Subject) -> Hit<'_> {
        let by_chain = || {
            let (script, command) = subject.script.zip(subject.command)?;
            self.commands(subject.tool).find_map(|wide| wide.everything().or_else(|| wide.chains.find(script, command)))
        };
        let hosts = if self.domains.is_empty() { Vec::new() } else { subject.call.hosts() };
        let by_host = hosts.iter().map(|host| {
            host.as_ref().map_or_else(|| Hit::Maybe(&self.domains.all()[0].0), |host| self.domain(host).into())
        });
        // An edit whose file cannot be found in its input could be of any.
        let is_blind = subject.tool.kind == Kind::Edit && subject.files.is_empty();
        let by_path = is_blind
            .then(|| self.paths.any_about(Access { tool: subject.tool, denies: false, is_path: true }))
            .flatten();
        let reads = || Access { tool: Tool::READ_FILE, denies: false, is_path: true };
        let by_field = subject.paths_in_fields.iter().map(|location| self.paths.find(reads(), location, subject.site));
        by_host
            .chain(by_path.map(Hit::Maybe))
            .chain(by_field)
            .fold(self.call(subject).or_else(by_chain).into(), Hit::or)
    }

    pub fn file(&self, access: Access, location: &Location, site: &Site) -> Hit<'_> {
        Hit::from(self.name(access.tool)).or(self.paths.find(access, location, site))
    }

    pub fn path_patterns(&self) -> impl Iterator<Item = &PathPattern> {
        self.paths.patterns()
    }

    /// `denies` says that this is the deny list.
    pub fn step(&self, subject: &Subject, script: &Script, index: usize, denies: bool) -> Hit<'_> {
        let (site, step) = (subject.site, &script.steps[index]);
        match &step.action {
            Action::Write { target, tool } => {
                let access = Access { tool: Tool::named(tool), denies, is_path: true };
                let written = self.file(access, &subject.locate(script, step, *target), site);
                script.values(*target).iter().fold(written, |hit, word| {
                    let location = site.locate_word(word, &word.text, script.directories(step, site));
                    let could = self.paths.any_about(access).filter(|_| location.uncertain);
                    // A variable's tracked value is likely but not certain, so a match on it only asks.
                    let followed = if word.is_expanded() { Hit::No } else { self.paths.find(access, &location, site) };
                    hit.or(followed.doubted()).or(could.map_or(Hit::No, Hit::Maybe))
                })
            }
            Action::Run(run) => {
                let by_words = self.run(subject, script, run);
                by_words.or(self.mentioned(subject, script, step, denies)).or(self.changed(subject, index, denies))
            }
            Action::Read { .. } => self.mentioned(subject, script, step, denies),
            Action::Opaque(_) => Hit::No,
        }
    }

    /// The rule about commands that matches a simple command.
    pub fn run(&self, subject: &Subject, script: &Script, run: &Run) -> Hit<'_> {
        let hits =
            self.commands(subject.tool).map(|wide| wide.find(script, run, subject.site, subject.is_judged_by_effects));
        hits.fold(Hit::No, Hit::or)
    }

    /// The `Read(..)` rule that matches a path in a step's words.
    fn mentioned(&self, subject: &Subject, script: &Script, step: &Step, denies: bool) -> Hit<'_> {
        let mut hit = Hit::No;
        if self.paths.is_empty() {
            return hit;
        }
        let (site, tool) = (subject.site, Tool::READ_FILE);
        let unread = LazyCell::new(|| subject.unread_words(script, step));
        subject.each_mention(script, step, |word, text, is_path| {
            let location = site.locate_word(word, text, script.directories(step, site));
            let found = self.paths.find(Access { tool, denies, is_path }, &location, site);
            let role = (found != Hit::No).then(|| unread.iter().find(|(own, _)| std::ptr::eq(*own, word))).flatten();
            hit = hit.or(match role {
                // Listing a directory reads it, though it reads none of its files.
                Some((_, WordRole::List)) => self.paths.find_listed(&location, site),
                Some(_) => Hit::No,
                None => found,
            });
        });
        hit
    }

    /// The `Edit(..)` rule that matches a file that a program changes. Without `effects`, a rule or a mode allows
    /// the program, and not its edits, so these rules are only about redirections.
    fn changed(&self, subject: &Subject, step: usize, denies: bool) -> Hit<'_> {
        if self.paths.is_empty() || !subject.is_judged_by_effects {
            return Hit::No;
        }
        let access = Access { tool: Tool::WRITE_FILE, denies, is_path: true };
        let changed = subject.impacts()[step].locations();
        changed.fold(Hit::No, |hit, location| hit.or(self.paths.find(access, location, subject.site)))
    }

    /// Whether one of the rules could apply to a piece of a command that cannot be read.
    pub fn minds(&self, tool: Tool, doubt: Doubt) -> bool {
        let hides_paths = !matches!(doubt, Doubt::Program | Doubt::Option | Doubt::Argument);
        let minds_writes = !self.paths.is_empty() || self.name(Tool::WRITE_FILE).is_some();
        doubt != Doubt::Splitting && (self.commands(tool).next().is_some() || (hides_paths && minds_writes))
    }
}
