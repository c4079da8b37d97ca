"""Running a study to a goal: every slide labelled, with a proven bound on the errors.

A step reads the project at one instant, with no lock, and `steering` decides what follows. So
nothing has to tell a goal of a correction, an erasure or a new slide. `stepping` then writes the
decision, a little at a time. Readers take no steps: one who has run out draws on the `reserve`.
"""
