//! Projects, with their policies, settings and checkouts. The baseline is read and saved as a project's policy is.

use sayso_machine::project::Origin;
use sayso_model::{
    Deliveries, LONGEST_ORIGIN, LocalFiles, Person, Privacy, Project, ProjectId, ProjectSetup, Revision, Role,
    Settings, Standing, Status, UnclaimedOrigin, Webhook,
};
use sayso_policy::{Policy, starter, starters};
use url::Url;

use super::Caller;
use crate::crypto::{new_id, random_hex};
use crate::error::{Error, Fault, Result, checked_name, checked_text};
use crate::store::{NameRule, NewProject, Store, StoredProject, Taken};

const CATCH_ALL_NAME: &str = "Everything else";
const CATCH_ALL_STARTER: &str = "recommended";

pub struct Projects {
    store: Store,
}

impl Projects {
    pub const fn new(store: Store) -> Self {
        Self { store }
    }

    /// The caller's projects that are not archived, sorted by name.
    pub async fn active(&self, caller: &Caller) -> Result<Vec<Project>> {
        Ok(self.list(caller).await?.into_iter().filter(|project| project.archived_at.is_none()).collect())
    }

    /// The caller's projects, including the archived ones, whose history can still be read.
    pub async fn list(&self, caller: &Caller) -> Result<Vec<Project>> {
        let roles = &caller.person()?.roles;
        let (projects, origins) = (self.store.projects().await?, self.store.origins().await?);
        let projects = projects.into_iter().filter(|project| !project.id.is_baseline());
        let role_in = |project: &ProjectId| {
            let works_there = project.is_catch_all() && roles.may_run_agents(Some(project));
            roles.in_project(project).or(works_there.then_some(Role::Viewer))
        };
        Ok(projects.filter_map(|project| role_in(&project.id).map(|role| as_seen(project, role, &origins))).collect())
    }

    /// A project, or the baseline.
    pub async fn get(&self, caller: &Caller, id: &ProjectId) -> Result<Project> {
        let role = caller.in_project(id, Role::Viewer)?.roles.in_project(id).unwrap_or(Role::Viewer);
        let project = self.store.project(id).await?.ok_or_else(|| Error::no_such("project"))?;
        Ok(as_seen(project, role, &self.store.origins().await?))
    }

    /// A new project, unless another has its name.
    pub async fn add(&self, caller: &Caller, setup: &ProjectSetup) -> Result<Project> {
        self.add_under(NameRule::Unique, caller, setup).await
    }

    /// A new project, even if another has its name. Programs that use the API rely on that.
    pub(crate) async fn add_by_any_name(&self, caller: &Caller, setup: &ProjectSetup) -> Result<Project> {
        self.add_under(NameRule::MayRepeat, caller, setup).await
    }

    async fn add_under(&self, name_rule: NameRule, caller: &Caller, setup: &ProjectSetup) -> Result<Project> {
        let author = caller.everywhere(Role::Owner)?;
        let name = checked_name("the project's name", &setup.name)?;
        let policy = &setup.starter.as_deref().map(starter_policy).transpose()?.unwrap_or_default();
        let origin = setup.origin.as_deref().map(checked_origin).transpose()?;
        let (id, settings) = (&new_id(), &Settings::default());
        self.insert(
            caller,
            NewProject { id, name, name_rule, policy, settings, standing: &[], origin: origin.as_deref(), author },
        )
        .await
    }

    /// Makes a project for a checkout of the catch-all. It starts with the catch-all's policy, settings and standing
    /// approvals, so that the checkout's calls are treated as before.
    pub async fn add_for_checkout(&self, caller: &Caller, origin: &str) -> Result<Project> {
        let (author, origin) = (caller.everywhere(Role::Owner)?, &checked_origin(origin)?);
        self.add_catch_all(author).await?;
        let (id, catch_all): (&ProjectId, _) = (&new_id(), &ProjectId::catch_all());
        let last_part = origin.rsplit(['/', ':']).find(|part| !part.is_empty()).unwrap_or(origin);
        let is_taken =
            self.list(caller).await?.iter().any(|project| project.name.to_lowercase() == last_part.to_lowercase());
        let name = checked_name("the project's name", if is_taken { origin } else { last_part })?;
        let policy = &self.policy(caller, catch_all).await?.policy;
        let settings = &Settings { open_to_team: false, ..self.stored(catch_all).await?.settings };
        // An approval lasts only while its maker is an approver in its project.
        let people = self.store.people().await?;
        let may_approve = |approval: &Standing| {
            people.iter().any(|person| person.id == approval.created_by_id && person.roles.may_run_agents(None))
        };
        let approvals = self.store.standing(catch_all).await?.into_iter().filter(may_approve);
        let approvals = approvals.filter(|approval| caller.reads(&approval.readership()));
        let standing =
            &Vec::from_iter(approvals.map(|approval| Standing { id: new_id(), project_id: id.clone(), ..approval }));
        let name_rule = NameRule::Unique;
        self.insert(
            caller,
            NewProject { id, name, name_rule, policy, settings, standing, origin: Some(origin), author },
        )
        .await
    }

    async fn insert(&self, caller: &Caller, new: NewProject<'_>) -> Result<Project> {
        let NewProject { id, name, origin, .. } = new;
        match self.store.add_project(new).await? {
            None => self.get(caller, id).await,
            Some(Taken::Name | Taken::Id) => Err(name_is_taken(name)),
            Some(Taken::Origin) => Err(origin_is_taken(origin.unwrap_or_default())),
        }
    }

    /// Adds the catch-all project, unless it is there.
    pub(super) async fn add_catch_all(&self, author: &Person) -> Result<()> {
        let (id, policy) = (&ProjectId::catch_all(), &starter_policy(CATCH_ALL_STARTER)?);
        let (name_rule, settings) = (NameRule::MayRepeat, &Settings::default());
        self.store
            .add_project(NewProject {
                id,
                name: CATCH_ALL_NAME,
                name_rule,
                policy,
                settings,
                standing: &[],
                origin: None,
                author,
            })
            .await?;
        Ok(())
    }

    pub async fn rename(&self, caller: &Caller, project: &ProjectId, name: &str) -> Result<()> {
        self.member(caller, project, Role::Owner).await?;
        let name = checked_name("the project's name", name)?;
        if self.store.rename_project(project, name).await? { Ok(()) } else { Err(name_is_taken(name)) }
    }

    /// An archived project keeps all that it has, its checkouts too, and refuses every call.
    pub async fn set_archived(&self, caller: &Caller, project: &ProjectId, is_archived: bool) -> Result<()> {
        let person = self.member(caller, project, Role::Owner).await?;
        if project.is_catch_all() && is_archived {
            return Err(Error::invalid("the catch-all cannot be archived, as every new directory needs it"));
        }
        self.store.set_archived(project, is_archived).await?;
        tracing::info!(by = person.name, %project, "{}", if is_archived { "archived" } else { "restored" });
        Ok(())
    }

    /// Gives the project a checkout. That takes it from the catch-all, so it needs an owner of both.
    pub(crate) async fn add_origin(&self, caller: &Caller, project: &ProjectId, origin: &str) -> Result<()> {
        caller.everywhere(Role::Owner)?;
        self.stored(project).await?;
        let origin = checked_origin(origin)?;
        let owner = self.store.owner_of(&origin).await?.filter(|owner| owner == project);
        let added = self.store.move_origin(&origin, owner.as_ref(), Some(project)).await?;
        added.then_some(()).ok_or_else(|| origin_is_taken(&origin))
    }

    /// Gives the project a checkout, whichever project has it now.
    pub async fn move_origin(&self, caller: &Caller, origin: &str, to: &ProjectId) -> Result<()> {
        caller.everywhere(Role::Owner)?;
        self.stored(to).await?.require_active()?;
        let origin = checked_origin(origin)?;
        let from = self.store.owner_of(&origin).await?;
        let moved = self.store.move_origin(&origin, from.as_ref(), Some(to).filter(|to| !to.is_catch_all())).await?;
        moved.then_some(()).ok_or_else(|| origin_is_taken(&origin))
    }

    /// Lets a checkout fall to the catch-all again.
    pub(crate) async fn remove_origin(&self, caller: &Caller, project: &ProjectId, origin: &str) -> Result<()> {
        self.member(caller, project, Role::Owner).await?;
        let removed = self.store.move_origin(&checked_origin(origin)?, Some(project), None).await?;
        removed.then_some(()).ok_or_else(|| Error::no_such("origin in this project"))
    }

    /// The checkouts whose calls have gone to the catch-all, the latest first. Of another person's private checkout,
    /// an owner sees the git remote, so that it can become a project, and anyone else nothing.
    pub async fn unclaimed_origins(&self, caller: &Caller) -> Result<Vec<UnclaimedOrigin>> {
        caller.person()?;
        let is_owner = caller.in_project(&ProjectId::catch_all(), Role::Owner).is_ok();
        let seen = self.store.unclaimed_origins().await?.into_iter().filter_map(|sighting| {
            if caller.reads(&sighting.readership()) {
                return Some(sighting.checkout);
            }
            let remote = UnclaimedOrigin { root: None, machine: None, ..sighting.checkout };
            (is_owner && Origin::names_a_remote(&remote.origin)).then_some(remote)
        });
        Ok(seen.collect())
    }

    /// How the calls of the token's person are treated. An agent's token may ask too.
    pub async fn status(&self, caller: &Caller) -> Result<Status> {
        let (projects, scope) = (self.store.projects().await?, &caller.credential().project_id);
        let privacy = match projects.iter().any(|project| project.settings.open_to_team) {
            _ if !caller.is_on_team() => Privacy::Alone,
            true => Privacy::Shared,
            false => Privacy::Private,
        };
        let is_in_reach = |id: &ProjectId| caller.may_run_agents(id) && scope.as_ref().is_none_or(|only| only == id);
        let watched = projects.into_iter().filter(|project| project.settings.watching && project.archived_at.is_none());
        let watching = watched.filter(|project| is_in_reach(&project.id)).map(|project| project.name).collect();
        let (person, away_until) = (caller.credential().person.clone(), caller.away_until().cloned());
        Ok(Status { person, privacy, watching, away_until })
    }

    /// The policy in force.
    pub async fn policy(&self, caller: &Caller, project: &ProjectId) -> Result<Revision> {
        self.revisions(caller, project, i64::MAX, 1).await?.pop().ok_or_else(|| Error::no_such("project"))
    }

    /// Up to `limit` revisions, newest first, from the number `newest` down.
    pub async fn revisions(
        &self,
        caller: &Caller,
        project: &ProjectId,
        newest: i64,
        limit: u32,
    ) -> Result<Vec<Revision>> {
        caller.in_project(project, Role::Viewer)?;
        Ok(self.store.revisions(project, newest, limit).await?)
    }

    /// Saves a policy, which decides the next call, and returns its revision's number. With `based_on`, it is refused
    /// if another revision is in force. So is a deny or ask rule that cannot be parsed, since it would stop nothing.
    pub async fn save_policy(
        &self,
        caller: &Caller,
        project: &ProjectId,
        policy: &Policy,
        based_on: Option<i64>,
    ) -> Result<i64> {
        let person = caller.in_project(project, Role::Owner)?;
        if !policy.records.is_empty() && !project.is_baseline() {
            return Err(Error::invalid("records hold in every project, so only the baseline takes them"));
        }
        policy.validate()?;
        policy.check_rules()?;
        let Some(revision) = self.store.save_policy(project, policy, based_on, person).await? else {
            let Revision { number, author, .. } = self.policy(caller, project).await?;
            return Err(Error::new(
                Fault::Stale,
                format!("the policy has changed meanwhile: {author} saved revision {number}"),
            ));
        };
        tracing::info!(by = person.name, %project, revision, "policy saved");
        Ok(revision)
    }

    pub async fn settings(&self, caller: &Caller, project: &ProjectId) -> Result<Settings> {
        caller.in_project(project, Role::Owner)?;
        Ok(self.stored(project).await?.settings)
    }

    /// Gives the settings as they were saved. A webhook with no secret keeps the one it had, or gets a new one.
    pub async fn save_settings(
        &self,
        caller: &Caller,
        project: &ProjectId,
        mut settings: Settings,
    ) -> Result<Settings> {
        let before = self.settings(caller, project).await?;
        if settings.open_to_team && !project.is_catch_all() {
            return Err(Error::invalid("only the catch-all has private calls, so only it takes open_to_team"));
        }
        if let Some(hook) = &mut settings.webhook {
            complete_webhook(hook, before.webhook)?;
        }
        self.store.save_settings(project, &settings).await?;
        if (before.watching, before.open_to_team) != (settings.watching, settings.open_to_team) {
            let Settings { watching, open_to_team, .. } = settings;
            tracing::info!(by = caller.credential().person, %project, watching, open_to_team, "settings saved");
        }
        Ok(settings)
    }

    /// A webhook as it would be if it were saved.
    pub(crate) async fn draft_webhook(
        &self,
        caller: &Caller,
        project: &ProjectId,
        mut hook: Webhook,
    ) -> Result<Webhook> {
        complete_webhook(&mut hook, self.settings(caller, project).await?.webhook).map(|()| hook)
    }

    /// How notices to the project's present webhook have succeeded or failed.
    pub async fn deliveries(&self, caller: &Caller, project: &ProjectId) -> Result<Deliveries> {
        let Some(hook) = self.settings(caller, project).await?.webhook else { return Ok(Deliveries::default()) };
        Ok(self.store.webhook_deliveries(project, &hook.url).await?)
    }

    /// Only the notifier calls this, so it takes no caller.
    pub(crate) async fn webhook(&self, project: &ProjectId) -> Result<Option<Webhook>> {
        Ok(self.stored(project).await?.settings.webhook)
    }

    /// Only the notifier calls this, so it takes no caller.
    pub(crate) async fn note_deliveries(&self, project: &ProjectId, url: &str, latest: &Deliveries) -> Result<()> {
        Ok(self.store.note_webhook_deliveries(project, url, latest).await?)
    }

    /// Whether the caller may make a standing approval for everyone's agents in the project.
    pub async fn may_approve_for_all(&self, caller: &Caller, project: &ProjectId) -> Result<bool> {
        let stored = self.stored(project).await?;
        let least = if stored.settings.only_owners_approve_for_all { Role::Owner } else { Role::Approver };
        Ok(caller.in_project(project, least).is_ok() && !(stored.takes_private_calls() && caller.is_on_team()))
    }

    /// The local files that came with the project's latest call.
    pub async fn local_files(&self, caller: &Caller, project: &ProjectId) -> Result<Option<LocalFiles>> {
        Ok(self.store.local_files(&caller.reader(Some(project))?, project).await?)
    }

    /// The person, if the project exists and their role in it is at least `least`.
    pub async fn member<'a>(&self, caller: &'a Caller, project: &ProjectId, least: Role) -> Result<&'a Person> {
        let person = caller.in_project(project, least)?;
        self.stored(project).await.map(|_| person)
    }

    /// A real project: the baseline takes no tokens, settings, roles or standing approvals.
    pub(crate) async fn stored(&self, project: &ProjectId) -> Result<StoredProject> {
        self.store.project(project).await?.filter(|_| !project.is_baseline()).ok_or_else(|| Error::no_such("project"))
    }
}

fn as_seen(project: StoredProject, role: Role, origins: &[(String, ProjectId)]) -> Project {
    let StoredProject { id, name, revision, created_at, archived_at, settings, .. } = project;
    let origins = origins.iter().filter(|(_, owner)| *owner == id).map(|(origin, _)| origin.clone()).collect();
    Project {
        catch_all: id.is_catch_all(),
        id,
        name,
        revision,
        role,
        origins,
        watching: settings.watching,
        archived_at,
        created_at,
    }
}

fn starter_policy(id: &str) -> Result<Policy> {
    starter(id).map(|starter| starter.policy).ok_or_else(|| {
        let known = Vec::from_iter(starters().iter().map(|starter| starter.id)).join(", ");
        Error::invalid(format!("there is no starter called {id:?}; use one of: {known}"))
    })
}

fn checked_origin(origin: &str) -> Result<String> {
    checked_text("the origin", origin, LONGEST_ORIGIN).map(String::from)
}

fn name_is_taken(name: &str) -> Error {
    Error::new(Fault::Conflict, format!("there is a project called {name} already"))
}

fn origin_is_taken(origin: &str) -> Error {
    Error::new(Fault::Conflict, format!("another project owns {origin} already"))
}

/// Checks a webhook that a person entered, and gives it a secret if it has none.
fn complete_webhook(hook: &mut Webhook, before: Option<Webhook>) -> Result<()> {
    let url = Url::parse(hook.url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    hook.url = url.ok_or_else(|| Error::invalid("a webhook's URL starts with https:// or http://"))?.into();
    if hook.secret.is_empty() {
        hook.secret = before.map_or_else(|| random_hex(32), |before| before.secret);
    }
    Ok(())
}
