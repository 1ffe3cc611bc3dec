"""The models to compare, what they are fitted to, and what the result must say of that."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from crninfer.data.dataset import Dataset
from crninfer.network.model import Network
from crninfer.problem.initial import Given
from crninfer.problem.observe import ObserveLike
from crninfer.results.record import Finding, Record
from crninfer.selection.compare.degradation import with_endpoints
from crninfer.selection.compare.hypotheses import names_in, together


@dataclass(frozen=True, eq=False)
class Lineup:
    data: Dataset
    given: Given
    networks: Mapping[str, Network]
    observe: ObserveLike = None
    assumed: tuple[str, ...] = ()  # in mapping a family onto the data
    parent: str | None = None  # in a study of degradation

    def _ignored(self) -> list[str]:
        """An amount that no model takes may be a slip."""
        used = {"*", *self.data.conditions, *names_in(together(self.networks.values()))}
        idle = dict.fromkeys(
            name for run in self.given for name, x in run.items() if x != 0 and name not in used
        )
        return [f"No model has {name}, so its initial value was ignored." for name in idle]

    def finished(self, record: Record) -> Record:
        said = (Finding("assumed", message) for message in (*self.assumed, *self._ignored()))
        findings = sorted((*said, *record.findings), key=lambda finding: not finding.serious)
        record = replace(record, findings=tuple(findings))
        return record if self.parent is None else with_endpoints(record, self.parent)
