"""Networks, checkpoints, inference runtimes and training for Cutaway."""
