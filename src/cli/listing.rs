//! The arguments that `diff` and `leak` share.

use super::App;
use crate::keys::Keys;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    #[default]
    Text,
    Json,
    Markdown,
}

#[derive(clap::Args)]
pub(super) struct PluginUse {
    /// Open other methods' values with hiera-eyaml's plugins, which may use the network
    #[arg(long)]
    plugins: bool,
}

impl PluginUse {
    pub(super) fn keys(&self, app: &App) -> Keys {
        let mut options = app.keys.settings().clone();
        options.plugins.take_if(|_| !self.plugins);
        Keys::new(options, app.projects.clone(), app.ui.clone())
    }
}
