//! JSON as settings files have it.

use jsonc_parser::{ParseOptions, ast};
use serde_json::{Map, Value};

use crate::text::without_bom;

/// JSON with comments and trailing commas, and nothing looser.
pub const SETTINGS_SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// The keys of a settings file. An empty file has none, as it does to Claude Code. The error quotes none of the text.
pub fn read_settings(text: &str) -> Result<Map<String, Value>, String> {
    match jsonc_parser::parse_to_serde_value(without_bom(text), &SETTINGS_SYNTAX) {
        Ok(Value::Object(mut keys)) => {
            keep_every_restriction(without_bom(text), &mut keys);
            Ok(keys)
        }
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err("it is not a JSON object".into()),
        Err(error) => Err(format!("not valid JSON: {error}")),
    }
}

/// Gathers the `deny` and `ask` rules under keys that are repeated or capitalised, which a plain parse would lose.
fn keep_every_restriction(text: &str, keys: &mut Map<String, Value>) {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &SETTINGS_SYNTAX);
    let Some(ast::Value::Object(file)) = parsed.ok().and_then(|parsed| parsed.value) else { return };
    for name in ["deny", "ask"] {
        let halves = values_named(&file, "permissions").filter_map(ast::Value::as_object);
        let lists = halves.flat_map(|half| values_named(half, name)).filter_map(ast::Value::as_array);
        let rules: Vec<Value> = lists.flat_map(|list| &list.elements).cloned().map(Value::from).collect();
        if !rules.is_empty()
            && let Value::Object(half) = keys.entry("permissions").or_insert_with(|| Map::new().into())
        {
            half.retain(|key, _| key == name || !key.eq_ignore_ascii_case(name));
            half.insert(name.into(), rules.into());
        }
    }
}

fn values_named<'o, 't>(object: &'o ast::Object<'t>, name: &'o str) -> impl Iterator<Item = &'o ast::Value<'t>> {
    object
        .properties
        .iter()
        .filter(move |field| field.name.as_str().eq_ignore_ascii_case(name))
        .map(|field| &field.value)
}
