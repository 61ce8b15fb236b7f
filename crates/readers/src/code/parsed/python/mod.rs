//! Python's syntax.

mod library;
mod proof;

use std::ops::Range;

use tree_sitter::Node;

use super::names::{Names, Scope, Source};
use super::{Call, Dialect, Piece, Shape, children, field, source, unescape};
use crate::holes::ANY;
use crate::paths;

pub(super) static DIALECT: Dialect = Dialect {
    grammar: || tree_sitter_python::LANGUAGE.into(),
    shape: |node, text| shape(node, text).unwrap_or(Shape::Other),
    declare,
    known: library::known,
    files_of,
    proves: proof::proves,
};

fn shape<'t>(node: Node<'t>, text: &'t str) -> Option<Shape<'t>> {
    Some(match node.kind() {
        "identifier" => Shape::Name(source(node, text)),
        "string" => Shape::Join(pieces(node, text)),
        "concatenated_string" => Shape::Join(children(node).into_iter().map(Piece::Value).collect()),
        "attribute" => Shape::Member(field(node, "object")?, source(field(node, "attribute")?, text)),
        // A slice of a list has no item that the list has not.
        "subscript" if field(node, "subscript")?.kind() == "slice" => Shape::Slice(field(node, "value")?),
        "subscript" => Shape::Index(field(node, "value")?, field(node, "subscript")?),
        "call" => Shape::Call(call(node, text)?),
        "list" | "tuple" | "set" | "expression_list" => Shape::List(children(node)),
        "parenthesized_expression" | "boolean_operator" => Shape::Either(children(node)),
        "conditional_expression" => Shape::Either(children(node).into_iter().step_by(2).collect()),
        "binary_operator" => match field(node, "operator")?.kind() {
            "+" => Shape::Plus(field(node, "left")?, field(node, "right")?),
            "/" => Shape::Slash(field(node, "left")?, field(node, "right")?),
            _ => return None,
        },
        _ => return None,
    })
}

/// The letters before a string's quote, in lower case.
fn prefix(string: Node, text: &str) -> String {
    source(string, text).chars().take_while(char::is_ascii_alphabetic).collect::<String>().to_ascii_lowercase()
}

fn pieces<'t>(string: Node<'t>, text: &'t str) -> Vec<Piece<'t>> {
    let prefix = prefix(string, text);
    let piece = |part: Node<'t>| match (part.kind(), source(part, text)) {
        // The grammar counts the backslashes at the end of a raw string to its closing quote.
        ("string_end", end) if end.contains('\\') => Some(Piece::Text(ANY.into())),
        // Bytes are formatted with their quotes.
        _ if prefix.contains('b') => Some(Piece::Text(ANY.into())),
        ("string_content", written) => {
            let content = if prefix.contains('r') { written.into() } else { unescape(written) };
            Some(Piece::Text(if prefix.contains('f') {
                content.replace("{{", "{").replace("}}", "}")
            } else {
                content
            }))
        }
        // With more than its two braces and a value, it is converted or padded.
        ("interpolation", _) => Some(
            field(part, "expression").filter(|_| part.child_count() == 3).map_or(Piece::Text(ANY.into()), Piece::Value),
        ),
        _ => None,
    };
    children(string).into_iter().filter_map(piece).collect()
}

fn call<'t>(node: Node<'t>, text: &'t str) -> Option<Call<'t>> {
    let mut call =
        Call { callee: field(node, "function")?, arguments: Vec::new(), keywords: Vec::new(), has_spread: false };
    let list = field(node, "arguments")?;
    for argument in if list.kind() == "argument_list" { children(list) } else { vec![list] } {
        match argument.kind() {
            "keyword_argument" => {
                call.keywords.push((source(field(argument, "name")?, text), field(argument, "value")?))
            }
            // The grammar reads `*a.b` and `*a + b` as if the star belonged to `a` alone.
            _ if source(argument, text).starts_with('*') => call.has_spread = true,
            _ if call.has_spread => {}
            _ => call.arguments.push(argument),
        }
    }
    Some(call)
}

fn declare<'t>(node: Node<'t>, scope: &Scope, names: &mut Names<'t>) -> Scope {
    let here = &scope.function;
    let mut bind = |target: &str, from: Option<Source<'t>>| {
        field(node, target).into_iter().for_each(|target| bind_pattern(target, from.clone(), here, names));
    };
    match node.kind() {
        "assignment" => {
            let right = field(node, "right");
            bind("left", right.map(Source::Value));
            // In `a = b = []`, the list may be changed through either name.
            if let Some(inner) =
                right.filter(|right| right.kind() == "assignment").and_then(|right| field(right, "left"))
            {
                bind_pattern(inner, None, here, names);
            }
        }
        "augmented_assignment" => bind("left", None),
        "block" => return Scope { block: node.byte_range(), ..scope.clone() },
        "named_expression" => bind("name", None),
        "for_statement" | "for_in_clause" => {
            let is_one = node.children_by_field_name("right", &mut node.walk()).count() == 1;
            bind("left", field(node, "right").filter(|_| is_one).map(Source::Element));
        }
        "except_clause" => bind("alias", None),
        "as_pattern" => {
            let from = node.named_child(0).filter(|_| !names.is_inline).map(Source::Value);
            field(node, "alias").into_iter().for_each(|target| bind_pattern(target, from.clone(), here, names));
        }
        "import_statement" | "import_from_statement" => import(node, here, names),
        "function_definition" | "lambda" => {
            bind("name", Some(Source::Function));
            // Inline code is read as one scope, since a default value is evaluated outside its function.
            let inner = if names.is_inline { scope.clone() } else { Scope::of(node) };
            let function = field(node, "name").filter(|_| !names.is_inline).map(|name| source(name, names.text));
            for (position, parameter) in
                field(node, "parameters").map(children).unwrap_or_default().into_iter().enumerate()
            {
                let name =
                    if parameter.kind().contains("parameter") { parameter.named_child(0) } else { Some(parameter) };
                let passed = function.map(|function| Source::Argument(function, position));
                let default = field(parameter, "value").map(|default| Some(Source::Default(default)));
                for (name, from) in name.into_iter().cycle().zip([passed].into_iter().chain(default)) {
                    bind_pattern(name, from, &inner.function, names);
                }
            }
            return inner;
        }
        _ => {}
    }
    scope.clone()
}

/// Binds each name in the target of an assignment. Only a lone name has a value that is followed.
fn bind_pattern<'t>(target: Node<'t>, from: Option<Source<'t>>, scope: &Range<usize>, names: &mut Names<'t>) {
    let mut pending = vec![(target, from)];
    while let Some((node, from)) = pending.pop() {
        match node.kind() {
            "identifier" => names.bind(node, from.unwrap_or(Source::Unknown), scope, true),
            "as_pattern_target" => pending.extend(children(node).into_iter().map(|child| (child, from.clone()))),
            "subscript" => {}
            // A store to an attribute could replace a function that a path's value rests on.
            "attribute" => names.is_unsure = true,
            "pattern_list"
            | "tuple_pattern"
            | "list_pattern"
            | "list_splat_pattern"
            | "dictionary_splat_pattern"
            | "tuple"
            | "list"
            | "list_splat"
            | "parenthesized_expression" => {
                pending.extend(children(node).into_iter().map(|child| (child, None)));
            }
            _ => names.is_unsure = true,
        }
    }
}

/// Each name that an import binds, with the dotted name that it imports and the one that the name stands for.
fn imported<'t>(node: Node<'t>, text: &'t str) -> Vec<(Node<'t>, String, String)> {
    let module = field(node, "module_name").map(|module| source(module, text));
    let each = |item: Node<'t>| {
        let written = source(field(item, "name").unwrap_or(item), text);
        let full =
            module.map_or(written.into(), |module| format!("{}.{written}", module.strip_suffix('.').unwrap_or(module)));
        let name = field(item, "alias").or(item.named_child(0))?;
        let is_top = module.is_none() && item.kind() != "aliased_import";
        Some((name, full.clone(), if is_top { source(name, text).into() } else { full }))
    };
    node.children_by_field_name("name", &mut node.walk()).filter_map(each).collect()
}

fn import<'t>(node: Node<'t>, scope: &Range<usize>, names: &mut Names<'t>) {
    names.imports.extend(field(node, "module_name").map(|module| source(module, names.text).to_owned()));
    for (name, full, meaning) in imported(node, names.text) {
        names.imports.insert(full);
        names.bind(name, Source::Global(meaning), scope, true);
    }
}

fn files_of(directory: &str, module: &str) -> Vec<String> {
    let name = module.trim_start_matches('.');
    let dots = module.len() - name.len();
    if name.is_empty() || (dots == 0 && library::is_standard(name)) {
        return Vec::new();
    }
    let path = paths::join(directory, &("../".repeat(dots.saturating_sub(1)) + &name.replace('.', "/")));
    vec![format!("{path}.py"), format!("{path}/__init__.py")]
}
