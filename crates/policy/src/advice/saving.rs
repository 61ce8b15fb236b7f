//! What a policy must meet before it is saved.

use super::teaching::check_records;
use crate::config::{List, Policy, PolicyError};
use crate::rules::ToolRule;
use crate::text::quoted;

impl Policy {
    /// Refuses a deny or ask rule that cannot be understood, since it would stop nothing, and a record that fails its
    /// examples.
    ///
    /// Reading a policy does not, as one that is already stored must still open.
    #[doc(hidden)]
    pub fn check_rules(&self) -> Result<(), PolicyError> {
        for list in [List::PermissionsDeny, List::PermissionsAsk] {
            for rule in self.list(list).iter().filter(|rule| !rule.trim().is_empty()) {
                if let Err(why) = ToolRule::parse(rule, true) {
                    return Err(PolicyError(format!("{list}: the rule {} is not understood: {why}", quoted(rule))));
                }
            }
        }
        check_records(&self.records)
    }
}
