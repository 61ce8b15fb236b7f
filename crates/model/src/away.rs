//! A time when a person answers no asks, and what their agents did in it.

use serde::{Deserialize, Serialize};

use super::{Missed, Paths, ProjectId, Time};

/// A request to be away from now on.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewAbsence {
    /// For how long: 1 to 1,209,600, which is two weeks.
    pub seconds: u32,
}

impl NewAbsence {
    pub const LONGEST_SECONDS: u32 = 14 * 86_400;
}

/// A time when a person is away. Their agents' asks then go to Missed at once.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Absence {
    pub since: Time,
    pub until: Time,
}

#[cfg(feature = "server")]
crate::from_row!(Absence { since, until });

impl Absence {
    pub fn is_over(&self) -> bool {
        self.until <= Time::now()
    }
}

/// What a person's agents did during an absence, or have done so far.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct AwaySummary {
    pub absence: Absence,
    /// The one that called last comes first.
    pub sessions: Vec<SessionSummary>,
    /// Their agents' missed asks, newest first.
    pub waiting: Vec<Missed>,
    /// There were too many calls, so the earliest are left out.
    pub cut_short: bool,
}

/// What one session did. Its lists of calls are newest first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct SessionSummary {
    pub project_id: ProjectId,
    pub project: String,
    pub session_id: String,
    pub agent: String,
    pub machine: Option<String>,
    pub directory: Option<String>,
    /// What the person last asked the agent to do.
    pub prompt: Option<String>,
    pub calls: usize,
    pub made: Paths,
    pub changed: Paths,
    pub deleted: Paths,
    /// How many allowed calls may have changed files, and sent no report of that.
    pub unreported: usize,
    pub lost: Vec<LostWork>,
    pub published: Vec<CallSummary>,
    /// The calls that were denied, apart from those that still wait under Missed.
    pub refused: Vec<CallSummary>,
}

/// A call in one line.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct CallSummary {
    /// Its latest row in the log.
    pub id: i64,
    pub text: String,
    /// Why it was allowed or denied.
    pub reason: String,
    /// How often it was made with the same outcome.
    pub times: usize,
    /// It ran, and the agent reported that it failed.
    pub failed: bool,
}

/// What a call deleted or replaced that git does not have.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct LostWork {
    pub call: CallSummary,
    pub paths: Paths,
    /// `sayso undo` with this id puts it back, on the agent's machine.
    pub undo_id: String,
}

impl AwaySummary {
    /// All of it as counts, which name no call, file or project.
    pub fn headline(&self) -> String {
        let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let total = |count: fn(&SessionSummary) -> usize| self.sessions.iter().map(count).sum::<usize>();
        let work = if self.sessions.is_empty() {
            "No agent made a call.".to_owned()
        } else {
            format!(
                "{} made {}{}: {} changed, {} lost, {} published and {} refused.",
                counted(self.sessions.len(), "session"),
                if self.cut_short { "over " } else { "" },
                counted(total(|session| session.calls), "call"),
                counted(total(|session| session.made.count + session.changed.count + session.deleted.count), "file"),
                total(|session| session.lost.iter().map(|lost| lost.paths.count).sum()),
                counted(total(|session| session.published.iter().filter(|call| !call.failed).count()), "call"),
                total(|session| session.refused.len()),
            )
        };
        match self.waiting.iter().filter(|missed| missed.allowed_by.is_none()).count() {
            0 => format!("{work} Nothing waits for an answer."),
            1 => format!("{work} 1 ask waits for an answer."),
            asks => format!("{work} {asks} asks wait for an answer."),
        }
    }
}
