db::port: 5432
smtp::password: left-in-clear-9
