//! Reads a checkout, and hands the policy engine plain facts.

mod branch;
mod checkout;
mod files;
mod git;
mod git_config;
mod json_file;
mod local_files;
mod origin;
mod package;
mod real_path;

pub(crate) use branch::{branch, push_target};
pub(crate) use checkout::{Checkout, request};
pub(crate) use files::{decode, digest, read_optional, read_text, write_executable, write_private, write_text};
pub(crate) use git::worktree_of;
pub(crate) use json_file::JsonFile;
pub(crate) use local_files::without_claude_modes;
pub(crate) use origin::{Origin, host_name};
pub(crate) use real_path::{home, real_directory, real_path};
