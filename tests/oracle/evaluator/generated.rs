//! `lookup` against real Puppet, on seeded hierarchies and data.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::oracle::{Answer, Job, assert_agreement};
use crate::support::{Sandbox, private_key, public_key, token};

/// A key may refer only to later ones, but for the odd loop.
const KEYS: [&str; 8] = [
    "mix", "m::tree", "tree", "list", "m::list", "m::word", "word", "n",
];
const FILES: [&str; 9] = [
    "common",
    "nodes/web1.example.com",
    "roles/web",
    "roles/db",
    "os/Debian",
    "os/deep/a",
    "os/z",
    "tags/a",
    "tags/b",
];

/// A list converted to a string, and duplicates that a unique merge of one answer keeps.
const ONCE_DIFFERED: [u64; 2] = [48, 107];

#[test]
fn generated_lookups_agree_with_puppet() {
    // A wider search: EYAML_TEST_SEEDS=1000 cargo test generated_lookups
    let seeds = std::env::var("EYAML_TEST_SEEDS").map_or(40, |count| count.parse().unwrap());
    let sandbox = Sandbox::new();
    let seeds = (0..seeds).chain(ONCE_DIFFERED.into_iter().filter(|&seed| seed >= seeds));
    let jobs = Vec::from_iter(seeds.map(|seed| Generator::job(&sandbox, seed)));
    let answers = assert_agreement(&sandbox, &jobs);

    let share = |test: fn(&Answer) -> bool| {
        answers.iter().filter(|it| test(it)).count() * 100 / answers.len()
    };
    assert!(share(|it| matches!(it, Answer::Value(_))) >= 50);
    assert!(share(|it| matches!(it, Answer::Value(json) if json.contains("secret"))) >= 5);
    assert!(share(|it| *it == Answer::Absent) >= 2);
    assert!(share(|it| *it == Answer::Error) >= 2);
}

struct Generator<'s> {
    sandbox: &'s Sandbox,
    rng: Rng,
}

impl Generator<'_> {
    fn job(sandbox: &Sandbox, seed: u64) -> Job {
        let rng = Rng::with_seed(seed);
        let (mut it, name) = (Generator { sandbox, rng }, format!("seed{seed}"));
        it.layer(&format!("{name}/production"), 5, false);
        if it.one_in(2) {
            let version = it.pick(&[5, 5, 4]);
            it.layer(&format!("{name}/production/modules/m"), version, true);
        }
        if it.one_in(3) {
            let version = it.pick(&[5, 3]);
            it.layer(&name, version, false);
        }
        let facts = json!({
            "role": it.pick(&["db", "web", "../os/Debian", "none", "%{trusted.extensions.pp_role}"]),
            "os": {"family": it.pick(&["Debian", "deep/a", "*"]), "versions": [11, 12.5]},
            "tags": it.pick(&[json!(["b", "a"]), json!("a"), json!([])]),
            "motd": it.pick(&["hello", "%{lookup('n')}", "%{alias('word')}"]),
        });
        let lookups = (0..20).map(|_| it.lookup()).collect();
        Job {
            name,
            facts,
            lookups,
        }
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn lookup(&mut self) -> (String, Value) {
        let key = self.pick(&KEYS);
        let rest = match key.trim_start_matches("m::") {
            "tree" | "mix" => self.pick(&["", "", "", "", ".a", ".b.a", ".\"c.d\""]),
            "list" => self.pick(&["", "", "", ".0", ".2"]),
            _ => "",
        };
        let merge = if self.one_in(3) {
            Value::Null
        } else {
            self.merge(key)
        };
        (format!("{key}{rest}"), merge)
    }

    fn merge(&mut self, key: &str) -> Value {
        let fitting = if key.ends_with("tree") != self.one_in(10) {
            "hash"
        } else {
            "unique"
        };
        match self.pick(&["first", fitting, fitting, "deep", "options", "options"]) {
            "options" => json!({
                "strategy": "deep",
                "knockout_prefix": self.pick(&["--", "--", "!"]),
                "sort_merged_arrays": self.one_in(5),
                "merge_hash_arrays": self.one_in(2),
            }),
            name => name.into(),
        }
    }

    /// JSON is YAML too, so one writer serves for every file.
    fn layer(&mut self, folder: &str, version: u8, is_module: bool) {
        let keys = json!({"pkcs7_private_key": private_key("eyaml5"), "pkcs7_public_key": public_key("eyaml5")});
        let stems = [
            "nodes/%{trusted.certname}",
            "roles/%{::role}",
            "os/%{facts.os.family}",
            "common",
        ];
        let datadir = self.sandbox.path(&format!("{folder}/data"));
        let mut config = match version {
            3 => json!({
                "backends": self.pick(&[["eyaml", "json"], ["yaml", "eyaml"]]),
                "hierarchy": stems,
                "eyaml": {"datadir": datadir, "extension": "yaml",
                          "pkcs7_private_key": keys["pkcs7_private_key"], "pkcs7_public_key": keys["pkcs7_public_key"]},
            }),
            4 => json!({"version": 4, "hierarchy": [
                {"name": stems[1], "backend": "json"},
                {"name": "rest", "backend": "yaml", "paths": stems},
            ]}),
            _ => json!({"version": 5, "hierarchy": self.levels(&keys)}),
        };
        if version == 3 {
            let other = if config["backends"][0] == "yaml" {
                "yaml"
            } else {
                "json"
            };
            config[other] = json!({"datadir": datadir});
        }
        if version == 5 && is_module && self.one_in(2) {
            config["default_hierarchy"] = self.levels(&keys);
        }
        self.sandbox
            .write(&format!("{folder}/hiera.yaml"), config.to_string());
        for (stem, extension) in FILES
            .iter()
            .flat_map(|stem| [(stem, "yaml"), (stem, "json")])
        {
            if !self.one_in(4) {
                let data = format!("{:#}", self.data(is_module));
                self.sandbox
                    .write(&format!("{folder}/data/{stem}.{extension}"), data);
            }
        }
    }

    fn levels(&mut self, keys: &Value) -> Value {
        let count = self.rng.u8(1..5);
        let level = |number| {
            let (function, extension) = self.pick(&[
                ("yaml_data", "yaml"),
                ("json_data", "json"),
                ("", "yaml"),
                ("", "yaml"),
            ]);
            let location = self.pick(&[
                json!({"path": "common.@"}),
                json!({"path": "roles/%{role}.@"}),
                json!({"path": "%{trusted.certname}.@", "datadir": "data/nodes"}),
                json!({"paths": ["roles/%{trusted.extensions.pp_role}.@", "os/%{facts.os.family}.@", "common.@"]}),
                json!({"glob": "os/%{facts.os.family}.@"}),
                json!({"globs": ["os/**/*.@", "{tags,roles}/[a-d]*.@"]}),
                json!({"mapped_paths": ["facts.tags", "tag", "tags/%{tag}.@"]}),
            ]);
            let mut level: Value = location
                .to_string()
                .replace('@', extension)
                .parse()
                .unwrap();
            level["name"] = format!("level {number}").into();
            if function.is_empty() {
                level["lookup_key"] = "eyaml_lookup_key".into();
                level["options"] = keys.clone();
            } else {
                level["data_hash"] = function.into();
            }
            level
        };
        (0..count).map(level).collect()
    }

    fn data(&mut self, is_module: bool) -> Value {
        let (mut data, mut options) = (Map::new(), Map::new());
        for (rank, key) in KEYS.into_iter().enumerate() {
            if is_module && !key.starts_with("m::") {
                continue;
            }
            if self.one_in(2) {
                let value = match key.trim_start_matches("m::") {
                    "tree" => self.map(rank, 2),
                    "list" => self.list(rank, 1),
                    "mix" => self.value(rank, 2),
                    "n" => self.pick(&[
                        json!(7),
                        json!("012"),
                        json!("0x1f"),
                        json!(2.5),
                        json!("no"),
                        json!(true),
                    ]),
                    _ => self.scalar(rank),
                };
                data.insert(key.into(), value);
            }
            if self.one_in(10) {
                let name = self.pick(&[
                    key.to_owned(),
                    format!("^{key}$"),
                    format!("^{}", &key[..key.len().min(3)]),
                ]);
                let conversions =
                    ["Integer", "Float", "Boolean", "String", "Numeric"].map(Value::from);
                let entry = match key {
                    "n" => json!({"convert_to": self.pick(&conversions)}),
                    _ if self.one_in(4) => {
                        json!({"convert_to": self.pick(&[json!("Sensitive"), json!(["Array", true])])})
                    }
                    _ => json!({"merge": self.merge(key)}),
                };
                options.insert(name, entry);
            }
        }
        if !options.is_empty() {
            data.insert("lookup_options".into(), options.into());
        }
        data.into()
    }

    fn value(&mut self, rank: usize, depth: u8) -> Value {
        match self.rng.u8(..if depth == 0 { 1 } else { 4 }) {
            2 => self.list(rank, depth - 1),
            3 => self.map(rank, depth - 1),
            _ => self.scalar(rank),
        }
    }

    fn list(&mut self, rank: usize, depth: u8) -> Value {
        let kind = self.rng.u8(..4);
        let length = self.rng.u8(..4);
        let item = |_| match kind {
            0 => self.map(rank, depth),
            1 => self.value(rank, depth),
            _ => self
                .pick(&["a", "b", "c", "d", "e", "--a", "--b", "--"])
                .into(),
        };
        (0..length).map(item).collect()
    }

    fn map(&mut self, rank: usize, depth: u8) -> Value {
        let length = self.rng.u8(..4);
        let entry = |_| {
            (
                self.pick(&["a", "a", "b", "b", "c.d", "%{role}"]),
                self.value(rank, depth),
            )
        };
        (0..length).map(entry).collect()
    }

    fn scalar(&mut self, rank: usize) -> Value {
        let other = if self.one_in(40) {
            KEYS[rank]
        } else {
            self.pick(&KEYS[rank + 1..])
        };
        match self.rng.u8(..12) {
            0 | 1 => token(self.pick(&["secret", "secret\n", "secret of %{role}"])).into(),
            2 => format!("{} and {}", token("secret 1"), token("secret 2")).into(),
            3 => format!("<%{{{}('{other}')}}>", self.pick(&["lookup", "hiera"])).into(),
            4 => format!("%{{alias('{other}')}}").into(),
            5 | 6 => self
                .pick(&[
                    "%{facts.os.versions.1}",
                    "%{os}",
                    "%{scope('trusted.hostname')}.%{trusted.domain}",
                    "%{nothing}|%{}",
                    "%{literal('%')}{role}",
                    "%{::environment}",
                    "%{ facts.'role' }",
                    "%{lookup('absent')}",
                    "%{motd}",
                    "100%{",
                ])
                .into(),
            7 => self.pick(&[Value::Null, json!(false), json!(true), json!(3), json!(1.5)]),
            _ => self.pick(&["a", "b", "--a", "", "é \"#{\n"]).into(),
        }
    }
}
