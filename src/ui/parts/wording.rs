//! Numbers, lists and the engine's codes, in words.

use sayso_policy::Code;

/// `12345` as `12,345`.
pub(crate) fn number(value: usize) -> String {
    match value / 1000 {
        0 => value.to_string(),
        thousands => format!("{},{:03}", number(thousands), value % 1000),
    }
}

/// `1 call`, `2 calls`.
pub(crate) fn count(value: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(value), if value == 1 { "" } else { "s" })
}

/// The text with a capital at its start.
pub(crate) fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// A verdict's code, as a label.
pub(crate) const fn code_in_words(code: Code) -> &'static str {
    match code {
        Code::Allowed => "Nothing against it",
        Code::InvalidCall => "Invalid call",
        Code::ToolNotListed => "Tool not offered",
        Code::ReadOnly => "Read-only mode",
        Code::ShellSyntax => "Shell syntax refused",
        Code::DenyRule => "Deny rule",
        Code::NotAllowed => "Not on the allow list",
        Code::AskRule => "Ask rule",
        Code::OpaqueCommand => "Cannot be checked",
        Code::OutsideProject => "Outside the project",
        Code::ProtectedFile => "Protected file",
        Code::Approve => "Every change asks",
        Code::AllowRule => "Allow rule",
        Code::Effect => "Its effect",
        Code::Confined => "Confined",
        Code::NewHost => "New host",
        Code::Grant => "More access",
        Code::Offline => "Offline",
        Code::DefaultMode => "Default mode",
        Code::PlanningPhase => "Still planning",
        Code::Phase => "Approved plan",
        Code::PipeMode => "Pipe mode",
        Code::Plan => "Plan",
        Code::Approved => "Approved",
        Code::Rejected => "Denied",
        Code::Timeout => "Timed out",
        Code::Withdrawn => "Withdrawn",
        Code::StandingApproval => "Standing approval",
        Code::Paused => "Session paused",
        Code::ClientPrompt => "The agent’s own prompt",
        Code::Unavailable => "Sayso was unavailable",
        Code::TooMany => "Too many asks",
        Code::Forbidden => "No role in the project",
    }
}
