//! Matches deny and ask rules against a call. Command rules and tool rules share this walk.

use super::tally::{Finding, Tally};
use crate::catalogue::Inside;
use crate::config::Shell;
use crate::matching::{Access, Guards, Hit};
use crate::shell::{Action, Doubt, Script, Step, shell_syntax};
use crate::subject::Subject;
use crate::verdict::{Code, Decision};

/// Reports each match of a rule in `lists`, which come with their decisions. `shell` says how much of a command the
/// rules see, and `says` makes the layer's findings.
pub(super) fn guard<'r>(
    lists: &[(&'r Guards, Decision)],
    shell: Shell,
    says: impl Fn(Decision, Code) -> Finding<'r>,
    subject: &Subject,
    tally: &mut Tally<'r>,
) {
    let lists = || lists.iter().copied().filter(|(rules, _)| !rules.is_empty());
    let mut report = |hit: Hit<'r>, decision, part, doubt: Option<Doubt>| {
        let finding = match hit {
            Hit::Yes(rule) if decision == Decision::Deny => says(decision, Code::DenyRule).by(rule),
            Hit::Yes(rule) => says(decision, Code::AskRule).by(rule),
            Hit::Maybe(rule) if shell == Shell::Parsed => says(Decision::Ask, Code::OpaqueCommand).by(rule),
            Hit::No if doubt.is_some() => Finding { doubt, ..says(Decision::Ask, Code::OpaqueCommand) },
            Hit::Maybe(_) | Hit::No => return,
        };
        tally.add(Finding { part, ..finding });
    };
    for (rules, decision) in lists() {
        report(rules.whole(subject), decision, None, None);
        let access = Access { tool: subject.tool, denies: decision == Decision::Deny, is_path: true };
        for (part, (_, location)) in subject.files.iter().enumerate() {
            report(rules.file(access, location, subject.site), decision, Some(part), None);
        }
    }
    let (Some(script), Some(command)) = (subject.script, subject.command) else { return };
    for (part, step) in script.steps.iter().enumerate().filter(|(_, step)| shell != Shell::On || step.leading) {
        let doubt = match (&step.action, shell) {
            (Action::Opaque(doubt), Shell::Parsed) => Some(*doubt),
            (Action::Opaque(doubt @ (Doubt::Option | Doubt::Syntax)), Shell::Off) => Some(*doubt),
            _ => None,
        };
        for (rules, decision) in lists() {
            let hit = rules.step(subject, script, part, decision == Decision::Deny);
            // Every real script has words that could turn out to match a rule, so only a sure match counts in one.
            if step.is_in_a_file() && !matches!(hit, Hit::Yes(_)) {
                continue;
            }
            let decision = if is_remote_sudo(script, step, hit) { Decision::Ask } else { decision };
            report(hit, decision, Some(part), doubt.filter(|doubt| rules.minds(subject.tool, *doubt)));
        }
    }
    // The command need not be valid bash for its leading words to match.
    if shell == Shell::On && shell_syntax(command).is_some() {
        let words = Script::read_words(command, subject.site).unwrap_or_default();
        for step in words.steps.iter().filter(|step| !step.quoted) {
            if let Action::Run(run) = &step.action {
                lists().for_each(|(rules, decision)| report(rules.run(subject, &words, run), decision, None, None));
            }
        }
    }
}

/// Whether a rule that names only `sudo` or the like has matched on another machine. Such a rule guards this machine,
/// and on a server `sudo` is how ordinary work is done.
fn is_remote_sudo(script: &Script, step: &Step, hit: Hit) -> bool {
    let (Hit::Yes(rule), Inside::Remote, Some(program)) = (hit, step.inside, script.words_of(step).first()) else {
        return false;
    };
    let named = rule.trim().trim_start_matches("Bash(").trim_end_matches([')', '*', ':', ' ']);
    matches!(named, "sudo" | "doas" | "su") && program.is(named)
}
