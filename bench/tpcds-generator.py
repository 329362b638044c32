"""`python tpcds-generator.py SCALE FOLDER` writes TPC-DS's tables as Parquet, and its queries as JSON."""
import json
import os
import sys

import duckdb

scale, folder = float(sys.argv[1]), sys.argv[2]
os.chdir(folder)
db = duckdb.connect("tpcds.duckdb", config={"autoinstall_known_extensions": "false"})
db.execute("SET enable_progress_bar = false")
db.execute(f"CALL dsdgen(sf = {scale})")

for (table,) in db.execute("SHOW TABLES").fetchall():
    db.execute(f"COPY {table} TO '{table}.parquet'")

queries = db.execute("SELECT query FROM tpcds_queries() ORDER BY query_nr").fetchall()
with open("queries.json", "w", encoding="utf-8") as file:
    json.dump([query for (query,) in queries], file)
