"""SAX: Lin, Keogh, Lonardi and Chiu (2003)."""
