node 'db1.example.com' {
  file { '/etc/db.conf': content => lookup('db::password'), mode => '0600' }
}
node default {}
