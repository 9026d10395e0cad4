"""`python -m runner`, which is what jobs that were installed by version 0.1.0 run."""

from sca_main import main

main()
