"""The views, macros and example queries of hcc.duckdb."""
