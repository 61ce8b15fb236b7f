//! What a call does, in the ten words that a policy can speak of.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::named::named_enum;

named_enum! {
    /// One thing that a call does.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Effect {
        /// It only looks.
        Read = "read",
        /// It changes files in the project or a temporary directory, or the repository in a way that git can take back.
        Edit = "edit",
        /// It runs the project's own code and tools.
        Run = "run",
        /// It adds packages to the project.
        Install = "install",
        /// It downloads and sends no file, or talks to loopback.
        Fetch = "fetch",
        /// It loses work or data.
        Discard = "discard",
        /// It changes the machine beyond the project.
        System = "system",
        /// It changes something shared.
        Publish = "publish",
        /// It shows a credential, or sends local files away.
        Secret = "secret",
        /// What it does cannot be told.
        Unknown = "unknown",
    }
}

impl Effect {
    /// What a call with this effect does, in words that follow "it".
    #[doc(hidden)]
    pub const fn summary(self) -> &'static str {
        match self {
            Self::Read => "only reads",
            Self::Edit => "changes files in the project",
            Self::Run => "runs the project's own code or tools",
            Self::Install => "adds packages to the project",
            Self::Fetch => "downloads something, or talks to a local server",
            Self::Discard => "loses work or data",
            Self::System => "changes this machine beyond the project",
            Self::Publish => "changes something shared",
            Self::Secret => "shows a credential or sends files away",
            Self::Unknown => "does something that Sayso cannot tell",
        }
    }

    /// A command that has this effect.
    #[doc(hidden)]
    pub const fn example(self) -> &'static str {
        match self {
            Self::Read => "git log",
            Self::Edit => "git commit -m fix",
            Self::Run => "npm test",
            Self::Install => "npm install zod",
            Self::Fetch => "curl localhost:3000",
            Self::Discard => "git reset --hard",
            Self::System => "brew install jq",
            Self::Publish => "git push",
            Self::Secret => "cat .env",
            Self::Unknown => "ruby -e 'puts 1'",
        }
    }

    /// Whether it is part of ordinary work, which an approved plan covers.
    #[doc(hidden)]
    pub const fn is_ordinary(self) -> bool {
        Effects::ORDINARY.contains(self)
    }

    /// How serious the effect is. A person is told of a call's most serious effect.
    pub(crate) const fn weight(self) -> u8 {
        match self {
            Self::Read => 0,
            Self::Fetch => 1,
            Self::Edit => 2,
            Self::Run => 3,
            Self::Install => 4,
            Self::Unknown => 5,
            Self::System => 6,
            Self::Publish => 7,
            Self::Secret => 8,
            Self::Discard => 9,
        }
    }
}

named_enum! {
    /// What a policy does about an effect. The strictest of several is their `max`.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Treatment {
        /// The call runs, with no prompt from the agent's client either.
        Allow = "allow",
        /// The call runs in a sandbox where that can be done, and is otherwise allowed.
        ConfineOrAllow = "confine_or_allow",
        /// The call runs in a sandbox, and asks where there is none.
        Confine = "confine",
        /// A person must answer first.
        Ask = "ask",
        /// The call does not run.
        Deny = "deny",
    }
}

impl Treatment {
    /// Whether it puts a call in the sandbox, where there is one.
    #[doc(hidden)]
    pub const fn confines(self) -> bool {
        matches!(self, Self::ConfineOrAllow | Self::Confine)
    }

    /// Whether it lets a call run with no person, with or without a sandbox.
    #[doc(hidden)]
    pub const fn always_allows(self) -> bool {
        matches!(self, Self::Allow | Self::ConfineOrAllow)
    }
}

/// A set of effects. In JSON it is a list of their names.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Effects(u16);

impl Effects {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const ORDINARY: Self =
        Self::of(&[Effect::Read, Effect::Edit, Effect::Run, Effect::Install, Effect::Fetch]);
    /// The effects of code: the project's own, a package's, or any that cannot be told.
    #[doc(hidden)]
    pub const CODE: Self = Self::of(&[Effect::Run, Effect::Install, Effect::Unknown]);
    pub(crate) const HARMFUL: Self = Self::of(&[Effect::Discard, Effect::System, Effect::Publish, Effect::Secret]);

    pub(crate) const fn of(effects: &[Effect]) -> Self {
        match effects {
            [] => Self::NONE,
            [first, rest @ ..] => Self(1 << *first as u16 | Self::of(rest).0),
        }
    }

    /// Whether the effect is one of them.
    pub const fn contains(self, effect: Effect) -> bool {
        self.0 >> effect as u16 & 1 == 1
    }

    /// Whether there are none.
    pub const fn is_empty(&self) -> bool {
        self.0 == 0
    }

    /// Each of them, in the order of [`Effect::ALL`].
    pub fn iter(self) -> impl Iterator<Item = Effect> + Clone {
        Effect::ALL.iter().copied().filter(move |effect| self.contains(*effect))
    }

    /// The most serious of these effects.
    #[doc(hidden)]
    pub fn most_serious(self) -> Option<Effect> {
        self.iter().max_by_key(|effect| effect.weight())
    }

    /// Whether all of them are part of ordinary work.
    pub(crate) fn are_ordinary(self) -> bool {
        (self - Self::ORDINARY).is_empty()
    }
}

impl From<Effect> for Effects {
    fn from(effect: Effect) -> Self {
        Self(1 << effect as u16)
    }
}

impl FromIterator<Effect> for Effects {
    fn from_iter<I: IntoIterator<Item = Effect>>(effects: I) -> Self {
        effects.into_iter().fold(Self::NONE, BitOr::bitor)
    }
}

impl<T: Into<Self>> BitOr<T> for Effects {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<T: Into<Self>> BitOrAssign<T> for Effects {
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl<T: Into<Self>> BitAnd<T> for Effects {
    type Output = Self;

    fn bitand(self, other: T) -> Self {
        Self(self.0 & other.into().0)
    }
}

impl<T: Into<Self>> Sub<T> for Effects {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        Self(self.0 & !other.into().0)
    }
}

impl std::fmt::Debug for Effects {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

/// The names, with commas between them.
impl std::fmt::Display for Effects {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.iter().map(Effect::as_str).collect::<Vec<_>>().join(", "))
    }
}

impl Serialize for Effects {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Effects {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<Effect>::deserialize(deserializer).map(Self::from_iter)
    }
}
