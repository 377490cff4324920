"""What git knows of commits. It is optional: without it, none is known."""

import os
import subprocess
from collections.abc import Iterator, Sequence

from ._files import Files, Folder


def commit_named(name: str, store: Files) -> str:
    """The hash that a name means here, or outside a repository in the store's."""
    verify = "rev-parse", "--quiet", "--verify", "--end-of-options"
    return next(_answers(store, [*verify, f"{name}^{{commit}}"]), "").strip()


def parents(commits: Sequence[str], store: Files) -> dict[str, list[str]]:
    """The ancestry of some commits, in the repository that has more of them."""
    walk = ["rev-list", "--parents", "--ignore-missing", "--stdin"]
    graphs = [
        {line[0]: line[1:] for line in map(str.split, answer.splitlines())}
        for answer in _answers(store, walk, "".join(f"{c}\n" for c in commits))
    ]
    return max(graphs, key=lambda graph: len(graph.keys() & commits), default={})


def _answers(store: Files, args: list[str], stdin: str = "") -> Iterator[str]:
    """What git prints in the current folder's repository, and then in the store's."""
    for folder in [".", store.location] if isinstance(store, Folder) else ["."]:
        try:
            git = subprocess.run(
                ["git", "-C", folder, *args],
                input=stdin,
                # A partial clone would go to its remote for a commit that it lacks.
                env=os.environ | {"GIT_NO_LAZY_FETCH": "1"},
                capture_output=True,
                text=True,
                check=False,
            )
        except (OSError, ValueError):
            return
        # It exits with 128 outside a repository.
        if git.returncode != 128:
            yield git.stdout if git.returncode == 0 else ""
