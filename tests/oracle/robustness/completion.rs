//! Real shells complete commands and key names.

use crate::support::{Run, Sandbox};

/// Types each line into a shell that has run `setup`. The `eyaml` function shows what Tab made.
fn assert_tab_completes(shell: &[&str], setup: &str) {
    let sandbox = with_data();
    let mut command = sandbox.command(shell[0]);
    command.args(&shell[1..]);
    let mut session = Sandbox::on_terminal(command);
    let show = "eyaml() { if [ \"$1\" = completions ]; then command eyaml \"$@\"; else echo \"ran<$*>\"; fi; }";
    session
        .send_line(&format!("{setup}; {show}; echo $((6 * 7))ready"))
        .unwrap();
    session.exp_string("42ready").unwrap();
    for (typed, completed) in [
        ("eyaml rot\t", "ran<rotate>"),
        ("eyaml get f.yaml db::pa\t", "ran<get f.yaml db::password>"),
        ("eyaml unset f.yaml ot\t", "ran<unset f.yaml other $(key)>"),
    ] {
        session.send_line(typed).unwrap();
        let (_, ran) = session.exp_regex("ran<[a-z][^>]*>").unwrap();
        assert_eq!(ran, completed);
    }
    session.send_line("exit").unwrap();
    session.exp_eof().unwrap();
}

fn with_data() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("f.yaml", "db::password: x\ndb::port: 1\nother $(key): 2\n");
    sandbox
}

#[test]
fn bash() {
    assert_tab_completes(&["bash", "--norc"], "source <(eyaml completions bash)");
}

#[test]
fn zsh() {
    let setup = "eyaml completions zsh > ~/_eyaml; fpath+=(~); autoload compinit; compinit -u";
    assert_tab_completes(&["zsh", "-f"], setup);
}

#[test]
fn fish() {
    let sandbox = with_data();
    let script = "eyaml completions fish | source; complete -C 'eyaml get f.yaml db::p'";
    let offered = sandbox.command("fish").args(["-c", script]).run().ok();
    assert_eq!(offered.stdout(), "db::password\ndb::port\n");
}
