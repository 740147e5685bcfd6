class profile::db (
  Sensitive[String]           $password,
  Optional[Sensitive[String]] $backup_token = undef,
) {
  file { '/etc/db.password':
    content => $password,
    mode    => '0600',
  }

  if $backup_token {
    file { '/etc/db-backup.token':
      content => $backup_token,
      mode    => '0600',
    }
  }
}
