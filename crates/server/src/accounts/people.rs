//! Inviting people, and setting their roles.

use sayso_model::{CredentialKind, Invitation, NewPerson, Person, PersonId, Role, Roles};

use super::credentials::issue_to;
use super::{Accounts, Caller};
use crate::crypto::new_id;
use crate::error::{Error, Fault, Result, checked_name};

const INVITATION_SECONDS: i64 = 7 * 86_400;
const PASSWORD_LINK_SECONDS: i64 = 86_400;
pub(crate) const LINK_SECONDS: i64 = 15 * 60;

/// The name of a link that makes its person forget their password. Only Sayso names links.
pub(super) const PASSWORD_LINK: &str = "password link";

pub(super) const PAIRING_LINK: &str = "pairing link";

/// The page where a link's secret is spent.
pub fn sign_in_link(server: &str, secret: &str) -> String {
    format!("{}/signin?token={secret}", server.trim_end_matches('/'))
}

/// An address as it is stored and looked up.
pub(crate) fn email_address(email: &str) -> Result<String> {
    let email = checked_name("the email address", email)?.to_lowercase();
    match email.split_once('@') {
        Some((user, host)) if !user.is_empty() && !host.is_empty() && !email.contains(' ') => Ok(email),
        _ => Err(Error::invalid(format!("{email} is not an email address"))),
    }
}

impl Accounts {
    /// Everyone, by name.
    pub async fn people(&self, caller: &Caller) -> Result<Vec<Person>> {
        caller.everywhere(Role::Owner)?;
        Ok(self.store.people().await?)
    }

    /// Adds a person, with a link that signs them in once within a week.
    pub async fn invite(&self, caller: &Caller, new: NewPerson) -> Result<Invitation> {
        let owner = caller.everywhere(Role::Owner)?;
        let (name, email) = (checked_name("the name", &new.name)?.to_owned(), Some(email_address(&new.email)?));
        self.check_projects(&new.roles).await?;
        // The command line makes people who are named after a role.
        let reserved = [Role::Owner, Role::Approver, Role::Viewer].iter().any(|role| role.as_str() == name);
        let person = Person { id: new_id(), name, email, roles: new.roles, has_password: false };
        if reserved || !self.store.add_person(&person).await? {
            return Err(Error::new(Fault::Conflict, "someone has that name or address already"));
        }
        tracing::info!(by = owner.name, person = person.name, "invited");
        Ok(Invitation { link: self.link(&person.id, "invitation", INVITATION_SECONDS).await?, person })
    }

    /// A new invitation, in place of the old one, for someone who has no way of their own to sign in. For anyone else it
    /// would let an owner answer in their name unnoticed.
    pub async fn invite_again(&self, caller: &Caller, id: &PersonId) -> Result<Invitation> {
        caller.everywhere(Role::Owner)?;
        let person = self.store.person(id).await?.ok_or_else(|| Error::no_such("person"))?;
        if person.has_password || self.store.has_subject(id).await? {
            return Err(Error::new(
                Fault::Conflict,
                "they have a password or single sign-on; if they are locked out, make a password link, or run \
                 `sayso recover` on the server",
            ));
        }
        self.store.remove_links(id).await?;
        Ok(Invitation { link: self.link(id, "invitation", INVITATION_SECONDS).await?, person })
    }

    /// A link for someone who has forgotten their password, which works once within a day. Using it ends the old password
    /// and signs their browsers out, so nobody can use it behind their back.
    pub async fn password_link(&self, caller: &Caller, id: &PersonId) -> Result<Invitation> {
        let owner = caller.everywhere(Role::Owner)?;
        let person = self.store.person(id).await?.ok_or_else(|| Error::no_such("person"))?;
        if !person.has_password {
            return Err(Error::new(Fault::Conflict, "they have no password; make a new invitation instead"));
        }
        self.store.remove_links(id).await?;
        tracing::info!(by = owner.name, person = person.name, "password link made");
        Ok(Invitation { link: self.link(id, PASSWORD_LINK, PASSWORD_LINK_SECONDS).await?, person })
    }

    /// A link that signs the caller in once on another device, within a quarter of an hour.
    pub async fn pairing_link(&self, caller: &Caller) -> Result<String> {
        self.link(&caller.person()?.id, PAIRING_LINK, LINK_SECONDS).await
    }

    /// With `based_on`, it is refused if their roles are no longer those.
    pub async fn set_roles(
        &self,
        caller: &Caller,
        id: &PersonId,
        roles: &Roles,
        based_on: Option<&Roles>,
    ) -> Result<()> {
        let owner = other_than(caller, id)?;
        self.check_projects(roles).await?;
        if !self.store.set_roles(id, roles, based_on).await? {
            let person = self.store.person(id).await?.ok_or_else(|| Error::no_such("person"))?;
            return Err(Error::new(
                Fault::Stale,
                format!("{}'s roles have changed meanwhile; look again", person.name),
            ));
        }
        tracing::info!(by = owner.name, person = %id, ?roles, "roles set");
        Ok(())
    }

    /// Removes a person, with their sessions, their agents' tokens and their standing approvals. The log keeps their name.
    pub async fn remove_person(&self, caller: &Caller, id: &PersonId) -> Result<()> {
        let owner = other_than(caller, id)?;
        self.store.remove_person(id).await?.then_some(()).ok_or_else(|| Error::no_such("person"))?;
        tracing::info!(by = owner.name, person = %id, "removed");
        Ok(())
    }

    async fn link(&self, person: &PersonId, name: &str, seconds: i64) -> Result<String> {
        let issued = issue_to(&self.store, person, CredentialKind::Link, name, Some(seconds)).await?;
        Ok(sign_in_link(self.public_url.as_str(), &issued.token))
    }

    async fn check_projects(&self, roles: &Roles) -> Result<()> {
        for project in roles.projects.keys() {
            self.projects.stored(project).await?;
        }
        Ok(())
    }
}

/// An owner changes anyone but themselves, so there is always one left.
fn other_than<'a>(caller: &'a Caller, id: &PersonId) -> Result<&'a Person> {
    let owner = caller.everywhere(Role::Owner)?;
    if owner.id == *id { Err(Error::invalid("ask another owner to change your own roles")) } else { Ok(owner) }
}
