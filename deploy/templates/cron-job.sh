# Written by `sca schedule install`, which overwrites it. cron runs it hourly with /bin/sh.
{exports}
exec {command}
