"""The transaction database: rows packed, merged and cut into blocks, and the windows in them."""
