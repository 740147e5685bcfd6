//! Files as people save them give the same result as the clean file.

use crate::support::{Run, Sandbox, folded, mask, token, utf16};

type Saver = fn(&str) -> Vec<u8>;

const WAYS: [(&str, Saver); 8] = [
    ("clean", |text| text.into()),
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("CR", |text| text.replace('\n', "\r").into()),
    ("BOM", |text| format!("\u{feff}{text}").into()),
    ("no last newline", |text| text.trim_end().into()),
    ("Latin-1 comment", |text| {
        [b"# caf\xe9\n", text.as_bytes()].concat()
    }),
    ("UTF-16", |text| {
        utf16(&format!("\u{feff}{text}").replace('\n', "\r\n"))
    }),
    ("UTF-16, big-endian", |text| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_be_bytes)
            .collect()
    }),
];

#[test]
fn data_files_keep_their_form_through_every_command() {
    const FILE: &str = "dönnées d'ici/f.yml";
    let text = format!(
        "---\na: >\n{}b: {}\nc: é\n",
        folded(&token("pä"), 2),
        token("two")
    );
    for (way, save) in WAYS {
        let sandbox = Sandbox::with_keys();
        let run = |arguments: &[&str]| sandbox.eyaml(arguments).env("LC_ALL", "C").run().ok();
        let shape = || mask(&String::from_utf8_lossy(&sandbox.read_bytes(FILE)).replace('\0', ""));
        sandbox.write(FILE, save(&text));
        let before = shape();

        run(&["recrypt", "."]).says("2 values");
        run(&["set", FILE, "b", "-s", "deux"]);
        let editor = "sed -i.bak 's/deux]/zwei]/' \"$1\"";
        sandbox
            .edit(FILE, editor)
            .env("LC_ALL", "C")
            .run()
            .ok()
            .says("1 value encrypted");
        assert_eq!(shape(), before, "{way}");
        run(&["verify"]).prints("2 opened");
        run(&["decrypt", "-e", FILE]).prints("DEC::PKCS7[pä]!");
        run(&["set", FILE, "d.e", "-s", "new"]);
        run(&["unset", FILE, "c"]);
        assert_eq!(
            run(&["get", FILE]).stdout(),
            "---\na: pä\nb: zwei\nd:\n  e: new\n",
            "{way}"
        );
    }
}

#[test]
fn hiera_yaml_and_our_config_may_be_saved_in_any_way() {
    for (way, save) in WAYS {
        let sandbox = Sandbox::new();
        sandbox.copy_keys("eyaml5", "../old");
        sandbox.simple_hierarchy("../old");
        sandbox.write("hiera.yaml", save(&sandbox.read("hiera.yaml")));
        sandbox.write(
            ".eyaml/config.yaml",
            save("---\noutput: string\nlabel: k\n"),
        );
        assert_eq!(
            mask(&sandbox.run(&["encrypt", "-s", "x"]).ok().stdout()),
            "k: ENC",
            "{way}"
        );
        sandbox.run(&["set", "data/f.eyaml", "a", "-s", "x"]).ok();
        assert_eq!(
            sandbox.run(&["get", "data/f.eyaml", "a"]).ok().stdout(),
            "x",
            "{way}"
        );
    }
}

#[test]
fn empty_files_hold_no_data_and_cause_no_error() {
    let sandbox = Sandbox::with_keys();
    for text in ["", "\n", "# nothing\n", "---\n", "\u{feff}"] {
        sandbox.write("f.eyaml", text);
        sandbox.run(&["recrypt", "f.eyaml"]).ok();
        sandbox.run(&["verify"]).ok();
        assert_eq!(
            sandbox
                .run(&["get", "f.eyaml", "--format", "json"])
                .ok()
                .stdout(),
            "{}\n"
        );
        sandbox
            .edit("f.eyaml", "true")
            .run()
            .ok()
            .says("No changes");
        sandbox.run(&["set", "f.eyaml", "a", "-s", "x"]).ok();
        assert_eq!(mask(&sandbox.read("f.eyaml")), format!("{text}a: ENC\n"));
    }
}
