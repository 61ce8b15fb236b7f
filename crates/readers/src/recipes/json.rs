//! A JSON manifest, whose strings keep their lines.

use jsonc_parser::ast::{Object, Value};
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};

use super::reading::{LineStarts, Place, Reading};
use crate::{holes, paths};

/// The parts of a `package.json` or a `composer.json` that tell what its scripts run.
#[derive(Debug, Default)]
pub(super) struct Manifest {
    pub directory: String,
    pub place: Place,
    pub name: String,
    /// Each script's commands with their lines. Only Composer's scripts have more than one.
    pub scripts: std::collections::BTreeMap<String, Vec<(String, u32)>>,
    /// The globs of its workspace's packages.
    pub workspaces: Vec<String>,
}

impl Manifest {
    /// Reads a manifest, and reports one that is not valid. Bun takes comments in the file.
    pub fn parse(reading: &mut Reading, path: &str, text: &str) -> Option<Self> {
        reading.place = Place::new(path, 0);
        let parsed = parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default());
        let Some(Value::Object(top)) = parsed.ok().and_then(|parsed| parsed.value) else {
            reading.untold("what a file that is not a JSON object runs");
            return None;
        };
        let lines = LineStarts::of(text);
        let texts =
            |value: Option<&Value>| value.into_iter().flat_map(strings).map(|(text, _)| text).collect::<Vec<_>>();
        let mut manifest = Self {
            directory: paths::parent(path).into(),
            place: reading.place.clone(),
            name: texts(field(&top, "name")).pop().unwrap_or_default(),
            workspaces: match field(&top, "workspaces") {
                Some(Value::Object(workspaces)) => texts(field(workspaces, "packages")),
                other => texts(other),
            },
            ..Self::default()
        };
        if let Some(Value::Object(scripts)) = field(&top, "scripts") {
            for script in &scripts.properties {
                let commands = strings(&script.value).into_iter().map(|(text, at)| (text, lines.line(at)));
                manifest.scripts.insert(script.name.as_str().into(), commands.collect());
            }
        }
        Some(manifest)
    }
}

/// Of two keys with one name, the last counts.
fn field<'a>(object: &'a Object<'a>, name: &str) -> Option<&'a Value<'a>> {
    object.properties.iter().rfind(|property| property.name.as_str() == name).map(|property| &property.value)
}

/// A string, or the strings of an array, each with its offset.
fn strings(value: &Value) -> Vec<(String, usize)> {
    let values = if let Value::Array(array) = value { &array.elements[..] } else { std::slice::from_ref(value) };
    values.iter().filter_map(Value::as_string_lit).map(|text| (holes::literal(&text.value), text.range.start)).collect()
}
