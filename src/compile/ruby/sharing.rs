//! Whether a template's changes in place can be taken for assignments.
//!
//! `lines = []; lines << @password` is `lines = lines + [@password]`. After `copy = lines` it is
//! not, since `copy` gets the secret too.

use super::ast::Ruby;

/// A template that appends to more variables is not checked, since each takes a walk over it.
const MOST_APPENDED: usize = 16;

/// These give new text, which does not change with their receiver.
const COPYING: [&str; 3] = ["join", "to_json", "to_yaml"];

/// Whether each variable that is appended to is the only name for its value.
pub(super) fn is_unshared(body: &[Ruby], appended: &[&str]) -> bool {
    let is_shared = |name: &&str| {
        let anywhere = |test: &dyn Fn(&Ruby) -> bool| body.iter().any(|it| it.has(test));
        !anywhere(&|it| matches!(it, Ruby::Assign(own, _) if own == name))
            || anywhere(&|it| may_share(it, name))
    };
    appended.len() <= MOST_APPENDED && !appended.iter().any(is_shared)
}

fn may_share(ruby: &Ruby, name: &str) -> bool {
    let appends = |it: &Ruby| matches!(it, Ruby::Append(own, _) if own == name);
    let is_named = |it: &Ruby| appends(it) || matches!(it, Ruby::Local(own) if own == name);
    match ruby {
        Ruby::Assign(own, value) if own == name => {
            let is_literal = matches!(
                **value,
                Ruby::Array(_) | Ruby::Literal(_) | Ruby::Interpolated(_)
            );
            !is_literal || value.has(&is_named)
        }
        Ruby::Assign(_, value) | Ruby::Append(_, value) => {
            let is_copy = matches!(&**value, Ruby::Send(it) if COPYING.contains(&&*it.method));
            !is_copy && value.has(&is_named)
        }
        Ruby::Send(send) if let Some(block) = &send.block => {
            let mut inputs = send.arguments.iter().chain([&send.receiver]);
            block.parameters.iter().any(|it| it == name)
                || inputs.any(|it| it.has(&is_named))
                    && block.body.iter().any(|it| it.has(&appends))
        }
        _ => false,
    }
}
