"""What an integrator runs by hand. The agent never starts any of these."""
