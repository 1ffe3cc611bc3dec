"""SIR epidemics, by the ODE or by a physics-informed network."""
