"""Read meter data as people have it. `read.py` is the way in; this module stays empty so that it loads at once."""
