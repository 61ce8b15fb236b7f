//! OAuth grants, and the hashes of their codes and tokens.

use sayso_model::column::Named;
use sayso_model::from_row;
use sayso_model::{CredentialId, ProjectId, Time};
use serde::{Deserialize, Serialize};

use super::sql::{name, sql};
use super::{Result, Store, Tx};

/// A client's processes share one refresh token, and all of them use it when the access token runs out.
const GRACE_SECONDS: i64 = 60;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SecretKind {
    Code,
    Access,
    Refresh,
}

pub(crate) struct NewSecret {
    pub hash: String,
    pub kind: SecretKind,
    pub expires_at: Time,
}

/// What a code or token must be shown with.
pub(crate) struct GrantBinding {
    pub(crate) client_hash: String,
    pub redirect_uri: String,
    /// The PKCE challenge.
    pub challenge: String,
}

from_row!(GrantBinding { client_hash, redirect_uri, challenge });

/// A live grant, found by one of its secrets.
pub struct Grant {
    pub(crate) kind: Named<SecretKind>,
    pub(crate) credential_id: CredentialId,
    pub project_id: ProjectId,
    pub(crate) binding: GrantBinding,
}

from_row!(Grant { kind, credential_id, project_id; binding });

impl Store {
    pub(crate) async fn add_grant(
        &self,
        credential: &CredentialId,
        binding: &GrantBinding,
        code: &NewSecret,
    ) -> Result<()> {
        let mut tx = self.write().await?;
        let GrantBinding { client_hash, redirect_uri, challenge } = binding;
        sql("INSERT INTO oauth_grants VALUES ($1, $2, $3, $4)", &[credential, client_hash, redirect_uri, challenge])
            .run(tx.conn())
            .await?;
        add_secret(&mut tx, credential, code).await?;
        tx.commit().await
    }

    /// The secret may be spent, but has not expired.
    pub async fn grant(&self, hash: &str) -> Result<Option<Grant>> {
        let select = "SELECT s.kind, s.credential_id, c.project_id, client_hash, \
                      redirect_uri, challenge FROM oauth_secrets s \
                      JOIN oauth_grants g ON g.credential_id = s.credential_id \
                      JOIN credentials c ON c.id = s.credential_id \
                      WHERE s.hash = $1 AND s.expires_at > $2 AND c.revoked_at IS NULL";
        sql(select, &[&hash, &Time::now()]).first(&self.pool).await
    }

    /// Exchanges a code or refresh token for new tokens. False if it is spent, unless it is a refresh token that was
    /// first
    /// spent a moment ago.
    pub(crate) async fn renew_grant(
        &self,
        credential: &CredentialId,
        spent_hash: &str,
        access: &NewSecret,
        refresh: &NewSecret,
    ) -> Result<bool> {
        let (mut tx, now) = (self.write().await?, Time::now());
        let spend = "UPDATE oauth_secrets SET spent_at = COALESCE(spent_at, $1) \
            WHERE hash = $2 AND (spent_at IS NULL OR kind = 'refresh' AND spent_at > $3)";
        if sql(spend, &[&now, &spent_hash, &Time::in_seconds(-GRACE_SECONDS)]).run(tx.conn()).await? == 0 {
            return Ok(false);
        }
        sql("DELETE FROM oauth_secrets WHERE credential_id = $1 AND expires_at < $2", &[credential, &now])
            .run(tx.conn())
            .await?;
        add_secret(&mut tx, credential, access).await?;
        add_secret(&mut tx, credential, refresh).await?;
        let extend = "UPDATE credentials SET expires_at = $1 WHERE id = $2 RETURNING project_id";
        let project = sql(extend, &[&refresh.expires_at, credential]).value(tx.conn()).await?;
        tx.commit_change_of_credential(project).await?;
        Ok(true)
    }
}

async fn add_secret(tx: &mut Tx, credential: &CredentialId, secret: &NewSecret) -> Result<()> {
    let insert = "INSERT INTO oauth_secrets VALUES ($1, $2, $3, $4, NULL)";
    sql(insert, &[&secret.hash, credential, &name(&secret.kind), &secret.expires_at]).run(tx.conn()).await.map(drop)
}
