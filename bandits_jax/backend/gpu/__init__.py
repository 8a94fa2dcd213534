"""The step loop as one GPU kernel, which keeps each run's state on the chip.

The traced step becomes a `graph` of its arrays' elements, by the `rules` for JAX's primitives.
`schedule` deals those elements to a team of threads, as a `program` that `mosaic` compiles and
that `emulator` runs on a CPU.
"""
