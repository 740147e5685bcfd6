//! Ignore comments and `.eyaml/audit.yaml`.

use crate::support::fixtures::review::{
    HIERARCHY, NODE_FILE, NONE, clean_with, findings, listed, report,
};

const SETTINGS: &str = ".eyaml/audit.yaml";

#[test]
fn a_comment_covers_its_line_or_the_entry_below() {
    let sandbox = clean_with(&[(
        NODE_FILE,
        "a_password: x1  # eyaml: ignore[plaintext-secret] a public default\n\
         b_password: x2\n\
         # eyaml: ignore[plaintext-secret] test accounts\n\
         # (see the wiki)\n\
         users:\n  - password: x3\n  - password: x4\n\
         c_password: 'x5 # eyaml: ignore[plaintext-secret] inside a value'\n",
    )]);
    let at = |lines: &[u8]| {
        Vec::from_iter(
            lines
                .iter()
                .map(|line| format!("plaintext-secret {NODE_FILE}:{line}")),
        )
    };
    let usual = report(&sandbox, &[]);
    assert_eq!(listed(&usual["findings"]), at(&[2, 8]));
    assert_eq!(listed(&usual["ignored"]), at(&[1, 6, 7]));
    assert_eq!(usual["ignored"][0]["reason"], "a public default");
    assert_eq!(
        listed(&report(&sandbox, &["--no-ignores"])["findings"]),
        at(&[1, 2, 6, 7, 8])
    );
    sandbox.run(&["audit"]).prints("3 ignored");
}

#[test]
fn a_comment_anywhere_in_a_level_covers_that_level_and_hides_no_exposure() {
    let spoofable = HIERARCHY.replace("trusted.certname", "fqdn");
    let comment = "# eyaml: ignore[spoofable-level] a lab";
    for (line, is_covered) in [
        ("  - name: Nodes", true),
        ("    lookup_key", true),
        ("  - name: Common", false),
    ] {
        let sandbox = clean_with(&[(
            "hiera.yaml",
            &spoofable.replace(line, &format!("{comment}\n{line}")),
        )]);
        let output = sandbox.run(&["audit"]).exits(i32::from(!is_covered));
        output.prints("A node can obtain 1 of 1 secret");
    }
}

#[test]
fn an_ignore_that_does_nothing_is_reported() {
    for (comment, cause) in [
        ("ignore[plaintext-secret]", "gives no reason"),
        ("ignore[plaintext] a typo", "names no rule"),
        ("ignore everything", "names no rule"),
        ("ignore[invalid-data] stale", "matches no finding"),
    ] {
        let sandbox = clean_with(&[(NODE_FILE, &format!("password: x1 # eyaml: {comment}\n"))]);
        let expected =
            ["plaintext-secret", "unused-ignore"].map(|rule| format!("{rule} {NODE_FILE}:1"));
        assert_eq!(findings(&sandbox), expected);
        sandbox.run(&["audit"]).prints(cause).hides("x1");
    }
}

#[test]
fn an_entry_ignores_what_matches_all_its_fields() {
    let finding = format!("plaintext-secret {NODE_FILE}:1");
    let with = |fields: &str| {
        let settings = format!("ignore:\n  - {{rule: plaintext-secret, {fields}}}\n");
        findings(&clean_with(&[
            (NODE_FILE, "app: {password: x1}\n"),
            (SETTINGS, &settings),
        ]))
    };
    for fields in [
        "",
        "file: data,",
        "file: 'data/*/*.eyaml',",
        "file: 'data/**', key: app,",
        "key: app.password,",
    ] {
        assert_eq!(with(&format!("{fields} reason: a lab")), NONE, "{fields}");
    }
    for fields in ["file: 'data/*.eyaml'", "key: ap", "level: Nodes"] {
        assert_eq!(
            with(&format!("{fields}, reason: a lab")),
            [finding.clone(), format!("unused-ignore {SETTINGS}:2")]
        );
    }
    for fields in ["key: app", "fiel: other, reason: a lab", "reason: ''"] {
        assert_eq!(
            with(fields),
            [format!("invalid-config {SETTINGS}:2"), finding.clone()]
        );
    }
}

#[test]
fn a_classifier_variable_is_trusted_only_with_a_reason() {
    let config = HIERARCHY.replace("trusted.certname", "::host");
    for (entry, trust) in [
        ("{name: host, reason: set by the classifier}", "trusted"),
        ("{name: host}", "untrusted"),
    ] {
        let sandbox = clean_with(&[
            ("hiera.yaml", &config),
            (SETTINGS, &format!("variables: [{entry}]")),
        ]);
        assert_eq!(report(&sandbox, &[])["levels"][0]["trust"], trust);
    }
}

#[test]
fn broken_settings_are_a_finding_and_the_audit_goes_on() {
    for settings in [
        "ignore: [",
        "- a",
        "datadirs: {/srv: ../..}",
        "config: /etc/passwd",
        "unknown: 1",
    ] {
        let report = report(&clean_with(&[(SETTINGS, settings)]), &[]);
        assert_eq!(
            report["findings"][0]["rule"], "invalid-config",
            "{settings}"
        );
        assert_eq!(report["findings"][0]["file"], SETTINGS);
        assert_eq!(report["levels"][0]["secrets"], 1);
    }
}
