//! The four formats.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::fixtures::reports::exposed;
use crate::support::fixtures::review::{ALL_SENSITIVE, NODE_FILE, text};
use crate::support::{Run, Sandbox, token};

const MARKUP: &str = "<img src=x><script>1</script>";

/// The official schema, which the serde-sarif crate carries.
fn sarif_schema() -> String {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "metadata",
        "--offline",
        "--format-version=1",
        "--filter-platform=host-tuple",
    ]);
    let metadata = cargo
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .run()
        .ok()
        .json();
    let mut packages = metadata["packages"].as_array().unwrap().iter();
    let package = packages.find(|it| it["name"] == "serde-sarif").unwrap();
    text(&package["manifest_path"]).replace("Cargo.toml", "src/schema.json")
}

#[test]
fn sarif_validates_against_the_schema() {
    const VALIDATE: &str = "import json, jsonschema, sys; \
        jsonschema.validate(json.load(sys.stdin), json.load(open(sys.argv[1], encoding='utf-8')))";
    let sandbox = exposed();
    sandbox.write(
        "data/nodes/é 1.eyaml",
        "password: x1 # eyaml: ignore[plaintext-secret] a lab\nb_password: x2\n",
    );
    sandbox.write(
        "data/common.yaml",
        format!("{ALL_SENSITIVE}db::a: {}", crate::support::token("x")),
    );
    let mut sarif = sandbox.run(&["audit", "--format", "sarif"]).exits(1).json();
    let schema = sarif_schema();
    let validate = |log: &Value| {
        sandbox
            .command("/usr/bin/python3")
            .args(["-c", VALIDATE, &schema])
            .feed(log.to_string())
    };
    validate(&sarif).ok();

    let results = sarif["runs"][0]["results"].as_array().unwrap();
    assert!(results.iter().any(|it| it["relatedLocations"].is_array()));
    let mut in_clear = results
        .iter()
        .filter(|it| it["ruleId"] == "plaintext-secret");
    let (last, None) = (in_clear.next().unwrap(), in_clear.next()) else {
        panic!("an ignored finding is listed");
    };
    assert_eq!(
        last["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "data/nodes/%C3%A9%201.eyaml"
    );

    sarif["runs"][0]["results"][0]["level"] = "fatal".into();
    validate(&sarif).exits(1).says("fatal");
}

fn chromium(sandbox: &Sandbox) -> Command {
    let mut chromium = sandbox.command("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
    ]);
    chromium.args([
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--window-size=600,800",
    ]);
    chromium.args(
        rustix::process::geteuid()
            .is_root()
            .then_some("--no-sandbox"),
    );
    chromium
}

/// Runs in the browser, and leaves what it measured as the page's only text.
const PROBE: &str = "<script id=probe>
const all = selector => [...document.querySelectorAll(selector)];
const boxAt = (path, length, selector) => {
  const point = path.getPointAtLength(length).matrixTransform(path.getScreenCTM());
  return all(selector).find(box => {
    const {top, bottom, left, right} = box.getBoundingClientRect();
    return Math.abs((top + bottom) / 2 - point.y) < 2 && Math.min(Math.abs(left - point.x), Math.abs(right - point.x)) < 2;
  })?.querySelector('b, code').textContent;
};
const measured = {
  wires: all('#hierarchy svg path').map(it => [it.classList[0], boxAt(it, 0, '.level'), boxAt(it, it.getTotalLength(), '#hierarchy .store')]),
  colours: new Set(all('.level').map(it => getComputedStyle(it).borderLeftColor)).size,
  foreign: all('img, script:not(#probe), link, iframe, [src], [href]:not([href^=\"#\"])').length,
  overflows: document.documentElement.scrollWidth > innerWidth,
};
document.body.textContent = 'MEASURED' + JSON.stringify(measured).replaceAll(/[<>]/g, '|') + 'MEASURED';
</script>";

#[test]
fn in_a_browser_each_wire_joins_its_level_to_its_secrets_and_markup_stays_text() {
    let sandbox = exposed();
    sandbox.write(
        "hiera.yaml",
        sandbox
            .read("hiera.yaml")
            .replace("Roles", &format!("'{MARKUP}'")),
    );
    let page = sandbox
        .run(&["audit", "--format", "html", "--node", MARKUP])
        .exits(1)
        .stdout();
    // The page's own policy would stop the probe, and would hide a failure to escape.
    let (policy, rest): (Vec<_>, Vec<_>) = page
        .lines()
        .partition(|line| line.contains("default-src 'none'"));
    assert_eq!(policy.len(), 1);
    let file = sandbox.write("../page.html", rest.join("\n") + PROBE);

    let dom = chromium(&sandbox)
        .arg("--dump-dom")
        .arg(file)
        .run()
        .ok()
        .stdout();
    let measured: Value = dom.split("MEASURED").nth(1).unwrap().parse().unwrap();
    let shown = MARKUP.replace(['<', '>'], "|");
    let expected = json!({
        "wires": [
            ["honest", "Nodes", NODE_FILE],
            ["climbing", shown, NODE_FILE],
            ["lying", shown, "data/roles/db.eyaml"],
        ],
        "colours": 3,
        "foreign": 0,
        "overflows": false,
    });
    assert_eq!(measured, expected);
}

#[test]
fn the_page_for_25_levels_and_250_secrets_prints_to_under_25_pages() {
    let (sandbox, token) = (Sandbox::new(), token("x"));
    let mut config = String::from("version: 5\nhierarchy:\n");
    for level in 0..25 {
        config += &format!(
            "  - {{name: L{level}, lookup_key: eyaml_lookup_key, path: '{level}/%{{facts.f{level}}}.eyaml'}}\n"
        );
        for file in 0..10 {
            let data = format!("k{level}_{file}: {token}\npassword: vT7qLw2x\n");
            sandbox.write(&format!("data/{level}/{file}.eyaml"), data);
        }
    }
    sandbox.write("hiera.yaml", config);
    let page = sandbox
        .run(&["audit", "--format", "html"])
        .prints("250 of 250 secrets");
    let page = sandbox.write("../page.html", page.stdout());
    let target = format!("--print-to-pdf={}", sandbox.path("../page.pdf").display());
    chromium(&sandbox).arg(target).arg(page).run().ok();
    let pdf = String::from_utf8_lossy(&sandbox.read_bytes("../page.pdf")).into_owned();
    let pages = pdf.matches("/Type /Page").count() - pdf.matches("/Type /Pages").count();
    assert!((3..25).contains(&pages), "{pages} pages");
}
