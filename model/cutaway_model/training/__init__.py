"""Training and scoring of Cutaway's networks."""
