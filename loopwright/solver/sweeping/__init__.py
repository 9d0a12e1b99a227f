"""The work behind `sweep`: rows sorted into groups of one structure, and each group run on all cores."""
