//! Finds where code visibly moves, mutates or removes data from a variable.
//!
//! The analysis is syntactic. A move that it misses leaves the variable in place, and the borrow
//! checker reports it.

use proc_macro2::{Ident, TokenStream};

use super::usage_visitor::UsageVisitor;
use crate::tokens::is_same_name;

/// A variable, and the fields that are selected from it.
#[derive(Clone)]
pub struct FieldPath {
    pub variable: Ident,
    pub fields: Vec<String>,
    /// An index or a method call follows `fields`, so later fields are not part of the path.
    pub is_truncated: bool,
}

impl FieldPath {
    pub fn is_whole(&self) -> bool {
        self.fields.is_empty() && !self.is_truncated
    }
}

#[derive(PartialEq)]
pub enum UseKind {
    /// The bare name is used as a value, as in `send(x)`, or appears in a `move` closure or block.
    Move,
    /// A use that is a move only for some types, such as `x.unwrap()` or `match x { .. }`.
    PossibleMove,
    /// An assignment or a `&mut` borrow.
    Mutation,
    /// An assignment with `=`, which is also recorded as a `Mutation`.
    Assignment,
    /// A method call, which may borrow its receiver mutably.
    MethodCall,
    MacroArgument,
    /// A call of this function or method, which removes data.
    Removal {
        operation: Ident,
        is_method: bool,
    },
}

pub struct Use {
    pub path: FieldPath,
    pub kind: UseKind,
    pub is_in_move: bool,
    /// Whether a call, a macro, `?`, `.await` or `return` may run after it in the same attempt.
    pub precedes_failure: bool,
}

/// The uses of some variables, in source order.
pub struct Usage(pub Vec<Use>);

impl Usage {
    pub fn analyze(variables: Vec<Ident>, code: TokenStream) -> Self {
        Self(if variables.is_empty() {
            Vec::new()
        } else {
            UsageVisitor::collect_uses(variables, code)
        })
    }

    pub fn find_uses<'a>(&'a self, variable: &'a Ident) -> impl Iterator<Item = &'a Use> {
        self.0.iter().filter(move |entry| is_same_name(&entry.path.variable, variable))
    }

    pub fn has_use(&self, variable: &Ident, kinds: &[UseKind]) -> bool {
        self.find_uses(variable).any(|entry| kinds.contains(&entry.kind))
    }
}

/// Whether `name` is a function or method that removes data from its first argument.
pub fn is_removal(name: &str) -> bool {
    ["take", "replace", "swap", "drain", "split_off", "pop"].contains(&name)
        || name.starts_with("pop_")
}
