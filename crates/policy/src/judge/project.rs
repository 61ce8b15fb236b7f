//! The project half: the mode, the command rules, the tool list and `approve`.

use std::collections::HashSet;

use super::tally::{Finding, Tally};
use crate::config::{Mode, Policy, Shell};
use crate::rules::{Cover, Hit, Narrow, Wide};
use crate::shell::{Action, Doubt, Run, Script, blank_separated, shell_syntax};
use crate::subject::Subject;
use crate::tools::Tool;
use crate::verdict::Decision::{Allow, Ask, Deny};
use crate::verdict::{Code, Decision, Layer};

#[derive(Debug)]
pub(super) struct ProjectHalf {
    layer: Layer,
    mode: Mode,
    shell: Shell,
    list_in_force: bool,
    allow: Narrow,
    deny: Wide,
    ask: Wide,
    approve: bool,
    tools: Option<HashSet<String>>,
}

impl ProjectHalf {
    pub fn new(policy: &Policy, layer: Layer) -> Self {
        Self {
            layer,
            mode: policy.mode,
            shell: policy.shell,
            list_in_force: policy.has_list_in_force(),
            allow: Narrow::of_command_rules(if policy.mode == Mode::AllowList { &policy.allow } else { &[] }),
            deny: Wide::of_command_rules(&policy.deny),
            ask: Wide::of_command_rules(&policy.ask),
            approve: policy.approve,
            tools: policy.tools.as_ref().map(|tools| tools.iter().map(|name| name.trim().to_owned()).collect()),
        }
    }

    pub fn restricts(&self) -> bool {
        self.list_in_force || self.mode == Mode::ReadOnly || self.approve || self.tools.is_some()
    }

    fn says(&self, decision: Decision, code: Code) -> Finding<'_> {
        Finding::new(decision, code, self.layer)
    }

    /// The denials that need no reading of the command.
    pub fn refusal(&self, tool: Tool, command: Option<&str>) -> Option<Finding<'_>> {
        let code = if self.tools.as_ref().is_some_and(|tools| !tool.names().any(|name| tools.contains(name))) {
            Code::ToolNotListed
        } else if self.mode == Mode::ReadOnly && !tool.kind.only_looks() {
            Code::ReadOnly
        } else if self.list_in_force && self.shell == Shell::Off && command.and_then(shell_syntax).is_some() {
            Code::ShellSyntax
        } else {
            return None;
        };
        Some(self.says(Deny, code))
    }

    /// Judges a call that [`refusal`](Self::refusal) let pass, and says whether allow rules cover all of it.
    pub fn judge<'r>(&'r self, subject: &Subject, tally: &mut Tally<'r>) -> bool {
        let mut covered = false;
        if let (true, Some(command), Some(script)) = (self.list_in_force, subject.command, subject.script) {
            self.guard(self.deny.everything().into(), self.ask.everything().into(), None, tally);
            covered = match self.shell {
                Shell::Parsed => self.steps(subject, script, tally),
                Shell::Off | Shell::On => self.leading_words(subject, command, script, tally),
            };
        }
        if self.list_in_force && self.shell != Shell::On && subject.types_text() {
            tally.add(self.says(Ask, Code::OpaqueCommand));
        }
        if self.approve && !subject.tool.kind.only_looks() {
            tally.add(self.says(Ask, Code::Approve));
        }
        covered
    }

    fn guard<'r>(&'r self, denied: Hit<'r>, asked: Hit<'r>, part: Option<usize>, tally: &mut Tally<'r>) {
        for (hit, decision, code) in [(denied, Deny, Code::DenyRule), (asked, Ask, Code::AskRule)] {
            match hit {
                Hit::Yes(rule) => tally.add(Finding { part, ..self.says(decision, code).by(rule) }),
                Hit::Maybe(rule) if self.shell == Shell::Parsed => {
                    tally.add(Finding { part, ..self.says(Ask, Code::OpaqueCommand).by(rule) });
                }
                Hit::Maybe(_) | Hit::No => {}
            }
        }
    }

    fn guard_run<'r>(
        &'r self,
        subject: &Subject,
        script: &Script,
        run: &Run,
        part: Option<usize>,
        tally: &mut Tally<'r>,
    ) {
        let [denied, asked] =
            [&self.deny, &self.ask].map(|rules| rules.find(script, run, subject.site, subject.is_judged_by_effects));
        self.guard(denied, asked, part, tally);
    }

    fn has_guards(&self) -> bool {
        !self.deny.is_empty() || !self.ask.is_empty()
    }

    fn leading_words<'r>(&'r self, subject: &Subject, command: &str, script: &Script, tally: &mut Tally<'r>) -> bool {
        let site = subject.site;
        for (part, step) in script.steps.iter().enumerate() {
            match &step.action {
                Action::Run(run) if step.leading || self.shell == Shell::Off => {
                    self.guard_run(subject, script, run, Some(part), tally);
                }
                Action::Opaque(doubt @ (Doubt::Option | Doubt::Syntax))
                    if self.shell == Shell::Off && self.has_guards() =>
                {
                    tally.add(Finding { doubt: Some(*doubt), ..self.says(Ask, Code::OpaqueCommand).about(part) });
                }
                Action::Run(_) | Action::Opaque(_) | Action::Read { .. } | Action::Write { .. } => {}
            }
        }
        // The command need not be valid bash for its leading words to match.
        if self.shell == Shell::On && self.has_guards() && shell_syntax(command).is_some() {
            let words = Script::read_words(command, site).unwrap_or_default();
            for step in &words.steps {
                if let Action::Run(run) = &step.action
                    && !step.quoted
                {
                    self.guard_run(subject, &words, run, None, tally);
                }
            }
        }
        if self.mode != Mode::AllowList {
            return false;
        }
        let rule = self.allow.words(blank_separated(command).map(Some), 0);
        tally.add(rule.map_or(self.says(Deny, Code::NotAllowed), |rule| self.says(Allow, Code::Allowed).by(rule)));
        rule.is_some()
    }

    fn steps<'r>(&'r self, subject: &Subject, script: &Script, tally: &mut Tally<'r>) -> bool {
        let (site, listed) = (subject.site, self.mode == Mode::AllowList);
        let (mut by_rule, mut writes) = (false, false);
        for (part, step) in script.steps.iter().enumerate() {
            let mut doubt = None;
            match &step.action {
                Action::Run(run) => {
                    self.guard_run(subject, script, run, Some(part), tally);
                }
                Action::Opaque(why) => {
                    doubt = Some(*why);
                    if self.has_guards() && *why != Doubt::Splitting {
                        tally.add(Finding { doubt, ..self.says(Ask, Code::OpaqueCommand).about(part) });
                    }
                }
                Action::Write { target, tool } if step.is_here() => {
                    writes = true;
                    self.refusal(Tool::named(tool), None)
                        .into_iter()
                        .for_each(|refusal| tally.add(refusal.about(part)));
                    if listed && !site.may_write(&subject.locate(script, step, *target)) {
                        tally.add(self.says(Ask, Code::OutsideProject).about(part));
                    }
                }
                Action::Write { .. } | Action::Read { .. } => {}
            }
            match listed.then(|| self.allow.cover(script, part, site)) {
                Some(Cover::No) => tally.add(Finding { doubt, ..self.says(Deny, Code::NotAllowed).about(part) }),
                Some(Cover::Rule(rule)) => {
                    by_rule = true;
                    tally.add(self.says(Allow, Code::Allowed).by(rule).about(part));
                }
                Some(Cover::Harmless | Cover::Exempt) | None => {}
            }
        }
        by_rule && !writes
    }
}
