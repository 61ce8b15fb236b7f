//! Cuts long asks and rows short, so that the size of a list does not depend on what agents send.

use sayso_policy::Verdict;
use serde_json::Value;

use super::{Ask, Context, Entry};

/// What is left of each text of a clipped ask or row.
const TEXT_BYTES: usize = 1000;
/// How many such texts a clipped input has room for.
const TEXTS_IN_AN_INPUT: usize = 4;

/// Cuts `text` to `most` bytes, and marks the cut.
pub fn clip_text(text: &mut String, most: usize) {
    if text.len() > most {
        *text = format!("{}…", &text[..text.floor_char_boundary(most)]);
    }
}

/// The start of an input: each text cut to `most` bytes, and only as many fields as a few such texts would fill.
pub fn clipped_input(input: &Value, most: usize) -> Value {
    clip_value(input, most, &mut (most * TEXTS_IN_AN_INPUT))
}

fn clip_value(value: &Value, most: usize, room: &mut usize) -> Value {
    // Every value takes some room, so that a long list of empty ones ends too.
    *room = room.saturating_sub(8);
    match value {
        Value::String(text) => {
            let kept = &text[..text.floor_char_boundary(most)];
            *room = room.saturating_sub(kept.len());
            if kept.len() < text.len() { format!("{kept}…").into() } else { kept.into() }
        }
        Value::Array(items) => {
            items.iter().map_while(|item| (*room > 0).then(|| clip_value(item, most, room))).collect()
        }
        Value::Object(fields) => fields
            .iter()
            .filter_map(|(name, value)| {
                *room = room.checked_sub(name.len() + 1)?;
                Some((name.clone(), clip_value(value, most, room)))
            })
            .collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
    }
}

/// Drops the parts, whose spans would not fit a clipped command, and cuts the rest short.
pub fn clip_verdict(verdict: &mut Verdict) {
    verdict.parts = Vec::new();
    verdict.warnings.truncate(TEXTS_IN_AN_INPUT);
    for text in
        verdict.warnings.iter_mut().chain(&mut verdict.rule).chain(&mut verdict.stake).chain([&mut verdict.reason])
    {
        clip_text(text, TEXT_BYTES);
    }
}

impl Ask {
    /// An ask is listed whole up to this many bytes of JSON.
    pub const LONGEST_WHOLE: usize = 32 * 1024;

    pub fn clip(&mut self) {
        let is_short = |rules: &[String]| rules.iter().map(String::len).sum::<usize>() <= TEXT_BYTES;
        self.clipped = true;
        self.input = clipped_input(&self.input, TEXT_BYTES);
        clip_verdict(&mut self.verdict);
        self.root.iter_mut().chain(&mut self.cwd).for_each(|path| clip_text(path, TEXT_BYTES));
        if !is_short(&self.suggested_rules) {
            self.suggested_rules = Vec::new();
        }
        self.widths.retain(|width| is_short(&width.rules));
    }
}

impl Entry {
    /// Keeps what a line of a list shows.
    pub fn clip(&mut self) {
        self.input = clipped_input(&self.input, TEXT_BYTES);
        clip_verdict(&mut self.verdict);
        let Context { person_id, shared, prompting, would, unnamed_session, .. } = std::mem::take(&mut self.context);
        self.context = Context { person_id, shared, prompting, would, unnamed_session, ..Context::default() };
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_clipped_input_is_small_whatever_its_shape_and_keeps_a_path_that_comes_last() {
        let long = "é".repeat(100_000);
        let fields: Value = (0..100_000).map(|n| (n.to_string(), Value::Null)).collect();
        for input in [json!({"a": vec![""; 100_000]}), json!({"a": vec![&long; 20]}), json!({&long: 1}), fields] {
            assert!(clipped_input(&input, TEXT_BYTES).to_string().len() < 8 * TEXT_BYTES);
        }
        let edit = json!({"old_string": long, "new_string": long, "file_path": "a.rs"});
        assert_eq!(clipped_input(&edit, TEXT_BYTES)["file_path"], "a.rs");
    }
}
