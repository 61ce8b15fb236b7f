//! The permissions half: tool rules and the default mode. The settings files are judged by one too.

use super::effects::{Rest, Treatments};
use super::guarding::guard;
use super::tally::{Finding, Tally};
use crate::catalogue::Catalogue;
use crate::config::{DefaultMode, Permissions, Shell};
use crate::families::{Kind, ToolRole};
use crate::matching::{Claim, Cover, Grants, Guards};
use crate::paths::Location;
use crate::shell::{Action, Script};
use crate::subject::Subject;
use crate::tools::Tool;
use crate::verdict::Decision::{Allow, Ask, Deny};
use crate::verdict::{Code, Decision, Layer};

#[derive(Debug)]
pub(super) struct PermissionsHalf {
    layer: Layer,
    mode: Option<DefaultMode>,
    allow: Grants,
    ask: Guards,
    deny: Guards,
}

/// What an approved plan lifts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lifted {
    Nothing,
    AllButDeny,
    All,
}

impl PermissionsHalf {
    pub fn new(
        permissions: &Permissions,
        layer: Layer,
        catalogue: &Catalogue,
        mut report: impl FnMut(&str, &str, &str),
    ) -> Self {
        Self {
            layer,
            mode: permissions.default_mode,
            allow: Grants::new(&permissions.allow, |rule, why| report("permissions.allow", rule, why)),
            ask: Guards::knowing(&permissions.ask, catalogue, |rule, why| report("permissions.ask", rule, why)),
            deny: Guards::knowing(&permissions.deny, catalogue, |rule, why| report("permissions.deny", rule, why)),
        }
    }

    pub fn restricts(&self) -> bool {
        !self.deny.is_empty()
            || !self.ask.is_empty()
            || self.mode.is_some_and(|mode| mode != DefaultMode::BypassPermissions)
    }

    pub fn has_opinion(&self) -> bool {
        self.restricts() || self.mode.is_some() || !self.allow.is_empty()
    }

    pub fn forbids(&self, tool: Tool) -> bool {
        self.deny.name(tool).is_some()
    }

    /// Whether a rule stops every read, or every edit.
    pub fn guards_every_file(&self) -> bool {
        let tools = ["read_file", "edit_file", "write_file"].map(Tool::named);
        tools.into_iter().any(|tool| self.forbids(tool) || self.ask.name(tool).is_some())
    }

    pub fn allows_whole(&self, subject: &Subject) -> bool {
        self.allow.whole(subject).is_some()
    }

    pub fn says(&self, decision: Decision, code: Code) -> Finding<'_> {
        let never_asks = self.mode == Some(DefaultMode::DontAsk);
        Finding::new(if decision == Ask && never_asks { Deny } else { decision }, code, self.layer)
    }

    fn by_default(&self, tool: Tool) -> Finding<'_> {
        let Some(mode) = self.mode.filter(|_| !tool.has_role(ToolRole::HandsInPlan)) else { return Finding::ALLOWED };
        let decision = match (mode, tool.kind) {
            (DefaultMode::BypassPermissions, _) => Allow,
            (DefaultMode::Plan, Kind::Edit | Kind::Command) => Deny,
            (DefaultMode::Plan, Kind::Read | Kind::Info | Kind::Process | Kind::Unknown) => Ask,
            (_, Kind::Read | Kind::Info) => Allow,
            (DefaultMode::AcceptEdits, Kind::Edit) if !tool.has_role(ToolRole::EditsNotebook) => Allow,
            (DefaultMode::DontAsk, _) => Deny,
            (DefaultMode::Default | DefaultMode::AcceptEdits, _) => Ask,
        };
        self.says(decision, Code::DefaultMode)
    }

    /// Judges a call, and says whether allow rules and `effects` cover all of it.
    pub fn judge<'r>(&'r self, subject: &Subject, effects: Treatments, lifted: Lifted, tally: &mut Tally<'r>) -> bool {
        let says = |decision, code| self.says(decision, code);
        if lifted != Lifted::All {
            guard(&[(&self.deny, Deny)], Shell::Parsed, says, subject, tally);
        }
        if lifted == Lifted::Nothing {
            guard(&[(&self.ask, Ask)], Shell::Parsed, says, subject, tally);
        }
        let rests = self.judge_effects(subject, effects, lifted, tally);
        if lifted != Lifted::Nothing {
            tally.add(self.says(Allow, Code::Phase));
            // A plan lifts only ordinary work, so any other effect that the key leaves out still falls to the mode.
            let Some(rests) = &rests else { return false };
            if rests.iter().all(|rest| *rest == Rest::Nothing) {
                return false;
            }
        }
        if rests.is_none() && !self.has_opinion() {
            return false;
        }
        let mut granting = Granting { half: self, subject, rests: rests.as_deref(), tally, covered: true };
        match subject.script {
            Some(script) => granting.steps(script),
            None if subject.files.is_empty() => granting.part(self.allow.whole(subject), subject.tool, None),
            None => {
                for (part, (_, location)) in subject.files.iter().enumerate() {
                    granting.part(self.allow.file(subject.tool, location, subject.site), subject.tool, Some(part));
                }
            }
        }
        granting.covered
    }

    /// Applies `effects`, if the policy has that key, and returns what must still decide each part.
    fn judge_effects<'r>(
        &'r self,
        subject: &Subject,
        effects: Treatments,
        lifted: Lifted,
        tally: &mut Tally<'r>,
    ) -> Option<Vec<Rest>> {
        if effects.is_empty() || subject.tool.has_role(ToolRole::HandsInPlan) {
            return None;
        }
        let effects = if lifted == Lifted::Nothing { effects } else { effects.under_a_plan(lifted == Lifted::All) };
        Some(effects.judge(&self.allow, subject, |decision, code| self.says(decision, code), tally))
    }
}

/// Gives each part that `effects` has not settled to the allow rules, and then to the default mode.
struct Granting<'g, 'r> {
    half: &'r PermissionsHalf,
    subject: &'g Subject<'g>,
    rests: Option<&'g [Rest]>,
    tally: &'g mut Tally<'r>,
    /// No part has needed the default mode.
    covered: bool,
}

impl<'r> Granting<'_, 'r> {
    /// What must still decide a part, or the whole call.
    fn rest(&self, part: Option<usize>) -> Rest {
        match (self.rests, part) {
            (None, _) => Rest::Rules,
            (Some(rests), Some(part)) => rests[part],
            (Some(rests), None) => rests.iter().copied().max().unwrap_or(Rest::Nothing),
        }
    }

    fn part(&mut self, rule: Option<&'r str>, tool: Tool, part: Option<usize>) {
        let rule = match self.rest(part) {
            Rest::Nothing => return,
            Rest::Rules => rule,
            Rest::DefaultMode => None,
        };
        self.covered &= rule.is_some();
        // An ask rule comes before the default, which might have denied.
        if rule.is_some() || !self.tally.has_ask_rule(self.half.layer, part) {
            let finding =
                rule.map_or_else(|| self.half.by_default(tool), |rule| self.half.says(Allow, Code::AllowRule).by(rule));
            self.tally.add(Finding { part, ..finding });
        }
    }

    fn steps(&mut self, script: &Script) {
        let (subject, allow) = (self.subject, &self.half.allow);
        if let Some(rule) = allow.text(subject) {
            return self.part(Some(rule), subject.tool, None);
        }
        let whole = allow.whole(subject);
        let (mut judged, mut harmless) = (false, false);
        for (part, step) in script.steps.iter().enumerate() {
            if self.rest(Some(part)) == Rest::Nothing {
                judged |= !subject.impacts()[part].effects.is_empty() && !step.delegated;
                continue;
            }
            let cover = match allow.step(subject, script, part) {
                Claim::Write(tool, location) => {
                    self.write(tool, &location, part);
                    judged |= tool.has_role(ToolRole::Patches);
                    continue;
                }
                Claim::Command(cover) => whole.map_or(cover, Cover::Rule),
            };
            let rule = match (&step.action, cover) {
                _ if self.rest(Some(part)) == Rest::DefaultMode => None,
                (Action::Read { .. } | Action::Write { .. }, _) | (_, Cover::Exempt) => continue,
                (_, Cover::Harmless) => {
                    harmless = true;
                    continue;
                }
                (_, Cover::Rule(rule)) => Some(rule),
                (_, Cover::No) => None,
            };
            judged = true;
            self.part(rule, subject.tool, Some(part));
        }
        // `echo` alone passes where commands are allowed one by one. Elsewhere the mode is about every command.
        let lists = harmless && allow.lists_commands(subject.tool) && self.half.mode != Some(DefaultMode::Plan);
        if !judged && !lists {
            self.part(whole, subject.tool, None);
        }
    }

    fn write(&mut self, tool: Tool, location: &Location, part: usize) {
        let (half, site) = (self.half, self.subject.site);
        if half.by_default(self.subject.tool).decision != Allow && !site.may_write(location) {
            self.tally.add(half.says(Ask, Code::OutsideProject).about(part));
        }
        self.part(half.allow.file(tool, location, site), tool, Some(part));
    }
}
