//! YAML and TOML as one kind of tree, whose nodes keep their lines.

use std::collections::HashMap;
use std::rc::Rc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use yaml_rust2::parser::{Event, Parser};

use super::reading::{LineStarts, Place, Reading};
use crate::holes;

/// The deepest that collections may nest, with what their aliases stand for.
const MAX_DEPTH: usize = 64;

/// A node. An alias shares the node that it names, so aliases cannot multiply the tree.
#[derive(Debug, Clone, Default)]
pub(super) struct Node {
    pub line: u32,
    depth: usize,
    content: Content,
}

#[derive(Debug, Clone, Default)]
enum Content {
    #[default]
    Nothing,
    Text(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<[(Rc<str>, Node)]>),
}

impl Node {
    /// The value of a key, or an empty node.
    pub fn get(&self, key: &str) -> Self {
        self.entries().iter().rfind(|(name, _)| **name == *key).map(|(_, value)| value.clone()).unwrap_or_default()
    }

    pub fn entries(&self) -> &[(Rc<str>, Self)] {
        if let Content::Map(entries) = &self.content { entries } else { &[] }
    }

    pub fn text(&self) -> Option<&str> {
        if let Content::Text(text) = &self.content { Some(text) } else { None }
    }

    /// The items of a list. Any other node is a list of itself.
    pub fn items(&self) -> &[Self] {
        match &self.content {
            Content::Nothing => &[],
            Content::List(items) => items,
            Content::Text(_) | Content::Map(_) => std::slice::from_ref(self),
        }
    }

    pub fn is_true(&self) -> bool {
        self.text() == Some("true")
    }

    /// About how much work it is to look through the node's own entries.
    pub fn size(&self) -> usize {
        self.entries().len() * 64 + self.text().map_or(0, str::len)
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Self::text)
    }
}

/// Reads the first document of a YAML file, and reports one that is not valid.
pub(super) fn yaml(reading: &mut Reading, path: &str, text: &str) -> Option<Node> {
    reading.place = Place::new(path, 0);
    let document = build(reading, text);
    if document.is_none() {
        reading.untold("what a file runs that is not valid YAML, or nests more than 64 levels");
    }
    document
}

fn build(reading: &mut Reading, text: &str) -> Option<Node> {
    let mut parser = Parser::new_from_str(text);
    let mut anchors: HashMap<usize, Node> = HashMap::new();
    // Each open collection's anchor, line and children.
    let mut open: Vec<(usize, u32, Vec<Node>)> = Vec::new();
    loop {
        let (event, mark) = parser.next_token().ok()?;
        let line = mark.line() as u32;
        let (anchor, node) = match event {
            Event::StreamEnd => return Some(Node::default()),
            Event::Nothing | Event::StreamStart | Event::DocumentStart | Event::DocumentEnd => continue,
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push((anchor, line, Vec::new()));
                continue;
            }
            Event::Alias(anchor) => (0, anchors.get(&anchor)?.clone()),
            Event::Scalar(text, _, anchor, _) => {
                (anchor, Node { line, depth: 0, content: Content::Text(holes::literal(&text).into()) })
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let (anchor, line, children) = open.pop()?;
                let depth = children.iter().map(|child| child.depth + 1).max().unwrap_or_default();
                let is_list = event == Event::SequenceEnd;
                let content = if is_list { Content::List(children.into()) } else { map(reading, &children)? };
                (anchor, (depth <= MAX_DEPTH).then_some(Node { line, depth, content })?)
            }
        };
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
        }
        match open.last_mut() {
            Some((_, _, children)) => children.push(node),
            None => return Some(node),
        }
    }
}

/// Pairs keys with values. Merged keys come first, so that the mapping's own keys override them.
fn map(reading: &mut Reading, children: &[Node]) -> Option<Content> {
    let (mut merged, mut own) = (Vec::new(), Vec::new());
    for pair in children.chunks_exact(2) {
        match &pair[0].content {
            Content::Text(key) if **key == *"<<" => {
                for source in pair[1].items().iter().rev() {
                    reading.spend(source.entries().len() * size_of::<Node>()).then_some(())?;
                    merged.extend_from_slice(source.entries());
                }
            }
            Content::Text(key) => own.push((key.clone(), pair[1].clone())),
            Content::Nothing | Content::List(_) | Content::Map(_) => {}
        }
    }
    merged.append(&mut own);
    Some(Content::Map(merged.into()))
}

/// Reads a TOML file, and reports one that is not valid. The parser limits how deep it may nest.
pub(super) fn toml(reading: &mut Reading, path: &str, text: &str) -> Option<Node> {
    reading.place = Place::new(path, 0);
    let Ok(table) = DeTable::parse(text) else {
        reading.untold("what a file runs that is not valid TOML");
        return None;
    };
    let table = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
    Some(from_toml(&table, &LineStarts::of(text), 0))
}

fn from_toml(value: &Spanned<DeValue>, lines: &LineStarts, depth: usize) -> Node {
    let inner = |value| from_toml(value, lines, depth + 1);
    let content = match value.get_ref() {
        _ if depth > MAX_DEPTH => Content::Nothing,
        DeValue::String(text) => Content::Text(holes::literal(text).into()),
        DeValue::Integer(number) => Content::Text(number.as_str().into()),
        DeValue::Float(number) => Content::Text(number.as_str().into()),
        DeValue::Boolean(is_true) => Content::Text(is_true.to_string().into()),
        DeValue::Datetime(time) => Content::Text(time.to_string().into()),
        DeValue::Array(items) => Content::List(items.iter().map(inner).collect()),
        DeValue::Table(table) => {
            let mut entries: Vec<_> = table.iter().collect();
            entries.sort_by_key(|(key, _)| key.span().start);
            Content::Map(entries.into_iter().map(|(key, value)| (Rc::from(&**key.get_ref()), inner(value))).collect())
        }
    };
    Node { line: lines.line(value.span().start), depth: 0, content }
}
