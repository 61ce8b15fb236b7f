//! Collects every layer's findings about a call, and keeps the strictest.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::confine::Obstacle;
use crate::confinement::Confinement;
use crate::effect::{Effect, Effects};
use crate::shell::Doubt;
use crate::verdict::{Code, Decision, Layer};

/// One result of one layer's check.
#[derive(Debug, Clone, Copy)]
pub(super) struct Finding<'r> {
    pub decision: Decision,
    pub code: Code,
    pub layer: Option<Layer>,
    pub rule: Option<&'r str>,
    /// The step of the command, or the file of the call, that it is about. `None` is all of it.
    pub part: Option<usize>,
    pub doubt: Option<Doubt>,
    pub effect: Option<Effect>,
    /// What kept a part under `confine_or_allow` out of the sandbox.
    pub obstacle: Option<Obstacle>,
}

/// Where a code comes among one layer's checks, which are made in this order.
const fn turn(code: Code) -> i8 {
    match code {
        Code::ToolNotListed => 1,
        Code::ReadOnly => 2,
        Code::ShellSyntax => 3,
        Code::DenyRule => 4,
        Code::NotAllowed => 5,
        Code::AskRule => 6,
        Code::OpaqueCommand => 7,
        Code::OutsideProject => 8,
        Code::Approve | Code::NewHost => 9,
        Code::AllowRule => 10,
        Code::Effect => 11,
        Code::DefaultMode => 12,
        Code::Phase => 13,
        _ => 0,
    }
}

impl<'r> Finding<'r> {
    pub const ALLOWED: Self = Self {
        decision: Decision::Allow,
        code: Code::Allowed,
        layer: None,
        rule: None,
        part: None,
        doubt: None,
        effect: None,
        obstacle: None,
    };

    pub fn new(decision: Decision, code: Code, layer: Layer) -> Self {
        Self { decision, code, layer: Some(layer), ..Self::ALLOWED }
    }

    pub fn by(self, rule: &'r str) -> Self {
        Self { rule: Some(rule), ..self }
    }

    pub fn about(self, part: usize) -> Self {
        Self { part: Some(part), ..self }
    }

    /// The strictest finding wins. Ties go to the most urgent cause, then the first layer, then that layer's
    /// first check, then the most serious effect.
    fn rank(&self) -> impl Ord + use<> {
        let urgency = match (self.decision, self.code) {
            (Decision::Ask, Code::Plan) => 6,
            (Decision::Ask, Code::ProtectedFile) => 5,
            (Decision::Ask, Code::OpaqueCommand) => 4,
            (Decision::Ask, Code::OutsideProject) => 3,
            // A row that says "confined" must not hide a part that ran outside.
            (Decision::Allow, _) if self.obstacle.is_some() => 4,
            (Decision::Allow, Code::Confined) => 3,
            (_, Code::Allowed) => u8::from(self.rule.is_some()),
            _ => 2,
        };
        // A call is only allowed by rule if no part of it needed a later check.
        let turn = if self.decision == Decision::Allow { turn(self.code) } else { -turn(self.code) };
        (self.decision, urgency, Reverse(self.layer), turn, self.effect.map(Effect::weight))
    }

    fn yield_to(&mut self, other: Self) {
        if other.rank() > self.rank() {
            *self = other;
        }
    }
}

pub(super) struct Tally<'r> {
    pub strictest: Finding<'r>,
    whole: Finding<'r>,
    /// The strictest finding about each part, and the effects of it that are asked for.
    parts: Vec<(Finding<'r>, Effects)>,
    /// The effects that are asked for, over all parts.
    pub asked_effects: Effects,
    /// Where an ask rule has matched: the layer, and the part.
    ask_rules: BTreeSet<(Option<Layer>, Option<usize>)>,
    /// Every ask so far may be answered by a standing approval.
    pub routine: bool,
    /// Every ask so far may be answered by pipe mode.
    pub pipeable: bool,
    /// Where the parts that are confined enter the sandbox.
    pub confinement: Option<Confinement>,
}

impl<'r> Tally<'r> {
    pub fn new(parts: usize) -> Self {
        let allowed = Finding::ALLOWED;
        Self {
            strictest: allowed,
            whole: allowed,
            parts: vec![(allowed, Effects::NONE); parts],
            asked_effects: Effects::NONE,
            ask_rules: BTreeSet::default(),
            routine: true,
            pipeable: true,
            confinement: None,
        }
    }

    pub fn add(&mut self, finding: Finding<'r>) {
        self.strictest.yield_to(finding);
        finding.part.map_or(&mut self.whole, |part| &mut self.parts[part].0).yield_to(finding);
        if finding.code == Code::AskRule {
            self.ask_rules.insert((finding.layer, finding.part));
        }
        if finding.decision == Decision::Ask {
            self.routine &= matches!(finding.code, Code::Approve | Code::DefaultMode | Code::Effect | Code::NewHost);
            self.pipeable &= !matches!(finding.code, Code::OpaqueCommand | Code::ProtectedFile | Code::Plan)
                && !finding.layer.is_some_and(Layer::is_local);
        }
    }

    /// Notes effects that a standing approval must show, to answer for this part.
    pub fn ask_for(&mut self, part: Option<usize>, effects: Effects) {
        self.asked_effects |= effects;
        if let Some(part) = part {
            self.parts[part].1 |= effects;
        }
    }

    /// Whether one of a layer's ask rules has matched this part, or all of the call.
    pub fn has_ask_rule(&self, layer: Layer, part: Option<usize>) -> bool {
        if self.ask_rules.is_empty() {
            return false;
        }
        let mut matched = self.ask_rules.range((Some(layer), None)..=(Some(layer), Some(usize::MAX)));
        matched.next().is_some_and(|(_, first)| first.is_none() || part.is_none())
            || self.ask_rules.contains(&(Some(layer), part))
    }

    /// Whether some finding about this very part asks or denies.
    pub fn objects_to(&self, part: usize) -> bool {
        self.parts[part].0.decision != Decision::Allow
    }

    /// The strictest finding about one part, and the effects of it that are asked for.
    pub fn part(&self, part: usize) -> (Finding<'r>, Effects) {
        let (mut finding, asked) = self.parts[part];
        finding.yield_to(self.whole);
        (finding, asked)
    }
}
