"""From a linked diagram to the routines that the kernels call.

equations   the system without labels, with sampled outputs read from where they are held
choices     what `sign`, `floor` and the like decide, apart from the value that follows from it
jumps       the choices that depend on the time alone, and can be planned
switches    the other choices and the bounds, which adaptive solvers must locate
tasks       the work at hits, in order
routines    all of that, put together
"""
