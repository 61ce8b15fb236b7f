//! Reads a checkout, and hands the policy engine plain facts.

mod branch;
mod checkout;
mod committing;
mod disk;
mod files;
mod git;
// Only the sandbox uses some of it.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod git_config;
mod json_file;
mod local_files;
mod open_page;
mod origin;
mod package;
mod processes;
mod real_path;

pub use branch::{branch, push_target};
pub use checkout::{Checkout, request};
pub(crate) use disk::LocalDisk;
pub use files::{decode, digest, read_text, write_private, write_text};
pub(crate) use files::{read_optional, write_executable};
pub(crate) use git::{git_directory_of, worktree_of};
#[cfg(target_os = "linux")]
pub(crate) use git_config::named_by_git_settings;
pub use json_file::JsonFile;
pub(crate) use local_files::without_claude_modes;
pub(crate) use open_page::OpenPage;
pub use origin::{Origin, host_name};
pub(crate) use package::scripts as package_scripts;
pub use real_path::{home, real_directory, real_path};
