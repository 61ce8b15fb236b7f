//! A verdict in words, for the agent or for the person who is asked.

use std::borrow::Cow;

use super::tally::Finding;
use crate::catalogue::Dependency;
use crate::confine::Obstacle;
use crate::effect::Effect;
use crate::grant::Grant;
use crate::shell::{Doubt, Limit, shell_syntax};
use crate::subject::Subject;
use crate::text::{quoted, visible};
use crate::verdict::{Code, Decision, Layer, PartSource, Verdict};

/// Who reads a verdict's reason.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// The agent, which is told what stands in the way and what to do instead.
    Agent,
    /// The person who is asked. They see the call and its stake, and are told why it needs their answer.
    Person,
}

impl Verdict {
    /// The reason in words for that reader. A person gets none for a plan, which needs no explaining.
    #[doc(hidden)]
    pub fn reason_for(&self, audience: Audience) -> Cow<'_, str> {
        if audience == Audience::Agent {
            return self.reason.as_str().into();
        }
        let place = self.layer.unwrap_or(Layer::Project).in_words();
        Cow::Owned(match (self.code, &self.rule) {
            (Code::AskRule, Some(rule)) => format!("It matches `{rule}` in {place}."),
            (Code::OpaqueCommand, Some(rule)) => format!("When it runs, it could match `{rule}` in {place}."),
            (Code::OpaqueCommand, None) => format!("Sayso cannot tell whether a rule in {place} applies to it."),
            (Code::OutsideProject, _) => "It may write outside the project.".to_owned(),
            (Code::ProtectedFile, _) => "It could change this agent’s own limits.".to_owned(),
            (Code::Approve, _) => format!("`approve` is on in {place}."),
            (Code::DefaultMode, _) => format!("No allow rule in {place} covers it."),
            (Code::Effect, _) => format!("Calls with this effect are asked about in {place}."),
            (Code::NewHost, _) => format!("No rule in {place} allows this host."),
            (Code::Grant, _) => format!("It asks that its code in the sandbox may {}.", grants_in_words(&self.grants)),
            (Code::ClientPrompt, _) => "The agent’s client would have prompted for it.".to_owned(),
            _ => String::new(),
        })
    }
}

pub(super) const NO_COMMAND: &str = "The call has no command. Give it as text in `input.command`.";
pub(super) const PLANNING: &str =
    "This session is planning, so no tool may be used. Hand in the plan with ExitPlanMode.";

pub(super) const ONLY_READS: &str = "It only reads.";

/// What a sentence is about: a command or a part of one, a file, or else the tool.
pub(super) struct Piece<'p> {
    pub text: Cow<'p, str>,
    /// For a step of a script: the command that runs the script, and the step's place in it.
    pub runner: Option<(Cow<'p, str>, PartSource)>,
}

impl Piece<'_> {
    /// The start of a sentence, up to its verb.
    fn as_subject(&self) -> String {
        let text = quoted(&self.text);
        match &self.runner {
            None => text,
            Some((runner, source)) if source.file.is_empty() => {
                format!("{} does what {text} does, which", quoted(runner))
            }
            Some((runner, PartSource { file, line, .. })) => {
                format!("{} runs {text} ({}, line {line}), which", quoted(runner), visible(file))
            }
        }
    }
}

/// What a piece of a call does, for a person.
pub(super) fn stake(piece: &Piece, does: &str, subject: &Subject) -> String {
    // A path cannot be the sentence's subject, so the tool's name comes first.
    let tool = if subject.files.is_empty() { String::new() } else { [&*visible(subject.tool.name), " of "].concat() };
    [&tool, &piece.as_subject(), " ", does, "."].concat()
}

/// What a confined program wants, for a person.
pub(super) fn wish(program: &str, subject: &Subject) -> String {
    let host = subject.call.hosts().into_iter().flatten().next();
    format!("{} wants to reach {}.", quoted(program), visible(host.as_deref().unwrap_or("an address")))
}

pub(super) fn wanted_grants(grants: &[Grant]) -> String {
    format!(
        "The command asks that its code in the sandbox may {}, which needs a person's approval.",
        grants_in_words(grants)
    )
}

fn grants_in_words(grants: &[Grant]) -> String {
    visible(&grants.iter().map(Grant::in_words).collect::<Vec<_>>().join(" and ")).into_owned()
}

/// Why a part under `confine_or_allow` is not confined. `no_sandbox` is the caller's own word on that.
pub(super) fn unconfined(obstacle: Obstacle, no_sandbox: Option<&str>) -> String {
    let cause = match obstacle {
        Obstacle::NoSandbox => no_sandbox.unwrap_or("there is no sandbox for this call"),
        Obstacle::RunOutside => "the command asks to run outside the sandbox",
        Obstacle::Secret => "the command hands it a secret variable",
        Obstacle::Needs(Dependency::Daemon) => "it works through another process of this machine's",
        Obstacle::Needs(Dependency::Login) => "it needs your credentials for its service",
        Obstacle::Needs(Dependency::Containers) => {
            "it needs a container engine, whose socket the policy does not grant"
        }
        Obstacle::Signing => "it signs a commit with your key",
        Obstacle::Elsewhere => "it works through a server, in a container or on another machine",
        Obstacle::Approval => "it also does something that the sandbox would stop",
        Obstacle::Shell => "the agent's own shell runs it",
    };
    format!(" It is not confined, because {}.", visible(cause))
}

pub(super) const fn past(limit: Limit) -> &'static str {
    match limit {
        Limit::Length => "The command is longer than the limit of 256 KiB. Write the text to a file with an edit tool.",
        Limit::Nesting => "The command is past the limit of 16 on shell nesting. Split it into simpler commands.",
        Limit::Work => {
            "The command is past the limit on words, wrappers and directories together. Split it into smaller commands."
        }
    }
}

/// `does` is the piece's effect in words, if that is what decides.
pub(super) fn of(finding: &Finding, policy: &str, tool: &str, piece: &Piece, does: &str) -> String {
    let owner = match finding.layer {
        Some(Layer::Project | Layer::Permissions | Layer::Baseline) | None => policy,
        Some(Layer::Exeora) => "exeora.toml",
        Some(Layer::Settings) => "the checkout's settings",
    };
    let rule = finding.rule.map(quoted).unwrap_or_default();
    match finding.code {
        Code::Allowed | Code::AllowRule if finding.rule.is_some() => {
            return ["Allowed by the rule ", &rule, " in ", owner, "."].concat();
        }
        Code::Allowed => return "Nothing in the policy stands against this call.".into(),
        Code::Effect if finding.decision == Decision::Allow => {
            return ["Allowed by ", owner, ", since it ", does, "."].concat();
        }
        Code::ShellSyntax => {
            let found = shell_syntax(&piece.text)
                .map(|c| if c.is_control() { c.escape_default().collect() } else { String::from(c) });
            let advice = " refuses while `shell` is false. Run one plain command at a time, or ask the user to set `shell` to \"parsed\".";
            return ["The command holds shell syntax (", &found.unwrap_or_default(), "), which ", owner, advice]
                .concat();
        }
        _ => {}
    }
    let (piece, denied) = (piece.as_subject(), finding.decision == Decision::Deny);
    let needs =
        if denied { "is denied, as `dontAsk` turns every ask into a denial" } else { "needs a person's approval" };
    match (finding.code, finding.doubt.map(doubt)) {
        (Code::ToolNotListed, _) => {
            format!("The tool {} is not among the `tools` of {owner}. Use one that is.", quoted(tool))
        }
        (Code::ReadOnly, _) => format!(
            "{} is denied: {owner} is read-only. Read and search, and describe any change instead of making it.",
            quoted(tool)
        ),
        (Code::DenyRule, _) => format!(
            "{piece} is denied by the rule {rule} in {owner}. Do not work around it: go on without it, or ask the user."
        ),
        (Code::NotAllowed, Some((why, instead))) => {
            format!("No allow rule in {owner} can cover {piece}: {why}. {instead}")
        }
        (Code::NotAllowed, None) => format!(
            "{piece} matches no allow rule in {owner}. Use a command that is allowed, or ask the user to add a rule."
        ),
        (Code::AskRule, _) => format!("{piece} matches the ask rule {rule} in {owner}, and {needs}."),
        (Code::OpaqueCommand, Some((why, instead))) => {
            format!("{piece} cannot be checked against the rules in {owner}, and {needs}: {why}. {instead}")
        }
        (Code::OpaqueCommand, None) if finding.rule.is_some() => {
            format!(
                "{piece} could match the rule {rule} in {owner} at run time, and {needs}. Spell out its words, or put `--` before them."
            )
        }
        (Code::OpaqueCommand, None) => format!(
            "Text sent to a running process cannot be checked against the rules in {owner}, and {needs}. Run it as a command."
        ),
        (Code::OutsideProject, _) => format!(
            "{piece} may write outside the project, and {needs}. Write to a literal path in the project or in /tmp."
        ),
        (Code::ProtectedFile, _) => format!("{piece} could change this agent's own limits, and {needs}."),
        (Code::Approve, _) => format!("{piece} {needs}: `approve` is on in {owner}."),
        (Code::DefaultMode, _) => match finding.decision {
            Decision::Allow => format!("Allowed by the default mode of {owner}."),
            Decision::Ask => format!("{piece} matches no allow rule in {owner}, and {needs}."),
            Decision::Deny => format!(
                "{piece} matches no allow rule in {owner}, whose default mode denies it. Go on without it, or ask the user to add a rule."
            ),
        },
        (Code::Effect, _) => {
            let effect = finding.effect.map_or("", Effect::as_str);
            match denied {
                true => format!(
                    "{piece} {does}. That is `{effect}`, which {owner} denies. Do not work around it: go on without it, or ask the user."
                ),
                false => format!("{piece} {does}. That is `{effect}`, which needs a person's approval under {owner}."),
            }
        }
        (Code::Confined, _) => format!("{piece} {does}, so {owner} runs it in a sandbox."),
        (Code::NewHost, _) => format!("{does} No rule in {owner} allows that host, and the request {needs}."),
        (Code::Phase, _) => "Allowed, since a person approved this session's plan.".into(),
        (Code::Plan, _) => "A plan needs a person's approval.".into(),
        (Code::PipeMode, _) => {
            format!("{piece} is allowed without asking: this is pipe mode, and `approve_in_pipe_mode` is on.")
        }
        (code, _) => format!("{piece}: {code}."),
    }
}

/// Why something cannot be read, and what to do instead.
const fn doubt(doubt: Doubt) -> (&'static str, &'static str) {
    match doubt {
        Doubt::Syntax => (
            "it is not valid bash, or uses syntax that Sayso does not read",
            "Check its quotes, or write it more plainly.",
        ),
        Doubt::NotBash => ("PowerShell is only read as plain words", "Run one plain command at a time."),
        Doubt::Program => ("its program is only known at run time", "Name the program."),
        Doubt::Script => ("it runs text that the command does not show", "Run the commands themselves."),
        Doubt::Value | Doubt::Splitting => {
            ("the shell could run a value in it as code", "Quote its variables, or use literal values.")
        }
        Doubt::Option => ("it has an option that Sayso does not know", "Leave the option out."),
        Doubt::Argument => ("a word known only at run time could start another program", "Spell the word out."),
        Doubt::Rebinding => ("it gives a name a new meaning", "Run the command itself."),
    }
}
