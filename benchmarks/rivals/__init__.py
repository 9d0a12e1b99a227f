"""The workloads written for each rival, in the fastest form that was found for it."""
