"""`stream-od demo`: simulated streams through the same engine as `run`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from stream_od.cli.compiling import compile_with_notice
from stream_od.cli.printing import print_alerts
from stream_od.cli.terminal import say

if TYPE_CHECKING:
    from stream_od.cli.simulation import Simulation


def demo(seed: Annotated[int, Option(min=0, metavar="N", help="Another seed gives other streams.")] = 0) -> None:
    """Score a simulated plant and card payments, with planted faults. Needs no broker."""
    import numpy as np

    from stream_od.cli.simulation import payments, plant

    compile_with_notice()
    for simulate in (plant, payments):
        _play(simulate(np.random.default_rng(seed)))
        say("")
    say("Now try your own data: stream-od replay FILE --key FIELD --time FIELD")


def _play(simulation: "Simulation") -> None:
    from stream_od.cli.summary import Summary
    from stream_od.engine.engine import Engine
    from stream_od.records.batch import Batch

    say(simulation.title, "bold underline")
    engine, summary = Engine(simulation.settings), Summary()
    summary.watch(engine)
    alerts = engine.process(Batch.from_table(simulation.table)).alerts
    print_alerts(alerts)
    summary.show(["The faults that were planted:"])
    for fault in simulation.faults:
        verdict, colour = ("found", "green") if any(map(fault.is_found_by, alerts)) else ("missed", "red")
        say(f"  {verdict:<8}{fault.name:<18}{fault.key}: {fault.story}", colour)
