"""One sheet's cells as text, and where its table starts."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from decisions import limits
from decisions.errors import TooLarge
from decisions.formats.reading import Remark
from decisions.formats.sheets.columns import recognised

HEADER_ROWS = 50


def require_few_cells(count: int) -> None:
    if count > limits.CELLS:
        raise TooLarge(
            f"The table spans more than {limits.CELLS:,} cells: "
            "delete the unused rows and columns, or split the file."
        )


@dataclass
class Grid:
    name: str
    rows: list[list[str]]
    hidden: bool = False
    warnings: list[Remark] = field(default_factory=list)

    def header(self, chosen: Mapping[str, str]) -> int:
        """The index of the first row that names the most fields."""
        top = self.rows[:HEADER_ROWS]
        filled = [sum(bool(cell.strip()) for cell in row) for row in top]
        widest = max(filled, default=0)
        # A lone cell above a wide table is its title, even if it says "Decisions".
        titles = widest > 2
        return max(
            range(len(top)),
            key=lambda n: (
                filled[n] > titles,
                recognised(top[n], chosen),
                filled[n] * 2 > widest,
            ),
            default=0,
        )

    def fit(self, chosen: Mapping[str, str]) -> tuple[int, int]:
        """Higher for a grid that is more like a decision log."""
        header = self.rows[self.header(chosen)] if self.rows else []
        return recognised(header, chosen), len(header)
