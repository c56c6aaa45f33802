"""Items as text: their normal form, their display names, and patterns that match them."""
