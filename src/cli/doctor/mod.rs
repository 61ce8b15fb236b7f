//! `sayso doctor`: checks each link between an agent and the gate, and names the fix for any that is broken.

mod agents;
mod offline;
mod report;
mod sandbox;
mod undo;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::ExitCode;

use sayso_machine::client::{Api, Config, FirstSight, Stored, StoredLogin};
use sayso_machine::project::{Checkout, Origin, real_directory};
use sayso_policy::{Policy, effective};

use self::report::Report;
use super::access::{Access, Holder, here};
use super::install::allows_everything;
use super::service::{self, OldServer};
use super::status;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    access: Access,
}

pub(super) fn run(Args { access }: Args) -> anyhow::Result<ExitCode> {
    let mut report = Report::default();
    if let Some(config) = report.configuration()? {
        let checkout = here()?;
        let person = report.server(&access);
        let policy = person.as_ref().map(|api| report.project(&access, api, &checkout)).transpose();
        let policy = policy.inspect_err(|error| report.broken("project", format!("{error:#}"), "Run `sayso install`."));
        report.agents(&config, &real_directory(Path::new("."))?, person.as_ref())?;
        let policy = policy.ok().flatten().unwrap_or_default();
        report.sandbox(&config, &checkout, &policy)?;
        report.undo(&checkout.root)?;
        report.offline(&Config::path()?);
        report.local_files(&checkout, &policy);
    }
    report.print()?;
    Ok(if report.has_failure() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

impl Report {
    fn configuration(&mut self) -> anyhow::Result<Option<Config>> {
        for path in [Config::path()?, StoredLogin::path()?] {
            if path.metadata().is_ok_and(|file| file.permissions().mode() & 0o077 != 0) {
                let path = path.display();
                self.broken(
                    "config",
                    format!("others can read the tokens in {path}"),
                    format!("Run `chmod 600 {path}`."),
                );
            }
        }
        let fix = "Repair the file, or delete it and run `sayso install` again.";
        Ok(Config::load().inspect_err(|error| self.broken("config", format!("{error:#}"), fix)).ok())
    }

    /// A person's rights on the server, if this command has them.
    fn server(&mut self, access: &Access) -> Option<Api> {
        match OldServer::find(access) {
            Some(old) if old.refuses_hooks() => {
                self.broken("server", format!("{old}, so it denies their calls"), format!("{}.", old.fix()));
                return None;
            }
            Some(old) => self.doubtful("server", &old, format!("{}.", old.fix())),
            None => {}
        }
        let start = if service::is_installed(&access.data) {
            "Run `sayso service restart`."
        } else {
            "Run `sayso serve`; `sayso service install` starts it whenever you log in."
        };
        let found = access.person().and_then(|api| Ok((Holder::of(&api)?, api)));
        let (holder, api) = found.inspect_err(|error| self.broken("server", format!("{error:#}"), start)).ok()?;
        let url = api.url();
        if api.is_exposed() {
            self.doubtful("server", format!("{url} is not https"), "Put the server behind a TLS proxy.");
        }
        match &holder {
            Holder::Person(name) => self.fine("server", format!("{url} answers, and you are {name}")),
            Holder::Agent => self.fine("server", format!("{url} answers, and SAYSO_TOKEN is an agent token")),
            Holder::Nobody => {
                self.broken(
                    "server",
                    format!("{url} refuses your token"),
                    format!("Run `sayso login {url}`, or correct SAYSO_TOKEN."),
                );
            }
        }
        if let Ok(status) = status::of(&api) {
            self.fine("privacy", status.privacy.in_words().to_owned());
            status::exceptions(&status).into_iter().for_each(|(topic, fact, end)| self.doubtful(topic, fact, end));
        }
        matches!(holder, Holder::Person(_)).then_some(api)
    }

    fn project(&mut self, access: &Access, api: &Api, checkout: &Checkout) -> anyhow::Result<Policy> {
        let project = access.project(api, checkout)?;
        let (root, name) = (checkout.root.display(), &project.name);
        self.fine(
            "project",
            format!("{root} is judged by \"{name}\", whose policy is at revision {}", project.revision),
        );
        if let Some((fact, fix)) = allows_everything(api, &project)? {
            self.doubtful("project", fact, fix);
        }
        let (first, now) = (FirstSight::of(&checkout.root, &Config::path()?)?.origin, Origin::of(checkout).to_string());
        if checkout.registered.is_none() && first != now {
            let text = format!("the project was chosen by {first}, and the checkout now comes from {now}");
            self.doubtful("project", text, "If you made that change, `sayso project add` chooses again.");
        }
        Ok(api.policy(&project.id)?.0)
    }

    fn local_files(&mut self, checkout: &Checkout, policy: &Policy) {
        let files = match checkout.local_files() {
            Ok(files) => files,
            Err(error) => {
                return self.broken(
                    "files",
                    format!("every call is denied: {error}"),
                    "Make it readable, or remove it.",
                );
            }
        };
        let result = effective(policy, &files);
        for warning in &result.warnings {
            if result.ignored.iter().any(|name| warning.starts_with(name)) {
                self.broken("files", warning, "Correct the file. Until then none of its rules hold.");
            } else {
                self.doubtful("files", warning, "Correct or remove that line. The rest of the file holds.");
            }
        }
        let names: Vec<_> = files.keys().filter(|name| !result.ignored.contains(name)).map(String::as_str).collect();
        if !names.is_empty() {
            self.fine("files", format!("the policy is narrowed by {}", names.join(", ")));
        }
    }
}
