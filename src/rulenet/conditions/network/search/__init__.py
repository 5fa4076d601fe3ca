"""Growing a small network that tells a target set of rows from the others.

A set of rows is a run of packed bits. Candidates are compared by description length:
the bits that it takes to write a network down, plus those to list its mistakes.
"""
