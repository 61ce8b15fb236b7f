//! Lets sqlx read Sayso's own types from text columns.
//!
//! Rust allows no implementation of sqlx's traits here for the engine's types, so a row reads those through [`Named`]
//! or [`Json`].

use sayso_policy::{Code, Decision, Phase, Policy};
use serde::de::DeserializeOwned;
use serde::de::value::StringDeserializer;
use sqlx::any::{AnyTypeInfo, AnyValueRef};
use sqlx::error::BoxDynError;
use sqlx::{Any, Decode, Type};

use crate::{
    Ask, AskId, CredentialId, CredentialKind, DeviceId, LocalFiles, PersonId, Pipe, ProjectId, Reach, Roles, Settings,
    StandingId, Time,
};

/// A column that holds the serde name of a `T`.
pub struct Named<T>(pub T);

/// A column that holds a `T` as JSON.
pub struct Json<T>(pub T);

/// Implements `FromRow` for a struct whose fields are named as the columns are. `field as T` reads a `T` and converts
/// it, and each field after a `;` is itself read from the whole row.
///
/// sqlx's own derive would build both database drivers, SQLite and TLS a second time, for the compiler.
#[macro_export]
macro_rules! from_row {
    ($name:ident { $($field:ident $(as $column:ty)?),* $(; $($nested:ident),+)? }) => {
        impl sqlx::FromRow<'_, sqlx::any::AnyRow> for $name {
            fn from_row(row: &sqlx::any::AnyRow) -> sqlx::Result<Self> {
                Ok(Self {
                    $($field: $crate::from_row!(@column row, $field $(, $column)?),)*
                    $($($nested: sqlx::FromRow::from_row(row)?,)+)?
                })
            }
        }
    };
    (@column $row:ident, $field:ident) => {
        sqlx::Row::try_get($row, stringify!($field))?
    };
    (@column $row:ident, $field:ident, $column:ty) => {
        $crate::column::converted(sqlx::Row::try_get::<$column, _>($row, stringify!($field))?)?
    };
}

#[doc(hidden)]
pub fn converted<C, T: TryFrom<C, Error: Into<BoxDynError>>>(column: C) -> sqlx::Result<T> {
    T::try_from(column).map_err(|error| sqlx::Error::Decode(error.into()))
}

/// Implements sqlx's traits for a type that `$read` makes from a column's text.
macro_rules! text_column {
    ([$($parameter:tt)*] $stored:ty, $read:expr) => {
        impl<$($parameter)*> Type<Any> for $stored {
            fn type_info() -> AnyTypeInfo {
                <String as Type<Any>>::type_info()
            }
        }

        impl<$($parameter)*> Decode<'_, Any> for $stored {
            fn decode(value: AnyValueRef<'_>) -> Result<Self, BoxDynError> {
                Ok($read(<String as Decode<Any>>::decode(value)?)?)
            }
        }
    };
}

macro_rules! text_columns {
    ($read:ident: $($stored:ty),*) => {$(text_column!([] $stored, $read);)*};
}

macro_rules! unwrap {
    ($($wrapper:ident<$inner:ty>),*) => {$(
        impl From<$wrapper<$inner>> for $inner {
            fn from(column: $wrapper<$inner>) -> Self {
                column.0
            }
        }
    )*};
}

text_column!([T: DeserializeOwned] Named<T>, |text| from_name(text).map(Named));
text_column!([T: DeserializeOwned] Json<T>, |text| from_json(text).map(Json));
text_columns!(from_name: AskId, CredentialId, DeviceId, PersonId, ProjectId, StandingId, Time);
text_columns!(from_name: CredentialKind, Pipe, Reach);
text_columns!(from_json: Ask, LocalFiles, Roles, Settings);
unwrap!(Named<Code>, Named<Decision>, Named<Phase>, Json<Policy>);

fn from_name<T: DeserializeOwned>(text: String) -> serde_json::Result<T> {
    T::deserialize(StringDeserializer::new(text))
}

fn from_json<T: DeserializeOwned>(text: String) -> serde_json::Result<T> {
    serde_json::from_str(&text)
}
