//! A secret goes into a log: through a title, a `notify`, a logging function or `fail`.

use std::collections::HashSet;

use super::{causes, finding, received, sink};
use crate::access::grants::{Flow, Sink};
use crate::audit::Finding;
use crate::audit::rules::Context;

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let mut titles = causes(cx, |flow| is_title(flow) && !flow.carried.is_redacted());
    // A defined type passes its title on to the resources inside it, so blame the outermost.
    titles.sort_by_key(|flow| flow.chain.places().count());
    let mut blamed = HashSet::new();
    titles.retain(|flow| {
        let secret = &flow.carried.secret;
        let is_inner = flow
            .chain
            .places()
            .any(|place| blamed.contains(&(secret, place)));
        blamed.insert((secret, flow.chain.place()));
        !is_inner
    });
    let titles = titles.into_iter().map(|flow| in_title(cx, flow));
    let messages = causes(cx, is_message).into_iter();
    let messages = messages.map(|flow| in_message(cx, flow));
    titles.chain(messages).collect()
}

fn is_title(flow: &Flow) -> bool {
    matches!(received(flow), Some((_, "title")))
}

fn is_message(flow: &Flow) -> bool {
    let is_logged = matches!(flow.sink, Sink::Log { .. })
        || matches!(received(flow), Some(("Notify", "message" | "name")));
    is_logged && !flow.carried.is_sensitive && !flow.carried.is_redacted()
}

fn in_title(cx: &Context, flow: &Flow) -> Finding {
    let finding = finding(cx, flow, &format!("is in the title of {}", sink(cx, flow)))
        .label("titles reach logs, reports and PuppetDB, and are never redacted");
    match received(flow) {
        Some(("Exec", _)) => finding
            .note("with no `command`, the title is also the command line, which `ps` shows")
            .help("give the exec a plain title, and the secret in a file or in `environment`"),
        _ => finding.help("give the resource a plain title, and pass the secret in an attribute"),
    }
}

fn in_message(cx: &Context, flow: &Flow) -> Finding {
    let reach = match &flow.sink {
        Sink::Log { function } if **function == *"fail" => {
            "if this is reached, the server's log and the node's get it"
        }
        Sink::Log { .. } => "the server's log gets it on every compilation",
        Sink::Resource { .. } => "the node's log and its report get it on every run",
    };
    finding(
        cx,
        flow,
        &format!("is in the message of {}", sink(cx, flow)),
    )
    .label(reach)
    .help("name the key in the message and leave its value out, or keep the value Sensitive")
}
