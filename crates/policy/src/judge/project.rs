//! The project half: the mode, the command rules, the tool list and `approve`.

use std::collections::HashSet;

use super::guarding::guard;
use super::tally::{Finding, Tally};
use crate::catalogue::Catalogue;
use crate::config::{Mode, Policy, Shell};
use crate::matching::{Claim, Cover, Grants, Guards};
use crate::shell::{Action, Script, shell_syntax};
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
    allow: Grants,
    deny: Guards,
    ask: Guards,
    approve: bool,
    tools: Option<HashSet<String>>,
}

impl ProjectHalf {
    pub fn new(policy: &Policy, layer: Layer, catalogue: &Catalogue) -> Self {
        Self {
            layer,
            mode: policy.mode,
            shell: policy.shell,
            list_in_force: policy.has_list_in_force(),
            allow: Grants::of_command_rules(if policy.mode == Mode::AllowList { &policy.allow } else { &[] }),
            deny: Guards::of_command_rules(&policy.deny, catalogue),
            ask: Guards::of_command_rules(&policy.ask, catalogue),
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
            let says = |decision, code| self.says(decision, code);
            guard(&[(&self.deny, Deny), (&self.ask, Ask)], self.shell, says, subject, tally);
            covered = match self.shell {
                Shell::Parsed => self.steps(subject, script, tally),
                Shell::Off | Shell::On => {
                    self.mode == Mode::AllowList && self.leading_words(subject.tool, command, tally)
                }
            };
        }
        if self.list_in_force && self.shell != Shell::On && subject.call.types_text() {
            tally.add(self.says(Ask, Code::OpaqueCommand));
        }
        if self.approve && !subject.tool.kind.only_looks() {
            tally.add(self.says(Ask, Code::Approve));
        }
        covered
    }

    fn leading_words<'r>(&'r self, tool: Tool, command: &str, tally: &mut Tally<'r>) -> bool {
        let rule = self.allow.leading_words(tool, command);
        tally.add(rule.map_or(self.says(Deny, Code::NotAllowed), |rule| self.says(Allow, Code::Allowed).by(rule)));
        rule.is_some()
    }

    fn steps<'r>(&'r self, subject: &Subject, script: &Script, tally: &mut Tally<'r>) -> bool {
        let listed = self.mode == Mode::AllowList;
        let (mut by_rule, mut writes) = (false, false);
        for (part, step) in script.steps.iter().enumerate() {
            match self.allow.step(subject, script, part) {
                Claim::Write(tool, location) => {
                    writes = true;
                    self.refusal(tool, None).into_iter().for_each(|refusal| tally.add(refusal.about(part)));
                    if listed && !subject.site.may_write(&location) {
                        tally.add(self.says(Ask, Code::OutsideProject).about(part));
                    }
                }
                Claim::Command(Cover::No) if listed => {
                    let doubt = if let Action::Opaque(doubt) = step.action { Some(doubt) } else { None };
                    tally.add(Finding { doubt, ..self.says(Deny, Code::NotAllowed).about(part) });
                }
                Claim::Command(Cover::Rule(rule)) => {
                    by_rule = true;
                    tally.add(self.says(Allow, Code::Allowed).by(rule).about(part));
                }
                Claim::Command(Cover::No | Cover::Harmless | Cover::Exempt) => {}
            }
        }
        by_rule && !writes
    }
}
