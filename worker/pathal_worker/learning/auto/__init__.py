"""The parts of `auto`: a kernel model that judges every label without having seen it."""
