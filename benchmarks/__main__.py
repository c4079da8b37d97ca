"""`python -m benchmarks NAME [--json] [options]` runs `main` of benchmarks/NAME.py.

`main` takes the options and returns a dict with `ratio` (above 1: pathal is ahead of its peer)
and, for people, `summary`.
"""

import importlib
import json
import pkgutil
import sys
from pathlib import Path

from pathal.core.errors import PathalError


def run(name: str = "", *options: str) -> None:
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    # Shared code starts with an underscore, and `results` has a command line of its own.
    names = [
        each.replace("_", "-") for each in names if not each.startswith("_") and each != "results"
    ]
    if name not in names:
        raise PathalError(f"Name a benchmark: {', '.join(names)}.")
    benchmark = importlib.import_module(f"benchmarks.{name.replace('-', '_')}")
    result = benchmark.main([option for option in options if option != "--json"])
    summary = result.pop("summary", None) or json.dumps(result, indent=2)
    print(json.dumps(result, allow_nan=False) if "--json" in options else summary)


if __name__ == "__main__":
    try:
        run(*sys.argv[1:])
    except PathalError as error:
        sys.exit(f"Error: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"Error: {error}. The peers come with: pip install -e '.[bench]'")
