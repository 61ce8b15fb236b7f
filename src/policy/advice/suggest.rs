//! Rules that would answer an ask, and calls like it.

use serde::{Deserialize, Serialize};

use crate::policy::call::{Call, Facts};
use crate::policy::named::named_enum;
use crate::policy::paths::{Location, Site, beneath, is_real};
use crate::policy::programs::{Role, listed, safe_prefix, wrapper};
use crate::policy::rules::{Grants, Permit};
use crate::policy::shell::{Action, Run, Script, Word};
use crate::policy::standing::{Standings, asked};
use crate::policy::subject::Subject;
use crate::policy::tools::{Kind, Tool};
use crate::policy::verdict::Verdict;

/// Nobody reads more rules than this on a card, or a longer one.
const MAX_SUGGESTED: usize = 12;
const MAX_LENGTH: usize = 1000;

/// The narrowest useful tool rules that together would answer this ask, or none if no rules could.
///
/// A rule ends in `*` only where the words before it settle what the command does. For a program that runs any code,
/// destroys or publishes, and for one that Sayso does not know, it is the exact command.
pub fn suggest_rules(call: &Call, facts: &Facts, verdict: &Verdict) -> Vec<String> {
    if !verdict.routine {
        return Vec::new();
    }
    let answers = |rules: &Vec<String>| {
        let is_readable = rules.len() <= MAX_SUGGESTED && rules.iter().all(|rule| rule.len() <= MAX_LENGTH);
        is_readable && Standings::new(rules).is_ok_and(|standings| standings.answer(call, facts, verdict).is_some())
    };
    let by_parts = Subject::inspect(call, facts, &[], |subject| {
        let mut rules =
            subject.script.map_or_else(|| for_tool(subject, verdict), |script| for_script(subject, script, verdict))?;
        let mut seen = std::collections::HashSet::new();
        rules.retain(|rule| seen.insert(rule.clone()));
        Some(rules)
    });
    let as_text = || {
        call.command()
            .filter(|command| !command.contains(['*', '\n']))
            .map(|command| vec![format!("Bash({})", command.trim())])
    };
    by_parts.filter(answers).or_else(|| as_text().filter(answers)).unwrap_or_default()
}

named_enum! {
    /// How much a suggestion covers.
    WidthKind {
        /// This very command, file or tool.
        Command = "command",
        /// Any call of the same form, such as `git push` with other words after it.
        Form = "form",
    }
}

/// One way to stop being asked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Width {
    /// How much it covers.
    pub kind: WidthKind,
    /// Tool rules that together answer the ask.
    pub rules: Vec<String>,
}

/// The ways to stop being asked about this call, narrowest first.
pub fn suggest_widths(call: &Call, facts: &Facts, verdict: &Verdict) -> Vec<Width> {
    let rules = suggest_rules(call, facts, verdict);
    let is_wide = rules.iter().any(|rule| rule.ends_with("*)"));
    let kind = if is_wide { WidthKind::Form } else { WidthKind::Command };
    (!rules.is_empty()).then_some(Width { kind, rules }).into_iter().collect()
}

fn for_tool(subject: &Subject, verdict: &Verdict) -> Option<Vec<String>> {
    let (tool, hosts) = (subject.tool, subject.hosts());
    let rules = match tool.kind {
        Kind::Read | Kind::Edit if !subject.files.is_empty() => {
            let name = if tool.kind == Kind::Read { "Read" } else { "Edit" };
            let rules =
                asked(verdict, &subject.files).map(|(_, location)| for_path(name, location, subject.site, true));
            return Some(rules.collect::<Option<Vec<_>>>()?.concat());
        }
        // Either would allow every edit, or any text to a running shell.
        Kind::Edit => return None,
        _ if tool.answers_to("send_command_input") => return None,
        _ if !hosts.is_empty() => {
            hosts.into_iter().map(|host| Some(format!("WebFetch(domain:{})", host?))).collect::<Option<_>>()?
        }
        _ => vec![match subject.name() {
            Some(name) => format!("{}({})", tool.name, name.split_whitespace().next()?),
            None => tool.name.to_owned(),
        }],
    };
    Some(rules).filter(|rules| !rules.iter().any(|rule| rule.contains('*')))
}

/// With `widely`, a file in one of the project's ordinary directories stands for that directory.
fn for_path(tool: &str, location: &Location, site: &Site, widely: bool) -> Option<Vec<String>> {
    let escaped = |path: &str| {
        path.chars().flat_map(|c| "*?[\\".contains(c).then_some('\\').into_iter().chain([c])).collect::<String>()
    };
    let rule = |path: &String| {
        let inside = site.roots().iter().filter_map(|root| beneath(root, path)).min_by_key(|rest| rest.len());
        let pattern = match inside.map(|rest| (rest, rest.rsplit_once('/').unwrap_or_default().0)) {
            Some(("", _)) => "/**".to_owned(),
            Some((_, directory)) if widely && !directory.is_empty() && !directory.contains("/.") => {
                escaped(directory) + "/**"
            }
            Some((rest, _)) => escaped(rest),
            None if is_real(path) && path.matches('/').count() > 1 => format!("/{}", escaped(path)),
            None => return None,
        };
        (pattern != "/**" || tool == "Read").then(|| format!("{tool}({pattern})"))
    };
    location.forms.iter().map(rule).collect::<Option<_>>().filter(|_| !location.uncertain)
}

fn for_script(subject: &Subject, script: &Script, verdict: &Verdict) -> Option<Vec<String>> {
    let (mut rules, mut harmless) = (Vec::new(), None);
    let no_rules = Grants::default();
    for step in asked(verdict, &script.steps) {
        match (&step.action, no_rules.step(subject, script, step)) {
            (Action::Write { target, tool }, _) => {
                let is_patch = !Tool::named(tool).answers_to("Write");
                let location = subject.locate(script, step, *target);
                rules.extend(for_path(if is_patch { "Edit" } else { "Write" }, &location, subject.site, is_patch)?);
            }
            (Action::Run(run), Permit::No) => rules.push(for_run(script, run)?),
            (Action::Run(run), Permit::Harmless) => harmless = harmless.or(Some(run)),
            (Action::Opaque(_), Permit::No) => return None,
            (Action::Run(_) | Action::Read { .. } | Action::Opaque(_), _) => {}
        }
    }
    if rules.is_empty() { Some(vec![for_run(script, harmless?)?]) } else { Some(rules) }
}

fn for_run(script: &Script, run: &Run) -> Option<String> {
    let argv = script.argv(run);
    let fixed = fixed_words(argv, run.own_end - run.words.start);
    let words = script.risky_environment(run).chain(&argv[..fixed.unwrap_or(argv.len())]);
    let words: Vec<String> = words.map(|word| word.known().map(quote)).collect::<Option<_>>()?;
    Some(format!("Bash({}{})", words.join(" "), if fixed.is_some() { " *" } else { "" }))
}

/// How many words must come before a `*`, if one is safe at all. The first `own` are a wrapper's.
fn fixed_words(argv: &[Word], own: usize) -> Option<usize> {
    let program = argv.first()?.program()?;
    if own < argv.len() {
        let inner = &argv[own..];
        let wrapper = wrapper(&program)?;
        return match wrapper.role {
            Role::Runner if listed(wrapper.fillers, &inner[0].text) => None,
            Role::Runner => Some(own + fixed_words(inner, inner.len())?),
            // What `xargs` runs needs a rule of its own.
            _ => (program == "xargs").then_some(own + 1),
        };
    }
    let arguments: Vec<&str> = argv[1..].iter().map_while(Word::known).collect();
    Some(1 + safe_prefix(&program, &arguments)?)
}

/// A word as a rule spells it. A `*` is escaped, since even in quotes it would be a wildcard.
fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./=@%+,:~[]".contains(c);
    let mut quoted = String::new();
    for piece in word.split_inclusive(['*', '\\', '\'']) {
        let text = piece.trim_end_matches(['*', '\\', '\'']);
        let mark = if text.chars().all(is_plain) { "" } else { "'" };
        quoted.extend([mark, text, mark, if text.len() < piece.len() { "\\" } else { "" }, &piece[text.len()..]]);
    }
    if word.is_empty() { "''".into() } else { quoted }
}
