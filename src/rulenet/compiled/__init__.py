"""The JIT decorators, the random stream and the vector lanes."""
