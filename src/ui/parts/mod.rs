//! The components that pages share. Their classes are in `style/parts.css`.
//!
//! Only those that an island uses are built for the browser.

mod badge;
mod code;
mod html;
mod panel;
mod post;
mod wording;

pub(crate) use sayso_model::summary;

pub(crate) use self::{badge::*, code::*, html::*, panel::*, post::*, wording::*};

server_only! {
    mod call;
    mod diff;
    mod form;
    mod markdown;
    mod outcome;
    mod text;

    pub(crate) use self::{call::*, diff::*, form::*, outcome::*, text::*};
}
