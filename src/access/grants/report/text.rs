//! The answer for a terminal.

use std::collections::{BTreeMap, BTreeSet};

use anstyle::Style;

use super::Answer;
use super::audience::{Audiences, Nodes};
use super::groups::{self, Group, KeysByFile};
use crate::access::grants::changes::{Change, Direction};
use crate::access::grants::{Grants, How, NodeGrants, Use};
use crate::base::console::count;
use crate::base::page::{BOLD, DIM, PLAIN, Page, RED, YELLOW};
use crate::base::printable::printable;
use crate::hiera::SecretRef;

const MOST_GAPS: usize = 10;
const MOST_USES: usize = 12;
/// With more secrets under the key that was asked for, they are grouped as in the overview.
const MOST_IN_DETAIL: usize = 25;

struct Text(Page);

pub(super) fn render(answer: &Answer, width: Option<usize>) -> String {
    let (grants, question) = (&answer.grants, &answer.question);
    let mut page = Text(Page::new(width));
    page.line(0, BOLD, &answer.headline());
    match &answer.comparison {
        Some(comparison) => page.changes(grants, &comparison.changes),
        None if !question.nodes.is_empty() => grants.nodes.iter().for_each(|node| page.node(node)),
        None if question.key.is_some() => page.secrets(grants),
        None => page.overview(grants),
    }
    page.gaps(grants);
    for caveat in answer.caveats() {
        page.heading(PLAIN, &caveat);
    }
    page.0.text
}

impl Text {
    fn overview(&mut self, grants: &Grants) {
        self.groups(BOLD, "", &groups::of_grants(grants, How::Delivered));
        self.groups(
            YELLOW,
            "possibly ",
            &groups::of_grants(grants, How::Possible),
        );
        self.unused(grants);
    }

    fn changes(&mut self, grants: &Grants, changes: &[Change]) {
        for (style, lead, direction, how) in [
            (RED, "gained by ", Direction::Gained, How::Delivered),
            (
                YELLOW,
                "possibly gained by ",
                Direction::Gained,
                How::Possible,
            ),
            (BOLD, "lost by ", Direction::Lost, How::Delivered),
            (
                BOLD,
                "no longer possible for ",
                Direction::Lost,
                How::Possible,
            ),
        ] {
            self.groups(
                style,
                lead,
                &groups::of_changes(grants, changes, direction, how),
            );
        }
    }

    /// From each secret to its nodes and resources.
    fn secrets(&mut self, grants: &Grants) {
        let mut by_secret = BTreeMap::<&SecretRef, BTreeMap<How, (Nodes, BTreeSet<&Use>)>>::new();
        for (index, node) in grants.nodes.iter().enumerate() {
            for grant in &node.grants {
                let ways = by_secret.entry(&grant.secret).or_default();
                let (nodes, uses) = ways.entry(grant.how).or_default();
                nodes.insert(index);
                uses.extend(&grant.uses);
            }
        }
        if by_secret.len() > MOST_IN_DETAIL {
            return self.overview(grants);
        }
        let audiences = Audiences::of(&grants.nodes, grants.origin);
        for (secret, ways) in by_secret {
            self.heading(BOLD, &place(secret));
            for (how, (nodes, uses)) in ways {
                let lead = match how {
                    How::Delivered => "delivered to",
                    How::Possible => "possible for",
                };
                self.line(2, PLAIN, &format!("{lead} {}", audiences.name(&nodes)));
                self.uses(uses.into_iter());
            }
        }
        self.unused(grants);
    }

    /// From a node to its secrets and their resources.
    fn node(&mut self, node: &NodeGrants) {
        for (how, style, verb) in [
            (How::Delivered, BOLD, "gets"),
            (How::Possible, YELLOW, "may also get"),
        ] {
            let grants = Vec::from_iter(node.grants.iter().filter(|grant| grant.how == how));
            if how == How::Delivered || !grants.is_empty() {
                let secrets = count(grants.len(), "secret");
                self.heading(style, &format!("{} {verb} {secrets}", node.certname));
            }
            for grant in grants {
                self.line(2, PLAIN, &place(&grant.secret));
                self.uses(grant.uses.iter());
            }
        }
    }

    fn uses<'u>(&mut self, uses: impl ExactSizeIterator<Item = &'u Use>) {
        let more = uses.len().saturating_sub(MOST_USES);
        for each in uses.take(MOST_USES) {
            self.line(4, DIM, &each.to_string());
        }
        if more > 0 {
            self.line(4, DIM, &format!("and {more} more"));
        }
    }

    fn unused(&mut self, grants: &Grants) {
        if !grants.unused.is_empty() {
            self.heading(BOLD, "no node");
            self.files(&groups::by_file(&grants.unused));
        }
    }

    fn gaps(&mut self, grants: &Grants) {
        let gaps = groups::gaps(grants);
        if !gaps.is_empty() {
            self.heading(YELLOW, "not evaluated");
        }
        for (gap, nodes) in gaps.iter().take(MOST_GAPS) {
            self.line(
                2,
                PLAIN,
                &format!("{}: {}; for {nodes}", gap.place(), gap.reason),
            );
        }
        if gaps.len() > MOST_GAPS {
            let more = gaps.len() - MOST_GAPS;
            self.line(
                2,
                PLAIN,
                &format!("and {more} more, which --format json lists"),
            );
        }
    }

    fn groups(&mut self, style: Style, lead: &str, groups: &[Group]) {
        if !groups.is_empty() {
            self.0.blank_line();
        }
        for group in groups {
            self.line(0, style, &format!("{lead}{}", group.audience));
            self.files(&group.files);
        }
    }

    fn files(&mut self, files: &KeysByFile) {
        for (file, keys) in files {
            let lead = format!("  {}: ", printable(file));
            self.0.paragraph(&lead, &printable(&keys.join(", ")), PLAIN);
        }
    }

    fn heading(&mut self, style: Style, text: &str) {
        self.0.blank_line();
        self.line(0, style, text);
    }

    fn line(&mut self, indent: usize, style: Style, text: &str) {
        self.0
            .paragraph(&" ".repeat(indent), &printable(text), style);
    }
}

fn place(secret: &SecretRef) -> String {
    format!(
        "{}:{} ({})",
        secret.file.name(),
        secret.line(),
        secret.key_text()
    )
}
