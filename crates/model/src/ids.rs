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
}

/// An instant, to the microsecond. Its text is in UTC and of one width, so that it sorts in time order:
/// `2026-01-31T09:30:00.000000Z`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema), schema(value_type = String))]
#[serde(try_from = "String", into = "String")]
pub struct Time(jiff::Timestamp);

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

    pub const fn timestamp(&self) -> jiff::Timestamp {
        self.0
    }
}

impl From<jiff::Timestamp> for Time {
    fn from(instant: jiff::Timestamp) -> Self {
        Self(instant - jiff::SignedDuration::from_nanos((instant.subsec_nanosecond() % 1000).into()))
    }
}

impl TryFrom<String> for Time {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse::<jiff::Timestamp>().map(Self::from).map_err(|_| format!("{text:?} is not an instant in RFC 3339"))
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        time.to_string()
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.6}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::Time;

    #[test]
    fn a_time_survives_its_text_and_a_bad_one_is_an_error() {
        let now = Time::now();
        assert_eq!(from_value::<Time>(json!(now)).unwrap(), now);
        assert_eq!(json!(Time::start_of("2026-01-31").unwrap()), "2026-01-31T00:00:00.000000Z");
        assert!(from_value::<Time>(json!("soon")).unwrap_err().to_string().contains("\"soon\" is not an instant"));
    }
}
