"""The manual as a site: `sphinx-build -W docs site`. It needs no network, and the pages make no requests."""

import oncofactor

project = "oncofactor"
release = oncofactor.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
default_role = "code"
myst_heading_anchors = 3
napoleon_google_docstring = False
napoleon_use_ivar = True
autodoc_default_options = {"members": True, "imported-members": True}
autodoc_typehints = "none"
autodoc_preserve_defaults = True
suppress_warnings = ["ref.python"]  # A shape such as (k,) is no reference to an attribute.


def setup(app):
    """Leave out the set_*_request methods that scikit-learn adds to an estimator."""
    app.connect("autodoc-skip-member", lambda app, what, name, *rest: name.endswith("_request") or None)
