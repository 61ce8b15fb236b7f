//! The values of a justfile's expressions.

use std::collections::BTreeMap;

use super::syntax::Expression;
use super::{Just, Module};
use crate::holes::{self, ANY};
use crate::paths;
use crate::recipes::reading::Setting;
use crate::recipes::template::Texts;

/// The arguments of the recipe that an expression is in.
pub(super) type Scope = BTreeMap<String, Texts>;

impl Just<'_, '_> {
    pub(super) fn evaluate(&mut self, expression: &Expression, module: &Module, scope: &Scope) -> Texts {
        if !self.reading.enter() {
            return "".into();
        }
        let value = match expression {
            Expression::Text(text) => text.as_str().into(),
            Expression::Backtick(command) => self.output(command, module).into(),
            Expression::Variable(name) => scope.get(name).cloned().unwrap_or_else(|| self.variable(name, module)),
            Expression::Call(name, arguments) => {
                let arguments: Vec<Texts> = arguments.iter().map(|part| self.evaluate(part, module, scope)).collect();
                self.function(name, &arguments, module)
            }
            Expression::Join(parts) => parts
                .iter()
                .fold("".into(), |start: Texts, part| start.then(&self.evaluate(part, module, scope), self.reading)),
            Expression::Either(parts) => {
                let values: Vec<Texts> = parts.iter().map(|part| self.evaluate(part, module, scope)).collect();
                values.into_iter().reduce(|all, value| all.or(value, self.reading)).unwrap_or_else(Texts::unknown)
            }
            Expression::If(wants_equal, parts) => {
                let [left, right, then, otherwise] = &**parts;
                let are_equal = self.evaluate(left, module, scope).equals(&self.evaluate(right, module, scope));
                match are_equal.zip(*wants_equal) {
                    Some((is, wanted)) => self.evaluate(if is == wanted { then } else { otherwise }, module, scope),
                    None => {
                        self.evaluate(then, module, scope).or(self.evaluate(otherwise, module, scope), self.reading)
                    }
                }
            }
        };
        self.reading.leave();
        if self.reading.spend(value.size()) { value } else { "".into() }
    }

    pub(super) fn variable(&mut self, name: &str, module: &Module) -> Texts {
        if let Some(value) = module.values.borrow().get(name) {
            return value.clone();
        }
        let Some((place, expression, _)) = module.assignments.get(name) else { return Texts::unknown() };
        // A variable that names itself is an error, and must not loop.
        module.values.borrow_mut().insert(name.into(), Texts::unknown());
        let outer = std::mem::replace(&mut self.reading.place, place.clone());
        let value = self.evaluate(expression, module, &Scope::new());
        self.reading.place = outer;
        module.values.borrow_mut().insert(name.into(), value.clone());
        value
    }

    fn output(&mut self, command: &str, module: &Module) -> String {
        self.reading.output(command, &Setting::new("", &module.directory))
    }

    fn function(&mut self, name: &str, arguments: &[Texts], module: &Module) -> Texts {
        match (name.trim_end_matches("_native").replace("_directory", "_dir").as_str(), arguments) {
            ("justfile", _) => self.path.as_str().into(),
            ("justfile_dir", _) => paths::parent(&self.path).into(),
            ("source_file", _) => (&*self.reading.place.file).into(),
            ("source_dir", _) => paths::parent(&self.reading.place.file).into(),
            ("invocation_dir", _) => self.invoked_in.as_str().into(),
            ("home_dir", _) => self.reading.holes.variable("HOME").into(),
            ("just_executable", _) => "just".into(),
            ("os_family", _) => "unix".into(),
            ("os", _) => Texts::from("linux").or("macos".into(), self.reading),
            ("assert" | "error", _) => "".into(),
            ("require" | "which" | "clean", [value]) => value.clone(),
            ("quote", [value]) => value.map(|text| holes::quote(text)),
            ("trim", [value]) => value.map(|text| text.trim().into()),
            ("absolute_path", [value]) => value.map(|path| paths::join(&module.directory, path)),
            ("parent_dir", [value]) => value.map(|path| match path.rsplit_once('/') {
                Some((parent, name)) if holes::is_certain(name) && !name.is_empty() => parent.into(),
                _ => ANY.into(),
            }),
            ("join", [first, rest @ ..]) => {
                rest.iter().fold(first.clone(), |start, part| match part.test(|part| part.starts_with('/')) {
                    Some(true) => part.clone(),
                    _ => start.then(&"/".into(), self.reading).then(part, self.reading),
                })
            }
            ("shell", [command, ..]) => command.map(|command| self.output(command, module)),
            ("env" | "env_var" | "env_var_or_default", [name, default @ ..]) => {
                let name = name.single();
                let set = module.secrets.get(&name).cloned().or_else(|| self.reading.variable(&name));
                let default = default.first().filter(|_| holes::is_certain(&name)).cloned();
                set.map(Texts::from).or(default).unwrap_or_else(|| self.reading.holes.variable(&name).into())
            }
            _ => Texts::unknown(),
        }
    }
}
