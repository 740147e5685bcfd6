//! Replays a node's lookups through the keyless engine.

use std::sync::Arc;

use super::model::Model;
use super::{Request, written_key};
use crate::base::value::Value;
use crate::compile::trace::claims::Claims;
use crate::compile::trace::evaluate::{Evaluator, strategy};
use crate::hiera::{File, Found, Scope, Session};

impl Model<'_> {
    pub(crate) fn evaluator<'e>(&'e self, node: &'e Claims) -> Evaluator<'e> {
        Evaluator::new(
            self.hiera,
            (&self.manifests, &self.program),
            node,
            "production",
        )
    }

    /// The node as Hiera sees it once its block has run.
    pub(crate) fn final_scope(&self, node: &Claims) -> Scope {
        let evaluator = self.evaluator(node);
        evaluator.hiera_scope(evaluator.scope_for(""))
    }

    pub(crate) fn files_opened_for(&self, node: &Claims) -> Vec<Arc<File>> {
        let scope = self.final_scope(node);
        let mut session = Session::new(self.hiera, &scope);
        let levels = self.hiera.levels.iter().filter(|level| level.decrypts());
        levels
            .flat_map(|level| session.files(level).unwrap_or_default())
            .collect()
    }

    /// Looks up top-level keys as a node's catalog would, and hands over what each gives.
    pub(crate) fn replay<'k>(
        &self,
        node: &Claims,
        keys: impl IntoIterator<Item = &'k str>,
        mut each: impl FnMut(&Request, Found),
    ) {
        let evaluator = self.evaluator(node);
        let mut keys: Vec<_> = keys
            .into_iter()
            .map(|key| (evaluator.scope_for(key), key))
            .collect();
        keys.sort_by_key(|(scope, _)| *scope);
        for group in keys.chunk_by(|a, b| a.0 == b.0) {
            let scope = evaluator.hiera_scope(group[0].0);
            let mut session = Session::new(self.hiera, &scope);
            for &(_, key) in group {
                let merge = self.manifests.merges.get(key);
                let strategy = merge.and_then(|name| strategy(name));
                if let Ok(Some(found)) = session.lookup(&written_key(key), strategy.as_ref()) {
                    let request = Request {
                        key: key.to_owned(),
                        merge: merge.cloned(),
                        is_sensitive: matches!(found.value, Value::Sensitive(_)),
                    };
                    each(&request, found);
                }
            }
        }
    }
}
