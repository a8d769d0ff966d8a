"""The catalog, snapshots, blobs and the SQL views over them."""
