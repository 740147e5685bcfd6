//! Real merges, rebases and cherry-picks through the driver.

use crate::support::fixtures::history::{FILE, NEW, block, new, old};
use crate::support::fixtures::merge::{file, forked, with};
use crate::support::{Run, private_key, public_key};

#[test]
fn the_certificate_may_come_from_the_other_branch_and_ruby_reads_the_result() {
    let base = file(old, ["1", "2", "3"]);
    let repo = forked(
        &base,
        &file(new, ["1", "2", "3"]),
        &with(&base, "a", &old("4")),
        true,
    );
    std::fs::remove_file(repo.path(&format!("../server/{NEW}/public_key.pkcs7.pem"))).unwrap();
    repo.git(&["switch", "--quiet", "side"]);
    repo.git(&["merge", "main"]);
    let keys = [
        "--pkcs7-private-key",
        &private_key(NEW),
        "--pkcs7-public-key",
        &public_key(NEW),
    ];
    let ruby = repo.ruby_eyaml(&["decrypt", "-f", FILE]).args(keys).run();
    assert_eq!(ruby.ok().stdout(), "a: 4\nb: 2\nc: 3\n");
}

#[test]
fn edit_resolves_a_conflict() {
    let base = file(old, ["1", "2", "3"]);
    let side = with(&base, "b", &block(&old("from side")));
    let repo = forked(&base, &file(new, ["1", "from main", "3"]), &side, true);
    repo.try_git(&["merge", "side"]).exits(1);
    let keep_theirs =
        "grep -v -e '^[<=>]\\{7\\}' -e 'from main' \"$1\" > \"$1.new\"; mv \"$1.new\" \"$1\"";
    let editor = repo.script("../editor", keep_theirs);
    repo.eyaml(&["edit", FILE]).env("EDITOR", editor).run().ok();
    assert_eq!(
        repo.puppet_values(&["a", "b", "c"]),
        serde_json::json!({"a": "1", "b": "from side", "c": "3"})
    );
}
