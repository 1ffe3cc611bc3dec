"""Compiled kernels: rates, solvers and sensitivities."""
