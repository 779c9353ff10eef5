"""`python -m mojiscope`."""

from mojiscope.cli.main import main

main()
