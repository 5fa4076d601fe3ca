"""Discovering rules from a replay: the project's own way, for XCS and CXCS.

Now and then the kept steps are reviewed. Their payoffs are worked out from the present
rules, and a rule is split on the input that best explains its error, as in McCallum's
U-Tree (1995). The splits form a tree, and its leaves are the next rules.
"""
