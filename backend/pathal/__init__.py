"""The pathal service: projects, slides, readings and rounds. It never imports torch."""
