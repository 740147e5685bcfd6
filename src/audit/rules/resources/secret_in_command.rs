//! A secret is part of a command line, which every user of the node can list.

use super::{causes, finding, received, sink};
use crate::access::grants::Flow;
use crate::audit::Finding;
use crate::audit::rules::Context;

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let flows = causes(cx, is_command).into_iter();
    flows.map(|flow| report(cx, flow)).collect()
}

fn is_command(flow: &Flow) -> bool {
    let is_run = matches!(
        received(flow),
        Some(("Exec", "command" | "unless" | "onlyif" | "refresh") | ("Cron", "command"))
    );
    is_run && !flow.carried.is_redacted()
}

fn report(cx: &Context, flow: &Flow) -> Finding {
    let finding = finding(
        cx,
        flow,
        &format!("is in the command line of {}", sink(cx, flow)),
    )
    .label("`ps` shows it to every user of the node")
    .help("have the command read it from a file of mode 0600, or from `environment`");
    if flow.carried.is_sensitive {
        return finding.note("Sensitive keeps it out of reports, but not out of the process list");
    }
    finding
}
