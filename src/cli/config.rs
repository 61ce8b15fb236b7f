//! `sayso config`: the checkout's `.ona/settings.json`.

use std::process::ExitCode;

use sayso_machine::project::{Checkout, JsonFile};
use sayso_policy::{Call, Decision, DefaultMode, Engine, Facts, Permissions, Policy};
use serde_json::json;

use super::access::{Access, here};
use super::output::{say, warn};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: ConfigCommand,
}

#[derive(clap::Subcommand)]
enum ConfigCommand {
    /// Set a key. The file can only narrow the project's policy
    Set {
        #[arg(value_parser = ["permissions.defaultMode"])]
        key: String,
        /// default, acceptEdits, dontAsk, plan or bypassPermissions
        mode: DefaultMode,
        #[command(flatten)]
        access: Access,
    },
}

pub(super) fn run(Args { action: ConfigCommand::Set { key, mode, access } }: Args) -> anyhow::Result<ExitCode> {
    let checkout = here()?;
    let file = JsonFile::open_own(checkout.root.join(".ona/settings.json"))?;
    let permissions = file.section("permissions")?;
    match permissions.get("defaultMode") {
        Some(property) => property.set_value(mode.as_str().into()),
        None => drop(permissions.append("defaultMode", mode.as_str().into())),
    }
    file.save()?;
    say(format!("Set {key} to {mode} in {}.", file.path.display()))?;

    match account_policy(&access, &checkout).map(|policy| stricter_than(mode, &policy)) {
        Ok(cases) if cases.is_empty() => {}
        Ok(cases) => warn(format!(
            "the project's policy is stricter than {mode}, and a local file only narrows: it still {}. Change that in \
             the dashboard",
            cases.join(", ")
        ))?,
        Err(error) => say(format!("It was not compared with the project's policy: {error:#}."))?,
    }
    Ok(ExitCode::SUCCESS)
}

fn account_policy(access: &Access, checkout: &Checkout) -> anyhow::Result<Policy> {
    let api = access.person()?;
    Ok(api.policy(&access.project(&api, checkout)?.id)?.0)
}

/// The ways in which the server's policy is stricter than `mode` about ordinary calls.
fn stricter_than(mode: DefaultMode, account: &Policy) -> Vec<String> {
    let permissions = Permissions { default_mode: Some(mode), ..Permissions::default() };
    let (local, account) = (Engine::new(&Policy { permissions, ..Policy::default() }), Engine::new(account));
    let facts = Facts { root: Some("/project".to_owned()), ..Facts::default() };
    let samples = [
        ("reads", Call::new("Read", json!({ "file_path": "file" }))),
        ("edits", Call::new("Edit", json!({ "file_path": "file" }))),
        ("commands", Call::bash("program")),
        ("other tools", Call::new("mcp__server__tool", json!({}))),
    ];
    let stricter = samples.iter().filter_map(|(kind, call)| {
        let decision = account.judge(call, &facts).decision;
        let verb = if decision == Decision::Deny { "denies" } else { "asks before" };
        (decision > local.judge(call, &facts).decision).then(|| format!("{verb} {kind}"))
    });
    stricter.collect()
}
