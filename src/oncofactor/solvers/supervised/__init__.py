"""NMF learnt together with a classifier."""
