//! What `install` changes in a project: its starter, whether it is only watched, and the rules of the last scan.
//!
//! The plan that a person agrees to is worded here too, beside the code that carries it out.

use anyhow::ensure;
use sayso_machine::client::Api;
use sayso_model::{Person, Privacy, Project, ProjectId, Role, Settings};
use sayso_policy::{Policy, Starter, starters};
use serde_json::Value;

use super::Options;
use crate::cli::access::{Holder, projects};
use crate::cli::arguments::RECOMMENDED;
use crate::cli::output::{confirm_explicitly, say, warn};
use crate::cli::scan::Suggestions;
use crate::cli::status;

const BY_THE_CATCH_ALL: &str = "judge a directory that has no project by the catch-all project";
const ONLY_WATCH: &str = "only watch there: log what would have happened and save for undo, but block, confine and \
    approve nothing that the baseline allows";

impl Options {
    /// An agent token can only submit calls, so nothing about it or its project can be chosen here.
    pub(super) fn ensure_fit_for_agent_token(&self) -> anyhow::Result<()> {
        ensure!(self.pipe.is_none(), "SAYSO_TOKEN is an agent token, whose pipe mode was set when it was made");
        ensure!(self.starter.is_none() && !self.with_rules, "SAYSO_TOKEN is an agent token, which cannot set a policy");
        ensure!(
            self.wants_watch().is_none(),
            "SAYSO_TOKEN is an agent token, and only an owner starts or ends a watch"
        );
        Ok(())
    }

    /// Fails if the options would change a project of which this person is no owner.
    pub(super) fn ensure_may_settle(&self, api: &Api, project: &Project) -> anyhow::Result<()> {
        if project.role == Role::Owner {
            return Ok(());
        }
        let changes_watch = self.wants_watch().is_some_and(|wanted| wanted != project.watching);
        let changes_policy = self.with_rules || self.starter_to_save(project, &api.policy(&project.id)?.0).is_some();
        let name = &project.name;
        ensure!(!changes_watch, "only an owner of \"{name}\" can start or end its watch. Nothing was changed");
        ensure!(!changes_policy, "only an owner of \"{name}\" can change its policy. Nothing was changed");
        Ok(())
    }

    fn wants_watch(&self) -> Option<bool> {
        (self.watch || self.enforce).then_some(self.watch)
    }

    /// The starter of `--starter`, unless it would replace a policy that somebody chose, or change nothing.
    fn starter_to_save(&self, project: &Project, policy: &Policy) -> Option<&Starter> {
        let is_unchosen = *policy == Policy::default() || (project.catch_all && project.revision == 1);
        self.starter.as_ref().filter(|starter| is_unchosen && starter.policy != *policy)
    }

    /// The plan for a server that has no catch-all yet.
    pub(super) fn terms_anew(&self) -> Vec<String> {
        let starter = self.starter.as_ref().map_or(RECOMMENDED, |starter| starter.id);
        self.terms(&format!("which starts as `{starter}`"), false)
    }

    /// The plan for a server that has data, and cannot be asked yet.
    pub(super) fn terms_unseen(&self) -> Vec<String> {
        let policy = match &self.starter {
            Some(starter) => format!("which becomes `{}` unless someone has changed its policy", starter.id),
            None => "which keeps any policy that it has".to_owned(),
        };
        self.terms(&policy, false)
    }

    /// The plan for a server that is running. It fails if this person may not carry it out.
    pub(super) fn terms_at(&self, api: &Api, holder: &Holder) -> anyhow::Result<Vec<String>> {
        if *holder == Holder::Agent {
            self.ensure_fit_for_agent_token()?;
            return Ok(vec!["judge each call by the project of SAYSO_TOKEN".to_owned()]);
        }
        let Some(project) = projects(api)?.into_iter().find(|project| project.catch_all) else {
            let is_owner = api.get::<Person>("/me")?.roles.in_project(&ProjectId::catch_all()) == Some(Role::Owner);
            let has_wishes = self.watch || self.with_rules || self.starter.is_some();
            ensure!(
                is_owner || !has_wishes,
                "only an owner can choose the catch-all's policy or watch it. Nothing was changed"
            );
            return Ok(self.terms_anew());
        };
        self.ensure_may_settle(api, &project)?;
        let policy = api.policy(&project.id)?.0;
        let own = starters().into_iter().find(|starter| starter.policy == policy);
        let policy = match (self.starter_to_save(&project, &policy), own) {
            (Some(starter), _) => format!("whose policy becomes `{}`", starter.id),
            (None, Some(starter)) => format!("which keeps its policy, `{}`", starter.id),
            (None, None) => format!("which keeps the policy that it has (revision {})", project.revision),
        };
        Ok(self.terms(&policy, project.watching))
    }

    fn terms(&self, policy: &str, is_watched: bool) -> Vec<String> {
        let watch = match (self.wants_watch(), is_watched) {
            (Some(true), _) => Some(ONLY_WATCH),
            (Some(false), _) => Some("turn the gate on there, if it is only watched"),
            (None, true) => Some("go on only watching there; --enforce turns the gate on"),
            (None, false) => None,
        };
        let rules = Suggestions::load().filter(|_| self.with_rules).map(|found| {
            let rules: Vec<_> = found.rules.into_iter().map(|suggested| suggested.rule).collect();
            format!("add the last scan's allow rules: {}", rules.join(", "))
        });
        [format!("{BY_THE_CATCH_ALL}, {policy}")].into_iter().chain(watch.map(str::to_owned)).chain(rules).collect()
    }

    /// Gives a project the starter and the watch that the options ask for, and returns it as it is then.
    pub(super) fn settle(&self, api: &Api, mut project: Project) -> anyhow::Result<Project> {
        if let Some(wanted) = &self.starter {
            let (policy, tag) = api.policy(&project.id)?;
            match self.starter_to_save(&project, &policy) {
                Some(starter) => api.save_policy(&project.id, &starter.policy, &tag)?,
                None if policy == wanted.policy => {}
                None => warn(format!(
                    "\"{}\" keeps the policy that it has. To replace it: sayso policy starter {} | sayso policy push - \
                     --project {}",
                    project.name, wanted.id, project.id
                ))?,
            }
        }
        if let Some(watching) = self.wants_watch().filter(|wanted| *wanted != project.watching) {
            let route = format!("/projects/{}/settings", project.id);
            api.put::<Value>(&route, &Settings { watching, ..api.get(&route)? })?;
            project.watching = watching;
        }
        Ok(project)
    }

    /// Offers to add the rules that the last scan suggested. They allow more, so neither Enter nor `--yes` adds them.
    pub(super) fn offer_rules(&self, api: &Api, project: &Project) -> anyhow::Result<()> {
        let Some(mut suggestions) = Suggestions::load().filter(|_| project.role == Role::Owner) else {
            return Ok(if self.with_rules {
                warn("no rule was added, since `sayso scan` has suggested none")
            } else {
                Ok(())
            }?);
        };
        let policy = api.policy(&project.id)?.0;
        suggestions.rules.retain(|suggested| !policy.permissions.allow.contains(&suggested.rule));
        if suggestions.rules.is_empty() || policy.allows_everything() {
            return Ok(());
        }
        say("\n`sayso scan` found allow rules that would have spared you these asks:")?;
        suggestions.print()?;
        let is_alone = status::of(api)?.privacy == Privacy::Alone;
        let question =
            format!("Add them to \"{}\"{}?", project.name, if is_alone { "" } else { ", for the whole team" });
        if !self.with_rules && (self.yes || !confirm_explicitly(&question).unwrap_or(false)) {
            return Ok(say("They were not added. Running this again with --with-rules adds them.")?);
        }
        // The question may have outlasted the local owner's token, and someone may have changed the policy meanwhile.
        let api = self.access.person()?;
        let (mut policy, tag) = api.policy(&project.id)?;
        policy.permissions.allow.extend(suggestions.rules.into_iter().map(|suggested| suggested.rule));
        api.save_policy(&project.id, &policy, &tag)?;
        Suggestions::forget()?;
        Ok(say(format!("Added them to the policy of \"{}\".", project.name))?)
    }
}
