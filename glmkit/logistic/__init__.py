"""The toolbox of a course on binary data: effects, fit, classification, small samples, planning."""
