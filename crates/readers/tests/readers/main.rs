//! The readers, against tables of cases and against the real programs.

mod code;
mod interpreters;
mod limits;
mod make;
mod packages;
mod project;
mod real_make;
mod tasks;
