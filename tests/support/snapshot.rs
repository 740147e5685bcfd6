//! What a command showed, as text for `insta::assert_snapshot!`.

use regex::Regex;

use super::{Run, Sandbox, project};

impl Sandbox {
    /// Runs the program, and returns its command line, both streams and its exit code.
    pub fn transcript(&self, arguments: &[&str]) -> String {
        let output = self.eyaml(arguments).run();
        let mut text = format!("$ eyaml {}\n{}", arguments.join(" "), output.stdout());
        if !text.ends_with('\n') {
            text.push('\n');
        }
        if !output.stderr.is_empty() {
            text += &format!("--- stderr\n{}", output.stderr);
        }
        text += &format!("--- exit {}\n", output.code.unwrap());
        self.steady(&text)
    }

    /// The text without what differs from run to run: folders, ciphertext and commit ids.
    pub fn steady(&self, text: &str) -> String {
        let folder =
            |path: std::path::PathBuf| path.display().to_string().trim_end_matches('/').to_owned();
        let mut text = text
            .replace(&folder(self.path("../")), "[SANDBOX]")
            .replace(&folder(project("")), "[PROJECT]");
        for (varying, name) in [
            (r"ENC\[(\w+),[A-Za-z0-9+/=\s]{40,}\]", "ENC[$1,...]"),
            (r"\b[0-9a-f]{40}\b", "[COMMIT]"),
        ] {
            text = Regex::new(varying)
                .unwrap()
                .replace_all(&text, name)
                .into_owned();
        }
        text
    }
}
