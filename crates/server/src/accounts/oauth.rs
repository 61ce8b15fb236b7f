//! OAuth grants: a person lets a client act as an agent in one project.
//!
//! A grant is an agent credential whose own secret nobody keeps. Its access tokens stand in for that secret at the MCP
//! endpoint, and nowhere else.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use sayso_model::{NewToken, Pipe, ProjectId, Time};
use sha2::{Digest, Sha256};

use super::credentials::new_secret;
use super::{Accounts, Caller};
use crate::crypto::hash_of;
use crate::error::{Error, Fault, Result};
use crate::store::oauth::{GrantBinding, NewSecret, SecretKind};

const CODE_SECONDS: i64 = 5 * 60;
pub const ACCESS_SECONDS: i64 = 60 * 60;
const REFRESH_SECONDS: i64 = 30 * 24 * 60 * 60;

/// What a person agrees to.
pub struct Consent<'a> {
    pub project: &'a ProjectId,
    pub client_id: &'a str,
    pub client_name: &'a str,
    pub redirect_uri: &'a str,
    pub challenge: &'a str,
}

/// What a client exchanges for tokens.
pub enum Proof<'a> {
    Code { code: &'a str, verifier: &'a str, redirect_uri: Option<&'a str> },
    Refresh(&'a str),
}

pub struct Tokens {
    pub access: String,
    pub refresh: String,
}

fn mint(kind: SecretKind, seconds: i64) -> (String, NewSecret) {
    let secret = new_secret();
    let stored = NewSecret { hash: hash_of(&secret), kind, expires_at: Time::in_seconds(seconds) };
    (secret, stored)
}

impl Accounts {
    /// Who holds that OAuth access token or ordinary token.
    pub async fn authenticate_remote(&self, secret: &str) -> Result<Caller> {
        match self.store.grant(&hash_of(secret)).await? {
            Some(grant) if grant.kind.0 == SecretKind::Access => self.holder_of(&grant.credential_id).await,
            Some(_) | None => self.authenticate(secret).await,
        }
    }

    /// Makes a grant, and returns its authorization code.
    pub async fn consent(&self, caller: &Caller, consent: Consent<'_>) -> Result<String> {
        let (code, stored) = mint(SecretKind::Code, CODE_SECONDS);
        let token = NewToken { name: format!("{} (OAuth)", consent.client_name), pipe: Pipe::Off };
        let credential = self.add_agent_token(caller, consent.project, &token, Some(stored.expires_at.clone())).await?;
        let binding = GrantBinding {
            client_hash: hash_of(consent.client_id),
            redirect_uri: consent.redirect_uri.into(),
            challenge: consent.challenge.into(),
        };
        self.store.add_grant(&credential.id, &binding, &stored).await?;
        Ok(code)
    }

    /// Spends a code or refresh token. `project` is the one that the client says it wants, if it says.
    pub async fn redeem(&self, client_id: &str, proof: Proof<'_>, project: Option<&ProjectId>) -> Result<Tokens> {
        let refuse = |why: &str| Err(Error::new(Fault::Forbidden, why));
        let (hash, kind) = match proof {
            Proof::Code { code, .. } => (hash_of(code), SecretKind::Code),
            Proof::Refresh(token) => (hash_of(token), SecretKind::Refresh),
        };
        let grant = self.store.grant(&hash).await?;
        let Some(grant) = grant.filter(|grant| grant.kind.0 == kind && grant.binding.client_hash == hash_of(client_id))
        else {
            return refuse("this code or token is unknown, revoked, expired or another client's");
        };
        if let Proof::Code { verifier, redirect_uri, .. } = proof {
            if BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier)) != grant.binding.challenge {
                return refuse("code_verifier does not match the challenge");
            }
            if redirect_uri.is_some_and(|uri| uri != grant.binding.redirect_uri) {
                return refuse("redirect_uri is not the one that the code was sent to");
            }
        }
        if project.is_some_and(|project| *project != grant.project_id) {
            return refuse("this grant is for another project");
        }
        self.holder_of(&grant.credential_id).await?.agent_project()?;

        let (access, stored_access) = mint(SecretKind::Access, ACCESS_SECONDS);
        let (refresh, stored_refresh) = mint(SecretKind::Refresh, REFRESH_SECONDS);
        if !self.store.renew_grant(&grant.credential_id, &hash, &stored_access, &stored_refresh).await? {
            // Two parties have used the secret, and either may have stolen it.
            self.store.remove_credential(&grant.credential_id).await?;
            tracing::warn!(credential = %grant.credential_id, "an OAuth secret was replayed, so its grant is revoked");
            return refuse("this code or token has been used before, so its grant is now revoked");
        }
        Ok(Tokens { access, refresh })
    }

    /// Ends the grant that a token belongs to, if there is one. Holding the token is all the authority needed.
    pub async fn give_up(&self, token: &str) -> Result<()> {
        if let Some(grant) = self.store.grant(&hash_of(token)).await? {
            self.store.remove_credential(&grant.credential_id).await?;
        }
        Ok(())
    }
}
