"""Figures and the HTML report of a study on a cohort."""
