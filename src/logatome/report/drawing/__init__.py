"""Charts, and the two ways to paint one: as SVG for the report, and on a user's Matplotlib axes.

What a plot shows is decided once, in `report.plots`, as a `chart.Panel`. The report paints it
without Matplotlib, whose import alone takes longer than a small study's whole analysis.
"""
