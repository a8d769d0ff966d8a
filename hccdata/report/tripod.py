"""Which items of TRIPOD+AI (Collins et al., BMJ 2024) a report supplies, and where."""

from hccdata.report.blocks import Section, Table

_ITEMS = (
    ("6b", "Who was eligible", "patients"),
    ("7", "Preparation of the data", "methods"),
    ("8a", "The outcome and its horizon; how it was assessed is yours to add", "methods"),
    ("9a", "Candidate predictors and their selection", "methods"),
    ("10", "Events per variable; the reasons for the study's size are yours to add", "features"),
    ("11", "Missing data", "methods"),
    ("12a", "How the data were split", "methods"),
    ("12b", "Scaling and coding of predictors", "methods"),
    ("12c", "Learners, tuning and internal validation", "methods"),
    ("12e", "Measures of performance", "methods"),
    ("13", "Class imbalance and recalibration", "methods"),
    ("15", "The model's output and threshold", "methods"),
    ("18f", "The software and its versions", "versions"),
    ("20a", "Flow, events and follow-up", "patients"),
    ("20b", "Patients' characteristics and gaps", "baseline"),
    ("20c", "Test against training patients", "training_and_test"),
    ("21", "Patients and events in the analysis", "patients"),
    ("22", "The model's terms, and the id under which it is stored", "features"),
    ("23a", "Performance with intervals", "performance"),
    ("23b", "Performance by site and subgroup", "subgroups"),
)


def tripod(sections: list[Section]) -> Section:
    titles = {
        place: section.title
        for section in sections
        for place in (section.anchor, *(table.name for table in section.tables))
    }
    rows = [
        {"Item": item, "Supplies": what, "Section": titles[place]}
        for item, what, place in _ITEMS
        if place in titles
    ]
    table = Table(
        "tripod",
        "Items that this report supplies.",
        rows,
        "The checklist's other items are the authors' to write.",
    )
    return Section("tripod", "TRIPOD+AI", tables=[table])
