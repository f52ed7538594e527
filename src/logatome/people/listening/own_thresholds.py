"""What `show_thresholds` tells a listener who has finished: their threshold and the machines'."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from logatome.people.listening import roster
from logatome.people.listening.procedure import Procedure
from logatome.people.store import Database, Store
from logatome.tables.write import as_written
from logatome.trials import HUMAN, HUMANS

_FIGURES = "threshold", "ci_low", "ci_high", "above", "below"


@dataclass(frozen=True)
class OwnThresholds:
    """The endpoint from which a listener's last page gets its thresholds."""

    store: Store
    procedure: Procedure
    table: Path
    """The `thresholds.csv` of the study's last run, which need not exist."""
    machines: Collection[str]
    keep_heard_twice: bool

    def routes(self) -> list[Route]:
        """Its one route, below the listener's link."""
        return [Route("/listen/{token}/thresholds", self._thresholds)]

    async def _thresholds(self, request: Request) -> Response:
        def answers(db: Database) -> list[dict[str, Any]]:
            listener = roster.by_token(db, request.path_params["token"])
            if self.procedure.stage(listener) != "done":
                raise HTTPException(404)
            rows = db.execute(
                """SELECT condition, track, level, word, response FROM answers
                WHERE listener = ? AND track NOT NULL AND (? OR NOT heard_twice)""",
                (listener["id"], self.keep_heard_twice),
            )
            return [dict(row) for row in rows]

        return JSONResponse(await run_in_threadpool(self._compare, await self.store.run(answers)))

    def _compare(self, answers: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """For each condition, the threshold that a report on this listener alone would give, and
        that of each machine."""
        from logatome.analysis.curves.fitting import threshold_table

        if not answers:
            return []
        sizes = [round(1 / self.procedure.outcome(a["word"], "").chance) for a in answers]
        trials = pl.DataFrame(answers).with_columns(
            kind=pl.lit(HUMAN), listener=pl.lit("listener"), alternatives=pl.Series(sizes)
        )
        compared = []
        for name, rule in self.procedure.staircases.items():
            if len(heard := trials.filter(condition=name)):
                rises = rule.levels[0] > rule.levels[-1]
                own = threshold_table(heard, higher_is_easier=rises, criterion=rule.criterion)
                compared.append(
                    {
                        "condition": name,
                        "unit": rule.unit,
                        "higher_is_easier": rises,
                        "own": next(iter(own.filter(listener=HUMANS)[_FIGURES].to_dicts()), {}),
                        "machines": self._of_machines(name),
                    }
                )
        return compared

    def _of_machines(self, condition: str) -> list[dict[str, Any]]:
        if not self.table.exists():
            return []
        return (
            pl.read_csv(self.table, infer_schema=False, glob=False)
            .with_columns(as_written(pl.col(name)) for name in ("listener", "condition"))
            .filter(pl.col("listener").is_in(list(self.machines)), condition=condition)
            .select("listener", pl.col(_FIGURES).cast(pl.Float64))
            .to_dicts()
        )
