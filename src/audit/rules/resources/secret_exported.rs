//! A secret is in an exported resource, which any node can collect from PuppetDB.

use super::{causes, finding, sink};
use crate::access::grants::{Flow, Sink};
use crate::audit::Finding;
use crate::audit::rules::Context;
use crate::compile::Presence;

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let flows = causes(cx, is_exported).into_iter();
    flows.map(|flow| report(cx, flow)).collect()
}

fn is_exported(flow: &Flow) -> bool {
    matches!(
        flow.sink,
        Sink::Resource {
            presence: Presence::Exported,
            ..
        }
    ) && !flow.carried.is_redacted()
}

fn report(cx: &Context, flow: &Flow) -> Finding {
    let label = match flow.carried.is_sensitive {
        true => "PuppetDB drops a Sensitive value, so the collector does not get the right one",
        false => "PuppetDB stores it in clear, for any node that collects it",
    };
    finding(
        cx,
        flow,
        &format!("is in the exported resource {}", sink(cx, flow)),
    )
    .label(label)
    .help("export the name of the key, and look the secret up on the node that collects it")
}
