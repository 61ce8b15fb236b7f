//! Identifiers and instants, each a type of its own so that two cannot be swapped.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! identifiers {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
        #[serde(transparent)]
        pub struct $name(String);

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

identifiers! {
    ProjectId,
    AskId,
    PersonId,
    /// A token, a browser's session, a sign-in link or an invitation. Not the secret itself.
    CredentialId,
    StandingId,
    /// A browser that takes push notifications.
    DeviceId,
    /// UTC with microseconds, always the same width, so it sorts as text: `2026-01-31T09:30:00.000000Z`.
    Time,
}

impl ProjectId {
    const BASELINE: &str = "baseline";
    const CATCH_ALL: &str = "catch-all";

    /// What the baseline's revisions are kept under. It has a policy, as a project does, and nothing else.
    pub fn baseline() -> Self {
        Self(Self::BASELINE.into())
    }

    pub fn is_baseline(&self) -> bool {
        self.0 == Self::BASELINE
    }

    /// The project of every checkout that no other owns.
    pub fn catch_all() -> Self {
        Self(Self::CATCH_ALL.into())
    }

    pub fn is_catch_all(&self) -> bool {
        self.0 == Self::CATCH_ALL
    }

    /// The project's MCP endpoint on the server at `base`.
    pub fn mcp_endpoint(&self, base: &str) -> String {
        format!("{}/p/{self}/mcp", base.trim_end_matches('/'))
    }
}

impl Time {
    /// An instant in RFC 3339, or the start of a date in UTC.
    pub fn start_of(text: &str) -> Result<Self, String> {
        Self::bound(text, jiff::SignedDuration::ZERO)
    }

    /// An instant in RFC 3339, or the end of a date in UTC.
    pub fn end_of(text: &str) -> Result<Self, String> {
        Self::bound(text, jiff::SignedDuration::from_hours(24))
    }

    fn bound(text: &str, into_the_day: jiff::SignedDuration) -> Result<Self, String> {
        // A `+` that is typed into a query string arrives as a space.
        let instant = text.trim().parse().or_else(|_| text.trim().replace(' ', "+").parse());
        let date = |_| format!("{}T00:00:00Z", text.trim()).parse::<jiff::Timestamp>()?.checked_add(into_the_day);
        let refusal = |_| format!("{text:?} is not a date, as 2026-01-31, or an instant, as 2026-01-31T09:30:00Z");
        instant.or_else(date).map(Self::from).map_err(refusal)
    }

    pub fn now() -> Self {
        jiff::Timestamp::now().into()
    }

    /// That many seconds ahead, or ago if negative.
    pub fn in_seconds(seconds: i64) -> Self {
        let span = jiff::SignedDuration::from_secs(seconds.clamp(-3_000_000_000, 3_000_000_000));
        (jiff::Timestamp::now() + span).into()
    }

    pub fn timestamp(&self) -> jiff::Timestamp {
        self.0.parse().unwrap_or(jiff::Timestamp::UNIX_EPOCH)
    }
}

impl From<jiff::Timestamp> for Time {
    fn from(instant: jiff::Timestamp) -> Self {
        Self(format!("{instant:.6}"))
    }
}
