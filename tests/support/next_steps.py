"""Reading the commands that a "Next:" line suggests, and running them."""

import re
import shlex
import sys
from unittest import mock

from corpus_builder.studio.serving import Studio
from tests.support.commands import Result, run

# A command ends where prose begins: at a bracket, a backtick, a comma or a full stop before a space, or the line's end.
COMMAND = re.compile(r"(?:corpus-builder|agreement) [a-z].*?(?= \(|`|, |(?<!\.)\.(?: |$)|$| running)", re.MULTILINE)
FILLED = {"A,B,...": "a,b,c,d,e,f", "NAME": "newcomer", "N": "2", "DIR": "release", "FILE...": "answers"}


def suggested(result, **filled):
    """The words of each command. A word in capitals is filled in, by a keyword or else as usual."""
    text = (result.out + result.err).partition("Next: ")[2]
    return [[(FILLED | filled).get(word, word) for word in shlex.split(found)] for found in COMMAND.findall(text)]


def shown(text):
    """A page's text, as if it were a command's "Next:" line."""
    return Result(0, f"Next: {text}", "")


def while_serving(words, meanwhile):
    """Run a command that serves, on a free port. `meanwhile` gets what it has printed, and Ctrl-C then stops it."""
    found = []

    def wait(_):
        found.append(meanwhile(Result(0, sys.stdout.getvalue(), "")))
        sys.stdout.seek(0)
        sys.stdout.truncate()
        raise KeyboardInterrupt

    with mock.patch.object(Studio, "wait", wait):
        stopped = run(*words, "--port", 0)
    return found[0], stopped


def follow(result, first=None, **filled):
    """Run the suggested commands, or the `first` so many, and return the last one's result."""
    commands = [words for words in suggested(result, **filled)[:first] if words[1] != "studio" or len(words) > 4]
    assert commands, result.out
    return [run(*words) for words in commands][-1]
