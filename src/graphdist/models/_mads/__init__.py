"""The parts of the MADS tuner: what it searches, what it minimises, and NOMAD."""
