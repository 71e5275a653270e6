"""The experiments of the paper's section 5. Run ``python -m graphdist.experiments --help``."""
