"""Search, polite download and decoding, on this machine's cores or on a Dask cluster."""
