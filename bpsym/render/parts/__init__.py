"""The parts of a document. Each writes its headings, prose and formulas on a `Writer`."""
