"""Building blocks of the compiled kernels: decorators, 3-vectors, bit tricks and a hash table of cells."""
