//! The ways to get a credential without having one: a link, a password, an identity provider.

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use sayso_model::{CredentialKind, Issued, Login, Person, PersonId, Time};
use tokio::sync::Semaphore;

use super::credentials::issue_to;
use super::people::{PASSWORD_LINK, email_address};
use super::{Accounts, Caller};
use crate::crypto::hash_of;
use crate::error::{Error, Fault, Result, checked_name};
use crate::store::TheirTokens;

/// How long a browser stays signed in.
pub(crate) const BROWSER_SECONDS: i64 = 30 * 86_400;

const MOST_ATTEMPTS: i64 = 5;
const ATTEMPT_MINUTES: i64 = 5;
const PASSWORD_LENGTH: std::ops::RangeInclusive<usize> = 10..=1024;

/// A hash takes 19 MiB and a core, so only one is computed at a time.
static HASHING: Semaphore = Semaphore::const_new(1);

/// Each attempt writes to the database, so a flood of them would queue up in front of the log.
static CHECKING: Semaphore = Semaphore::const_new(16);

/// An identity that a provider has verified.
pub struct VerifiedIdentity {
    pub issuer: String,
    pub subject: String,
    pub verified_email: Option<String>,
}

impl Accounts {
    /// Spends a one-time link on a session for the browser called `name`.
    pub async fn sign_in_with_link(&self, secret: &str, name: &str) -> Result<Issued> {
        checked_name("the browser's name", name)?;
        let link = self.store.identity_of_secret(&hash_of(secret)).await?;
        match link.filter(|link| link.credential.kind == CredentialKind::Link) {
            Some(link) if self.store.remove_credential(&link.credential.id).await? => {
                if link.credential.name == PASSWORD_LINK {
                    self.store.set_password(&link.person.id, None, None, TheirTokens::Keep).await?;
                    if !link.person.has_password {
                        self.store.forget_subject(&link.person.id).await?;
                    }
                }
                self.session(&link.person.id, name).await
            }
            _ => Err(Error::new(
                Fault::Unauthenticated,
                "this link has been used or has expired; an owner or `sayso open` makes a new one",
            )),
        }
    }

    /// A session for the browser called `login.name`.
    pub async fn sign_in_with_password(&self, login: &Login) -> Result<Issued> {
        self.session(&self.check_password(&login.email, &login.password).await?.id, &login.name).await
    }

    /// A personal token, for `sayso login`.
    pub(crate) async fn log_in(&self, login: &Login) -> Result<Issued> {
        let person = self.check_password(&login.email, &login.password).await?;
        issue_to(&self.store, &person.id, CredentialKind::Personal, &login.name, None).await
    }

    /// A session for someone whom the identity provider has verified. Only people who were invited get one.
    pub async fn sign_in_with_provider(&self, identity: &VerifiedIdentity, name: &str) -> Result<Issued> {
        let email = identity.verified_email.as_deref().map(email_address).transpose()?;
        let person =
            self.store.person_with_subject(&identity.issuer, &identity.subject, email.as_deref(), None).await?;
        let Some(person) = person else {
            let message = match email {
                Some(email) => format!("{email} has not been invited, or is bound to another account; ask an owner"),
                None => "the identity provider gave no verified email address; open your invitation first, and choose \
                    single sign-on there"
                    .into(),
            };
            return Err(Error::new(Fault::Forbidden, message));
        };
        self.session(&person.id, name).await
    }

    /// Lets the caller sign in with that account from now on, whatever its email address.
    pub async fn bind_to_provider(&self, caller: &Caller, identity: &VerifiedIdentity) -> Result<()> {
        let id = &caller.person()?.id;
        let bound = self.store.person_with_subject(&identity.issuer, &identity.subject, None, Some(id.clone())).await?;
        match bound {
            Some(person) if person.id == *id => Ok(()),
            Some(_) => Err(Error::new(Fault::Conflict, "that account at the identity provider is someone else's here")),
            None => Err(Error::new(Fault::Conflict, "you are bound to another account at the identity provider")),
        }
    }

    /// Sets the caller's password, and signs out their other browsers. If they have one, `current` must be it.
    pub async fn set_password(&self, caller: &Caller, current: &str, new: &str, end_tokens: bool) -> Result<()> {
        let person = caller.person()?;
        let Some(email) = &person.email else {
            return Err(Error::invalid(
                "this account has no email address to sign in with; invite yourself on the People page",
            ));
        };
        if !PASSWORD_LENGTH.contains(&new.chars().count()) {
            let (least, most) = PASSWORD_LENGTH.into_inner();
            return Err(Error::invalid(format!("a password has {least} to {most} characters")));
        }
        if person.has_password {
            self.check_password(email, current).await.map_err(|error| match error.fault {
                Fault::Unauthenticated => Error::invalid("the current password is wrong"),
                _ => error,
            })?;
        }
        let new = new.to_owned();
        let hash =
            hashing(move || Argon2::default().hash_password(new.as_bytes()).map(|hash| hash.to_string())).await?;
        let hash =
            hash.map_err(|error| Error::new(Fault::Unavailable, format!("cannot hash the password: {error}")))?;
        let tokens = if end_tokens { TheirTokens::End } else { TheirTokens::Keep };
        Ok(self.store.set_password(&person.id, Some(&hash), Some(caller.credential().id.clone()), tokens).await?)
    }

    async fn check_password(&self, email: &str, password: &str) -> Result<Person> {
        let email = email_address(email)?;
        let busy = |_| Error::new(Fault::TooMany, "too many people are signing in at once; try again in a moment");
        let _place = CHECKING.try_acquire().map_err(busy)?;
        if !self.store.admit_attempt(&email, MOST_ATTEMPTS, &Time::in_seconds(ATTEMPT_MINUTES * 60)).await? {
            let message = format!("too many attempts for this address; try again in {ATTEMPT_MINUTES} minutes");
            return Err(Error::new(Fault::TooMany, message));
        }
        let person = self.store.person_with_email(&email).await?;
        let stored = match &person {
            Some(person) => self.store.password_hash(&person.id).await?,
            None => None,
        };
        let password = password.to_owned();
        let right = hashing(move || match stored.and_then(|hash| PasswordHash::new(&hash).ok()) {
            Some(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
            None => {
                // The same work, so that the time taken does not tell who has an account.
                let _: std::result::Result<PasswordHash, _> = Argon2::default().hash_password(password.as_bytes());
                false
            }
        });
        match (right.await?, person) {
            (true, Some(person)) => Ok(self.store.forget_attempts(&email).await.map(|()| person)?),
            _ => {
                tracing::warn!(email, "wrong password");
                Err(Error::new(Fault::Unauthenticated, "the email address or the password is wrong"))
            }
        }
    }

    async fn session(&self, person: &PersonId, name: &str) -> Result<Issued> {
        issue_to(&self.store, person, CredentialKind::Browser, name, Some(BROWSER_SECONDS)).await
    }
}

async fn hashing<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let turn = HASHING.acquire().await;
    let done = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        work()
    })
    .await;
    done.map_err(|error| Error::new(Fault::Unavailable, error.to_string()))
}
