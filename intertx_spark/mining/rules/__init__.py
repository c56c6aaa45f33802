"""From frequent itemsets to rules."""
