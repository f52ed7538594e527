"""The commands that plan and run an experiment, from the demo to the report."""

import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import logatome
from logatome.cli.display import as_typed, print_answer, print_notes, print_summary, print_table
from logatome.cli.options import HostOption, JobsOption, OutOption, PortOption, StudyArgument
from logatome.errors import counted

if TYPE_CHECKING:
    from logatome.analysis.curves.planning import Forecast, Power
    from logatome.commands.pilot import LadderPilot
    from logatome.study.results import RunResult


def demo(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="The folder of the example study.")
    ] = Path("logatome-demo"),
    jobs: JobsOption = None,
) -> None:
    """Make an example study and run it, offline."""
    typer.echo("The demo's speech is synthetic: eSpeak NG speaks it, not people.")
    print_run(logatome.demo(folder, jobs=jobs))
    if not _can_ask():
        typed = as_typed(folder)
        typer.echo(f"To see yourself beside the machine: logatome serve {typed} --listen")
        typer.echo(f"That takes three minutes. Then: logatome run {typed}")
    elif typer.confirm("Take a three-minute listening test, and see yourself beside the machine?"):
        logatome.serve(folder, jobs=jobs, port=0, listen=True, say=typer.echo)
        print_run(result := logatome.run(folder, jobs=jobs))
        typer.launch(str(result.report))


def _can_ask() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def render(
    study: StudyArgument,
    out: OutOption = None,
    jobs: JobsOption = None,
    condition: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Write only this condition. May be given again."),
    ] = None,
) -> None:
    """Write the stimuli as WAV files, with a table of the SNR and gain of each."""
    rendered = logatome.render(study, out=out, jobs=jobs, conditions=condition)
    print_notes(rendered.notes)
    typer.echo(f"{len(rendered.table):,} stimuli are in {rendered.folder}")
    typer.echo(f"What each got is in {rendered.table_path}")


def pilot(
    study: StudyArgument,
    results: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Fit the curves to this trial table, not the study's."),
    ] = None,
    pilots: Annotated[
        bool, typer.Option("--pilots", help="Fit them to the answers given with serve --pilot.")
    ] = False,
    listener: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Go by this machine or person, not people or a prediction."
        ),
    ] = None,
    listeners: Annotated[
        int | None, typer.Option(metavar="N", help="Plan for N listeners, not the study's number.")
    ] = None,
    trials: Annotated[
        int | None, typer.Option(metavar="N", help="Plan for N trials a listener on each ladder.")
    ] = None,
    steps: Annotated[int, typer.Option(metavar="N", help="How many levels to suggest.")] = 5,
    advantage: Annotated[
        float,
        typer.Option(help="How much better you expect people to be, in the ladder's unit."),
    ] = 0.0,
    listener_sd: Annotated[
        float | None,
        typer.Option(help="The standard deviation of people's thresholds, in the ladder's unit."),
    ] = None,
    benefit: Annotated[
        float | None,
        typer.Option(
            help="Say what it takes to find a benefit of this size, in the ladder's unit."
        ),
    ] = None,
    benefit_sd: Annotated[
        float | None, typer.Option(help="The standard deviation of that benefit among people.")
    ] = None,
    out: OutOption = None,
    jobs: JobsOption = None,
) -> None:
    """Suggest levels for a listening test, and show how wide its intervals will be."""
    result = logatome.pilot(
        study,
        out=out,
        jobs=jobs,
        results=results,
        pilots=pilots,
        listener=listener,
        listeners=listeners,
        trials=trials,
        steps=steps,
        advantage=advantage,
        listener_sd=listener_sd,
        benefit=benefit,
        benefit_sd=benefit_sd,
    )
    for ladder in result.ladders:
        typer.echo("\n".join(_advice_lines(ladder, result.talkers)) + "\n")
    print_notes(result.notes)


def _advice_lines(ladder: "LadderPilot", talkers: int) -> Iterator[str]:
    from logatome.analysis.estimate import Undefined

    curve, advice, unit = ladder.curve, ladder.advice, f" {ladder.unit}".rstrip()
    source = "a prediction by" if ladder.predicted else "the curve of"
    yield f"{curve.condition}, from {source} {curve.listener} ({curve.trials:,} trials)"
    if isinstance(advice, Undefined):
        yield f"  No levels can be suggested, because {advice.reason}."
        return
    yield f"  Suggested levels:   [{', '.join(f'{level:g}' for level in advice.levels)}]{unit}"
    yield f"  Expected accuracy:  {', '.join(f'{100 * p:.0f}' for p in advice.accuracies)} %"
    yield (
        f"  Thresholds vary by: {advice.listener_sd:.2g}{unit} among listeners, "
        f"{advice.talker_sd:.2g}{unit} among talkers (standard deviations)"
    )
    yield f"  Expected 95 % intervals with {counted(talkers, 'talker')}:"
    yield f"    {'Listeners':>9}  {'Trials each':>11}  {'Threshold':>12}  {'Gap':>12}"
    for row in ladder.forecasts:
        threshold, gap = (
            f"±{x:.2g}{unit}" if math.isfinite(x) else "none"
            for x in (row.threshold_margin, row.gap_margin)
        )
        yield f"    {row.listeners:>9,}  {row.trials:>11,}  {threshold:>12}  {gap:>12}"
    for power in ladder.powers:
        yield from _power_lines(power, ladder.forecasts[0], unit)
    yield from (f"  {note}" for note in advice.notes)


def _power_lines(power: "Power", planned: "Forecast", unit: str) -> Iterator[str]:
    from logatome.analysis.curves.planning import WANTED_POWER

    sds = {"listeners": power.gains.listener_sd, "talkers": power.gains.talker_sd}
    varies = " and ".join(f"{sd:.2g}{unit} among {whom}" for whom, sd in sds.items() if sd)
    how = f"varies by {varies}" if varies else "is the same for all"
    yield f"  A benefit of {power.benefit:g}{unit} that {how}:"
    yield f"    The planned test finds it with a chance of {100 * power.power:.0f} % (its power)."
    ways = [
        f"{listeners:,} listeners with {trials:,} trials"
        for listeners, trials in dict.fromkeys(
            [(power.listeners_needed, planned.trials), (planned.listeners, power.trials_needed)]
        )
        if listeners and trials
    ]
    takes = f"{' or '.join(ways)} on each ladder" if ways else "more talkers, or a far larger test"
    yield f"    {100 * WANTED_POWER:.0f} % takes {takes}."


def plan(study: StudyArgument, out: OutOption = None, jobs: JobsOption = None) -> None:
    """Allocate the trials of the listening test to people, and show the balance."""
    result = logatome.plan(study, out=out, jobs=jobs)
    balance = result.balance
    figures = {
        "Listeners": balance.listeners,
        "Sessions": balance.sessions,
        "Trials a session": balance.trials_a_session,
        "Minutes a session, about": balance.minutes_a_session,
        "Trials in all": f"{balance.trials:,}",
        "Recordings": f"{balance.recordings:,}",
        "Listeners who hear a recording": balance.listeners_a_recording,
        "A listener's recordings of each talker in a condition": balance.of_a_talker_in_all,
        "A listener's recordings of each word in a condition": balance.of_a_word_in_all,
    }
    if balance.sessions > 1:
        figures["Of each talker in a session"] = balance.of_a_talker
        figures["Of each word in a session"] = balance.of_a_word
    print_table([{"Plan": name, "Count": str(value)} for name, value in figures.items()], names=1)
    print_notes([*balance.notes, *result.notes])
    typer.echo(f"{'Frozen plan' if result.frozen else 'Plan'}: {result.path}")


def serve(
    study: StudyArgument,
    out: OutOption = None,
    jobs: JobsOption = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = 8765,
    listen: Annotated[
        bool,
        typer.Option("--listen", help="Open the next listener's test here, and stop when it ends."),
    ] = False,
    pilot: Annotated[
        bool, typer.Option("--pilot", help="Try the test here. Your answers are not data.")
    ] = False,
) -> None:
    """Run the listening test, and print its links."""
    logatome.serve(
        study, out=out, jobs=jobs, host=host, port=port, listen=listen, pilot=pilot, say=typer.echo
    )


def run(
    study: StudyArgument,
    out: OutOption = None,
    jobs: JobsOption = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Do the machines' work on this Dask scheduler."),
    ] = None,
) -> None:
    """Run the machines, analyse all trials, and write the report."""
    print_run(logatome.run(study, out=out, jobs=jobs, scheduler=scheduler))


def print_run(result: "RunResult") -> None:
    """Print a run's summary and where its report is. Raise if a machine failed."""
    print_notes(result.notes)
    print_answer(result.answer)
    print_summary(result.summary)
    typer.echo(f"Report: {result.report}")
    result.raise_for_failures()


def backup(
    study: StudyArgument,
    archive: Annotated[
        Path, typer.Argument(metavar="ZIP", help="The archive. An earlier backup is replaced.")
    ],
) -> None:
    """Archive all that cannot be made again, also while a server runs."""
    made = logatome.backup(study, archive)
    typer.echo(f"{made.path} holds {made.files:,} files. Keep it private: it has people's details.")
    if made.outside:
        typer.echo(
            f"{made.outside:,} of them lie outside the study's folder, and are under outside/ with "
            "their full paths."
        )
    typer.echo("To restore the study, unpack it into an empty folder.")


def export(
    study: StudyArgument,
    archive: Annotated[
        Path, typer.Argument(metavar="ZIP", help="The archive, outside the study's folder.")
    ],
    audio: Annotated[
        bool, typer.Option("--audio", help="Add the recordings, and the stimuli that people heard.")
    ] = False,
    details: Annotated[
        bool,
        typer.Option("--details", help="Add what people said of themselves, but no rare answer."),
    ] = False,
    out: OutOption = None,
    jobs: JobsOption = None,
) -> None:
    """Archive the answers for other labs, with nothing that identifies a person."""
    made = logatome.export(study, archive, audio=audio, details=details, out=out, jobs=jobs)
    voices = "the talkers' voices" if audio else "no audio"
    typer.echo(f"{made.path} holds {made.trials['count'].sum():,} trials, and {voices}.")
    if made.left_out:
        typer.echo(f"These attributes are left out: {', '.join(made.left_out)}.")
    typer.echo("`logatome run` on the unpacked folder makes the report again.")


def save(
    study: StudyArgument,
    machine: Annotated[str, typer.Argument(help="The name of one of the study's machines.")],
    file: Annotated[Path, typer.Argument(help="The new file, such as vowels.npz.")],
    out: OutOption = None,
    jobs: JobsOption = None,
) -> None:
    """Train a machine and save it, to apply it to another corpus."""
    talkers = logatome.save(study, machine, file, out=out, jobs=jobs)
    typer.echo(f"Saved {file}, trained on {counted(len(talkers), 'talker')}.")


def rate(
    first: Annotated[Path, typer.Argument(help="The trials.csv of one study.")],
    second: Annotated[Path, typer.Argument(help="That of another, with the same ladder.")],
    listener: Annotated[
        str, typer.Option(metavar="NAME", help="Whose answers to use: humans, or a machine.")
    ] = "humans",
    jobs: JobsOption = None,
) -> None:
    """Rate the difficulty of two corpora on the scale of a ladder that both have."""
    for rating in logatome.rate(first, second, listener=listener, jobs=jobs):
        typer.echo(f"{rating.condition}, in the ladder's unit, with 95 % intervals:")
        for what, reading in {
            "Threshold of the first": rating.curves[0].threshold,
            "Threshold of the second": rating.curves[1].threshold,
            "The second is harder by": rating.harder_by,
            "The second, clean, is as hard as the first at": rating.second_as_first,
            "The first, clean, is as hard as the second at": rating.first_as_second,
        }.items():
            typer.echo(
                f"  {what}: {reading.text()}{f'; {reading.reason}' if reading.reason else ''}"
            )
