//! JSON as settings files have it.

use jsonc_parser::ParseOptions;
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
        Ok(Value::Object(keys)) => Ok(keys),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err("it is not a JSON object".into()),
        Err(error) => Err(format!("not valid JSON: {error}")),
    }
}
