//! Real hiera-eyaml and real Puppet.

use std::process::Command;

use super::{PRIVATE, PUBLIC, Run, Sandbox, project, require_oracle_suite};

impl Sandbox {
    /// Ruby, with Puppet's library on its load path and Facter stubbed.
    pub fn puppet_ruby(&self) -> Command {
        self.with_puppet(&["ruby"])
    }

    /// The same with no network, which other people's modules always need.
    pub fn puppet_ruby_offline(&self) -> Command {
        self.with_puppet(&["--offline", "ruby"])
    }

    /// The major version of the Puppet that judges: 7 or 8.
    pub fn puppet_version(&self) -> u32 {
        let mut ruby = self.puppet_ruby();
        ruby.args(["-rpuppet/version", "-e", "print Puppet.version.to_i"]);
        ruby.run().ok().stdout().parse().unwrap()
    }

    fn with_puppet(&self, arguments: &[&str]) -> Command {
        require_oracle_suite();
        let mut command = self.command(project("scripts/with-puppet"));
        command.args(arguments);
        command.envs(std::env::var_os("UNPACKED_PUPPET").map(|it| ("UNPACKED_PUPPET", it)));
        command
    }

    /// hiera-eyaml's own command, found through RubyGems since ours has the same name.
    pub fn ruby_eyaml(&self, arguments: &[&str]) -> Command {
        let mut command = self.command("ruby");
        command
            .args(["-e", "load Gem.bin_path('hiera-eyaml', 'eyaml')", "--"])
            .args(arguments);
        command
    }

    /// Writes a hiera.yaml whose one level decrypts `data/*.eyaml` with the pair in a folder.
    pub fn simple_hierarchy(&self, key_folder: &str) {
        let keys = self.path(key_folder).display().to_string();
        let config = format!(
            "version: 5\nhierarchy:\n  - name: secrets\n    lookup_key: eyaml_lookup_key\n    glob: '*.eyaml'\n    \
             options:\n      pkcs7_private_key: {keys}/{PRIVATE}\n      pkcs7_public_key: {keys}/{PUBLIC}\n"
        );
        self.write("hiera.yaml", config);
    }

    /// Writes a hiera.yaml of decrypting levels, each a name, a path and the folder of its keys.
    pub fn hierarchy(&self, levels: &[(&str, &str, &str)]) {
        let level = |(name, path, keys): &(&str, &str, &str)| {
            format!(
                "  - name: {name}\n    lookup_key: eyaml_lookup_key\n    path: \"{path}\"\n    options:\n      \
                 pkcs7_private_key: \"{keys}/{PRIVATE}\"\n      pkcs7_public_key: \"{keys}/{PUBLIC}\"\n"
            )
        };
        self.write(
            "hiera.yaml",
            format!(
                "version: 5\nhierarchy:\n{}",
                String::from_iter(levels.iter().map(level))
            ),
        );
    }

    /// `puppet lookup` for web1.example.com, with `work/` as its environment. Given a node and
    /// a facts file, Puppet collects no facts and opens no connection.
    pub fn puppet(&self, key: &str, facts: &serde_json::Value) -> Command {
        let mut all_facts = serde_json::json!({"kernel": "Linux"});
        all_facts
            .as_object_mut()
            .unwrap()
            .extend(facts.as_object().unwrap().clone());
        let facts_file = self.write("../puppet/facts.json", all_facts.to_string());
        let mut command = self.with_puppet(&["puppet"]);
        command
            .args(["lookup", key, "--node", "web1.example.com", "--facts"])
            .arg(facts_file);
        command
            .args(["--environment", "work", "--environmentpath"])
            .arg(self.path("../"));
        for setting in ["confdir", "vardir", "codedir", "logdir", "rundir"] {
            command
                .arg(format!("--{setting}"))
                .arg(self.path(&format!("../puppet/{setting}")));
        }
        command
    }

    /// What Puppet delivers for each key, as a JSON object, at the cost of one start. It needs
    /// [`Self::simple_hierarchy`] or another level that reads `data/*.eyaml`.
    pub fn puppet_values(&self, keys: &[&str]) -> serde_json::Value {
        // An alias interpolates the value again only if `%{` is left in it after the first time.
        let aliases = keys
            .iter()
            .map(|key| format!("  '{key}': \"%{{alias('{key}')}}\"\n"));
        let probe = self.write(
            "data/zz_probe.eyaml",
            format!("probe:\n{}", String::from_iter(aliases)),
        );
        let output = self
            .puppet("probe", &serde_json::json!({}))
            .args(["--render-as", "json"])
            .run();
        std::fs::remove_file(probe).unwrap();
        output.ok().json()
    }
}
