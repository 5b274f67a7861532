"""`python -m piecework`."""

from piecework.cli import main

main()
