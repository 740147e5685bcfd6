//! A Sensitive value is turned into text, so the node gets the redaction as its password.

use super::{causes, finding, sink};
use crate::access::grants::{Flow, Sink};
use crate::audit::Finding;
use crate::audit::rules::Context;
use crate::base::value::REDACTED;
use crate::compile::Form;

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let flows = causes(cx, is_redacted).into_iter();
    flows.map(|flow| report(cx, flow)).collect()
}

/// In a log or a `notify`, the redaction is what the author wants.
fn is_redacted(flow: &Flow) -> bool {
    let is_delivered =
        matches!(&flow.sink, Sink::Resource { type_name, .. } if **type_name != *"Notify");
    is_delivered && flow.carried.is_redacted()
}

fn report(cx: &Context, flow: &Flow) -> Finding {
    let help = match &flow.carried.form {
        Form::Redacted(place) if !place.is_own => {
            "the module does not take a Sensitive value here: pass it with `.unwrap`"
        }
        Form::Redacted(place) if cx.repo.data_file(&place.file).is_some() => {
            "use `%{alias(...)}` for the whole value, or build the text in a manifest"
        }
        _ => "use `.unwrap` here and wrap the result in `Sensitive()`, or render it with EPP",
    };
    finding(
        cx,
        flow,
        &format!("reaches {} as \"{REDACTED}\"", sink(cx, flow)),
    )
    .label("a Sensitive value is turned into text here")
    .help(help)
}
