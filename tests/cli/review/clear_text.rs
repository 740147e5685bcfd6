//! `plaintext-secret`: what is a secret in clear, and how much each matters.

use std::collections::BTreeMap;

use crate::support::fixtures::review::{FORMATS, NODE_FILE, clean_with, graded, report, text};
use crate::support::private_key;

const SECRET: &str = "vT7qLw2xRz9pKd4m";

/// Each line of `cases` is a grade, or `-` for no finding, and then a line of the file.
fn assert_grades(file: &str, cases: &str) {
    let cases = cases.trim().replace("SECRET", SECRET);
    let cases = Vec::from_iter(cases.lines().map(|it| it.split_once(' ').unwrap()));
    let content = String::from_iter(cases.iter().map(|(_, line)| format!("{line}\n")));
    let sandbox = clean_with(&[(file, &content)]);
    let mut grades = BTreeMap::new();
    for finding in report(&sandbox, &[])["findings"].as_array().unwrap() {
        assert_eq!(finding["rule"], "plaintext-secret", "{finding}");
        let others = finding["also"].as_array().into_iter().flatten();
        for place in others.chain([finding]) {
            let line = place["line"].as_u64().unwrap();
            grades.insert(line, text(&finding["severity"]).to_owned());
        }
    }
    let graded = (1..)
        .zip(&cases)
        .map(|(at, case)| (grades.get(&at).map_or("-", String::as_str), case));
    let wrong = Vec::from_iter(graded.filter(|(given, (expected, _))| given != expected));
    assert!(wrong.is_empty(), "{wrong:#?}");
    for format in FORMATS {
        sandbox
            .run(&["audit", "-v", "--format", format])
            .hides(SECRET);
    }
}

#[test]
fn in_data() {
    assert_grades(
        NODE_FILE,
        r#"
warning db::root_password: hunter2
warning app: {adminPassword: 123456}
warning passwords: {alice: correct horse battery}
warning ci::api_key: 0a1b2c3d
warning a::url: postgres://app:SECRET@db/app
warning anything: ghp_0123456789abcdefghij
warning a::password_hash: '*2470C0C06DEE42FD1618BB99005ADCA2EC9D1E19'
warning b::password_hash: md50123456789abcdef0123456789abcdef
warning htpasswd_line: $apr1$abcdefgh$0123456789abcdefghijkl
note a::password: $6$saltsalt$0123456789abcdefghijklmnopqrstuvwxyz
note b::password: CHANGE-ME
note c::password: <your password>
note d::password: your-password-here
note e::password: dummy123
note f::token: __API_TOKEN__
note b::url: postgres://app:changeme@db/app
- c::url: "postgres://app:%{lookup('db::pw')}@db/app"
- d::url: https://db.example.com:5432/a@b
- g::password: "%{alias('other')}"
- db::password_file: secret.txt
- h::password: '!!'
- i::password: ''
- user::manage_password: always
- user::password_hash: sha512
- archive_hash: 0123456789abcdef0123456789abcdef
- nginx::proxy_pass: unix://run/app
- tls::private_key: /etc/ssl/private/a
- ci::secret: mirror.example.com
- mounts: {home: {pass: 2}}
- nsswitch::passwd: files sss
- ssh::key: AAAAB3Nza
- llm::max_token: 4096
- net::bypass: all
"#,
    );
}

#[test]
fn in_a_manifest() {
    assert_grades(
        "modules/app/manifests/init.pp",
        r#"
- class app (
warning String $admin_password = 'SECRET',
warning $api_token = Sensitive('SECRET'),
note $other_password = 'changeme',
- Optional[String] $password = undef,
- $password_file = '/etc/db/password',
- ) {
warning $a_password = lookup('db::a', String, 'first', 'SECRET')
warning $b = hiera('db::b_password', 'SECRET')
warning $c_password = $facts['x'] ? { 'a' => 'SECRET', default => undef }
warning user { 'a': password => pw_hash('SECRET', 'SHA-512', 'salt') }
warning $settings = { 'bindpw' => SECRET }
warning exec { 'a': command => "dbctl --password=SECRET --user ${name}" }
warning file { '/a': content => 'url = https://app:SECRET@db/' }
- file { '/b': content => @(END) }
- user = app
warning password = SECRET
- END
- $d_password = lookup('db::password', String, 'first', '')
- $e_password = "${admin_password}-2"
- exec { 'b': command => "dbctl --password=${password}" }
- $kind = $facts['y'] ? { 'password' => 'basic', default => 'none' }
- $limits = { 'token' => 3600, 'secret' => Undef }
- notice('the password: it is not set')
- # $f_password = 'commented'
- }
"#,
    );
}

#[test]
fn in_a_template() {
    assert_grades(
        "modules/db/templates/db.conf.erb",
        r#"
warning password = SECRET
warning export DB_PASSWORD="SECRET"
warning   "api_token": "SECRET",
warning <password>SECRET</password>
warning define('DB_PASSWORD', 'SECRET');
warning $config['password'] = 'SECRET';
warning requirepass SECRET
warning url = amqp://app:SECRET@<%= @host %>/
- password = <%= @password %>
- password = "<%= @password %>"
- export DB_PASSWORD="$1"
- password = args.password
- password = read_password(file)
- password requisite pam_unix.so
- passwd: files ldap
- Enter your password: it is not shown
- <% args = '--password="' + @password + '"' %>
- # password = sample1
"#,
    );
}

#[test]
fn a_private_key_is_an_error_where_puppet_reads_it() {
    let key = std::fs::read_to_string(private_key("rsa4096")).unwrap();
    let block = format!("tls: |\n  {}", key.replace('\n', "\n  "));
    let locked = block.replacen("-----\n", "-----\n  Proc-Type: 4,ENCRYPTED\n", 1);
    let stub =
        "tls: |\n  -----BEGIN PRIVATE KEY-----\n  MIIEvQIBADANBg...\n  -----END PRIVATE KEY-----";
    for (grade, file, content) in [
        ("error", NODE_FILE, block.as_str()),
        ("error", "modules/a/templates/a.epp", &key),
        (
            "error",
            "manifests/site.pp",
            &format!("$a = \"{}\"", key.replace('\n', "\\n")),
        ),
        ("warning", NODE_FILE, &locked),
        ("warning", "data/unread.yaml", &block),
        ("note", NODE_FILE, stub),
        ("note", "data/unread.yaml", "password: hunter2"),
        (
            "note",
            "modules/a/examples/init.pp",
            "$password = 'hunter2'",
        ),
    ] {
        let sandbox = clean_with(&[(file, content)]);
        assert_eq!(
            graded(&sandbox),
            [format!("{grade} plaintext-secret {file}:1")]
        );
        sandbox
            .run(&["audit"])
            .hides(key.lines().nth(1).unwrap().get(..30).unwrap());
    }
}

#[test]
fn a_comment_in_a_template_ignores_a_finding_and_fetched_modules_are_not_ours() {
    let sandbox = clean_with(&[
        (
            "site/a/templates/a.epp",
            "<%# eyaml: ignore[plaintext-secret] public -%>\npassword = x1\n",
        ),
        ("modules/b/templates/b.epp", "password = x2\n"),
        (".gitignore", "/modules/\n"),
    ]);
    assert!(graded(&sandbox).is_empty());
    assert_eq!(report(&sandbox, &[])["ignored"][0]["reason"], "public");
}

#[test]
fn a_title_or_a_path_does_not_quote_a_password_in_clear() {
    let site = r#"$root = lookup('root_password')
$db = lookup('db::password').unwrap
exec { "/bin/mysqladmin -p${root} set ${db}": }
exec { "/bin/curl https://app:Hj7kLm9p@db/ -d ${db}": }
file { "/tmp/${root}": content => $db }
"#;
    let data = format!("db::password: @ENC\nroot_password: {SECRET}\n");
    let sandbox = clean_with(&[("manifests/site.pp", site), (NODE_FILE, &data)]);
    for format in FORMATS {
        sandbox
            .run(&["audit", "-v", "--format", format])
            .prints("mysqladmin -p…")
            .hides(SECRET)
            .hides("Hj7kLm9p");
    }
}

#[test]
fn a_placeholder_is_known_however_it_is_spaced() {
    assert_grades(
        NODE_FILE,
        "note a_password: PleaseChangeMe!
note b_password: change_me_123
note c_password: must be set per node
note d_password: provided by eyaml
- vault_secret: secret/data/app
warning e_password: secret123
warning secret_key_base: SECRET",
    );
}

#[test]
fn a_quoted_line_hides_a_password_after_a_flag_or_inside_a_key() {
    let site = format!(
        "$a = lookup('db::password').unwrap\n\
         exec {{ 'a': command => \"/bin/mysql -p{SECRET} ${{a}}\" }}\n\
         exec {{ 'b': command => \"/bin/curl -u app:{SECRET} ${{a}}\" }}\n"
    );
    let data = format!("db::password: @ENC\nusers: {{token: Hj7kLm9p, password:{SECRET}}}\n");
    let sandbox = clean_with(&[("manifests/site.pp", &site), (NODE_FILE, &data)]);
    let output = sandbox.run(&["audit", "-v"]);
    output.prints("secret-in-command").hides(SECRET);
}
