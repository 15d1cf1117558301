//! The rules for a variable's type, with one table for each way in which it is used.

use core::ops::Deref;
#[cfg(feature = "std")]
use std::{io::Read, rc::Rc, sync::Arc};

use super::mutable_reference::MutableReference;
use super::probe::{Exempt, Number, Probe, define_diagnostic, define_rules};

/// A pointer to a type that is read without `&mut`, such as a `File` or a `TcpStream`.
#[cfg(feature = "std")]
pub trait SharedReader {}

#[cfg(feature = "std")]
impl<P: Deref> SharedReader for P where for<'a> &'a P::Target: Read {}

/// The result for a moved parameter that is not cloned implicitly. The macro reports it by name.
pub struct RequiresExplicitClone;

// Looks inside a wrapper, so that a `&Arc<File>` is treated as a `&File`.
define_rules! { __retry_unwrap:
    0 [T] Option<T> => (T);
    0 ['w, T] &'w Option<T> => (&'w T);
    1 ['w, T: Deref] &'w T => (&'w T::Target);
    2 [T] T => allow;
}

// In neither `keep` nor `fresh`.
define_rules! { __retry_unlisted:
    0 ['r, T: MutableReference<'r, Target: Number>] T => (Exempt);
    1 ['r, T: MutableReference<'r>] T => RequiresKeepOrFresh;
    2 [T: Deref<Target = [u8]>] T => allow;
    #[cfg(feature = "std")] 3 [T: SharedReader] T => StatefulReader;
    // Data such as a `Cursor` can be read only through `mut`, or as a clone.
    #[cfg(feature = "std")] 4 [T: Clone + PartialEq] T => allow;
    #[cfg(feature = "std")] 5 [T: Read] T => StatefulReader;
    6 [T] T => allow;
}

// In neither list, and moved.
define_rules! { __retry_moved:
    0 ['r, T: MutableReference<'r>] T => allow;
    #[cfg(feature = "std")] 1 [T: SharedOwner] T => (RequiresExplicitClone);
    2 [T: Clone + PartialEq] T => allow;
    3 [T: Copy] T => allow;
    4 [T] T => (RequiresExplicitClone);
}

// Named `RequestBuilder`, and sent.
define_rules! { __retry_sent_request:
    0 [T: Clone] T => allow;
    1 [T] T => SentOnce;
}

define_rules! { __retry_kept_and_moved:
    0 ['r, T: MutableReference<'r>] T => allow;
    1 [T: Copy] T => allow;
    2 [T] T => KeptAndMoved;
}

// Expected to keep its changes, and mutated inside a `move` closure or block.
define_rules! { __retry_mutated_in_move:
    0 [T: Copy] T => MutatedCopy;
    1 [T] T => allow;
}

// A method call mutates no shared reference, except that `Read` advances a slice.
define_rules! { __retry_skip_shared_reference:
    0 ['t] &'t [u8] => allow;
    1 ['t, T: ?Sized] &'t T => (Exempt);
    2 [T] T => allow;
}

define_rules! { __retry_fresh:
    0 ['r, T: MutableReference<'r>] T => allow;
    1 [T: Deref<Target = [u8]> + Clone] T => allow;
    #[cfg(feature = "std")] 2 [T: SharedReader] T => StatefulReader;
    3 [T: Clone] T => allow;
    4 [T] T => FreshWithoutClone;
}

define_rules! { __retry_fresh_without_mut:
    0 [T: Copy] T => NothingToRestore;
    1 [T] T => allow;
}

define_rules! { __retry_fresh_without_move:
    #[cfg(feature = "std")] 0 [T: SharedOwner] T => SharedState;
    1 [T] T => allow;
}

// In `fresh`, and used by `until` or `classify`, which could not reach it through a guard.
define_rules! { __retry_fresh_without_guard:
    0 ['r, T: MutableReference<'r>] T => AliasedReference;
    1 [T] T => allow;
}

// The root of a `fresh` place, which the body assigns to as a whole.
define_rules! { __retry_reassigned_root:
    0 ['r, T: ?Sized] &'r mut T => ReassignedReference;
    1 [T] T => allow;
}

// The root of a `fresh` field, which the body uses as a value.
define_rules! { __retry_moved_root:
    0 ['r, T: MutableReference<'r>] T => allow;
    1 [T] T => MovedRoot;
}

// The last rule of a check whose message the macro writes. That check accepts only `Probe<()>`.
define_rules! { __retry_unit_if_number:
    0 ['r, T: MutableReference<'r, Target: Number>] T => (());
    1 [T] T => allow;
}

define_rules! { __retry_unit_unless_rejected:
    0 [] RequiresExplicitClone => allow;
    1 [T] T => (());
}

/// A type whose clones share their state.
#[cfg(feature = "std")]
pub trait SharedOwner {}

#[cfg(feature = "std")]
impl<T: ?Sized> SharedOwner for Arc<T> {}
#[cfg(feature = "std")]
impl<T: ?Sized> SharedOwner for Rc<T> {}
#[cfg(feature = "std")]
impl<T: SharedOwner> SharedOwner for Option<T> {}

define_diagnostic! { RequiresKeepOrFresh:
    message = "this parameter is a `&mut`, so a failed attempt may have changed it",
    label = "list it in `keep(..)` to continue from that state, or in `fresh(..)` to restore a clone",
    note = "a buffer or a reader in `keep` continues where the failed attempt stopped, unless the body resets it"
}

#[cfg(feature = "std")]
define_diagnostic! { StatefulReader:
    message = "this parameter implements `Read`; a failed attempt advances its position, so a retry would skip data",
    label = "open it in the body, or rewind it there",
    note = "if the body rewinds it, or a retry should continue from that position, list it in `keep(..)`"
}

define_diagnostic! { FreshWithoutClone:
    message = "`fresh` gives each attempt a clone of this parameter, and it is not `Clone`",
    label = "build the value in the body, or declare it `mut` and list it in `keep(..)` instead",
    note = "to move it, put `retrying!` around the part that can fail, and move it after that"
}

define_diagnostic! { SentOnce:
    message = "a request can be sent only once, and each attempt needs one",
    label = "build the request in the body, or send its `try_clone()`"
}

define_diagnostic! { KeptAndMoved:
    message = "this parameter is in `keep`, so every attempt uses one value, but the body moves it",
    label = "borrow it with `&` or `&mut` instead",
    note = "to move it, write `std::mem::take(&mut ..)` after the last operation that can fail, or put `retrying!` around the part that can fail"
}

define_diagnostic! { MutatedCopy:
    message = "a `move` closure or block gets a copy of this variable, so `keep` would lose a change made there",
    label = "remove that `move`, or let it capture a `&mut` to the variable",
    note = "if it only reads the variable, bind a copy with `let` before it"
}

define_diagnostic! { NothingToRestore:
    message = "`fresh` has no effect here: a copy of this parameter equals the original",
    label = "remove it from `fresh(..)`",
    note = "a change made through a `&` is not restored; take a `&mut` for `fresh` to restore it"
}

#[cfg(feature = "std")]
define_diagnostic! { SharedState:
    message = "`fresh` has no effect here: a clone of an `Arc` or an `Rc` shares what a failed attempt changed",
    label = "remove it from `fresh(..)`",
    note = "to restore the data, lock it first, and write `retrying!(fresh(*guard), ..)`",
    note = "if a method or a macro consumes the pointer, pass it a `.clone()`"
}

define_diagnostic! { ReassignedReference:
    message = "`fresh` restores the target of this `&mut`, so the body cannot point it at another target",
    label = "return the new reference from the body, and assign it after the retry"
}

define_diagnostic! { MovedRoot:
    message = "`fresh` borrows this variable to restore a part of it, so the body cannot move or copy it",
    label = "use `.clone()` or a borrow in the body"
}

define_diagnostic! { AliasedReference:
    message = "`until` and `classify` cannot use a `fresh` parameter whose `&mut` is behind an alias or a pattern",
    label = "declare it as a parameter of type `&mut T`"
}
