"""Supervised joint NMF: modules that an outcome shapes, and predictions from them."""
