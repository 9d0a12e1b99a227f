"""The time loop, as kernels: plain Python that is translated to machine code.

Each module adds one concern to the class of the one before:

    timeline -> runge_kutta -> grid
                            -> history -> sliding -> guards -> switching -> events -> implicit -> hybrid

A method that returns a bool says whether it succeeded, unless its name asks something else.
"""
