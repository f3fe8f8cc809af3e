"""The independent numerical reference, and verdicts on steps and on claims."""
