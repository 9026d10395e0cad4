"""`python -m runner`. Scheduled jobs in format 1 start sca this way."""

from sca_main import main

main()
