"""The tables that snapshots hold, each declared once: for Parquet, SQL and the Dagster UI."""

import pkgutil
from importlib import import_module

# Declaring a table registers it, and every registered table gets a view.
for module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{module.name}")
