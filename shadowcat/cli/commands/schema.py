"""shadowcat schema"""

import json
from typing import Annotated

from typer import Argument, echo

from shadowcat import studies


def command(
    kind: Annotated[str | None, Argument(help="Such as simulate. Default: a whole study file.")] = None,
) -> None:
    """Print the JSON schema of a study's settings."""
    echo(json.dumps(studies.study_schema(kind), indent=2))
