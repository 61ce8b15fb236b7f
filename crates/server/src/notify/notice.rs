//! What is said of one ask, of several at once, of an absence that is over, or in a test.

use std::sync::Arc;

use sayso_model::{Ask, AwaySummary, ProjectId, clip_text};
use sayso_policy::{Call, visible};
use serde_json::{Value, json};
use url::Url;

const LONGEST_SUMMARY: usize = 300;
/// Slack takes 3,000 characters in a block, and ntfy 4,096 bytes in a message.
const LONGEST_LIST: usize = 2500;
const RETURNED: &str = "returned";

pub(super) struct Notice {
    pub(super) title: String,
    /// The start of the masked call.
    pub(super) summary: String,
    /// The same for a lock screen, which is no place for a command.
    pub(super) discreet: String,
    pub(super) link: String,
    /// The fields of the `json` format.
    pub(super) details: Value,
}

impl Notice {
    pub(super) fn of(ask: &Ask, public_url: &Url) -> Self {
        let Ask { id, project_id, project, agent, tool, expires_at, .. } = ask;
        Self {
            title: format!("{agent} asks in {project}"),
            summary: summary(&Call::new(tool, ask.input.clone())),
            discreet: format!("It waits to use {tool}."),
            link: format!("{public_url}#ask-{id}"),
            details: json!({
                "type": "asked", "id": id, "project_id": project_id, "project": project, "agent": agent, "tool": tool,
                "expires_at": expires_at,
            }),
        }
    }

    /// It has only counts, so a lock screen may show all of it.
    pub(super) fn of_return(summary: &AwaySummary, public_url: &Url) -> Self {
        Self {
            title: "While you were away".into(),
            summary: summary.headline(),
            discreet: summary.headline(),
            link: format!("{public_url}away"),
            details: json!({ "type": RETURNED, "since": summary.absence.since, "until": summary.absence.until }),
        }
    }

    /// Whether it tells of an absence that is over, and not of an ask.
    pub(super) fn is_of_return(&self) -> bool {
        self.details["type"] == RETURNED
    }

    /// One notice in place of several, which counts them.
    pub(super) fn counting(notices: &[Arc<Self>], public_url: &Url) -> Self {
        let lines = Vec::from_iter(notices.iter().map(|notice| format!("{}: {}", notice.title, notice.summary)));
        let mut summary = lines.join("\n");
        clip_text(&mut summary, LONGEST_LIST);
        Self {
            title: format!("{} asks need an answer", notices.len()),
            summary,
            discreet: "Open the inbox to see them.".into(),
            link: format!("{public_url}?agents=all"),
            details: json!({}),
        }
    }

    pub(super) fn test(project: Option<&ProjectId>, public_url: &Url) -> Self {
        let text = "Pending asks will arrive here.";
        Self {
            title: "Sayso".into(),
            summary: text.into(),
            discreet: text.into(),
            link: public_url.to_string(),
            details: json!({ "type": "test", "project_id": project }),
        }
    }
}

/// It is never empty, which Slack would refuse.
fn summary(call: &Call) -> String {
    let command = call.command().filter(|command| !command.trim().is_empty());
    let whole = command.map_or_else(|| format!("{} {}", call.tool, call.paths().join(", ")), String::from);
    let kept = &whole[..whole.floor_char_boundary(LONGEST_SUMMARY)];
    format!("{}{}", visible(kept.trim_end()), if kept.len() < whole.len() { "…" } else { "" })
}
