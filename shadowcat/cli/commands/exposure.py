"""`shadowcat exposure`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    file: Annotated[Path, Argument(help="A saved exposure state, or the results folder that holds one.")],
    module: Annotated[str | None, Option("--module", help="Which module's, for a routed year.")] = None,
    top: Annotated[int, Option("--top", min=0, help="How many of the most exposed to list.")] = 10,
    segment: Annotated[int | None, Option("--segment", min=1, help="List this θ segment alone.")] = None,
    csv: Annotated[Path | None, Option("--csv", help="Write every count to this new file.")] = None,
) -> None:
    """Show a saved exposure state: each θ segment, and the items and passages most exposed."""
    from shadowcat.cli.terminal import say, show_table
    from shadowcat.errors import InputError, require_choice
    from shadowcat.io.results import EXPOSURE_STATE
    from shadowcat.io.stored.exposure import read_exposure
    from shadowcat.io.stored.years import holds_module_exposures, read_module_exposures
    from shadowcat.io.tables.typed_csv import write_csv

    if file.is_dir() and not (file := file / EXPOSURE_STATE).exists():
        raise InputError(f"{file.parent} has no {file.name}: only a run that controls exposure saves one")
    if holds_module_exposures(file):
        states = read_module_exposures(file)
        if module is None and segment is None and csv is None:
            tested = ((name, s.usage) for name, s in states.items() if s.usage.tests)
            rows = [(name, usage.tests, usage.counts.max() / usage.tests) for name, usage in tested]
            show_table(["module", "tests", "highest rate"], rows)
            say("Choose one with --module to see its segments and items.")
            return
        if module is None:
            raise InputError(f"{file} has a state for each module: choose one with --module")
        require_choice("module", module, states)
        state = states[module]
    elif module is not None:
        raise InputError(f"{file} is a single test's state, so leave out --module")
    else:
        state = read_exposure(file)
    if segment is not None and segment > len(state.n):
        raise InputError(f"--segment is {segment}, but {file} has {len(state.n)} segments")
    if csv is not None and csv.exists():
        raise InputError(f"{csv} exists already: choose another name for --csv")
    if csv is not None:
        write_csv(state.table() if state.control else state.overall(), csv)
    say(f"{state.usage.tests} tests from {len(state.usage.counts)} items")
    if state.control is None:
        say("Exposure was not controlled, so only overall counts were kept.\n")
        listed = state.overall()
    else:
        say(f"Method {state.control.method}. Counts are faded by {state.control.fading} an examinee.")
        if state.control.spike_correction and state.prices is None:
            say("Rates include the spike correction, so they overstate exposure, most in thin segments.")
        say("")
        segments, table = state.segments(), state.table()
        show_table(list(segments), segments.itertuples(index=False))
        say("")
        # The rates of a thin segment are mostly chance, so by default the fullest one is listed.
        shown = table[table.segment == (segment or state.n.argmax() + 1)]
        listed = shown[["segment", "kind", "id", "rate", "price" if "price" in table else "probability"]]
    show_table(list(listed), listed.nlargest(top, "rate").itertuples(index=False))
