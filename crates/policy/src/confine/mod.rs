//! What the engine decides about the sandbox: which parts of a command go into it, and which files it must guard.

mod fence;
mod registries;
mod wrapping;

pub use self::fence::{Fence, Guard, PathLimits};
pub(crate) use self::registries::is_a_registry;
pub(crate) use self::wrapping::Confinable;
pub use self::wrapping::{ASSIGNED_PREFIX, Confinement, RUN_OUTSIDE};
