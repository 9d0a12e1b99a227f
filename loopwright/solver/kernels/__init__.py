"""The time loop, as kernels: plain Python that is translated to machine code.

Each module adds one concern to the class of the one above. `grid` and `history` both build on `runge_kutta`.

    timeline     hits, known jumps and the record
    runge_kutta  the stages of a step, and the curve through them
    grid         the whole run, if the step is fixed and nothing needs locating
    history      the past that delays read
    sliding      motion along switching surfaces
    guards       the first crossing within a step
    switching    the side of each switch at an instant
    events       which declared events fire
    implicit     trying a step and judging its error
    rows         the record within a step
    hybrid       the whole run otherwise

A method that returns a bool says whether it succeeded, unless its name asks something else.
"""
