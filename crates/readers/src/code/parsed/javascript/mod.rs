//! JavaScript's syntax.

mod library;
mod proof;

use std::ops::Range;

use tree_sitter::Node;

pub(super) use self::library::module_name;
use super::names::{Names, Scope, Source};
use super::{Call, Dialect, Piece, Shape, children, field, lists, source, unescape};
use crate::paths;

pub(super) static DIALECT: Dialect = Dialect {
    grammar: || tree_sitter_javascript::LANGUAGE.into(),
    shape: |node, text| shape(node, text).unwrap_or(Shape::Other),
    declare,
    known: library::known,
    files_of,
    proves: proof::proves,
};

fn shape<'t>(node: Node<'t>, text: &'t str) -> Option<Shape<'t>> {
    Some(match node.kind() {
        "identifier" | "shorthand_property_identifier" | "meta_property" | "import" => Shape::Name(source(node, text)),
        "string" | "template_string" => {
            Shape::Join(children(node).into_iter().map(|part| piece(part, text)).collect::<Option<_>>()?)
        }
        "member_expression" => Shape::Member(field(node, "object")?, source(field(node, "property")?, text)),
        "subscript_expression" => Shape::Index(field(node, "object")?, field(node, "index")?),
        "call_expression" | "new_expression" => Shape::Call(call(node, text)?),
        "array" => Shape::List(children(node)),
        "object" => Shape::Object,
        "arrow_function" | "function_expression" => Shape::Function,
        "parenthesized_expression" | "await_expression" => Shape::Either(children(node)),
        "ternary_expression" => Shape::Either(vec![field(node, "consequence")?, field(node, "alternative")?]),
        "binary_expression" => match field(node, "operator")?.kind() {
            "+" => Shape::Join(children(node).into_iter().map(Piece::Value).collect()),
            "||" | "??" | "&&" => Shape::Either(children(node)),
            _ => return None,
        },
        _ => return None,
    })
}

fn piece<'t>(part: Node<'t>, text: &'t str) -> Option<Piece<'t>> {
    Some(match part.kind() {
        "template_substitution" => Piece::Value(children(part).pop()?),
        _ => Piece::Text(unescape(source(part, text))),
    })
}

/// The name of a property, if it is written out.
fn key<'t>(node: Node<'t>, text: &'t str) -> Option<&'t str> {
    let written = Some(source(node, text)).filter(|written| !written.contains('\\'))?;
    match node.kind() {
        "string" => written.get(1..written.len().checked_sub(1)?),
        "property_identifier"
        | "shorthand_property_identifier"
        | "shorthand_property_identifier_pattern"
        | "number" => Some(written),
        _ => None,
    }
}

fn call<'t>(node: Node<'t>, text: &'t str) -> Option<Call<'t>> {
    let callee = field(node, "function").or_else(|| field(node, "constructor"))?;
    let mut call = Call { callee, arguments: Vec::new(), keywords: Vec::new(), has_spread: false };
    let list = field(node, "arguments");
    for argument in
        list.map(|list| if list.kind() == "arguments" { children(list) } else { vec![list] }).unwrap_or_default()
    {
        call.has_spread |= argument.kind() == "spread_element";
        if argument.kind() == "object" {
            let option = |pair: Node<'t>| {
                Some((key(field(pair, "key").unwrap_or(pair), text)?, field(pair, "value").unwrap_or(pair)))
            };
            // Only these options are followed. Python has keywords of some other names, which mean something else.
            call.keywords.extend(
                children(argument)
                    .into_iter()
                    .filter_map(option)
                    .filter(|(name, _)| lists("cwd shell recursive", name)),
            );
        }
        call.arguments.extend((!call.has_spread).then_some(argument));
    }
    Some(call)
}

fn declare<'t>(node: Node<'t>, scope: &Scope, names: &mut Names<'t>) -> Scope {
    let mut target = Target { names, scope: scope.block.clone(), declares: true };
    match node.kind() {
        "lexical_declaration" | "variable_declaration" => {
            if node.kind() == "variable_declaration" {
                target.hoist(scope);
            }
            for declarator in children(node) {
                target.bind(field(declarator, "name"), field(declarator, "value").map(Source::Value));
            }
        }
        "assignment_expression" | "augmented_assignment_expression" | "update_expression" => {
            // An assignment has a value of its own, through which inline code could change a list.
            let is_followed = node.kind() == "assignment_expression" && !target.names.is_inline;
            let left = field(node, "left").or_else(|| field(node, "argument"));
            target.assign(scope);
            let is_name = |left: &Node| !matches!(left.kind(), "member_expression" | "subscript_expression");
            target.bind(left.filter(is_name), field(node, "right").filter(|_| is_followed).map(Source::Value));
        }
        "for_in_statement" => {
            match field(node, "kind").map(|kind| kind.kind()) {
                None => target.assign(scope),
                Some("var") => target.hoist(scope),
                Some(_) => target.scope = node.byte_range(),
            }
            let is_of = field(node, "operator").is_some_and(|operator| operator.kind() == "of");
            target.bind(field(node, "left"), field(node, "right").filter(|_| is_of).map(Source::Element));
            return Scope { block: node.byte_range(), ..scope.clone() };
        }
        "catch_clause" => {
            target.scope = node.byte_range();
            target.bind(field(node, "parameter"), None);
        }
        "statement_block" | "for_statement" | "switch_body" => {
            return Scope { block: node.byte_range(), ..scope.clone() };
        }
        "function_declaration" | "function_expression" | "arrow_function" | "method_definition" => {
            let name = field(node, "name").filter(|name| name.kind() == "identifier");
            match node.kind() {
                "function_declaration" => target.hoist(scope),
                _ => target.scope = node.byte_range(),
            }
            target.bind(name, Some(Source::Function));
            (target.scope, target.declares) = (node.byte_range(), true);
            let function = name.filter(|_| !target.names.is_inline).map(|name| source(name, target.names.text));
            if !target.names.followed.contains(&node.id()) {
                target.bind_parameters(node, |position| function.map(|function| Source::Argument(function, position)));
            }
            return Scope::of(node);
        }
        "variable_declarator" | "call_expression" if !target.names.is_inline => {
            target.follow_arguments(node).unwrap_or_default()
        }
        "import_statement" => target.import(node).unwrap_or_default(),
        _ => {}
    }
    scope.clone()
}

/// Where names are being bound.
struct Target<'n, 't> {
    names: &'n mut Names<'t>,
    scope: Range<usize>,
    declares: bool,
}

impl<'t> Target<'_, 't> {
    /// At the top of inline code, a `var` is the global of that name until it is assigned.
    fn hoist(&mut self, scope: &Scope) {
        (self.scope, self.declares) = (scope.function.clone(), !self.names.is_inline);
    }

    fn assign(&mut self, scope: &Scope) {
        self.scope = if self.names.is_inline { 0..self.names.text.len() } else { scope.block.clone() };
        self.declares = false;
    }

    fn bind(&mut self, pattern: Option<Node<'t>>, from: Option<Source<'t>>) {
        let mut pending = Vec::from_iter(pattern.map(|pattern| (pattern, from)));
        while let Some((node, from)) = pending.pop() {
            match (node.kind(), from) {
                ("identifier" | "shorthand_property_identifier_pattern", from) => {
                    self.names.bind(node, from.unwrap_or(Source::Unknown), &self.scope, self.declares);
                }
                ("object_pattern", Some(Source::Value(object))) => {
                    pending.extend(children(node).into_iter().map(|part| {
                        let name = key(field(part, "key").unwrap_or(part), self.names.text);
                        (part, name.map(|name| Source::Member(object, name)))
                    }))
                }
                ("pair_pattern", from) => pending.extend(field(node, "value").map(|value| (value, from))),
                ("assignment_pattern" | "object_assignment_pattern", _) => {
                    pending.extend(field(node, "left").map(|left| (left, None)))
                }
                ("object_pattern" | "array_pattern" | "rest_pattern", _) => {
                    pending.extend(children(node).into_iter().map(|part| (part, None)));
                }
                _ => self.names.is_unsure = true,
            }
        }
    }

    fn bind_parameters(&mut self, function: Node<'t>, from: impl Fn(usize) -> Option<Source<'t>>) {
        let parameters = field(function, "parameters").map(children).unwrap_or_default();
        for (position, parameter) in parameters.into_iter().chain(field(function, "parameter")).enumerate() {
            self.bind(Some(parameter), from(position));
        }
    }

    /// Binds the parameters of a function that is given a name, or that is called for each item of a list.
    fn follow_arguments(&mut self, node: Node<'t>) -> Option<()> {
        let text = self.names.text;
        let function = field(node, "value").or_else(|| field(node, "arguments")?.named_child(0))?;
        self.scope = function.byte_range();
        match field(node, "name").or_else(|| field(node, "function")).and_then(|named| shape(named, text))? {
            Shape::Name(name) if node.kind() == "variable_declarator" => {
                self.bind_parameters(function, |position| Some(Source::Argument(name, position)));
            }
            Shape::Member(list, "forEach" | "map") => {
                self.bind_parameters(function, |position| (position == 0).then_some(Source::Element(list)));
            }
            _ => return None,
        }
        self.names.followed.insert(function.id());
        Some(())
    }

    fn import(&mut self, node: Node<'t>) -> Option<()> {
        let written = key(field(node, "source")?, self.names.text)?;
        self.names.imports.insert(written.into());
        let module = module_name(written);
        let mut pending = vec![node.named_child(0).filter(|clause| clause.kind() == "import_clause")?];
        while let Some(part) = pending.pop() {
            match (part.kind(), field(part, "name")) {
                ("identifier", _) => self.bind(Some(part), Some(Source::Global(module.clone()))),
                (_, Some(name)) => {
                    let member = format!("{module}.{}", source(name, self.names.text));
                    self.bind(field(part, "alias").or(Some(name)), Some(Source::Global(member)));
                }
                _ => pending.extend(children(part)),
            }
        }
        Some(())
    }
}

fn files_of(directory: &str, module: &str) -> Vec<String> {
    let path = paths::join(directory, module);
    match paths::name(&path).rsplit_once('.').map(|(_, extension)| extension) {
        _ if !module.starts_with('.') => Vec::new(),
        Some("json") => Vec::new(),
        // TypeScript imports its own files under the name that they are compiled to.
        Some("js") => vec![format!("{}ts", &path[..path.len() - 2]), path],
        Some("mjs" | "cjs" | "ts" | "mts" | "cts" | "jsx" | "tsx") => vec![path],
        _ => [".js", ".ts", "/index.js", "/index.ts"].map(|ending| [&path, ending].concat()).into(),
    }
}
