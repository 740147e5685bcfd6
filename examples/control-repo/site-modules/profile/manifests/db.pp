class profile::db (
  Sensitive[String]           $password,
  Optional[Sensitive[String]] $backup_token = undef,
) {
  file { '/etc/db.password':
    content => $password,
    mode    => '0600',
  }

  exec { 'set the database password':
    command     => Sensitive("/usr/bin/dbctl passwd ${password.unwrap}"),
    subscribe   => File['/etc/db.password'],
    refreshonly => true,
  }

  if $backup_token {
    file { '/etc/db-backup.token':
      content => $backup_token,
      mode    => '0600',
    }

    @@file { "/etc/backup/clients/${trusted['certname']}":
      content => $backup_token.unwrap,
      mode    => '0600',
    }
  }
}
