"""pyradiomics' batch table: Image and Mask, optionally Label and Label_channel, and any other columns."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from hccdata.errors import DataError
from hccdata.features.extractor import Measured
from hccdata.features.radiomics.extractor import prepare_engine
from hccdata.features.radiomics.params import Params

if TYPE_CHECKING:
    from hccdata.ingest.tables import TextTable


@dataclass(frozen=True)
class Case:
    image: Path | None
    mask: Path | None
    params: Params

    def prepare(self) -> None:
        prepare_engine(self.params)

    def measure(self) -> Measured:
        from hccdata.features.radiomics.sources import measure

        if not (self.image and self.mask):
            raise DataError(
                f'the cell under "{"Mask" if self.image else "Image"}" is empty. Fill it, or remove the row.'
            )
        return measure(self.image, self.mask, self.params)


def read(path: Path, params: Params) -> tuple[TextTable, list[Case]]:
    """Paths in the table are absolute, or relative to it."""
    from hccdata.ingest.tables import read_table

    table = read_table(path, str(path), key="Image")
    files = [
        [cell and path.parent / Path(cell.replace("\\", "/")).expanduser() for cell in table.column(name)]
        for name in ("Image", "Mask")
    ]
    if table.cells.is_empty():
        raise DataError(f"{path}: there is no row under the header.")
    numbers = {
        key: _whole_numbers(table, key, least)
        for key, least in (("label", 1), ("label_channel", 0))
        if table.has(key)
    }
    cases = []
    for row, (image, mask) in enumerate(zip(*files, strict=True)):
        own = {key: column[row] for key, column in numbers.items() if column[row] is not None}
        cases.append(
            Case(image, mask, params.model_copy(update={"setting": params.setting.model_copy(update=own)}))
        )
    return table, cases


def _whole_numbers(table: TextTable, name: str, least: int) -> list[int | None]:
    text = table.column(name)
    written = text.str.replace(r",0+$", "").cast(float, strict=False)
    numbers = written.cast(int, strict=False)
    is_wrong = (numbers.fill_null(-1) < least) | (numbers != written)
    table.refuse(
        is_wrong & text.is_not_null(),
        text.name,
        f"{{}} is not a whole number from {least}.",
    )
    return numbers.to_list()
