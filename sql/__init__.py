"""The views and example queries of hcc.duckdb."""
