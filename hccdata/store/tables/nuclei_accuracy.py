"""How a segmenter of nuclei does on labelled tiles that it was not trained on."""

from hccdata.store.tables.segmenters import SEGMENTER, SPLIT
from hccdata.store.tables.slides import SLIDE
from hccdata.store.tables.table import INTEGER, NUMBER, TEXT, Table

NUCLEI_ACCURACY = Table(
    "nuclei_accuracy",
    "One row per segmenter of nuclei, held-out tile and method.",
    SEGMENTER
    | SLIDE
    | {"roi": (INTEGER, "The tile's number on its slide")}
    | SPLIT
    | {
        "method": (TEXT, "network, or default for the one that needs no weights"),
        "dice": (NUMBER, "Twice the shared area over the sum of both"),
        "aji": (NUMBER, "The aggregated Jaccard index, which also counts merged, split and false nuclei"),
        "f1": (NUMBER, "Of finding nuclei, where a match shares over half of the pair's area"),
    },
)
