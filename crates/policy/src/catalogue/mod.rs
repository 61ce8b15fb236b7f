//! What Sayso knows of particular programs: the records in `catalogue/` and a team's own, and how a command's words
//! fit one.

mod names;
mod options;
mod reading;
mod record;
mod taught;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

pub(crate) use names::Names;
pub(crate) use reading::{Reading, Value};
pub(crate) use record::{Dependency, Form, Inside, Prints, Program, Reader, Style, WordRole, Wrapper, WrapperRole};
pub(crate) use taught::{SERVER_PREFIX, Taught, is_a_name, server_name};

use crate::hints::RecordError;

// `RECORDS` says where each record is in `TEXT`. `NAMES` says where each name is, in their order, and whose it is.
include!(concat!(env!("OUT_DIR"), "/catalogue.rs"));
static TEXT: &str = include_str!(concat!(env!("OUT_DIR"), "/catalogue.txt"));

/// Sayso's own records, and those that a baseline adds. The default has only Sayso's own.
#[derive(Debug, Clone, Default)]
pub struct Catalogue(Option<Arc<Records>>);

/// A team's records.
#[derive(Debug, Default)]
struct Records {
    by_name: HashMap<String, Arc<Program>>,
    /// Sayso's own record of a program, and the team's record of the same one.
    additions: Vec<(&'static Arc<Program>, Arc<Program>)>,
}

impl Catalogue {
    pub(crate) const BUILT_IN: &Self = &Self(None);

    /// Compiles a policy's `records`. One that cannot be read is left out, and goes to `report` with its key.
    pub(crate) fn new(texts: &BTreeMap<String, String>, mut report: impl FnMut(&str, RecordError)) -> Self {
        Self::of(texts.iter().filter_map(|(key, text)| Taught::read(text).map_err(|error| report(key, error)).ok()))
    }

    pub(crate) fn of(all: impl IntoIterator<Item = Taught>) -> Self {
        let mut records = Records::default();
        for Taught { names, program, .. } in all {
            for name in names {
                records.additions.extend(built_in(&name).map(|own| (own, Arc::clone(&program))));
                records.by_name.entry(name).or_insert_with(|| Arc::clone(&program));
            }
        }
        Self((!records.by_name.is_empty()).then(|| Arc::new(records)))
    }

    /// The record of the program with this name, which has no directory and is in lower case.
    pub(crate) fn program(&self, name: &str) -> Option<&Arc<Program>> {
        built_in(name).or_else(|| in_any_version(name, |name| self.taught(name)))
    }

    /// The team's record with this name.
    pub(crate) fn taught(&self, name: &str) -> Option<&Arc<Program>> {
        self.0.as_ref()?.by_name.get(name)
    }

    /// The team's records of a program that Sayso has this record of.
    pub(crate) fn additions_to<'c>(&'c self, record: &'c Program) -> impl Iterator<Item = &'c Program> {
        let all = self.0.iter().flat_map(|records| &records.additions);
        all.filter(move |(own, _)| std::ptr::eq(Arc::as_ptr(own), record)).map(|(_, addition)| &**addition)
    }
}

impl PartialEq for Catalogue {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }
}

/// Sayso's own record of a program.
pub(crate) fn built_in(name: &str) -> Option<&'static Arc<Program>> {
    in_any_version(name, named)
}

fn in_any_version<'c>(name: &str, find: impl Fn(&str) -> Option<&'c Arc<Program>>) -> Option<&'c Arc<Program>> {
    find(name).or_else(|| {
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').trim_end_matches('-');
        (unversioned != name).then(|| find(unversioned)).flatten().filter(|program| program.versioned)
    })
}

fn named(name: &str) -> Option<&'static Arc<Program>> {
    static DECODED: [OnceLock<Arc<Program>>; COUNT] = [const { OnceLock::new() }; COUNT];
    let text = |start: u32, end: u32| &TEXT.as_bytes()[start as usize..end as usize];
    let found = NAMES.binary_search_by(|(start, end, _)| text(*start, *end).cmp(name.as_bytes())).ok()?;
    let record = usize::from(NAMES[found].2);
    Some(DECODED[record].get_or_init(|| {
        let (start, end) = RECORDS[record];
        let decoded = serde_json::from_slice(text(start, end));
        // The catalogue's test decodes every record, so only the author of a new record can hit this panic.
        Arc::new(decoded.unwrap_or_else(|error| panic!("the catalogue's record of {name} is wrong: {error}")))
    }))
}
