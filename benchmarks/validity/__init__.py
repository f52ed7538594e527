"""Whether p-values and intervals hold, in seeded simulated studies whose truth is known.

Run from the folder `benchmarks`:

    python -m validity [--studies 500] [NAME ...]

Each module of this package other than `design` has a list `DESIGNS`. A NAME chooses a module, or
the designs whose names contain it. The exit status is 1 if any figure misses its limit,
also after its design has run on to four times as many studies.
"""
