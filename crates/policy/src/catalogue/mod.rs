//! What Sayso knows of particular programs: the records in `catalogue/`, and how a command's words fit one.

mod names;
mod options;
mod reading;
mod record;

use std::sync::OnceLock;

pub(crate) use reading::{Reading, Value};
pub(crate) use record::{Form, Inside, Prints, Program, Reader, Style, WordRole, Wrapper, WrapperRole};

// `RECORDS` says where each record is in `TEXT`. `NAMES` says where each name is, in their order, and whose it is.
include!(concat!(env!("OUT_DIR"), "/catalogue.rs"));
static TEXT: &str = include_str!(concat!(env!("OUT_DIR"), "/catalogue.txt"));

/// The record of the program with this name, which has no directory and is in lower case.
pub(crate) fn program(name: &str) -> Option<&'static Program> {
    named(name).or_else(|| {
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').trim_end_matches('-');
        (unversioned != name).then(|| named(unversioned)).flatten().filter(|program| program.versioned)
    })
}

fn named(name: &str) -> Option<&'static Program> {
    static DECODED: [OnceLock<Box<Program>>; COUNT] = [const { OnceLock::new() }; COUNT];
    let text = |start: u32, end: u32| &TEXT.as_bytes()[start as usize..end as usize];
    let found = NAMES.binary_search_by(|(start, end, _)| text(*start, *end).cmp(name.as_bytes())).ok()?;
    let record = usize::from(NAMES[found].2);
    Some(DECODED[record].get_or_init(|| {
        let (start, end) = RECORDS[record];
        let decoded = serde_json::from_slice(text(start, end));
        // The catalogue's test decodes every record, so only the author of a new record can hit this panic.
        decoded.unwrap_or_else(|error| panic!("the catalogue's record of {name} is wrong: {error}"))
    }))
}
