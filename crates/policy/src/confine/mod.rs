//! What the engine decides about the sandbox: which parts of a command go into it, and which files it must guard.

mod path_guards;
mod registries;
mod wrapping;

pub use self::path_guards::{Guard, PathGuards};
pub(crate) use self::registries::is_a_registry;
pub(crate) use self::wrapping::{Confinable, Obstacle};
