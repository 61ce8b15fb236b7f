//! Binds parameters and runs statements. Every column is text or a 64-bit integer.

use std::borrow::Cow;

use sayso_model::{AskId, CredentialId, DeviceId, PersonId, ProjectId, StandingId, Time};
use serde::Serialize;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::Query;
use sqlx::{Any, AssertSqlSafe, Decode, Executor, FromRow, Row, Type};

use super::{Result, in_time};

/// A parameter's value. PostgreSQL wants to know the type of a null too.
pub(super) enum Cell<'a> {
    Text(Option<Cow<'a, str>>),
    Integer(Option<i64>),
}

pub(super) trait Param: Sync {
    fn cell(&self) -> Cell<'_>;

    /// The null of its type.
    fn null(&self) -> &'static dyn Param {
        match self.cell() {
            Cell::Text(_) => &None::<&str>,
            Cell::Integer(_) => &None::<i64>,
        }
    }
}

macro_rules! text_params {
    ($($text:ty),*) => {$(
        impl Param for $text {
            fn cell(&self) -> Cell<'_> {
                Cell::Text(Some(Cow::Borrowed(self)))
            }
        }

        impl Param for Option<$text> {
            fn cell(&self) -> Cell<'_> {
                Cell::Text(self.as_deref().map(Cow::Borrowed))
            }
        }
    )*};
}

text_params!(&str, String, AskId, CredentialId, DeviceId, PersonId, ProjectId, StandingId);

impl Param for Time {
    fn cell(&self) -> Cell<'_> {
        Cell::Text(Some(self.to_string().into()))
    }
}

impl Param for Option<Time> {
    fn cell(&self) -> Cell<'_> {
        self.as_ref().map_or(Cell::Text(None), Time::cell)
    }
}

impl Param for i64 {
    fn cell(&self) -> Cell<'_> {
        Cell::Integer(Some(*self))
    }
}

impl Param for Option<i64> {
    fn cell(&self) -> Cell<'_> {
        Cell::Integer(*self)
    }
}

impl Param for bool {
    fn cell(&self) -> Cell<'_> {
        Cell::Integer(Some((*self).into()))
    }
}

/// A statement with its parameters.
pub(super) struct Sql(Query<'static, Any, AnyArguments>);

/// `text` must hold nothing that a user wrote: that goes in `params`, as `$1`, `$2` and so on.
pub(super) fn sql(text: impl Into<String>, params: &[&dyn Param]) -> Sql {
    Sql(params.iter().fold(sqlx::query(AssertSqlSafe(text.into())), |query, param| match param.cell() {
        // PostgreSQL refuses a NUL, which would fail a whole group of writes.
        Cell::Text(Some(text)) if text.contains('\0') => query.bind(text.replace('\0', "\u{fffd}")),
        Cell::Text(text) => query.bind(text.map(Cow::into_owned)),
        Cell::Integer(number) => query.bind(number),
    }))
}

impl Sql {
    /// The number of rows changed.
    pub(super) async fn run(self, on: impl Executor<'_, Database = Any>) -> Result<u64> {
        Ok(in_time(self.0.execute(on)).await?.rows_affected())
    }

    pub(super) async fn all<T: for<'r> FromRow<'r, AnyRow>>(
        self,
        on: impl Executor<'_, Database = Any>,
    ) -> Result<Vec<T>> {
        Ok(in_time(self.0.fetch_all(on)).await?.iter().map(T::from_row).collect::<sqlx::Result<_>>()?)
    }

    pub(super) async fn first<T: for<'r> FromRow<'r, AnyRow>>(
        self,
        on: impl Executor<'_, Database = Any>,
    ) -> Result<Option<T>> {
        Ok(self.all(on).await?.into_iter().next())
    }

    pub(super) async fn one<T: for<'r> FromRow<'r, AnyRow>>(self, on: impl Executor<'_, Database = Any>) -> Result<T> {
        Ok(self.first(on).await?.ok_or(sqlx::Error::RowNotFound)?)
    }

    /// The first column of each row.
    pub(super) async fn values<T: Type<Any> + for<'r> Decode<'r, Any>>(
        self,
        on: impl Executor<'_, Database = Any>,
    ) -> Result<Vec<T>> {
        Ok(in_time(self.0.fetch_all(on)).await?.iter().map(|row| row.try_get(0)).collect::<sqlx::Result<_>>()?)
    }

    /// The first column of the first row, unless there is no row or the column is null.
    pub(super) async fn value<T: Type<Any> + for<'r> Decode<'r, Any>>(
        self,
        on: impl Executor<'_, Database = Any>,
    ) -> Result<Option<T>> {
        Ok(self.values::<Option<T>>(on).await?.into_iter().next().flatten())
    }
}

/// A value for a `_json` column.
pub(super) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data with text keys serialises")
}

/// An enum's serde name, for a text column.
pub(super) fn name(variant: &impl Serialize) -> String {
    json(variant).trim_matches('"').into()
}
