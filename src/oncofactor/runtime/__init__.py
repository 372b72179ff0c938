"""Where and how work runs: threads, clusters, compilation and limits."""
