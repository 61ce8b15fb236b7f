//! Finds what in a policy is probably not what its author meant.

use std::collections::HashSet;

use super::reach::runs_any_code;
use crate::call::{Call, Facts};
use crate::catalogue::{Catalogue, WordRole};
use crate::config::{List, Mode, Policy, Shell};
use crate::families::Kind;
use crate::hints::{Lint, LintKind};
use crate::judge::RECORDS_IGNORED;
use crate::matching::{Guards, Hit, Narrow, Wide};
use crate::paths::Site;
use crate::rules::{CommandForm, Form, Phrase, Stars, ToolRule};
use crate::shell::{Action, Script, shell_syntax};
use crate::text::{nearest, quoted};
use crate::tools::{Tool, families};
use crate::word::program_name;

/// What is wrong with a rule: the rest of a sentence that starts with it, and a rule to put in its place.
type Flaw = (LintKind, String, Option<String>);

/// Finds what is probably a mistake. Each rule gets at most one finding.
pub fn lint(policy: &Policy) -> Vec<Lint> {
    lint_knowing(policy, &Catalogue::new(&policy.records, |_, _| {}))
}

/// The same for a project's policy, whose commands are read by the baseline's records.
pub fn lint_under(policy: &Policy, baseline: &Policy) -> Vec<Lint> {
    let mut lints = lint_knowing(policy, &Catalogue::new(&baseline.records, |_, _| {}));
    if !policy.records.is_empty() {
        let (key, message) = ("records".into(), RECORDS_IGNORED.into());
        lints.push(Lint { key, rule: None, kind: LintKind::NoEffect, message, fix: None });
    }
    lints
}

fn lint_knowing(policy: &Policy, catalogue: &Catalogue) -> Vec<Lint> {
    let mut lints = settings(policy);
    let mut add = |key: &str, rule: &String, (kind, problem, fix): Flaw| {
        lints.push(Lint {
            key: key.into(),
            rule: Some(rule.clone()),
            kind,
            message: format!("{} {problem}", quoted(rule)),
            fix,
        });
    };
    let lists: Vec<Compiled> = List::ALL.iter().map(|list| Compiled::new(policy, *list, catalogue)).collect();
    for own in &lists {
        let mut seen = HashSet::new();
        for rule in policy.list(own.list).iter().filter(|rule| !rule.trim().is_empty()) {
            let flaw = match seen.insert(rule.trim()) {
                false => Some((LintKind::Shadowed, "is in this list twice.".into(), None)),
                true => spelling(policy, own.list, rule)
                    .or_else(|| shadow(own, rule, &lists))
                    .or_else(|| breadth(policy, own.list, rule, &lists, catalogue)),
            };
            flaw.into_iter().for_each(|flaw| add(own.list.as_str(), rule, flaw));
        }
    }
    for tool in policy.tools.iter().flatten() {
        let is_pattern = tool
            .contains(['*', '('])
            .then(|| (LintKind::NeverMatches, "is not a tool's name. `tools` takes no patterns.".into(), None));
        is_pattern.or_else(|| misspelled(tool, tool)).into_iter().for_each(|flaw| add("tools", tool, flaw));
    }
    for rule in policy.notes.keys().filter(|rule| !lists.iter().any(|list| list.texts.contains(rule.as_str()))) {
        add(
            "notes",
            rule,
            (LintKind::NoEffect, "is not the text of any rule, so no agent sees its note.".into(), None),
        );
    }
    lints
}

fn settings(policy: &Policy) -> Vec<Lint> {
    let lists_hold = policy.has_list_in_force() && policy.mode != Mode::ReadOnly;
    let findings = [
        (
            lists_hold && policy.shell == Shell::On,
            "shell",
            LintKind::Shell,
            "With `shell` true, rules see only a command's leading words, which reduces both lists to suggestions. Use \"parsed\".",
        ),
        (
            lists_hold && policy.shell == Shell::Off,
            "shell",
            LintKind::Shell,
            "With `shell` false, every command that holds a pipe, a quote or `&&` is denied. Use \"parsed\" to judge each part instead.",
        ),
        (
            !policy.allow.is_empty() && policy.mode != Mode::AllowList,
            "allow",
            LintKind::NoEffect,
            "`allow` has no effect unless the mode is \"allow_list\".",
        ),
    ];
    let found = findings.into_iter().filter(|(holds, ..)| *holds);
    found
        .map(|(_, key, kind, message)| Lint { key: key.into(), rule: None, kind, message: message.into(), fix: None })
        .collect()
}

const fn allows(list: List) -> bool {
    matches!(list, List::Allow | List::PermissionsAllow)
}

const fn holds_tool_rules(list: List) -> bool {
    matches!(list, List::PermissionsAllow | List::PermissionsAsk | List::PermissionsDeny)
}

const fn strictness(list: List) -> u8 {
    match list {
        List::Allow | List::PermissionsAllow => 0,
        List::Ask | List::PermissionsAsk => 1,
        List::Deny | List::PermissionsDeny => 2,
    }
}

/// The rule's words, if it is about one simple command in every shell tool.
fn phrase(list: List, rule: &str) -> Option<Phrase> {
    if !holds_tool_rules(list) {
        return Phrase::of_command_rule(rule);
    }
    ToolRule::parse(rule, !allows(list)).ok().filter(|rule| rule.tool == "Bash")?.forms.into_iter().find_map(|form| {
        match form {
            Form::Command(CommandForm::Simple(phrase)) => Some(phrase),
            _ => None,
        }
    })
}

/// Rules that cannot be read, or cannot match as they are written.
fn spelling(policy: &Policy, list: List, rule: &str) -> Option<Flaw> {
    let as_tool_rule = ToolRule::parse(rule, !allows(list));
    if holds_tool_rules(list) {
        return match as_tool_rule {
            Ok(parsed) => misspelled(parsed.tool, rule),
            Err(why) => Some((LintKind::NotUnderstood, format!("is not understood and has no effect: {why}."), None)),
        };
    }
    let words = Phrase::of_command_rule(rule)?.words;
    let text = words.join(" ");
    if as_tool_rule
        .is_ok_and(|parsed| Kind::of(parsed.tool) != Kind::Unknown && parsed.tool.starts_with(char::is_uppercase))
    {
        Some((LintKind::NeverMatches, format!("is a tool rule. It belongs in `permissions.{list}`."), None))
    } else if let Some(pattern) = path_pattern(&words).filter(|_| !allows(list)) {
        let fix = format!("Read({pattern})");
        let problem = format!(
            "is read as a program's name, so it protects no file. For a path, write {} in `permissions.{list}`.",
            quoted(&fix)
        );
        Some((LintKind::NeverMatches, problem, Some(fix)))
    } else if text.contains(['*', '?']) {
        let stem =
            Some(text.trim_end_matches(['*', ':'])).filter(|stem| !stem.contains(['*', '?']) && !stem.is_empty());
        let problem = format!(
            "is not a glob: `*` counts only as the whole last word. For a pattern, write a `Bash(..)` rule in `permissions.{list}`."
        );
        Some((LintKind::LooksLikeGlob, problem, stem.map(|stem| format!("{stem} *"))))
    } else {
        let never = match policy.shell {
            Shell::Off => shell_syntax(&text),
            Shell::Parsed => text.chars().find(|c| "|&;<>\"'".contains(*c)),
            Shell::On => None,
        };
        never.map(|c| {
            (
                LintKind::NeverMatches,
                format!(
                    "holds shell syntax ({}), but a command rule is the plain words of one command.",
                    c.escape_debug()
                ),
                None,
            )
        })
    }
}

/// The pattern for a `Read(..)` rule, if a command rule is one word that looks like a file's path and not a program's.
fn path_pattern(words: &[String]) -> Option<String> {
    const DATA: [&str; 12] = ["conf", "csv", "db", "env", "ini", "json", "key", "pem", "toml", "txt", "yaml", "yml"];
    let [word] = words else { return None };
    let is_hidden = |segment: &str| segment.starts_with('.') && !matches!(segment, "." | "..");
    let is_path = (word.split('/').any(is_hidden) && !word.contains("bin/"))
        || word.starts_with("/etc/")
        || word.starts_with("*.")
        || word.ends_with('/')
        || word.contains("/*")
        || word.rsplit_once('.').is_some_and(|(_, extension)| DATA.contains(&extension));
    let (start, end) = (if word.starts_with('/') { "/" } else { "" }, if word.ends_with('/') { "**" } else { "" });
    is_path.then(|| format!("{start}{word}{end}"))
}

fn misspelled(tool: &str, rule: &str) -> Option<Flaw> {
    // Some agents call their tools `bash` and `read`, but a rule is meant for every agent.
    if let Some(family) = Tool::named(tool)
        .names()
        .find(|name| tool.starts_with(char::is_lowercase) && *name != tool && name.eq_ignore_ascii_case(tool))
        .filter(|_| !Tool::named(tool).stands_for_its_family())
    {
        let problem = format!("misses the agents that call this tool `{family}`. Did you mean `{family}`?");
        return Some((LintKind::NeverMatches, problem, Some(rule.replacen(tool, family, 1))));
    }
    let known = || families().flat_map(|family| family.names.iter().chain(family.aliases)).copied();
    // Real tools that Sayso knows nothing of have names that are near to others, as `Task` and `Bash` are.
    let near = nearest(tool, known()).filter(|near| {
        Kind::of(tool) == Kind::Unknown
            && !tool.contains('*')
            && known().all(|name| name != tool)
            && near.get(..1).zip(tool.get(..1)).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
    })?;
    Some((
        LintKind::NeverMatches,
        format!("names no tool that Sayso knows. Did you mean `{near}`?"),
        Some(rule.replacen(tool, near, 1)),
    ))
}

/// Rules that match more or less than they seem to.
fn breadth(policy: &Policy, list: List, rule: &str, lists: &[Compiled], catalogue: &Catalogue) -> Option<Flaw> {
    let any_code = || {
        Some((LintKind::RunsAnyCode, "allows a program that can run any code, so other rules will not hold it back. Name the subcommand or script.".into(), None))
    };
    let mut phrase = phrase(list, rule)?;
    if phrase.stars != Stars::None && phrase.words.last().is_some_and(|last| last.ends_with('*')) {
        phrase.words.iter_mut().for_each(|word| word.truncate(word.trim_end_matches('*').len()));
        phrase.open = true;
    }
    let Some((program, arguments)) = phrase.split().1.split_first() else {
        return any_code().filter(|_| allows(list) && phrase.is_everything());
    };
    let program = program_name(program);
    let record = catalogue.program(&program);
    if allows(list) && phrase.open {
        let sees_inside = holds_tool_rules(list) || policy.shell == Shell::Parsed;
        // A rule against editing in place also asks about a script that writes or runs.
        let has_a_script = record.is_some_and(|record| record.form.first == Some(WordRole::Sed));
        let is_held = has_a_script
            && lists.iter().any(|other| !allows(other.list) && other.catches(&format!("{program} -i")).is_some());
        return any_code().filter(|_| {
            !is_held && (program.is_empty() || runs_any_code(&program, arguments, sees_inside, catalogue))
        });
    }
    let ends_in_a_path = arguments.last().is_some_and(|last| last.contains(['/', '~', ':']));
    let is_short = if allows(list) {
        arguments.is_empty() && record.is_some_and(|record| !record.form.commands.is_empty())
    } else {
        !ends_in_a_path && !rule.contains(':')
    };
    let fix = if holds_tool_rules(list) {
        format!("{} *)", rule.trim().strip_suffix(')')?)
    } else {
        format!("{} *", rule.trim())
    };
    let problem =
        format!("is exact, so it does not match the same command with more words. Did you mean {}?", quoted(&fix));
    (is_short && !phrase.open && phrase.stars == Stars::None).then_some((LintKind::Exact, problem, Some(fix)))
}

/// One list, compiled to tell which other rules it covers.
struct Compiled<'p> {
    list: List,
    texts: HashSet<&'p str>,
    prefixes: Narrow,
    commands: Wide,
    tools: Guards,
}

impl<'p> Compiled<'p> {
    fn new(policy: &'p Policy, list: List, catalogue: &Catalogue) -> Self {
        let rules = policy.list(list);
        let tools = Guards::new(if holds_tool_rules(list) { rules } else { &[] }, |_, _| {});
        let texts = rules.iter().map(|rule| rule.trim()).collect();
        let mut compiled = Self { list, texts, prefixes: Narrow::default(), commands: Wide::default(), tools };
        for (rule, phrase) in rules.iter().filter_map(|rule| Some((rule, phrase(list, rule)?))) {
            if phrase.open {
                compiled.prefixes.insert(rule, phrase.clone());
            }
            compiled.commands.insert(rule, CommandForm::Simple(phrase), catalogue);
        }
        compiled
    }

    /// The rule that catches a command made of these words.
    fn catches(&self, command: &str) -> Option<&str> {
        let (call, facts) = (Call::default(), Facts::default());
        let site = Site::new(&call, &facts, &[]);
        let script = Script::read_words(command, &site).ok()?;
        match script.steps.first().map(|step| &step.action) {
            Some(Action::Run(run)) if let Hit::Yes(rule) = self.commands.find(&script, run, &site, false) => Some(rule),
            _ => None,
        }
    }
}

fn shadow(own: &Compiled, rule: &str, lists: &[Compiled]) -> Option<Flaw> {
    let phrase = phrase(own.list, rule).filter(|phrase| phrase.stars == Stars::None);
    let tool = if holds_tool_rules(own.list) { ToolRule::parse(rule, true).ok()?.tool } else { "Bash" };
    let by_tool =
        |other: &'_ Compiled| other.tools.name(Tool::named(tool)).filter(|_| !tool.contains('*')).map(str::to_owned);
    let stricter = lists.iter().filter(|other| strictness(other.list) > strictness(own.list)).find_map(|other| {
        let by_text = (holds_tool_rules(other.list) == holds_tool_rules(own.list) && other.texts.contains(rule.trim()))
            .then(|| rule.to_owned());
        let by_words = || {
            let phrase = phrase.as_ref()?;
            let command = phrase.words.join(" ");
            other
                .catches(&command)
                .filter(|_| !phrase.open || other.catches(&format!("{command} …")).is_some())
                .map(str::to_owned)
        };
        let winner = by_text.or_else(by_words).or_else(|| by_tool(other))?;
        Some(format!(
            "never decides: {} in `{}` matches all that it does, and is stricter.",
            quoted(&winner),
            other.list
        ))
    });
    let wider = || {
        let by_prefix = phrase.as_ref().and_then(|phrase| own.prefixes.covers(phrase)).map(str::to_owned);
        let wider = by_prefix.filter(|wider| wider != rule).or_else(|| by_tool(own)).filter(|wider| wider != rule)?;
        Some(format!("adds nothing: {} matches all that it does.", quoted(&wider)))
    };
    stricter.or_else(wider).map(|problem| (LintKind::Shadowed, problem, None))
}
