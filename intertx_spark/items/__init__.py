"""Items as text: their one spelling, their display names, and patterns that match them."""
