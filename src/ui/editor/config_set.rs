//! `/config set`, which saves one key of a policy.

use leptos::prelude::*;
use serde_json::Value;
use sayso_model::ProjectId;
use sayso_policy::Policy;

use super::apply::without_project_keys;
use super::draft::{choose_shell, is_shell_unchosen};
use crate::ui::{Done, Failure, Visit};

#[server(prefix = "/ui", endpoint = "config_set")]
pub(super) async fn config_set(project: ProjectId, command: String) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let current = visit.projects().policy(&visit.caller, &project).await?;
    let policy = configured(&current.policy, &command).map_err(Failure::invalid)?;
    if project.is_baseline() && policy != current.policy && without_project_keys(policy.clone()) == without_project_keys(current.policy) {
        return Err(Failure::invalid("That key has no effect in the baseline. Set it in each project."));
    }
    let number = visit.projects().save_policy(&visit.caller, &project, &policy, Some(current.number)).await?;
    Ok(Done::notice(format!("Saved as revision {number}. It decides the next call.")))
}

/// The policy after `/config set KEY VALUE`. The value is JSON, or else a bare word.
fn configured(policy: &Policy, command: &str) -> Result<Policy, String> {
    fn word(text: &str) -> Option<(&str, &str)> {
        text.trim().split_once(char::is_whitespace)
    }
    let after = |expected: &str, text| word(text).filter(|(first, _)| *first == expected).map(|(_, rest)| rest);
    let setting = after("/config", command).and_then(|rest| after("set", rest)).and_then(word);
    let (key, text) =
        setting.ok_or("Write it as /config set KEY VALUE, such as /config set permissions.defaultMode acceptEdits")?;
    let mut document = serde_json::json!(policy);
    let place = match key.split_once('.') {
        Some((half @ ("permissions" | "effects" | "notes"), inner)) => &mut document[half][inner],
        _ => &mut document[key],
    };
    *place = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text.trim()));
    let mut changed = Policy::from_value(document).map_err(|error| error.to_string())?;
    if is_shell_unchosen(policy) && key != "shell" {
        choose_shell(&mut changed);
    }
    Ok(changed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use sayso_policy::DefaultMode;

    #[test]
    fn config_set_changes_one_key_and_names_what_it_cannot_read() {
        let before = Policy { deny: vec!["sudo".into()], ..Policy::default() };
        let after = configured(&before, " /config  set permissions.defaultMode  acceptEdits ").unwrap();
        assert_eq!((after.permissions.default_mode, &after.deny), (Some(DefaultMode::AcceptEdits), &before.deny));
        assert!(configured(&before, "/config set approve true").unwrap().approve);
        for (command, cause) in [
            ("/config set permissions.defaultMode yolo", "yolo"),
            ("/config set deny.x 1", "deny.x"),
            ("/config set approve", "KEY VALUE"),
        ] {
            assert!(configured(&before, command).unwrap_err().contains(cause), "{command}");
        }
    }
}
