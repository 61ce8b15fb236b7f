//! Old names that the dashboard and the command line still use. This file goes when they have moved.

#![allow(dead_code)]

use serde::Serialize;

use crate::accounts::Caller;
use crate::error::Result;
use crate::gate::Gate;
use crate::insight::*;
use crate::model::*;
use crate::policy::{Facts, Policy};

#[derive(Serialize)]
pub(crate) struct Answer {
    pub(crate) decision: Ruling,
    pub(crate) message: Option<String>,
    pub(crate) standing: Option<NewStanding>,
}

impl From<Answer> for NewAnswer {
    fn from(Answer { decision, message, standing }: Answer) -> Self {
        Self { message, standing, ..Self::of(decision) }
    }
}

#[derive(Serialize)]
pub(crate) struct NewProject {
    pub(crate) name: String,
}

impl Gate {
    fn insight(&self) -> Insight {
        Insight::new(self.store.clone())
    }

    pub(crate) async fn authenticate(&self, secret: &str) -> Result<Caller> {
        self.accounts.authenticate(secret).await
    }

    pub(crate) async fn sign_in_with_link(&self, secret: &str, name: &str) -> Result<Issued> {
        self.accounts.sign_in_with_link(secret, name).await
    }

    pub(crate) async fn sign_in_with_password(&self, login: &Login) -> Result<Issued> {
        self.accounts.sign_in_with_password(login).await
    }

    pub(crate) async fn add_agent_token(
        &self,
        caller: &Caller,
        project: &ProjectId,
        new: &NewToken,
        at: Option<Time>,
    ) -> Result<Issued> {
        self.accounts.add_agent_token(caller, project, new, at).await
    }

    pub(crate) async fn add_personal_token(&self, caller: &Caller, name: &str) -> Result<Issued> {
        self.accounts.add_personal_token(caller, name).await
    }

    pub(crate) async fn credentials(&self, caller: &Caller) -> Result<Vec<Credential>> {
        self.accounts.credentials(caller).await
    }

    pub(crate) async fn invite(&self, caller: &Caller, new: NewPerson) -> Result<Invitation> {
        self.accounts.invite(caller, new).await
    }

    pub(crate) async fn invite_again(&self, caller: &Caller, id: &PersonId) -> Result<Invitation> {
        self.accounts.invite_again(caller, id).await
    }

    pub(crate) async fn pairing_link(&self, caller: &Caller) -> Result<String> {
        self.accounts.pairing_link(caller).await
    }

    pub(crate) async fn people(&self, caller: &Caller) -> Result<Vec<Person>> {
        self.accounts.people(caller).await
    }

    pub(crate) async fn remove_person(&self, caller: &Caller, id: &PersonId) -> Result<()> {
        self.accounts.remove_person(caller, id).await
    }

    pub(crate) async fn revoke(&self, caller: &Caller, id: &CredentialId) -> Result<()> {
        self.accounts.revoke(caller, id).await
    }

    pub(crate) async fn set_password(&self, caller: &Caller, old: &str, new: &str) -> Result<()> {
        self.accounts.set_password(caller, old, new).await
    }

    pub(crate) async fn projects(&self, caller: &Caller) -> Result<Vec<Project>> {
        self.projects.list(caller).await
    }

    pub(crate) async fn project(&self, caller: &Caller, project: &ProjectId) -> Result<Project> {
        self.projects.get(caller, project).await
    }

    pub(crate) async fn rename_project(&self, caller: &Caller, project: &ProjectId, name: &str) -> Result<()> {
        self.projects.rename(caller, project, name).await
    }

    pub(crate) async fn policy(&self, caller: &Caller, project: &ProjectId) -> Result<Revision> {
        self.projects.policy(caller, project).await
    }

    pub(crate) async fn revisions(
        &self,
        caller: &Caller,
        project: &ProjectId,
        newest: i64,
        limit: u32,
    ) -> Result<Vec<Revision>> {
        self.projects.revisions(caller, project, newest, limit).await
    }

    pub(crate) async fn save_policy(
        &self,
        caller: &Caller,
        project: &ProjectId,
        policy: &Policy,
        on: Option<i64>,
    ) -> Result<i64> {
        self.projects.save_policy(caller, project, policy, on).await
    }

    pub(crate) async fn settings(&self, caller: &Caller, project: &ProjectId) -> Result<Settings> {
        self.projects.settings(caller, project).await
    }

    pub(crate) async fn save_settings(
        &self,
        caller: &Caller,
        project: &ProjectId,
        settings: Settings,
    ) -> Result<Settings> {
        self.projects.save_settings(caller, project, settings).await
    }

    pub(crate) async fn local_files(&self, caller: &Caller, project: &ProjectId) -> Result<Option<LocalFiles>> {
        self.projects.local_files(caller, project).await
    }

    pub(crate) async fn try_webhook(&self, caller: &Caller, project: &ProjectId) -> Result<()> {
        self.notifier.try_webhook(caller, project).await
    }

    pub(crate) async fn history(&self, caller: &Caller, filter: &Filter) -> Result<Page> {
        self.insight().history(caller, filter).await
    }

    pub(crate) async fn entry(&self, caller: &Caller, id: i64) -> Result<Entry> {
        self.insight().entry(caller, id).await
    }

    pub(crate) async fn latest_facts(&self, caller: &Caller, project: &ProjectId) -> Result<Facts> {
        self.insight().latest_facts(caller, project).await
    }

    pub(crate) async fn replay(&self, caller: &Caller, project: &ProjectId, draft: Policy) -> Result<Replay> {
        self.insight().replay(caller, project, draft).await
    }

    pub(crate) async fn suggestions(&self, caller: &Caller, project: &ProjectId) -> Result<Vec<Suggestion>> {
        self.insight().suggestions(caller, project).await
    }

    pub(crate) async fn usage(&self, caller: &Caller, project: &ProjectId) -> Result<Usage> {
        self.insight().usage(caller, project).await
    }

    pub(crate) async fn add_project(&self, caller: &Caller, name: &str) -> Result<Project> {
        self.projects.add_by_any_name(caller, &ProjectSetup { name: name.into(), ..ProjectSetup::default() }).await
    }

    pub(crate) async fn set_roles(&self, caller: &Caller, id: &PersonId, roles: &Roles) -> Result<()> {
        self.accounts.set_roles(caller, id, roles, None).await
    }

    pub(crate) async fn timeline(&self, caller: &Caller, filter: &Filter, minutes: u32, bars: u32) -> Result<Timeline> {
        let seconds = 60 * i64::from(minutes);
        let first = jiff::Timestamp::now().as_second() / seconds + 1 - i64::from(bars);
        let start = Time::from(jiff::Timestamp::from_second(first * seconds).unwrap_or_default());
        self.insight().timeline(caller, filter, &start, minutes, bars).await
    }
}
