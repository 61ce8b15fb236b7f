//! Inviting people, and setting their roles.

use sayso_model::{CredentialKind, Invitation, NewPerson, Person, PersonId, Role, Roles};

use super::credentials::issue_to;
use super::{Accounts, Caller};
use crate::crypto::{hash_of, new_id};
use crate::error::{Error, Fault, Result, checked_name};

const INVITATION_SECONDS: i64 = 7 * 86_400;
const PASSWORD_LINK_SECONDS: i64 = 86_400;
pub(crate) const LINK_SECONDS: i64 = 15 * 60;

/// The name of a link that makes its person forget their password. Only Sayso names links.
pub(super) const PASSWORD_LINK: &str = "password link";

pub(super) const PAIRING_LINK: &str = "pairing link";
const INVITATION: &str = "invitation";

/// What a one-time link was made for.
#[derive(Debug, Clone, Copy)]
pub enum LinkPurpose {
    Invitation,
    Password,
    Pairing,
    SignIn,
}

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
        let person = Person::new(new_id(), name, email, new.roles);
        if is_reserved(&person.name) || !self.store.add_person(&person).await? {
            return Err(details_are_taken());
        }
        tracing::info!(by = owner.name, person = person.name, "invited");
        Ok(Invitation { link: self.link(&person.id, INVITATION, INVITATION_SECONDS).await?, person })
    }

    /// Changes an invited person's name and email address. The log's earlier rows keep the old name.
    pub async fn set_details(&self, caller: &Caller, id: &PersonId, name: &str, email: &str) -> Result<()> {
        let owner = caller.everywhere(Role::Owner)?;
        let (name, email) = (checked_name("the name", name)?, email_address(email)?);
        if self.store.person(id).await?.ok_or_else(|| Error::no_such("person"))?.email.is_none() {
            return Err(Error::invalid("a built-in account keeps its name; invite a person instead"));
        }
        if is_reserved(name) || !self.store.set_details(id, name, &email).await? {
            return Err(details_are_taken());
        }
        tracing::info!(by = owner.name, person = %id, name, email, "details set");
        Ok(())
    }

    /// Who a one-time link would sign in, and what it is for. Returns `None` if it is spent or has expired.
    pub async fn purpose_of_link(&self, secret: &str) -> Result<Option<(Person, LinkPurpose)>> {
        let link = self.store.identity_of_secret(&hash_of(secret)).await?;
        Ok(link.filter(|link| link.credential.kind == CredentialKind::Link).map(|link| {
            let purpose = match &*link.credential.name {
                INVITATION => LinkPurpose::Invitation,
                PASSWORD_LINK => LinkPurpose::Password,
                PAIRING_LINK => LinkPurpose::Pairing,
                _ => LinkPurpose::SignIn,
            };
            (link.person, purpose)
        }))
    }

    /// A new invitation, in place of the old one, for someone who has no way of their own to sign in. For anyone else it
    /// would let an owner answer in their name unnoticed.
    pub async fn invite_again(&self, caller: &Caller, id: &PersonId) -> Result<Invitation> {
        caller.everywhere(Role::Owner)?;
        let person = self.store.person(id).await?.ok_or_else(|| Error::no_such("person"))?;
        if person.has_password || person.has_single_sign_on {
            return Err(Error::new(
                Fault::Conflict,
                "they have a password or single sign-on; if they are locked out, make a password link, or run \
                 `sayso recover` on the server",
            ));
        }
        self.store.remove_links(id).await?;
        Ok(Invitation { link: self.link(id, INVITATION, INVITATION_SECONDS).await?, person })
    }

    /// A link for someone who is locked out, which works once within a day. Using it ends their password or, if they have
    /// none, their single sign-on. It also signs their browsers out, so nobody can use it unnoticed.
    pub async fn password_link(&self, caller: &Caller, id: &PersonId) -> Result<Invitation> {
        let owner = caller.everywhere(Role::Owner)?;
        let person = self.store.person(id).await?.ok_or_else(|| Error::no_such("person"))?;
        if !person.has_password && !person.has_single_sign_on {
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

/// The command line makes people who are named after a role.
fn is_reserved(name: &str) -> bool {
    [Role::Owner, Role::Approver, Role::Viewer].iter().any(|role| role.as_str() == name)
}

fn details_are_taken() -> Error {
    Error::new(Fault::Conflict, "someone has that name or address already")
}

/// An owner changes anyone but themselves, so there is always one left.
fn other_than<'a>(caller: &'a Caller, id: &PersonId) -> Result<&'a Person> {
    let owner = caller.everywhere(Role::Owner)?;
    if owner.id == *id { Err(Error::invalid("ask another owner to change your own roles")) } else { Ok(owner) }
}
