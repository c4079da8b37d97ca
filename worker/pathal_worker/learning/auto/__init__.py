"""The parts of `auto`, this project's own learner and selector. Read them in this order:

1. `describing`: a slide's views that owe nothing to labels.
2. `witnesses`, `detecting`, `summary`, `rating`, `patch_view`: its view by patches, and the map.
3. `ridge`: a kernel model in each view, and its answer for a slide with that slide left out.
4. `calibration`, `label_fit`, `by_patient`, `error_rate`: from those answers to probabilities,
   each label's doubt, and the share of wrong labels.
5. `judge`, `classifier`: all of these together, and what a saved model keeps.
6. `batch`, `sets`: what to read, pseudo-label and flag.

Throughout, a higher score means more of the class or finding, and K is the number of classes.
"""
