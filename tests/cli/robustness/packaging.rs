//! Completions, man pages and the manual's own links.

use crate::support::{Run, Sandbox, project};

#[test]
fn each_shell_gets_completions_and_each_command_a_man_page() {
    let sandbox = Sandbox::new();
    for shell in ["zsh", "fish"] {
        sandbox
            .run(&["completions", shell])
            .ok()
            .prints("server-dir");
    }
    let script = sandbox.run(&["completions", "bash"]).ok().stdout();
    let complete =
        "\nCOMP_WORDS=(eyaml rot); COMP_CWORD=1; _eyaml eyaml rot eyaml; echo \"${COMPREPLY[@]}\"";
    assert_eq!(
        sandbox
            .command("bash")
            .feed(script + complete)
            .ok()
            .stdout(),
        "rotate\n"
    );

    sandbox.run(&["man"]).ok().prints(".TH eyaml 1");
    sandbox.run(&["man", "--out-dir", "man"]).ok();
    assert!(sandbox.read("man/eyaml-rotate.1").contains("server\\-dir"));
}

#[test]
fn the_finding_in_the_readme_is_what_the_example_gives() {
    let readme = std::fs::read_to_string(project("README.md")).unwrap();
    let (_, shown) = readme
        .split_once("$ eyaml audit examples/control-repo\n")
        .unwrap();
    let example = project("examples/control-repo");
    let report = Sandbox::new()
        .eyaml(&["audit"])
        .arg(example)
        .run()
        .exits(1)
        .stdout();
    for line in shown.lines().take_while(|line| *line != "```") {
        assert!(report.lines().any(|actual| actual == line), "{line}");
    }
}

#[test]
fn every_link_in_the_manual_leads_to_a_file() {
    let link = regex::Regex::new(r"\]\(([^):#]+)[#)]").unwrap();
    let docs = walkdir::WalkDir::new(project("docs"))
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let pages = docs
        .chain(["README.md", "ARCHITECTURE.md"].map(project))
        .filter(|path| path.extension().is_some_and(|end| end == "md"));
    let mut links = 0;
    for page in pages {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            assert!(
                page.with_file_name(&found[1]).exists(),
                "{}: {}",
                page.display(),
                &found[1]
            );
            links += 1;
        }
    }
    assert!(links > 10);
}
