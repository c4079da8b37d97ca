"""Running a study to a goal: every slide labelled, with a proven bound on the errors.

`steering.advance` derives where a goal stands from the project as it is now, and takes the next
step. Nothing else has to tell a goal of a correction, an erasure or a new slide.
"""
