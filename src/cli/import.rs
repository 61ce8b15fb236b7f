//! `sayso import`: adds the rules of a settings file to a project's policy.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use sayso_machine::project::read_text;
use sayso_policy::{Import, Mode, Policy, Shell, import_settings, import_toml};

use super::access::{Access, here};
use super::arguments::{RECOMMENDED, starter_named};
use super::output::{confirm, one_line, say, warn};

const ALL_ELSE: &str = "The policy has no `defaultMode`, so it allows every call that its rules do not name.";

#[derive(clap::Args)]
pub(super) struct Args {
    /// A settings file of Claude Code or ona, or an exeora.toml. It is left as it is
    file: PathBuf,
    /// Show what would be carried over, and save nothing
    #[arg(long)]
    dry_run: bool,
    /// If the policy would allow whatever its rules do not name, judge those calls as the starter `recommended` does
    #[arg(long)]
    recommended: bool,
    #[command(flatten)]
    access: Access,
}

pub(super) fn run(Args { file, dry_run, recommended, access }: Args) -> anyhow::Result<ExitCode> {
    let text = read_text(&file)?;
    let api = access.person()?;
    let project = access.project_to_change(&api, &here()?)?;
    let (current, tag) = api.policy(&project.id)?;
    let read =
        if file.extension().is_some_and(|extension| extension == "toml") { import_toml } else { import_settings };
    let mut import = read(&current, &text).with_context(|| file.display().to_string())?;
    if allows_all_else(&import.policy) && (recommended || (!dry_run && person_wants_recommended()?)) {
        put_recommended_under(&mut import.policy)?;
    }
    let is_new = import.policy != current;
    if is_new && !dry_run {
        api.save_policy(&project.id, &import.policy, &tag)?;
    }

    report(&current, &import)?;
    say(match (is_new, dry_run) {
        (false, _) => format!("The file adds nothing to the policy of \"{}\".", project.name),
        (true, true) => "Nothing was saved.".to_owned(),
        (true, false) => format!("Saved the policy of \"{}\".", project.name),
    })?;
    if allows_all_else(&import.policy) {
        warn(format!("{ALL_ELSE} With --recommended, Sayso asks before those that cannot be taken back"))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn report(current: &Policy, import: &Import) -> anyhow::Result<()> {
    for (list, rule) in &import.added {
        say(format!("+ {list:<17}  {}", one_line(rule)))?;
    }
    if let Some(mode) =
        import.policy.permissions.default_mode.filter(|mode| current.permissions.default_mode != Some(*mode))
    {
        say(format!("+ permissions.defaultMode  {mode}"))?;
    }
    // Any other key that has changed, such as `shell` under a first command rule.
    let (before, after) = (serde_json::to_value(current)?, serde_json::to_value(&import.policy)?);
    let is_list = |key: &str| matches!(key, "allow" | "ask" | "deny" | "permissions");
    for (key, value) in
        after.as_object().into_iter().flatten().filter(|(key, value)| !is_list(key) && before[key] != **value)
    {
        say(format!("+ {key:<17}  {}", one_line(&value.to_string())))?;
    }
    if !import.skipped.is_empty() {
        say("Not carried over:")?;
    }
    for skipped in &import.skipped {
        say(format!("  {}: {}", one_line(&skipped.item), one_line(&skipped.why)))?;
    }
    Ok(())
}

/// Whether the policy allows calls that no rule names. Claude Code asks about those, so its users would not expect
/// this.
fn allows_all_else(policy: &Policy) -> bool {
    let has_fallback = policy.permissions.default_mode.is_some() || !policy.effects.is_empty();
    policy.mode == Mode::AllowAll && !policy.approve && !has_fallback
}

fn person_wants_recommended() -> anyhow::Result<bool> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Ok(false);
    }
    say(ALL_ELSE)?;
    say(format!("The starter `{RECOMMENDED}`: {}", starter_named(RECOMMENDED)?.summary))?;
    confirm("Put it under the file's rules?")
}

/// Adds the `recommended` starter beneath a policy. Rules take precedence over effects, so the policy's own rules still
/// apply.
fn put_recommended_under(policy: &mut Policy) -> anyhow::Result<()> {
    let recommended = starter_named(RECOMMENDED)?.policy;
    *policy =
        import_settings(policy, &serde_json::json!({ "permissions": recommended.permissions }).to_string())?.policy;
    policy.deny.extend(recommended.deny.into_iter().filter(|rule| !policy.deny.contains(rule)).collect::<Vec<_>>());
    recommended.notes.into_iter().for_each(|(rule, note)| _ = policy.notes.entry(rule).or_insert(note));
    policy.effects = recommended.effects;
    if policy.shell == Shell::Off {
        policy.shell = recommended.shell;
    }
    Ok(())
}
