"""`simulate`: assurance for any PyMC model."""
