"""`python -m runner`. Scheduled jobs installed by an older sca (format 1) start this way."""

from sca_main import main

main()
