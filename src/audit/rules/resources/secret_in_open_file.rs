//! A secret is written to a file that every user of the node can read.

use super::{causes, finding};
use crate::access::grants::{Flow, OpenFile, Sink};
use crate::audit::Finding;
use crate::audit::rules::Context;

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let flows = causes(cx, |flow| {
        open_file(flow).is_some() && !flow.carried.is_redacted()
    });
    Vec::from_iter(flows.into_iter().filter_map(|flow| report(cx, flow)))
}

fn open_file(flow: &Flow) -> Option<&OpenFile> {
    match &flow.sink {
        Sink::Resource { open_file, .. } => open_file.as_ref(),
        Sink::Log { .. } => None,
    }
}

fn report(cx: &Context, flow: &Flow) -> Option<Finding> {
    let OpenFile { path, mode } = open_file(flow)?;
    let label = match mode {
        Some(mode) => format!("the file's mode is {mode}"),
        None => "the file has no `mode`, so Puppet creates it as 0644".into(),
    };
    let help = match flow.place.is_own {
        true => "give the file `mode => '0600'`, or '0640' and the group that needs it",
        false => {
            "use the module's parameter for the file's mode, or put the secret in a file of your own"
        }
    };
    let path = cx.redactor.redact(path);
    let goes = format!("is in {path}, which every user of the node can read");
    Some(finding(cx, flow, &goes).label(label).help(help))
}
