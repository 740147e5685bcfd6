lookup_options:
  '^.*sensitive.*$': {convert_to: Sensitive}
  users: {merge: deep}
pw: ENCRYPTED
other: ENCRYPTED
sensitive: ENCRYPTED
users:
  ann:
    password: ENCRYPTED
    uid: 1
  bob:
    password: ENCRYPTED
    uid: 2
url: "db://u:%{lookup('pw')}@h"
aliased: "%{alias('sensitive')}"
lost: "x%{lookup('sensitive')}"
of_scope: "%{zone}-%{::kernel}-%{facts.os.family}"
s::parameters::from_data: ENCRYPTED
s::parameters::passed: ENCRYPTED
s::parameters::nulled: ~
s::parameters::undef_passed: data
classes: [s::empty]
