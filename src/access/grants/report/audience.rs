//! Names a set of nodes in a few words: `every node`, `pp_role=web`, or `pp_role=db but db2`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::access::grants::{NodeGrants, Origin};

/// Indexes into the list of nodes.
pub(super) type Nodes = BTreeSet<usize>;

/// Up to this many nodes are listed by certname.
const MOST_NAMED: usize = 3;

/// The sets of nodes that have a name of their own.
pub(super) struct Audiences<'g> {
    nodes: &'g [NodeGrants],
    /// Every node, then the nodes with each value of an extension. Larger sets come first, and
    /// `pp_role` before other extensions with as many nodes.
    named: Vec<(String, Nodes)>,
}

impl<'g> Audiences<'g> {
    pub(super) fn of(nodes: &'g [NodeGrants], origin: Origin) -> Self {
        let mut by_value = BTreeMap::<String, Nodes>::new();
        // An implied node is named after its extension already.
        if origin == Origin::Inventory {
            for (index, node) in nodes.iter().enumerate() {
                for (name, value) in &node.extensions {
                    let members = by_value.entry(format!("{name}={value}")).or_default();
                    members.insert(index);
                }
            }
        }
        let mut named = vec![("every node".to_owned(), (0..nodes.len()).collect())];
        named.extend(by_value);
        named.retain(|(_, members): &(_, Nodes)| members.len() > 1);
        named.sort_by_key(|(name, members)| {
            let is_other_extension = name.contains('=') && !name.starts_with("pp_role");
            (Reverse(members.len()), is_other_extension)
        });
        Self { nodes, named }
    }

    /// With the number of nodes, where the words don't show it.
    pub(super) fn name(&self, wanted: &Nodes) -> String {
        let others = || self.nearly(wanted).into_iter().chain(self.as_union(wanted));
        match self
            .exactly(wanted)
            .or_else(|| others().min_by_key(String::len))
        {
            Some(words) => format!("{words} ({} nodes)", wanted.len()),
            None => self.listed(wanted),
        }
    }

    /// One named set, or what two have in common: `pp_role=web with pp_zone=a`.
    fn exactly(&self, wanted: &Nodes) -> Option<String> {
        if wanted.len() < 2 {
            return None;
        }
        let supersets = Vec::from_iter(self.supersets(wanted));
        if let Some((name, _)) = supersets.iter().find(|(_, set)| set.len() == wanted.len()) {
            return Some(name.clone());
        }
        if wanted.len() <= MOST_NAMED {
            return None;
        }
        for (at, (first, one)) in supersets.iter().enumerate() {
            let fits =
                |(_, other): &&&(String, Nodes)| one.intersection(other).count() == wanted.len();
            if let Some((second, _)) = supersets.iter().skip(at + 1).find(fits) {
                return Some(format!("{first} with {second}"));
            }
        }
        None
    }

    /// A named set, less a few nodes or another named set: `pp_role=db but db2`.
    fn nearly(&self, wanted: &Nodes) -> Option<String> {
        if wanted.len() <= MOST_NAMED {
            return None;
        }
        let candidates = self.supersets(wanted).filter_map(|(name, set)| {
            let others: Nodes = set.difference(wanted).copied().collect();
            let few = others.len() <= MOST_NAMED || others.len() * 4 < wanted.len();
            let but = self
                .exactly(&others)
                .or_else(|| few.then(|| self.listed(&others)))?;
            Some(format!("{name} but {but}"))
        });
        candidates.min_by_key(String::len)
    }

    /// Whole named sets, and any other nodes: `pp_role=db, pp_role=web, mail1`.
    fn as_union(&self, wanted: &Nodes) -> Option<String> {
        let (mut names, mut rest) = (Vec::new(), wanted.clone());
        for (name, set) in &self.named {
            if set.is_subset(&rest) {
                rest.retain(|node| !set.contains(node));
                names.push(name.clone());
            }
        }
        if names.is_empty() || names.len() > 2 * MOST_NAMED {
            return None;
        }
        if !rest.is_empty() {
            names.push(self.listed(&rest));
        }
        Some(names.join(", "))
    }

    fn supersets<'a>(&'a self, wanted: &'a Nodes) -> impl Iterator<Item = &'a (String, Nodes)> {
        self.named.iter().filter(|(_, set)| wanted.is_subset(set))
    }

    fn listed(&self, wanted: &Nodes) -> String {
        let names = wanted.iter().filter_map(|&index| self.nodes.get(index));
        let shown = names.take(MOST_NAMED).map(|node| match &*node.certname {
            // The implied node that stands for all others.
            "default" => "node default",
            certname => certname,
        });
        let shown = Vec::from_iter(shown).join(", ");
        match wanted.len().saturating_sub(MOST_NAMED) {
            0 => shown,
            more => format!("{shown} and {more} more"),
        }
    }
}
