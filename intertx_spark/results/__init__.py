"""What a run gives: the model, its tables, their storage and what is shown of them."""
