"""From a diagram and its options to a finished run. Each stage is kept, and used again while it still holds.

linked      a diagram's equations, and the values of its parameters
program     the routines for one structure and one choice of solver and record, and their memory
engines     those routines as machine code, or interpreted by NumPy
launch      the memory as it is at the start, for given times and tolerances
run         one copy of that memory, and the loop that drives it
blame       the error for a run that has failed
"""
