//! Runs the commands of docs/first-day.md, so that the page can't go stale.

use serde_json::json;

use crate::support::{Output, PRIVATE, Run, Sandbox, project};

/// Runs the shell blocks under one heading, after some lines that set the scene.
fn follow(sandbox: &Sandbox, scene: &str, heading: &str) -> Output {
    let page = std::fs::read_to_string(project("docs/first-day.md")).unwrap();
    let mut sections = page.split("\n## ");
    let section = sections.find(|it| it.starts_with(heading)).unwrap();
    let blocks = section.split("```sh\n").skip(1);
    let script = String::from_iter(blocks.map(|block| block.split("```").next().unwrap()));
    let server = sandbox.path("../server");
    let mut shell = sandbox.command("sh");
    shell
        .env("OWNER", rustix::process::geteuid().as_raw().to_string())
        .env("SERVER_DIR", &server)
        .env("REPOSITORY", sandbox.path("../origin"))
        .env("KEY", server.join(PRIVATE));
    // The test's server is a folder of the sandbox.
    let script = script.replace("eyaml init", "eyaml init --server-dir \"$SERVER_DIR\"");
    shell
        .args(["-euc", &format!("{scene}\n{script}")])
        .run()
        .ok()
}

#[test]
fn from_no_encryption_to_a_server_and_a_colleague() {
    let sandbox = Sandbox::new();
    let clone = "git init -qb production --bare ../origin; git init -qb production; \
                 git remote add origin ../origin";
    follow(&sandbox, clone, "From no encryption")
        .hides("warning:")
        .hides("correct horse");
    follow(
        &sandbox,
        "cp ~/.eyaml/keys/work/* ../tmp; cd ../tmp",
        "Setting up a server",
    );
    follow(&sandbox, "", "Deploying");
    let facts = json!({
        "clientcert": "db1.example.com",
        "fqdn": "db1.example.com",
        "hostname": "db1",
        "domain": "example.com",
    });
    let mut lookup = sandbox.puppet("profile::db::password", &facts);
    lookup.run().ok().prints("correct horse");

    // The colleague's laptop has neither the first one's home nor the server's folder.
    std::fs::rename(sandbox.path("../server"), sandbox.path("../handed-over")).unwrap();
    let laptop = "mkdir -p ../laptop; cd ../laptop; export HOME=$PWD";
    follow(&sandbox, laptop, "A colleague's first secret")
        .prints("profile::web::token")
        .hides("warning:");
    let with_key = format!("{laptop}; KEY=$PWD/../handed-over/{PRIVATE}; cd control");
    follow(&sandbox, &with_key, "Reading secrets").prints("correct horse");
}
