//! Each value that an expression may have, whatever order the code runs in.

use std::rc::Rc;

use tree_sitter::Node;

use super::calls::Known;
use super::names::Source;
use super::{Piece, Program, Shape};
use crate::holes::{self, ANY};

const MAX_VALUES: usize = 32;
const MAX_DEPTH: usize = 48;

/// The longest text that is followed, in bytes.
const MAX_TEXT: usize = 4096;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Value {
    Unknown,
    /// A string, which may have holes.
    Text(String),
    /// A path of Python's `pathlib`.
    Path(String),
    /// A module or a built-in, or a member of one, by its dotted name.
    Global(String),
    /// A list, with the texts that each of its items may be.
    List(Rc<[Values]>),
    /// A function that the code defines.
    Function,
    /// An object that the code has made, and so is no prototype of the language's own.
    Fresh,
    /// A connection to this SQLite file, or one of its cursors.
    Database(String),
    /// The environment, or all of its values.
    Environment,
}

pub(super) type Values = Vec<Value>;

impl Value {
    /// The string that the value is, or becomes when it is formatted.
    pub fn text(&self) -> String {
        if let Self::Text(text) | Self::Path(text) = self { text.clone() } else { ANY.into() }
    }

    fn size(&self) -> usize {
        match self {
            Self::Text(text) | Self::Path(text) | Self::Global(text) | Self::Database(text) => 8 + text.len(),
            Self::List(items) => items.iter().flatten().map(Self::size).sum(),
            Self::Unknown | Self::Function | Self::Fresh | Self::Environment => 8,
        }
    }
}

pub(super) fn unknown() -> Values {
    vec![Value::Unknown]
}

/// A list of items. A list inside it is not followed.
pub(super) fn list(items: impl IntoIterator<Item = Values>) -> Value {
    let flat = |value| if let Value::List(_) = value { Value::Unknown } else { value };
    Value::List(items.into_iter().map(|item| item.into_iter().map(flat).collect()).collect())
}

impl<'t> Program<'t> {
    pub(super) fn values(&mut self, node: Node<'t>) -> Values {
        if let Some(values) = self.memo.get(&node.id()).cloned() {
            return if self.spend(values.iter().map(Value::size).sum::<usize>() / 8) { values } else { unknown() };
        }
        if self.depth >= MAX_DEPTH || !self.spend(16) {
            self.is_cut = true;
            return unknown();
        }
        // A value that depends on itself, as in `a = a + b`, is not known.
        self.memo.insert(node.id(), unknown());
        self.depth += 1;
        let values = self.evaluate(node);
        let values = self.distinct(values);
        self.depth -= 1;
        self.memo.insert(node.id(), values.clone());
        values
    }

    fn distinct(&mut self, values: Values) -> Values {
        let mut distinct = Values::new();
        for value in values {
            let size = value.size();
            let value = if size > MAX_TEXT || !self.spend(size / 8 + distinct.len()) { Value::Unknown } else { value };
            if distinct.len() == MAX_VALUES {
                self.is_cut = true;
                distinct.push(Value::Unknown);
                break;
            } else if !distinct.contains(&value) {
                distinct.push(value);
            }
        }
        if distinct.is_empty() { unknown() } else { distinct }
    }

    /// Combines each value on the left with each on the right.
    pub(super) fn pairs(
        &mut self,
        left: &[Value],
        right: &[Value],
        combine: impl Fn(&Value, &Value) -> Value,
    ) -> Values {
        let pairs = left.iter().flat_map(|left| right.iter().map(move |right| (left, right)));
        let combined = pairs.take(MAX_VALUES + 1).map(|(left, right)| combine(left, right));
        self.distinct(combined.chain((left.len() * right.len() > MAX_VALUES).then_some(Value::Unknown)).collect())
    }

    fn evaluate(&mut self, node: Node<'t>) -> Values {
        let concatenate = |left: &Value, right: &Value| Value::Text(left.text() + &right.text());
        match self.shape(node) {
            Shape::Join(pieces) => pieces.into_iter().fold(vec![Value::Text(String::new())], |start, piece| {
                let next = match piece {
                    Piece::Text(text) => vec![Value::Text(text)],
                    Piece::Value(node) => self.values(node),
                };
                self.pairs(&start, &next, concatenate)
            }),
            Shape::Name(name) => self.lookup(name, node.start_byte()),
            Shape::Member(object, name) => self.members(object, name),
            Shape::Index(object, key) => {
                let (objects, key) = (self.values(object), self.literal(key));
                let index = |value| match (value, &key) {
                    (Value::Environment, Some(name)) => Value::Text(self.holes.variable(name).into()),
                    _ => Value::Unknown,
                };
                objects.into_iter().map(index).collect()
            }
            // The order of the items is lost, which the words of a command in a file need.
            Shape::Slice(_) if !self.names.is_inline => unknown(),
            Shape::Slice(list) => {
                let items =
                    |value| if let Value::List(items) = value { self::list([items.concat()]) } else { Value::Unknown };
                self.values(list).into_iter().map(items).collect()
            }
            Shape::Call(call) => self.result(&call),
            Shape::List(items) => vec![list(items.into_iter().map(|item| self.values(item)))],
            Shape::Plus(left, right) => {
                let (left, right) = (self.values(left), self.values(right));
                self.pairs(&left, &right, |left, right| match (left, right) {
                    (Value::List(left), Value::List(right)) => list(left.iter().chain(&**right).cloned()),
                    (Value::List(left), _) => list(left.iter().cloned().chain([unknown()])),
                    _ => concatenate(left, right),
                })
            }
            Shape::Slash(left, right) => {
                let (left, right) = (self.values(left), self.values(right));
                self.pairs(&left, &right, |left, right| match (left, right) {
                    (Value::Path(_), _) | (_, Value::Path(_)) => path(&join(&left.text(), &right.text())),
                    _ => Value::Unknown,
                })
            }
            Shape::Either(nodes) => nodes.into_iter().flat_map(|node| self.values(node)).collect(),
            Shape::Function => vec![Value::Function],
            Shape::Object => vec![Value::Fresh],
            Shape::Other => unknown(),
        }
    }

    /// The one string that an expression is, if it is known in full.
    pub(super) fn literal(&mut self, node: Node<'t>) -> Option<String> {
        match &self.values(node)[..] {
            [Value::Text(text)] if holes::is_certain(text) => Some(text.clone()),
            _ => None,
        }
    }

    fn lookup(&mut self, name: &str, at: usize) -> Values {
        if !self.spend(self.names.bindings_of(name).len() * 2) {
            return unknown();
        }
        let Some(sources) = self.names.sources(name, at) else { return vec![self.global(name.into())] };
        let values: Values = sources.into_iter().flat_map(|source| self.values_from(source)).collect();
        // A list that is used twice may have been changed by the other use.
        let may_change = self.names.is_inline && self.names.counts.get(name).is_some_and(|count| *count > 2);
        let settle = |value| if may_change && matches!(value, Value::List(_)) { Value::Fresh } else { value };
        values.into_iter().map(settle).collect()
    }

    fn values_from(&mut self, source: Source<'t>) -> Values {
        match source {
            Source::Unknown => unknown(),
            Source::Function => vec![Value::Function],
            Source::Value(node) | Source::Default(node) => self.values(node),
            Source::Global(name) => vec![self.global(name)],
            Source::Member(node, name) => self.members(node, name),
            Source::Element(node) => {
                let elements = |value| match value {
                    Value::List(items) => items.concat(),
                    _ => unknown(),
                };
                self.values(node).into_iter().flat_map(elements).collect()
            }
            Source::Argument(function, position) => {
                let calls = self.names.arguments.get(function).map_or(&[][..], Vec::as_slice);
                let passed: Vec<Node> = calls.iter().filter_map(|arguments| arguments.get(position).copied()).collect();
                self.spend(calls.len());
                passed.into_iter().flat_map(|node| self.values(node)).chain(unknown()).collect()
            }
        }
    }

    pub(super) fn global(&self, name: String) -> Value {
        match ((self.dialect.known)(&name), self.path) {
            (Some(Known::Environment), _) => Value::Environment,
            (Some(Known::OwnFile), Some(path)) => Value::Text(holes::literal(path)),
            (Some(Known::OwnDirectory), Some(path)) => Value::Text(holes::literal(crate::paths::parent(path))),
            _ => Value::Global(name),
        }
    }

    fn members(&mut self, object: Node<'t>, name: &str) -> Values {
        let objects = self.values(object);
        let member = |object| match object {
            Value::Global(owner) => self.global(format!("{owner}.{name}")),
            Value::Path(inside) if name == "parent" => path(&self.parent(&inside)),
            Value::Environment => Value::Text(self.holes.variable(name).into()),
            _ => Value::Unknown,
        };
        objects.into_iter().map(member).collect()
    }

    /// The directory that holds a path.
    pub(super) fn parent(&self, path: &str) -> String {
        let (parent, name) = path.rsplit_once('/').unwrap_or((".", path));
        match holes::is_certain(name) && !["", ".", ".."].contains(&name) {
            true => if parent.is_empty() { "/" } else { parent }.into(),
            false if self.names.is_inline => ANY.into(),
            false => format!("{path}/.."),
        }
    }
}

/// A path after another, unless it is absolute. One that starts with a variable, such as the home, is taken to be.
pub(super) fn join(start: &str, next: &str) -> String {
    match next.chars().next() {
        Some(first) if first == '/' || first > holes::STAR => next.into(),
        _ if start.is_empty() || start.ends_with('/') => [start, next].concat(),
        _ => format!("{start}/{next}"),
    }
}

/// A path as `pathlib` spells it, with no empty name and no `.`.
pub(super) fn path(text: &str) -> Value {
    let names: Vec<&str> = text.split('/').filter(|name| !["", "."].contains(name)).collect();
    let root = if text.starts_with('/') { "/" } else { "" };
    Value::Path(if names.is_empty() && root.is_empty() { ".".into() } else { root.to_owned() + &names.join("/") })
}
