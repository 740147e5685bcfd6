//! A control repository and a laptop, drawn from a seed.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::support::{PRIVATE, PUBLIC, Run, Sandbox, public_key, token_for};

/// Two of them have hiera-eyaml's nameless certificates.
const PAIRS: [&str; 5] = ["eyaml5", "eyaml3", "openssl-req", "pkcs8", "eyaml3-subject"];

const TIER: &str = "%{trusted.extensions.pp_environment}";

pub(super) struct File {
    pub(super) path: String,
    pub(super) level: &'static str,
    /// The value of the level's variable.
    pub(super) variable: &'static str,
    /// The folder of its pair on the server, at the start.
    pair: &'static str,
    pub(super) values: BTreeMap<String, String>,
}

pub(super) struct Estate {
    pub(super) sandbox: Sandbox,
    pub(super) files: Vec<File>,
    /// What hiera.yaml calls `../server`. It is either that very folder, or not on this machine.
    pub(super) server: String,
    /// The user's config names a public key, which is wrong for some files.
    pub(super) has_stale_config: bool,
    pub(super) has_public_keys: bool,
}

impl Estate {
    pub(super) fn draw(rng: &mut Rng) -> Self {
        let sandbox = Sandbox::new();
        let mut pairs = PAIRS;
        rng.shuffle(&mut pairs);
        let server = match rng.u8(..4) {
            0 => sandbox.path("../server").display().to_string(),
            _ => "/srv/eyaml".into(),
        };
        let mut estate = Self {
            sandbox,
            files: Vec::new(),
            server,
            has_stale_config: rng.u8(..3) == 0,
            has_public_keys: rng.u8(..5) > 0,
        };
        estate.draw_levels(rng, &pairs);
        let mut used = Vec::from_iter(estate.files.iter().map(|file| file.pair));
        used.sort();
        used.dedup();
        for pair in &used {
            estate.sandbox.copy_keys(pair, &format!("../server/{pair}"));
        }
        estate.draw_public_keys(rng, &used);
        estate.draw_laptop(rng, &used, &pairs);
        estate.draw_clone(rng);
        estate
    }

    fn draw_levels(&mut self, rng: &mut Rng, pairs: &[&'static str]) {
        let keys = rng.usize(1..=3);
        let mut levels = Vec::new();
        let mut add = |level, path: String, variable, pair| {
            let value = |key: &str| (key.to_owned(), format!("{key} of {path}"));
            let values = BTreeMap::from(["a", "b"].map(value));
            let line = |(key, text)| format!("{key}: {}\n", token_for(pair, text));
            let path = format!("data/{path}");
            self.sandbox
                .write(&path, String::from_iter(values.iter().map(line)));
            self.files.push(File {
                path,
                level,
                variable,
                pair,
                values,
            });
        };
        if rng.u8(..3) == 0 {
            levels.push(("Tier", format!("tiers/{TIER}.eyaml"), TIER));
            for pair in &pairs[3..] {
                add("Tier", format!("tiers/{pair}.eyaml"), pair, pair);
            }
        }
        for (level, path, file) in [
            (
                "Nodes",
                "nodes/%{trusted.certname}.eyaml",
                "nodes/db1.eyaml",
            ),
            ("Roles", "roles/db.eyaml", "roles/db.eyaml"),
            ("Common", "common.eyaml", "common.eyaml"),
        ] {
            let pair = pairs[rng.usize(..keys)];
            levels.push((level, path.into(), pair));
            add(level, file.into(), "db1", pair);
        }

        let (mut text, mut anchored) = (String::from("version: 5\nhierarchy:\n"), Vec::new());
        for (name, path, pair) in levels {
            let folder = format!("{}/{pair}", self.server);
            let options = if anchored.contains(&pair) && rng.u8(..3) == 0 {
                format!("*{pair}")
            } else {
                let is_first = pair != TIER && !anchored.contains(&pair);
                anchored.push(pair);
                let anchor = if is_first {
                    format!("&{pair}")
                } else {
                    String::new()
                };
                format!(
                    "{anchor}\n      pkcs7_private_key: \"{folder}/{PRIVATE}\"\n      \
                     pkcs7_public_key: \"{folder}/{PUBLIC}\""
                )
            };
            text += &format!(
                "  - name: {name}\n    lookup_key: eyaml_lookup_key\n    path: \"{path}\"\n    \
                 options: {options}\n"
            );
        }
        self.sandbox.write("hiera.yaml", text);
    }

    fn draw_public_keys(&self, rng: &mut Rng, used: &[&str]) {
        let commit = |pair: &str, path: String| {
            self.sandbox
                .write(&path, std::fs::read(public_key(pair)).unwrap());
        };
        match rng.u8(1..5) {
            _ if !self.has_public_keys => {}
            1 => {
                let mut map = String::from("keys:\n");
                for file in &self.files {
                    commit(file.pair, format!("pki/{}.pem", file.pair));
                    map += &format!(
                        "  - {{files: {}, public_key: pki/{}.pem}}\n",
                        file.path, file.pair
                    );
                }
                self.sandbox.write(".eyaml/repo.yaml", map);
            }
            // One key has the usual name, and any others have folders.
            2 => {
                commit(used[0], format!("keys/{PUBLIC}"));
                used[1..]
                    .iter()
                    .for_each(|pair| commit(pair, format!("keys/{pair}/{PUBLIC}")));
            }
            _ => used
                .iter()
                .for_each(|pair| commit(pair, format!("keys/{pair}/{PUBLIC}"))),
        }
    }

    fn draw_laptop(&self, rng: &mut Rng, used: &[&str], pairs: &[&str]) {
        let path = |pair: &str, half: &str| {
            let path = crate::support::project(&format!("testkeys/{pair}/{half}"));
            path.display().to_string()
        };
        let mut listed = Vec::new();
        for pair in used {
            match rng.u8(..4) {
                0 => {}
                1 => listed.push(path(pair, PRIVATE)),
                _ => self
                    .sandbox
                    .copy_keys(pair, &format!("../home/.eyaml/keys/{pair}")),
            }
        }
        let mut config = String::new();
        if !listed.is_empty() {
            config += &format!("pkcs7_private_key: [{}]\n", listed.join(", "));
        }
        if self.has_stale_config {
            let pair = rng.choice(pairs).unwrap();
            config += &format!("pkcs7_public_key: {}\n", path(pair, PUBLIC));
        }
        if !config.is_empty() {
            self.sandbox.write("../home/.eyaml/config.yaml", config);
        }
    }

    /// The roles may be a submodule, and another branch may have a worktree inside the clone.
    fn draw_clone(&self, rng: &mut Rng) {
        let mut script = String::from("git init -qb production; echo .trees > .gitignore;");
        if rng.u8(..3) == 0 {
            script += "mv data/roles ../roles; git -C ../roles init -q; git -C ../roles add .; \
                       git -C ../roles commit -qm start; \
                       git -c protocol.file.allow=always submodule -q add ../roles data/roles;";
        }
        script += "git add -A; git commit -qm start;";
        if rng.u8(..4) == 0 {
            script += "git worktree add -q .trees/feature -b feature";
        }
        self.shell(&script);
    }

    pub(super) fn shell(&self, script: &str) -> String {
        self.sandbox
            .command("sh")
            .args(["-euc", script])
            .run()
            .ok()
            .stdout()
    }
}
