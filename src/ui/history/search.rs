//! The history's query string.

use std::collections::BTreeMap;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use jiff::SignedDuration;
use url::form_urlencoded;
use sayso_model::{Filter, Time};

use crate::ui::Failure;

/// Each value of `range`, its label, and how many hours it looks back.
pub(super) const RANGES: [(&str, &str, i64); 4] =
    [("hour", "Last hour", 1), ("day", "Last day", 24), ("week", "Last week", 7 * 24), ("month", "Last month", 30 * 24)];

/// The parameters that are not blank; a form sends the blank ones too.
///
/// They are a `Filter`'s, with `range`, `since_offset` and `until_offset`. An offset is how many minutes the reader's clock
/// is ahead of UTC at that end of the range, and `offset` sets both.
#[derive(Clone, Default)]
pub(in crate::ui) struct Search(BTreeMap<String, String>);

impl Search {
    pub(super) fn parse(query: &str) -> Self {
        let pairs = form_urlencoded::parse(query.as_bytes()).map(|(name, value)| (name.into_owned(), value.trim().to_owned()));
        Self(pairs.filter(|(_, value)| !value.is_empty()).collect())
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Whether anything narrows the rows, as opposed to choosing a page of them.
    pub(super) fn narrows(&self) -> bool {
        self.0.keys().any(|name| name != "cursor")
    }

    pub(super) fn filter(&self) -> Result<Filter, Failure> {
        let refusal = |cause: &dyn std::fmt::Display| Failure::invalid(format!("This address is not a search of the history: {cause}."));
        let named = self.0.iter().filter(|(name, _)| *name != "range" && !name.ends_with("offset"));
        let fields = named.map(|(name, value)| (name.clone(), serde_json::Value::from(value.as_str()))).collect();
        let filter: Filter = serde_json::from_value(serde_json::Value::Object(fields)).map_err(|error| refusal(&error))?;
        let in_zone = |time: &Option<Time>, name: &str| {
            let offset: i16 = self.get(name).or(self.get("offset")).map_or(Ok(0), str::parse).map_err(|_| refusal(&"offset is not a number of minutes"))?;
            let shifted = |time: Time| time.timestamp().checked_sub(SignedDuration::from_mins(offset.into())).map_or(time, Time::from);
            Ok::<_, Failure>(time.clone().map(shifted))
        };
        let range = RANGES.into_iter().find(|(name, ..)| self.get("range") == Some(name));
        let since = in_zone(&filter.since, "since_offset")?.max(range.map(|(.., hours)| Time::in_seconds(-3600 * hours)));
        Ok(Filter { since, until: in_zone(&filter.until, "until_offset")?, ..filter })
    }

    /// The same search with one parameter set.
    pub(in crate::ui) fn with(mut self, name: &str, value: &str) -> Self {
        self.0.insert(name.to_owned(), value.to_owned());
        self
    }

    pub(super) fn first_page(mut self) -> Self {
        self.0.remove("cursor");
        self
    }

    pub(super) fn query(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish()
    }

    pub(in crate::ui) fn url(&self) -> String {
        super::browse::url("/history", &self.query())
    }
}

impl<S: Sync> FromRequestParts<S> for Search {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        Ok(Self::parse(parts.uri.query().unwrap_or_default()))
    }
}
