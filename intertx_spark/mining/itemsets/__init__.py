"""The search for frequent itemsets. Start at search.py.

Passes 1 and 2     e_apriori, eh_apriori (with buckets), ea_apriori, pwm
Later passes       levelwise (with partition), eclat (with projected_database)
Shared by them     scans, pairs, pair_counting, trie, params, size_limits, templates

A new algorithm for passes 1 and 2 is a subclass of `EApriori` in a file of its own, listed in `search.ALGORITHMS` and
among the values of the option `algorithm`. A new method for the later passes is chosen in `search._later_passes`.
"""
