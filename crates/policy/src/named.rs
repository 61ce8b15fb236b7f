//! Enums whose variants have fixed names that people script against.

/// A name that is none of an enum's.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown value \"{}\". Use one of: {}", crate::text::visible(.found), .names.join(", "))]
pub struct UnknownName {
    pub(crate) found: String,
    pub(crate) names: &'static [&'static str],
}

/// Declares such an enum. It gives each name once to both serde and strum, which do the work, and adds the two
/// constants that the API has.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)+ }) => {
        $crate::named::named_enum! {
            $(#[$meta])*
            #[derive(serde::Serialize, serde::Deserialize)]
            $name { $($(#[$doc])* #[serde(rename = $text)] $variant = $text,)+ }
            without serde
        }
    };
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)+ } without serde) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(strum::Display, strum::EnumString, strum::VariantArray, strum::VariantNames)]
        #[strum(parse_err_ty = $crate::named::UnknownName, parse_err_fn = $crate::named::unknown::<$name>)]
        pub enum $name {
            $($(#[$doc])* #[strum(serialize = $text)] $variant,)+
        }

        impl $name {
            /// Every value, in order.
            pub const ALL: &'static [Self] = <Self as strum::VariantArray>::VARIANTS;

            /// The fixed name.
            pub const fn as_str(self) -> &'static str {
                <Self as strum::VariantNames>::VARIANTS[self as usize]
            }
        }
    };
}
pub(crate) use named_enum;

pub(crate) fn unknown<T: strum::VariantNames>(found: &str) -> UnknownName {
    UnknownName { found: found.to_owned(), names: T::VARIANTS }
}
