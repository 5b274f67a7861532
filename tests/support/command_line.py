"""Run the command line as a user does."""

import shlex
import subprocess
import sys

import typer

from piecework import cli

COMMAND = [sys.executable, "-m", "piecework"]


def run(*arguments, given=b""):
    """Return the exit status, the output and the messages of a command that is `given` standard input."""
    given = given.encode() if isinstance(given, str) else given
    done = subprocess.run([*COMMAND, *map(str, arguments)], input=given, capture_output=True)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def output(*arguments, given=b""):
    """Return the output of a command that must succeed."""
    status, printed, messages = run(*arguments, given=given)
    assert status == 0, messages
    return printed


def parse(line):
    """Raise unless a line such as "piecework cut TEXT" is a right call. Nothing is run."""
    _, name, *arguments = shlex.split(line, comments=True)
    typer.main.get_command(cli._application()).commands[name].make_context(name, arguments)
