"""Encode or classify a folder of Parquet files on Dask. `run.py` is the way in."""
