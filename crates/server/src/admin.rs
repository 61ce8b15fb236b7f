//! Administration with no credential, for anyone who can open the database and so could do the same with SQL.
//!
//! Only the command line imports this, so nothing that serves a request can make an owner's token.

use std::path::Path;

use sayso_model::{CredentialKind, Person, Role, Roles};

use crate::accounts::{LINK_SECONDS, email_address, issue_to};
use crate::error::{Error, Result};
use crate::store::{Broken, Checkpoint, Store, TheirTokens};

/// The rights of the machine's operator. No server need be running.
pub struct Admin(Store);

impl Admin {
    pub fn new(store: Store) -> Self {
        Self(store)
    }

    /// A personal token, for `seconds` or for ever, of the person who is named after `role`.
    pub async fn token(&self, role: Role, name: &str, seconds: Option<i64>) -> Result<String> {
        let person = self.person_named_after(role).await?;
        Ok(issue_to(&self.0, &person.id, CredentialKind::Personal, name, seconds).await?.token)
    }

    /// The secret of a one-time link for the person called `owner`.
    pub async fn link(&self) -> Result<String> {
        self.link_for(&self.person_named_after(Role::Owner).await?).await
    }

    /// Forgets how a person signs in, signs their browsers out, and returns the secret of a one-time link for them.
    /// The built-in owner has no address, so it is found by name, and its role is always restored.
    pub async fn recover(&self, email: &str, make_owner: bool) -> Result<String> {
        if email == Role::Owner.as_str() {
            return self.link().await;
        }
        let email = email_address(email)?;
        let person =
            self.0.person_with_email(&email).await?.ok_or_else(|| Error::no_such(&format!("person as {email}")))?;
        if make_owner {
            self.0
                .set_roles(&person.id, &Roles { everywhere: Some(Role::Owner), ..person.roles.clone() }, None)
                .await?;
        }
        self.0.set_password(&person.id, None, None, TheirTokens::Keep).await?;
        self.0.forget_subject(&person.id).await?;
        self.link_for(&person).await
    }

    pub async fn back_up(&self, to: &Path) -> Result<()> {
        Ok(self.0.back_up(to).await?)
    }

    /// The checkpoints before the log's first row and of its last, if its chain is whole and holds `kept`.
    pub async fn verify(
        &self,
        kept: Option<&Checkpoint>,
    ) -> Result<std::result::Result<(Checkpoint, Checkpoint), Broken>> {
        Ok(self.0.verify(kept).await?)
    }

    async fn link_for(&self, person: &Person) -> Result<String> {
        Ok(issue_to(&self.0, &person.id, CredentialKind::Link, "sign-in link", Some(LINK_SECONDS)).await?.token)
    }

    /// The person named after a role, made or restored as needed.
    async fn person_named_after(&self, role: Role) -> Result<Person> {
        let (name, roles) = (role.as_str().to_owned(), Roles { everywhere: Some(role), ..Roles::default() });
        let person = Person::new(name.clone().into(), name, None, roles);
        let stored = self.0.person(&person.id).await?;
        if stored.is_none() {
            self.0.add_person(&person).await?;
        }
        if stored.is_some_and(|stored| stored.roles != person.roles) {
            self.0.set_roles(&person.id, &person.roles, None).await?;
        }
        Ok(person)
    }
}
