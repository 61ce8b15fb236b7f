//! Proves that JavaScript does no more than its findings.
//!
//! Each global and each method that is called must be listed as one that only computes. A module, or a function that
//! touches files, may be named where it is used or be a constant's only value, so it is always followed.
//!
//! Any property may be read, and `a[b]` can lead to `Function` or to a prototype. Code that may get there must
//! therefore call no value that it did not write out, and change no object that it did not make.

use tree_sitter::Node;

use super::key;
use super::library::{
    CALL_FIRST, CALL_SECOND, FILE_FUNCTIONS, FUNCTIONS, GLOBALS, IMPLICIT, METHODS, MODULES, OWNERS, REFLECTIVE, VALUES,
};
use crate::code::parsed::names::Source;
use crate::code::parsed::values::Value;
use crate::code::parsed::{Call, Program, Shape, children, field, lists};

/// The constructs that do nothing but what their parts do.
const PLAIN: &str = "\
    program statement_block lexical_declaration variable_declaration if_statement else_clause for_statement \
    for_in_statement while_statement do_statement try_statement catch_clause finally_clause switch_statement \
    switch_body switch_case switch_default break_statement continue_statement return_statement throw_statement \
    empty_statement function_declaration function_expression arrow_function formal_parameters \
    parenthesized_expression sequence_expression ternary_expression binary_expression array object spread_element \
    array_pattern object_pattern rest_pattern assignment_pattern object_assignment_pattern computed_property_name \
    string string_fragment escape_sequence template_string template_substitution regex regex_pattern regex_flags \
    number true false null undefined";

/// The options that change neither which file a call touches nor how.
const OPTIONS: &str = "encoding force recursive withFileTypes";

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Value,
    /// The object of a property, or a value that is dropped. It may be a module.
    Owner,
    Callee,
}

struct Proof<'p, 't> {
    program: &'p mut Program<'t>,
    pending: Vec<(Node<'t>, Role)>,
    /// It reads a property that may lead to `Function` or to a prototype.
    reflects: bool,
    /// It may call a value, or change an object, whose origin is not known.
    is_loose: bool,
}

pub(super) fn proves<'t>(program: &mut Program<'t>, root: Node<'t>) -> bool {
    // A name that is assigned with no `let` or `const` is the global of that name until then.
    let may_be_global =
        |name: &str| lists(GLOBALS, name) || name.starts_with(|first: char| first.is_ascii_uppercase() || first == '_');
    let bindings: Vec<_> = program.names.bindings.iter().map(|(name, bindings)| (*name, bindings.clone())).collect();
    for (name, bindings) in
        bindings.iter().filter(|(name, bindings)| may_be_global(name) && bindings.iter().any(|one| !one.declares))
    {
        let is_same = matches!(&bindings[..], [only] if matches!(only.source, Source::Value(value) if program.values(value) == [Value::Global((*name).into())]));
        if !is_same {
            return false;
        }
    }
    let mut proof = Proof { program, pending: vec![(root, Role::Value)], reflects: false, is_loose: false };
    while let Some((node, role)) = proof.pending.pop() {
        if proof.permit(node, role).is_none() {
            return false;
        }
    }
    !(proof.program.names.is_unsure || proof.reflects && proof.is_loose)
}

fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

impl<'t> Proof<'_, 't> {
    fn push(&mut self, nodes: impl IntoIterator<Item = Node<'t>>, role: Role) {
        self.pending.extend(nodes.into_iter().map(|node| (node, role)));
    }

    fn permit(&mut self, node: Node<'t>, role: Role) -> Option<()> {
        match (node.kind(), self.program.shape(node)) {
            (kind, Shape::Name(name)) => {
                require(is_plain_name(name))?;
                if kind == "shorthand_property_identifier" {
                    self.store(Some(name), node);
                }
                return self.permit_globals(node, role);
            }
            (_, Shape::Member(object, name)) => {
                self.read(Some(name));
                self.push([object], Role::Owner);
                let is_of_global = self.global(object).is_some();
                require(is_plain_name(name) && (role != Role::Callee || is_of_global || lists(METHODS, name)))?;
                return self.permit_globals(node, role);
            }
            (_, Shape::Index(object, index)) => {
                self.read(key(index, self.program.text));
                self.push([object, index], Role::Value);
                require(role != Role::Callee)?;
            }
            (_, Shape::Call(call)) => {
                self.permit_call(node, &call)?;
                return self.permit_globals(node, role);
            }
            ("expression_statement", _) => self.push(children(node), Role::Owner),
            ("variable_declarator", _) => self.permit_declarator(node)?,
            ("assignment_expression" | "augmented_assignment_expression" | "update_expression", _) => {
                let left = field(node, "left").or_else(|| field(node, "argument"))?;
                self.permit_store(left, field(node, "right"))?;
                self.push(field(node, "right"), Role::Value);
            }
            ("unary_expression", _) if field(node, "operator")?.kind() == "delete" => {
                self.permit_store(field(node, "argument")?, None)?;
            }
            ("unary_expression", _) => self.push(children(node), Role::Value),
            (kind @ ("pair" | "pair_pattern"), _) => {
                let (name, value) = (field(node, "key")?, field(node, "value")?);
                let written = key(name, self.program.text);
                if kind == "pair" {
                    self.store(written, value)
                } else {
                    self.read(written)
                }
                self.push(
                    [value].into_iter().chain((name.kind() == "computed_property_name").then_some(name)),
                    Role::Value,
                );
            }
            ("shorthand_property_identifier_pattern", _) => {
                let name = self.program.source(node);
                self.read(Some(name));
                require(is_plain_name(name))?;
            }
            (kind, _) => {
                require(lists(PLAIN, kind))?;
                self.push(children(node), Role::Value);
            }
        }
        Some(())
    }

    /// The one global that an expression is.
    fn global(&mut self, node: Node<'t>) -> Option<String> {
        if let [Value::Global(name)] = &self.program.values(node)[..] { Some(name.clone()) } else { None }
    }

    fn permit_globals(&mut self, node: Node<'t>, role: Role) -> Option<()> {
        let values = self.program.values(node);
        let is_permitted = |name: &str| match role {
            _ if lists(VALUES, name) => true,
            // These hold only strings.
            _ if name.starts_with("process.version") || name.starts_with("process.argv.") => {
                let last = name.rsplit('.').next().unwrap_or_default();
                name.split('.').count() <= 4 && (role != Role::Callee || lists(METHODS, last))
            }
            Role::Owner => values.len() == 1 && lists(OWNERS, name),
            Role::Callee => values.len() == 1 && lists(FUNCTIONS, name),
            Role::Value => false,
        };
        require(values.iter().all(|value| match value {
            Value::Global(name) => is_permitted(name),
            other => *other != Value::Environment,
        }))
    }

    /// A module may be the only value of a name, or be taken apart into names that have no other value.
    fn permit_declarator(&mut self, node: Node<'t>) -> Option<()> {
        let (pattern, value) = (field(node, "name")?, field(node, "value"));
        if !value.and_then(|value| self.global(value)).is_some_and(|name| lists(OWNERS, &name)) {
            self.push([pattern].into_iter().chain(value), Role::Value);
            return Some(());
        }
        self.push(value, Role::Owner);
        for part in if pattern.kind() == "object_pattern" { children(pattern) } else { vec![pattern] } {
            let target = field(part, "value").unwrap_or(part);
            let name = self.program.source(target);
            let has_key = field(part, "key").is_none_or(|written| written.kind() == "property_identifier");
            require(has_key && matches!(target.kind(), "identifier" | "shorthand_property_identifier_pattern"))?;
            require(is_plain_name(name) && self.program.names.bindings_of(name).len() == 1)?;
        }
        Some(())
    }

    fn read(&mut self, property: Option<&str>) {
        self.reflects |= property.is_none_or(|name| name.starts_with('_') || lists(REFLECTIVE, name));
    }

    /// Notes a value that is stored under a name that may be called.
    fn store(&mut self, property: Option<&str>, value: Node<'t>) {
        let may_be_called =
            property.is_none_or(|name| name.starts_with('_') || lists(METHODS, name) || lists(IMPLICIT, name));
        self.is_loose |= may_be_called && !self.is_written_out(value);
    }

    /// Whether a value is surely none that reflection could have given.
    fn is_written_out(&mut self, node: Node<'t>) -> bool {
        let is_scalar = lists("number true false null undefined regex unary_expression", node.kind());
        is_scalar || !self.program.values(node).contains(&Value::Unknown)
    }

    fn permit_store(&mut self, target: Node<'t>, value: Option<Node<'t>>) -> Option<()> {
        let (object, property) = match self.program.shape(target) {
            Shape::Member(object, name) => (object, require(is_plain_name(name)).and(Some(Some(name)))?),
            Shape::Index(object, index) => {
                self.push([index], Role::Value);
                (object, key(index, self.program.text))
            }
            _ => {
                self.push([target], Role::Value);
                return Some(());
            }
        };
        self.push([object], Role::Value);
        // An assignment such as `a[b] ||= c` also has the old value as its own.
        self.read(property);
        self.is_loose |=
            !self.program.values(object).iter().all(|value| matches!(value, Value::Fresh | Value::List(_)));
        value.into_iter().for_each(|value| self.store(property, value));
        Some(())
    }

    fn permit_call(&mut self, node: Node<'t>, call: &Call<'t>) -> Option<()> {
        let list = field(node, "arguments");
        require(list.is_none_or(|list| list.kind() == "arguments"))?;
        self.push(list.map(children).unwrap_or_default(), Role::Value);
        let global = self.global(call.callee).unwrap_or_default();
        let member =
            if let Shape::Member(object, name) = self.program.shape(call.callee) { Some((object, name)) } else { None };
        if global == "require" || lists(FILE_FUNCTIONS, &global) {
            require(member.is_some() || call.callee.kind() == "identifier")?;
            self.push(member.map(|(object, _)| object), Role::Owner);
            return self.permit_files(node, call, &global);
        }
        self.push([call.callee], Role::Callee);
        let name = member.map_or_else(|| global.rsplit('.').next().unwrap_or_default(), |(_, name)| name);
        let called = [lists(CALL_FIRST, name), lists(CALL_SECOND, name)];
        for (argument, _) in call.arguments.iter().zip(called).filter(|(_, is_called)| *is_called) {
            self.is_loose |= !self.is_written_out(*argument);
        }
        self.is_loose |= call.has_spread && called.contains(&true);
        self.is_loose |= member.is_none() && !self.is_written_out(call.callee);
        Some(())
    }

    fn permit_files(&mut self, node: Node<'t>, call: &Call<'t>, function: &str) -> Option<()> {
        let first = *call.arguments.first().filter(|_| !call.has_spread)?;
        let is_module = |module: String| lists(MODULES, module.trim_start_matches("node:"));
        let is_named = match function {
            "require" => self.program.literal(first).is_some_and(is_module),
            _ => function == "fs.readFileSync" && self.program.source(first) == "0",
        };
        require(is_named || self.program.exact.contains(&node.id()))?;
        let own =
            if lists("fs.appendFileSync fs.copyFileSync fs.renameSync fs.writeFileSync", function) { 2 } else { 1 };
        let text = self.program.text;
        let is_option = |pair: &Node<'t>| {
            let is_listed =
                field(*pair, "key").and_then(|name| key(name, text)).is_some_and(|name| lists(OPTIONS, name));
            is_listed && field(*pair, "value").is_some_and(|value| lists("string true false", value.kind()))
        };
        let is_plain = |options: &Node<'t>| {
            options.kind() == "string" || (options.kind() == "object" && children(*options).iter().all(is_option))
        };
        require(call.arguments.iter().skip(own).all(is_plain))
    }
}

/// An identifier with an escape in it is the same name as one without.
fn is_plain_name(name: &str) -> bool {
    name.is_ascii() && !name.contains('\\')
}
