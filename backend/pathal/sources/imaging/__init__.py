"""Opening slides and plain images, and cutting them into tiles for the viewer."""
