"""From two captures to a verdict. Pure: no file, process, clock or screen."""
